//! `phionyx-eval import`.

use std::io::Write;
use std::path::{Path, PathBuf};

use phionyx_eval::text::count;
use phionyx_eval::{Config, IfExists, ImportSummary, Json, KeyStore, MappingReport, import_files};
use serde::Serialize;

use crate::chains::shown;
use crate::exit::{Exit, Result};
use crate::ui::{self, GOOD, WARN};

/// Sign Langfuse or LangSmith exports into a chain, which `judge --cases` reads as one case a trace
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval import trace.json --out traces.jsonl
  phionyx-eval import page-1.json page-2.json --out traces.jsonl --force")]
pub struct Args {
    /// Exports in JSON, JSONL or CSV. A file may hold many traces, and a trace may span many files
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The chain to write. Its head goes beside it: x.head for x.jsonl
    #[arg(long, value_name = "CHAIN")]
    out: PathBuf,
    /// Replace the chain if there is one
    #[arg(long)]
    force: bool,
    /// Print one JSON object: the counts, the warnings and where each field went
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct JsonOutput<'a> {
    chain: &'a str,
    signer: &'a str,
    #[serde(flatten)]
    summary: &'a ImportSummary,
    mapping_report: &'a MappingReport,
}

pub fn run(args: Args) -> Result {
    let key = KeyStore::new(&Config::for_current_folder()?).get_or_create()?;
    let if_exists = if args.force { IfExists::Replace } else { IfExists::Refuse };
    let (summary, mapping_report) = &import_files(&args.files, &args.out, &key, if_exists)?;
    for warning in &summary.warnings {
        anstream::eprintln!("{WARN}warning{WARN:#}: {warning}");
    }
    let (mut out, signer) = (ui::stdout(), &key.public().to_string());
    if args.json {
        let output = JsonOutput { chain: &args.out.to_string_lossy(), signer, summary, mapping_report };
        writeln!(out, "{}", Json::encode(&output).unwrap_or_default().canonical())?;
    } else {
        write_text(&mut out, &args.out, summary, signer)?;
    }
    out.flush()?;
    Ok(Exit::Fine)
}

fn write_text(out: &mut impl Write, chain: &Path, summary: &ImportSummary, signer: &str) -> Result<()> {
    let (traces, steps) = (count(summary.traces, "trace"), count(summary.steps, "step"));
    writeln!(out, "{GOOD}imported{GOOD:#} {}: {traces} and {steps} from {}", shown(chain), summary.vendor)?;
    write!(out, "  {} read, {} written", count(summary.rows, "row"), count(summary.envelopes, "envelope"))?;
    if summary.merged_rows > 0 {
        write!(out, "; {} merged with another of the same id", count(summary.merged_rows, "row"))?;
    }
    if summary.added_roots > 0 {
        write!(out, "; {} added", count(summary.added_roots, "trace root"))?;
    }
    Ok(writeln!(out, "\n  signer {signer}\n  head   {}", summary.head)?)
}
