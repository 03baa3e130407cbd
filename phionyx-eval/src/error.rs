//! What stops a job. Trouble with one case is a [`Status`](crate::Status) instead.

use std::path::{Path, PathBuf};

/// The result of a job that can be stopped.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Each message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// A file's content is wrong.
    #[error("{}{}: {problem}", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, from 1, when one is at fault.
        line: Option<u64>,
        /// What is wrong.
        problem: String,
    },
    /// A variable, argument or value is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A signer could not sign.
    #[error("cannot sign: {0}")]
    Signing(String),
}

impl Error {
    /// For `map_err`: names the action and path of an I/O error.
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(std::io::Error) -> Self + Copy + 'a {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// A fault in a file's content.
    pub fn file(path: &Path, line: impl Into<Option<u64>>, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), line: line.into(), problem: problem.to_string() }
    }
}
