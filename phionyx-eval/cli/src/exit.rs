//! Exit codes, and the one place where an error becomes a message and a code.

use std::process::ExitCode;

use phionyx_eval::text::printable;
use phionyx_eval::{Gate, GateState};

use crate::ui::BAD;

pub const CODES: &str = "\
Exit codes: 0 fine; 1 a gate or a verification failed; 2 bad usage or input; 3 judge trouble and nothing worse.";

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine,
    JudgeTrouble,
    Failed,
}

impl Exit {
    /// The worst of `gates`. Checking nothing is never a success.
    pub fn of_gates<'a>(gates: impl IntoIterator<Item = &'a Gate>) -> Self {
        match gates.into_iter().map(|gate| gate.state).max() {
            Some(GateState::Green) => Self::Fine,
            Some(GateState::JudgeTrouble) => Self::JudgeTrouble,
            _ => Self::Failed,
        }
    }
}

/// Bad usage or input: the command could not do its job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Library(#[from] phionyx_eval::Error),
    #[error("{0}")]
    Usage(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
}

pub type Result<T = Exit> = std::result::Result<T, Error>;

pub fn report(result: Result) -> ExitCode {
    ExitCode::from(match result {
        Ok(Exit::Fine) => 0,
        Ok(Exit::Failed) => 1,
        Ok(Exit::JudgeTrouble) => 3,
        Err(Error::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => 2,
        Err(error) => {
            anstream::eprintln!("{BAD}error{BAD:#}: {}", printable(&error.to_string()));
            2
        }
    })
}
