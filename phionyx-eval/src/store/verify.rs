//! Reading a chain from disk: streamed, and checked on every core.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::chain::head_path;
use super::files::{Locked, read_if_present};
use crate::envelope::{ChainCheck, Entry, FaultKind, Verification, check_line};
use crate::lines::{Line, Lines};
use crate::signing::Trust;
use crate::threads::map_ordered;
use crate::{Error, Result};

const BATCH_BYTES: usize = 1 << 19;

/// Checks every hash, link, signature and verdict of the chain at `path`, and its head.
///
/// A chain at fault is not an `Err`: see [`Verification::is_sound`].
pub fn verify_chain(path: &Path, trust: &Trust) -> Result<Verification> {
    read_chain(path, trust, |_, _| {})
}

/// As [`verify_chain`], also giving `each` every readable envelope with its line number, in order.
/// It is given those of a faulty chain too, so nothing it sees counts until the result is sound.
pub fn read_chain(path: &Path, trust: &Trust, mut each: impl FnMut(u64, Entry)) -> Result<Verification> {
    let failed = Error::io("read", path);
    let file = File::open(path).map_err(failed)?;
    // Under the lock no write is half done, so a chain can be checked while it grows. A file system
    // without locks has no writers either.
    let lock = Locked::shared(&file).ok();
    let (head, metadata) = (read_if_present(&head_path(path))?, file.metadata().map_err(failed)?);
    drop(lock);

    let mut lines = Lines::new(file.take(if metadata.is_file() { metadata.len() } else { u64::MAX }));
    let batches = std::iter::from_fn(|| next_batch(&mut lines).map_err(failed).transpose());
    let check = |line: Line| (line.number, check_line(line.text(), trust), line.is_terminated());
    let mut chain = ChainCheck::new(head.as_deref());
    map_ordered(
        batches,
        |batch| batch.into_iter().map(check).collect::<Vec<_>>(),
        |checked| {
            for (number, line, terminated) in checked {
                if let Some(entry) = chain.push(number, line, terminated) {
                    each(number, entry);
                }
            }
            Ok(())
        },
    )?;
    Ok(chain.finish(trust))
}

fn next_batch(lines: &mut Lines<impl Read>) -> std::io::Result<Option<Vec<Line>>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && let Some(line) = lines.next().transpose()?
    {
        // However short a line, its result takes room.
        bytes += line.size().max(1024);
        batch.push(line);
    }
    Ok(Some(batch).filter(|batch| !batch.is_empty()))
}

impl Verification {
    /// Adds a fault unless the chain ends at one of the `expected` hashes, given with or without
    /// `sha256:`. Only this tells a chain from an older copy of itself.
    pub fn expect_head(&mut self, expected: &[impl AsRef<str>]) {
        if self.is_sound() && !expected.iter().any(|hash| self.ends_at(hash.as_ref())) {
            self.fault =
                Some(FaultKind::Head.because(format!("it ends at {}, not at the expected head", self.head)));
        }
    }

    /// Whether the chain's last hash is `hash`, given with or without `sha256:`.
    pub fn ends_at(&self, hash: &str) -> bool {
        let digits = |hash: &str| hash.trim().trim_start_matches("sha256:").to_ascii_lowercase();
        digits(hash) == digits(&self.head)
    }
}
