//! Running a program under a time limit and an output limit.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// What a program did.
pub(crate) struct Finished {
    pub status: ExitStatus,
    pub output: String,
    /// Empty when the two streams were merged.
    pub errors: String,
}

/// Why a program did not finish.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfinished {
    #[error("could not be started: {0}")]
    NotStarted(io::Error),
    #[error("was stopped after {0:?}")]
    TimedOut(Duration),
    #[error("wrote more than the limit of {} MiB", .0 >> 20)]
    TooMuchOutput(usize),
    #[error("could not be read: {0}")]
    Io(#[from] io::Error),
}

/// How a program is run.
pub(crate) struct Bounds {
    pub timeout: Duration,
    pub output_bytes: usize,
    /// Whether standard error joins standard output, in the order written.
    pub merged: bool,
}

/// Runs `command` with `input`. Its streams are nameless files, not pipes, so neither a program that
/// ignores its input nor a grandchild that keeps the output open can block us.
pub(crate) fn run(command: &mut Command, input: &str, bounds: &Bounds) -> Result<Finished, Unfinished> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(if bounds.merged { &stdout } else { &stderr }.try_clone()?);
    let mut child = command.spawn().map_err(Unfinished::NotStarted)?;

    let status = wait(&mut child, [&stdout, &stderr], bounds).inspect_err(|_| stop(&mut child))?;
    let text = |mut file: &File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(bounds.output_bytes as u64).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Finished { status, output: text(&stdout)?, errors: text(&stderr)? })
}

fn wait(child: &mut Child, outputs: [&File; 2], bounds: &Bounds) -> Result<ExitStatus, Unfinished> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        for output in outputs {
            if output.metadata()?.len() > bounds.output_bytes as u64 {
                return Err(Unfinished::TooMuchOutput(bounds.output_bytes));
            }
        }
        match status {
            Some(status) => return Ok(status),
            None if start.elapsed() > bounds.timeout => return Err(Unfinished::TimedOut(bounds.timeout)),
            None => std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_micros(300), Duration::from_millis(20)),
            ),
        }
    }
}

/// Kills the program and, on Linux, all that it started. A process group of its own would be simpler,
/// but Ctrl-C would then not reach it.
fn stop(child: &mut Child) {
    #[cfg(target_os = "linux")]
    kill_tree(child.id() as i32);
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(target_os = "linux")]
fn kill_tree(id: i32) {
    use rustix::process::{Pid, Signal, kill_process};
    let Some(pid) = Pid::from_raw(id) else { return };
    // Stopped first, so that it starts nothing more meanwhile.
    let _ = kill_process(pid, Signal::STOP);
    for thread in std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten() {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.split_whitespace().filter_map(|child| child.parse().ok()).for_each(kill_tree);
    }
    let _ = kill_process(pid, Signal::KILL);
}
