//! Appending to a chain from many threads and processes.
//!
//! A write holds a lock on the chain file, adds whole lines, then overwrites the head in one small
//! write. Only then are the envelopes acknowledged. A crash between the two leaves lines past the head:
//! the next writer keeps the whole ones and drops a half one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::files::{Locked, open_shared};
use crate::envelope::{Draft, Head, Link, Sealed};
use crate::json::Json;
use crate::judgment::Judgment;
use crate::lines::Lines;
use crate::signing::{self, Signer};
use crate::threads::lock;
use crate::{Error, Result};

/// Where the head of the chain at `chain` is kept: `x.head` beside `x.jsonl`.
pub fn head_path(chain: &Path) -> PathBuf {
    chain.with_extension("head")
}

/// A chain file and its head, open for appending.
pub struct Chain {
    path: PathBuf,
    signer: Arc<dyn Signer>,
    state: Mutex<State>,
}

struct State {
    chain: File,
    head: File,
    /// The head that this process wrote last, with its text, which need not be checked again.
    known: Option<(String, Head)>,
}

impl Chain {
    /// Opens the chain at `path`, making it if need be.
    pub fn open(path: impl Into<PathBuf>, signer: Arc<dyn Signer>) -> Result<Self> {
        let path = path.into();
        let state = State { chain: open_shared(&path)?, head: open_shared(&head_path(&path))?, known: None };
        Ok(Self { path, signer, state: Mutex::new(state) })
    }

    /// The chain file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Signs `judgment` onto the chain and gives its place, from 0. Once this returns, the envelope
    /// survives the death of any process.
    pub fn append(&self, judgment: &Judgment) -> Result<u64> {
        self.append_drafts(&[Draft::judgment(judgment, judgment.metadata.clone())?])
    }

    /// Appends `drafts` in one write, and gives the place of the first.
    pub(crate) fn append_drafts(&self, drafts: &[Draft]) -> Result<u64> {
        let mut state = lock(&self.state);
        let State { chain, head: head_file, known } = &mut *state;
        let _lock = Locked::exclusive(chain).map_err(Error::io("lock", &self.path))?;
        let start = self.settled_head(chain, head_file, known.take())?;

        // One time for the whole write is how a verifier knows an interrupted write from an old head.
        let (mut head, mut link, mut lines) =
            (start.clone(), Link::new(&start.last, start.length), String::new());
        for draft in drafts {
            let envelope = draft.seal(&link, &*self.signer)?;
            lines.extend([envelope.as_str(), "\n"]);
            head.advance(&envelope);
            (link.previous_hash, link.turn_index) = (head.last.clone(), head.length);
        }
        let text = head.seal(&*self.signer)?;
        if let Err(error) = write_at(chain, start.bytes, &lines) {
            let _ = chain.set_len(start.bytes);
            return Err(Error::io("append to", &self.path)(error));
        }
        self.write_head(head_file, &text)?;
        *known = Some((text, head));
        Ok(start.length)
    }

    /// A head's text never shrinks, so it is overwritten in place and needs no free space.
    fn write_head(&self, file: &File, text: &str) -> Result<()> {
        write_at(file, 0, text).map_err(Error::io("write the head of", &self.path))
    }

    /// The head, once it and the file agree.
    fn settled_head(
        &self,
        chain: &File,
        mut head_file: &File,
        known: Option<(String, Head)>,
    ) -> Result<Head> {
        let mut text = String::with_capacity(512);
        let read = head_file.rewind().and_then(|()| head_file.take(4096).read_to_string(&mut text));
        read.map_err(Error::io("read the head of", &self.path))?;
        let size = chain.metadata().map_err(Error::io("read", &self.path))?.len();
        let head = match known {
            Some((written, head)) if written == text => head,
            _ if size == 0 && !text.ends_with('\n') => {
                self.write_head(head_file, &Head::empty().seal(&*self.signer)?)?;
                Head::empty()
            }
            _ if text.is_empty() => return Err(self.refusal("its head is missing")),
            _ => {
                let head = Head::open(&text)
                    .map_err(|problem| self.refusal(&format!("its head is bad: {problem}")))?;
                if !head.is_signed_by(&*self.signer) {
                    return Err(self.refusal("its head was not signed with this key"));
                }
                head.content
            }
        };
        match size.cmp(&head.bytes) {
            std::cmp::Ordering::Equal => Ok(head),
            std::cmp::Ordering::Less => Err(self.refusal("it is shorter than its head attests")),
            std::cmp::Ordering::Greater => self.recover(chain, head_file, head),
        }
    }

    /// Completes an interrupted write.
    fn recover(&self, mut chain: &File, head_file: &File, mut head: Head) -> Result<Head> {
        let failed = Error::io("recover", &self.path);
        // The attested part must still end in a line break, or the cut below would land inside it.
        let mut boundary = *b"\n";
        chain.seek(SeekFrom::Start(head.bytes.saturating_sub(1))).map_err(failed)?;
        if head.bytes > 0 {
            chain.read_exact(&mut boundary).map_err(failed)?;
        }
        let damaged = || self.refusal("it does not end as its head says, nor in one interrupted write");
        if boundary != *b"\n" {
            return Err(damaged());
        }
        let mut time = None;
        for line in Lines::new(chain) {
            let line = line.map_err(failed)?;
            if !line.is_terminated() {
                break;
            }
            let mut envelope =
                line.text().ok().and_then(|text| Json::parse(text).ok()).ok_or_else(damaged)?;
            let sealed = Sealed::of(&mut envelope).map_err(|_| damaged())?;
            let follows = sealed.previous == head.last && sealed.turn_index == Some(head.length);
            let same_write = *time.get_or_insert_with(|| sealed.timestamp.clone()) == sealed.timestamp;
            if !(follows && same_write && signing::is_own(&*self.signer, &sealed.current, &sealed.signature))
            {
                return Err(damaged());
            }
            head = Head {
                length: head.length + 1,
                bytes: head.bytes + line.size() as u64,
                last: sealed.current,
            };
        }
        chain.set_len(head.bytes).map_err(failed)?;
        self.write_head(head_file, &head.seal(&*self.signer)?)?;
        Ok(head)
    }

    fn refusal(&self, problem: &str) -> Error {
        let advice = "The chain is left as it is; write to a new one (for tests, another PHIONYX_EVAL_RUN)";
        Error::file(&self.path, None, format!("cannot append: {problem}. {advice}"))
    }
}

fn write_at(mut file: &File, offset: u64, text: &str) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(text.as_bytes())
}
