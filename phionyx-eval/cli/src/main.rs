//! The `phionyx-eval` command.

mod chains;
#[cfg(feature = "embedded")]
mod embedded;
mod exit;
mod judge;
mod key;
mod ui;
mod verify;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Test AI agents: a judge scores each claim against its evidence, and every verdict is signed into a chain.
#[derive(Parser)]
#[command(name = "phionyx-eval", version, after_help = exit::CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Judge(judge::Args),
    Verify(verify::Args),
    Key(key::Args),
    #[command(hide = true)]
    Worker(worker::Args),
}

fn main() -> ExitCode {
    exit::report(match Cli::parse().command {
        Command::Judge(args) => judge::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Key(args) => key::run(args),
        Command::Worker(args) => worker::run(args),
    })
}
