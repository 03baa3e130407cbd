//! Colour and progress. Results go to standard output and progress to standard error; both lose their
//! colour under `NO_COLOR` or away from a terminal.

use std::io::{BufWriter, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use phionyx_eval::Status;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Buffered standard output. Flush it, so that a failed write is an error.
pub fn stdout() -> impl Write + Send {
    BufWriter::new(anstream::stdout())
}

/// Prints one line of JSON. It goes around [`stdout`], which drops control characters.
pub fn print_json(value: &impl serde::Serialize) -> std::io::Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    writeln!(out).and_then(|()| out.flush())
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Fail | Status::Invalid => BAD,
        Status::Uncertain | Status::Error | Status::Unavailable => WARN,
    }
}

/// `0.80`, or a dash for a case without a verdict.
pub fn score(score: Option<f64>) -> String {
    score.map_or_else(|| "-".into(), |score| format!("{score:.2}"))
}

/// A bar over `total` cases, drawn only on a terminal, from the first case on.
pub fn progress(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("judging {pos}/{len} {wide_bar} {eta}");
    ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
