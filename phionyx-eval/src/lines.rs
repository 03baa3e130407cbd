//! Reading a text file a bounded line at a time.

use std::io::{self, BufRead, BufReader, Read};

use crate::limits::ENVELOPE_BYTES;
use crate::text::NOT_UTF8;

/// A line that is not blank.
pub(crate) struct Line {
    /// From 1.
    pub number: u64,
    bytes: Vec<u8>,
}

impl Line {
    /// The text, without any byte order mark.
    pub fn text(&self) -> Result<&str, String> {
        if self.is_too_long() {
            return Err("the line is over the limit of 64 MiB".into());
        }
        str::from_utf8(self.content()).map_err(|_| NOT_UTF8.into())
    }

    /// Whether a line break ends it, or might have, past the limit.
    pub fn is_terminated(&self) -> bool {
        self.bytes.ends_with(b"\n") || self.is_too_long()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    fn is_too_long(&self) -> bool {
        self.bytes.len() > ENVELOPE_BYTES + 2
    }

    fn content(&self) -> &[u8] {
        let mark: &[u8] = if self.number == 1 { "\u{feff}".as_bytes() } else { b"" };
        self.bytes.strip_prefix(mark).unwrap_or(&self.bytes)
    }
}

/// The lines of a reader. They end early, after a line that is over the limit.
pub(crate) struct Lines<R> {
    reader: Option<BufReader<R>>,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader: Some(BufReader::with_capacity(1 << 16, reader)), number: 0 }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.number += 1;
            let mut line = Line { number: self.number, bytes: Vec::new() };
            match self.reader.as_mut()?.take(ENVELOPE_BYTES as u64 + 3).read_until(b'\n', &mut line.bytes) {
                Ok(0) => return None,
                Ok(_) if line.is_too_long() => self.reader = None,
                Ok(_) if line.content().trim_ascii().is_empty() => continue,
                Ok(_) => {}
                Err(error) => {
                    self.reader = None;
                    return Some(Err(error));
                }
            }
            return Some(Ok(line));
        }
    }
}
