//! `phionyx-eval export`.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use phionyx_eval::text::printable;
use phionyx_eval::{Config, Entry, Error, Export, Json, read_chain};

use crate::chains::{self, TrustArgs};
use crate::exit::{Exit, Result};
use crate::ui::BAD;

/// Verify an imported chain, and print its Langfuse or LangSmith records as the JSON that they came in
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval export traces.jsonl > traces.json
  phionyx-eval export traces.jsonl --key \"$PUBLIC_KEY\"")]
pub struct Args {
    /// A chain that `phionyx-eval import` wrote
    chain: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn run(args: Args) -> Result {
    let trust = args.trust.resolve(&Config::for_current_folder()?)?;
    let (mut export, mut refusal) = (Export::default(), None);
    let found = read_chain(&args.chain, &trust, |line, entry| {
        let envelope = if let Entry::Other(envelope) = entry { envelope } else { Json::Null };
        if let Err(problem) = export.add(envelope) {
            refusal.get_or_insert_with(|| Error::file(&args.chain, line, problem));
        }
    })?;
    if !found.is_sound() {
        anstream::eprintln!("{BAD}FAILED{BAD:#} {}", chains::describe(&args.chain, &found));
        return Ok(Exit::Failed);
    }
    refusal.map_or(Ok(()), Err)?;

    // Not through `ui::stdout`, which would take control characters out of the data.
    let mut out = BufWriter::new(std::io::stdout().lock());
    if out.get_ref().is_terminal() {
        writeln!(out, "{}", printable(&export.to_string()))?;
    } else {
        writeln!(out, "{export}")?;
    }
    out.flush()?;
    Ok(Exit::Fine)
}
