//! Imported chains on disk: written whole or not at all, and read back as cases only when sound.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::chain::head_path;
use super::files::staged;
use super::verify::read_chain;
use crate::envelope::{Envelope, Head};
use crate::json::Json;
use crate::lines::Lines;
use crate::signing::{Signer, Trust};
use crate::trace::{ImportResult, TraceRow, TraceRows, Vendor};
use crate::{Error, Result};

/// What to do if a chain or its head is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Stop with an error.
    Refuse,
    /// Replace it, once the new chain is complete.
    Replace,
}

impl ImportResult {
    /// Writes the envelopes as a new chain at `chain`, with a head. `signer` is the one that signed them.
    pub fn save(&self, chain: &Path, signer: &dyn Signer, if_exists: IfExists) -> Result<()> {
        check_vacant(chain, if_exists)?;
        let mut new = NewChain::start(chain)?;
        self.envelopes.iter().try_for_each(|envelope| new.push(envelope))?;
        new.finish(signer, if_exists)
    }
}

pub(crate) fn check_vacant(chain: &Path, if_exists: IfExists) -> Result<()> {
    let head = head_path(chain);
    if head == chain {
        return Err(Error::file(chain, None, "this name is needed for the head: end the chain's in .jsonl"));
    }
    for path in [chain, &head] {
        let problem = match path.metadata() {
            Ok(found) if !found.is_file() => "this is not a regular file: name a file for the chain",
            Ok(_) if if_exists == IfExists::Refuse => {
                "it already exists: choose another name, or pass --force"
            }
            _ => continue,
        };
        return Err(Error::file(path, None, problem));
    }
    Ok(())
}

/// A chain in a temporary file, which goes away unless it is finished.
pub(crate) struct NewChain<'a> {
    path: &'a Path,
    file: BufWriter<NamedTempFile>,
    head: Head,
}

impl<'a> NewChain<'a> {
    pub fn start(path: &'a Path) -> Result<Self> {
        let file = BufWriter::with_capacity(1 << 18, staged(path).map_err(Error::io("create", path))?);
        Ok(Self { path, file, head: Head::empty() })
    }

    pub fn push(&mut self, envelope: &Envelope) -> Result<()> {
        self.head.advance(envelope);
        writeln!(self.file, "{envelope}").map_err(Error::io("write", self.path))
    }

    pub fn finish(self, signer: &dyn Signer, if_exists: IfExists) -> Result<()> {
        let head_path = head_path(self.path);
        let (failed, head_failed) = (Error::io("write", self.path), Error::io("write", &head_path));
        let chain = self.file.into_inner().map_err(|error| failed(error.into_error()))?;
        let mut head = staged(&head_path).map_err(head_failed)?;
        head.write_all(self.head.seal(signer)?.as_bytes()).map_err(head_failed)?;
        let persist = |file: NamedTempFile, path: &Path| match if_exists {
            IfExists::Refuse => file.persist_noclobber(path).map(drop).map_err(|failure| failure.error),
            IfExists::Replace => file.persist(path).map(drop).map_err(|failure| failure.error),
        };
        persist(chain, self.path).map_err(failed)?;
        persist(head, &head_path).map_err(|error| {
            let _ = fs::remove_file(self.path);
            head_failed(error)
        })
    }
}

/// One row for each trace, if the file at `path` is an imported chain.
///
/// The chain must be whole, and signed throughout by the key that it names. Whether that key deserves
/// trust is for `verify` to say: any other case file is not signed at all.
pub(crate) fn read_trace_rows(path: &Path) -> Result<Option<Vec<TraceRow>>> {
    let Some(first) = first_imported_envelope(path) else { return Ok(None) };
    let refusal = |line: Option<u64>, problem: &str| {
        let advice = "Import the traces again with `phionyx-eval import`";
        Error::file(path, line, format!("this imported chain cannot be judged: {problem}. {advice}"))
    };
    let signer = first["subject"]["signer"].as_str().and_then(|key| key.parse().ok());
    let signer = signer.ok_or_else(|| refusal(None, "it names no Ed25519 key to check it with"))?;
    let (mut rows, mut stranger) = (TraceRows::default(), None);
    let found = read_chain(path, &Trust::keys([signer]), |line, entry| {
        if !rows.add(line, entry) {
            stranger.get_or_insert(line);
        }
    })?;
    match (found.fault, stranger) {
        (Some(fault), _) => Err(refusal(fault.line, &fault.problem)),
        (_, Some(line)) => Err(refusal(Some(line), "this envelope is not an imported one")),
        _ if found.interrupted => Err(refusal(None, "it is longer than its head attests")),
        _ => Ok(Some(rows.finish())),
    }
}

/// A pipe is left alone, since it can be read only once.
fn first_imported_envelope(path: &Path) -> Option<Json> {
    let line = Lines::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?).next()?.ok()?;
    let envelope = Json::parse(line.text().ok().filter(|text| text.contains("phionyx.imported_"))?).ok()?;
    Vendor::of_schema(envelope["schema"].as_str()?).map(|_| envelope)
}
