//! A chain's head: a signed statement of its length and last hash, so that a cut tail shows.

use serde::{Deserialize, Serialize};

use super::{Envelope, GENESIS_HASH};
use crate::Result;
use crate::signing::{Signer, Statement};

const SCHEMA: &str = "phionyx.chain_head.v1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// How many envelopes.
    pub length: u64,
    /// How many bytes they take, so that a writer finds their end without reading them.
    pub bytes: u64,
    /// The last one's hash.
    pub last: String,
}

impl Head {
    pub fn empty() -> Self {
        Self { length: 0, bytes: 0, last: GENESIS_HASH.into() }
    }

    /// Counts `envelope` and its line break.
    pub fn advance(&mut self, envelope: &Envelope) {
        self.length += 1;
        self.bytes += envelope.as_str().len() as u64 + 1;
        envelope.hash().clone_into(&mut self.last);
    }

    /// The head file's content.
    pub fn seal(&self, signer: &dyn Signer) -> Result<String> {
        Ok(Statement::seal(SCHEMA, self, signer)? + "\n")
    }

    pub fn open(text: &str) -> Result<Statement<Self>, String> {
        Statement::open(SCHEMA, text.trim_start_matches('\u{feff}'))
    }
}
