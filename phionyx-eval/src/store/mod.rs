//! What is kept on disk: run folders, chains, recordings, the budget and the signing key.

mod budget;
mod chain;
pub(crate) mod files;
mod import;
mod key;
mod recording;
mod runs;
mod verify;

pub(crate) use budget::{Ledger, Price};
pub use chain::{Chain, head_path};
pub use import::IfExists;
pub(crate) use import::{NewChain, check_vacant, read_trace_rows};
pub use key::{KeyStore, write_new_secret};
pub use recording::recording_path;
pub(crate) use recording::{Recorded, Recording};
pub(crate) use runs::unique_id;
pub use runs::{Home, RunId};
pub use verify::{read_chain, verify_chain};
