//! What this workspace's tests share: a mock judge on loopback, a sandbox for real processes, and
//! throwaway crates.

mod mock;
mod sandbox;

pub use mock::{Mock, Received, Response};
pub use sandbox::{PUBLIC_KEY, Ran, SEED, Sandbox, run, shared_folder};
pub use serde_json::{Value, json};
