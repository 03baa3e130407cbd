//! Starting Cargo.

use std::process::Command;

use crate::exit::Error;

/// The Cargo that started this program, else the one on `PATH`.
pub fn command() -> Command {
    Command::new(std::env::var_os("CARGO").filter(|path| !path.is_empty()).unwrap_or_else(|| "cargo".into()))
}

pub fn cannot_start(cause: std::io::Error) -> Error {
    Error::Usage(format!("cannot start cargo: {cause}. Install Rust, or put cargo on PATH"))
}
