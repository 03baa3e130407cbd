//! `phionyx-eval test`: Cargo's tests as one run, then that run's verified result.

mod cargo;
mod transcript;
mod watch;

use std::ffi::OsString;
use std::io::Write;

use cargo::Invocation;
use phionyx_eval::{Config, Home, KeyStore, PublicKey, RunId, Trust};
use watch::ChainLines;

use crate::exit::{Error, Exit, Result};
use crate::report::{Report, text};
use crate::ui::{self, BAD, DIM, WARN};

/// Run the tests as one run, many at once, then show each verdict and verify the chain
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval test
  phionyx-eval test --mode refresh -p support-agent refund
  phionyx-eval test --nextest --workspace
  phionyx-eval test -- --include-ignored --nocapture")]
pub struct Args {
    /// What to do with recordings [default: PHIONYX_EVAL_MODE, else auto; under CI, replay]
    #[arg(long, value_parser = ["auto", "replay", "refresh", "live"])]
    mode: Option<String>,
    /// Run `cargo nextest run` instead of `cargo test`
    #[arg(long)]
    nextest: bool,
    /// Passed to Cargo. With -v, all of its output is shown
    #[arg(value_name = "CARGO_ARGUMENTS", allow_hyphen_values = true)]
    cargo: Vec<OsString>,
    /// Passed to each test binary
    #[arg(value_name = "TEST_ARGUMENTS", last = true)]
    harness: Vec<OsString>,
}

pub fn run(args: Args) -> Result {
    let invocation = Invocation::new(args)?;
    let config = Config::for_current_folder()?;
    let (home, run) = (Home::for_command(&config), RunId::fresh(&config));
    let chain = home.chain_of(&run.name);
    let key = KeyStore::new(&config).for_run(chain.parent().unwrap_or(&chain))?.public();
    // A named run may hold envelopes already. They are verified, but are not this result.
    let mut lines = ChainLines::new(&chain);
    let earlier = lines.count();

    let command = invocation.command(&config, home.path(), &run.name);
    let tests = watch::run(command, invocation.is_verbose(), || lines.count().saturating_sub(earlier))?;
    if lines.count() == earlier {
        if !tests.any_ran() && !tests.succeeded {
            return Err(Error::Usage("no test ran, so there is no result: fix Cargo's error above".into()));
        }
        let problem = tests.unexplained_failure(0).unwrap_or_else(|| {
            "no judged test ran: check the filter, or add a #[judged] test (`phionyx-eval init` writes one)".into()
        });
        writeln!(anstream::stdout(), "{BAD}red{BAD:#}: nothing was judged; {problem}")?;
        return Ok(Exit::Failed);
    }

    let mut report = Report::read(std::slice::from_ref(&chain), &Trust::keys([key]), earlier, |_| {})?;
    let failed_gates = report.gates.iter().filter(|gate| !gate.holds()).count();
    report.problems.extend(tests.unexplained_failure(failed_gates as u64));
    let mut out = ui::stdout();
    writeln!(out)?;
    text::write_verdicts(&mut out, &report)?;
    text::write_fact(&mut out, "tests", &tests.to_string())?;
    text::write_summary(&mut out, &report)?;
    out.flush()?;
    advise(&config, key, &run.name, earlier)?;
    Ok(report.exit())
}

/// Says how to see the run again, and anything that will make it look different then.
fn advise(config: &Config, key: PublicKey, run: &str, earlier: u64) -> Result<()> {
    let trusted = KeyStore::new(config).default_trust()?.includes(&key);
    if !trusted && !config.trusted_keys.is_empty() {
        anstream::eprintln!(
            "{WARN}note{WARN:#}: this run's key is not a pinned one, so `verify` will refuse it."
        );
    }
    if earlier > 0 {
        let envelopes = phionyx_eval::text::count(earlier, "earlier envelope");
        anstream::eprintln!("{WARN}note{WARN:#}: the run `{run}` also holds {envelopes}, not shown here.");
    }
    let key = if trusted { String::new() } else { format!(" --key {key}") };
    anstream::eprintln!("{DIM}Every case in full: phionyx-eval report{key} --out report.html{DIM:#}");
    Ok(())
}
