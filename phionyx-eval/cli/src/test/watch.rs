//! Running Cargo while showing progress: a live line on a terminal, and plain lines elsewhere.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use phionyx_eval::text::count;

use super::transcript::Transcript;
use crate::cargo::cannot_start;
use crate::exit::Result;

const TICK: Duration = Duration::from_millis(100);
const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(5);

/// Runs `cargo` to its end, passing what it prints to standard error. `judged` counts the envelopes so far.
pub fn run(cargo: Command, verbose: bool, mut judged: impl FnMut() -> u64) -> Result<Transcript> {
    let (mut child, lines) = start(cargo).map_err(cannot_start)?;
    let (mut transcript, mut progress) = (Transcript::default(), Progress::new());
    loop {
        match lines.recv_timeout(TICK) {
            Ok(line) => {
                let line = String::from_utf8_lossy(&line);
                if transcript.take(&anstream::adapter::strip_str(&line).to_string()) || verbose {
                    progress.print(line.trim_end());
                }
            }
            // A server that a test left running may hold the pipe open for ever.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => break,
        }
        if progress.updated.elapsed() >= TICK {
            progress.update(judged(), transcript.finished);
        }
    }
    progress.spinner.finish_and_clear();
    transcript.succeeded = child.wait()?.success();
    Ok(transcript)
}

/// Both of the child's streams go into one pipe, which keeps their lines in order.
fn start(mut command: Command) -> std::io::Result<(std::process::Child, Receiver<Vec<u8>>)> {
    let ((reader, writer), (sender, lines)) = (std::io::pipe()?, channel());
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let mut read = BufReader::new(reader).split(b'\n').map_while(std::io::Result::ok);
    std::thread::spawn(move || read.try_for_each(|line| sender.send(line)));
    Ok((child, lines))
}

struct Progress {
    spinner: ProgressBar,
    updated: Instant,
    /// The last plain line's time and number of judgments.
    reported: (Instant, u64),
}

impl Progress {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim} {msg}");
        let spinner =
            ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Self { spinner, updated: Instant::now(), reported: (Instant::now(), 0) }
    }

    fn print(&self, line: &str) {
        // A closed standard error is no reason to abandon the tests.
        let _ = self.spinner.suspend(|| writeln!(anstream::stderr(), "{line}"));
    }

    fn update(&mut self, judged: u64, finished: u64) {
        let state = format!("{}, {} finished", count(judged, "judgment"), count(finished, "test"));
        self.updated = Instant::now();
        if !self.spinner.is_hidden() {
            self.spinner.set_message(if judged + finished == 0 { String::new() } else { state });
        } else if judged != self.reported.1 && self.reported.0.elapsed() >= BETWEEN_PLAIN_LINES {
            self.print(&state);
            self.reported = (self.updated, judged);
        }
    }
}

/// Counts the whole lines of a chain as it grows, reading each of them once.
pub struct ChainLines<'a> {
    path: &'a Path,
    bytes: u64,
    lines: u64,
}

impl<'a> ChainLines<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, bytes: 0, lines: 0 }
    }

    /// The lines so far. A chain that is not there yet has none.
    pub fn count(&mut self) -> u64 {
        let _ = self.read_on();
        self.lines
    }

    fn read_on(&mut self) -> std::io::Result<()> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(self.path)?);
        let unread = file.get_ref().metadata()?.len().saturating_sub(self.bytes);
        file.seek_relative(self.bytes as i64)?;
        let (mut file, mut line) = (file.take(unread), Vec::new());
        // A half line is left for next time: its writer will finish it, or the next one will drop it.
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.bytes += line.len() as u64;
            self.lines += 1;
            line.clear();
        }
        Ok(())
    }
}
