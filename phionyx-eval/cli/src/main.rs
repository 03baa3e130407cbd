//! The `phionyx-eval` command.

mod calibrate;
mod cargo;
mod chains;
mod completions;
mod diff;
#[cfg(feature = "embedded")]
mod embedded;
mod exit;
mod export;
mod import;
mod init;
mod judge;
mod key;
mod report;
mod stats;
mod test;
mod ui;
mod verify;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  phionyx-eval init
  phionyx-eval test
  phionyx-eval report --out report.html";

/// Reading and writing JSON is mostly small allocations, on many threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Test AI agents: a judge scores each claim against its evidence, and every verdict is signed into a chain.
#[derive(Parser)]
#[command(name = "phionyx-eval", version, after_help = format!("{EXAMPLES}\n\n{}", exit::CODES))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Test(test::Args),
    Judge(judge::Args),
    Report(report::Args),
    Diff(diff::Args),
    Calibrate(calibrate::Args),
    Verify(verify::Args),
    Import(import::Args),
    Export(export::Args),
    Key(key::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Worker(worker::Args),
}

fn main() -> ExitCode {
    exit::report(match Cli::parse().command {
        Command::Init(args) => init::run(args),
        Command::Test(args) => test::run(args),
        Command::Judge(args) => judge::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Key(args) => key::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Worker(args) => worker::run(args),
    })
}
