//! `phionyx-eval completions`.

use std::io::Write;

use crate::exit::{Exit, Result};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval completions bash > ~/.local/share/bash-completion/completions/phionyx-eval
  phionyx-eval completions fish > ~/.config/fish/completions/phionyx-eval.fish
  phionyx-eval completions powershell >> $PROFILE")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args, command: clap::Command) -> Result {
    // The generator lists hidden commands too, and panics if it cannot write.
    let visible = command.get_subcommands().filter(|each| !each.is_hide_set()).cloned();
    let mut offered =
        clap::Command::new("phionyx-eval").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut offered, "phionyx-eval", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Fine)
}
