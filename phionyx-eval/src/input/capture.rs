//! Evidence that the framework obtains itself, so that the agent cannot word it.

use std::borrow::BorrowMut;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::case::{Captured, Evidence};
use crate::config::secret_variables;
use crate::limits::CASE_BYTES;
use crate::process::{self, Bounds, Unfinished};

impl Evidence {
    /// The text of a file, read now. Bytes that are not UTF-8 become `�`, and CRLF becomes LF, so that
    /// a recording made on one system replays on another.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = File::open(path).and_then(|file| file.take(CASE_BYTES as u64 + 1).read_to_end(&mut bytes));
        let text = match read {
            // Left too long on purpose: the case is then refused, not judged on a part.
            Ok(length) if length > CASE_BYTES => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Ok(_) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            Err(error) => Err(format!("cannot read the evidence file {}: {error}", path.display())),
        };
        Self { text, captured: Some(Captured::File) }
    }

    /// Runs `command` now, for at most two minutes. The evidence is its command line, its output and its
    /// exit status; a failing status is evidence like any other. It gets no input, and none of the
    /// variables that hold judges' or signing keys.
    ///
    /// ```no_run
    /// use std::process::Command;
    /// use phionyx_eval::{Case, Evidence};
    ///
    /// let case = Case::new("Nothing is left uncommitted.", Evidence::command(Command::new("git").arg("status")));
    /// ```
    pub fn command(command: impl BorrowMut<Command>) -> Self {
        Self::command_within(command, Duration::from_secs(120))
    }

    /// As [`Evidence::command`], with another time limit.
    pub fn command_within(mut command: impl BorrowMut<Command>, timeout: Duration) -> Self {
        let command = command.borrow_mut();
        for name in secret_variables() {
            command.env_remove(name);
        }
        let line = command_line(command);
        let text =
            match process::run(command, "", &Bounds { timeout, output_bytes: CASE_BYTES, merged: true }) {
                Ok(done) => {
                    let output = done.output.replace("\r\n", "\n");
                    let line_break = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
                    let status =
                        done.status.code().map_or_else(|| done.status.to_string(), |code| code.to_string());
                    Ok(format!("$ {line}\n{output}{line_break}exit status: {status}"))
                }
                Err(error @ Unfinished::TimedOut(_)) => {
                    Err(format!("the command `{line}` {error}: allow longer with Evidence::command_within"))
                }
                Err(error) => Err(format!("the command `{line}` {error}")),
            };
        Self { text, captured: Some(Captured::Command) }
    }
}

/// The command as one would type it in a POSIX shell.
fn command_line(command: &Command) -> String {
    let quoted = |word: &std::ffi::OsStr| {
        let word = word.to_string_lossy();
        let plain = !word.is_empty()
            && word.chars().all(|each| each.is_alphanumeric() || "-_./:=,@+%".contains(each));
        if plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    [command.get_program()].into_iter().chain(command.get_args()).map(quoted).collect::<Vec<_>>().join(" ")
}
