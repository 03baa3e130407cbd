//! `phionyx-eval verify`.

use std::io::Write;
use std::path::PathBuf;

use phionyx_eval::text::{count, one_line};
use phionyx_eval::{Config, Entry, Gate, GateState, Gates, Verdict, Verification, read_chain, report};
use serde_json::json;

use crate::chains::{self, TrustArgs};
use crate::exit::{Exit, Result};
use crate::ui::{self, BAD};

/// Check chains: hashes, links, order, signatures, heads, and that each verdict follows from its scores
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval verify
  phionyx-eval verify shard-1/chain.jsonl shard-2/chain.jsonl --key \"$PUBLIC_KEY\" --require-pass")]
pub struct Args {
    /// Chain files, run folders or run names [default: the latest run]
    #[arg(value_name = "CHAIN")]
    chains: Vec<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
    /// The hash that the chain must end at; give one for each chain
    #[arg(long, value_name = "HASH")]
    expect_head: Vec<String>,
    /// Also demand that every gate is complete and green
    #[arg(long)]
    require_pass: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result {
    let config = Config::for_current_folder()?;
    let trust = args.trust.resolve(&config)?;
    let (mut gates, mut ungated_misses, mut checked) = (Gates::default(), 0, Vec::new());
    for path in chains::locate_all(&args.chains, &config)? {
        let mut found = read_chain(&path, &trust, |_, entry| match entry {
            Entry::Record(record) if args.require_pass => gates.add(&record),
            Entry::Judgment(judgment) => ungated_misses += u64::from(judgment.verdict != Verdict::Pass),
            _ => {}
        })?;
        if !args.expect_head.is_empty() {
            found.expect_head(&args.expect_head);
        }
        checked.push((path, found));
    }

    let sound = checked.iter().all(|(_, found)| found.is_sound());
    // Gates from a chain that does not verify mean nothing.
    let gates = if sound { gates.finish() } else { Vec::new() };
    let problems = if sound { other_problems(&args, &checked, &gates, ungated_misses) } else { Vec::new() };
    let exit = match sound && problems.is_empty() {
        false => Exit::Failed,
        true if args.require_pass => Exit::of_gates(&gates),
        true => Exit::Fine,
    };
    let mut out = ui::stdout();
    if args.json {
        writeln!(out, "{}", to_json(exit, &checked, &gates, &problems))?;
    } else {
        write_text(&mut out, &checked, &gates, &problems)?;
    }
    out.flush()?;
    Ok(exit)
}

/// What fails the command although every chain is sound, apart from the gates themselves.
fn other_problems(
    args: &Args,
    checked: &[(PathBuf, Verification)],
    gates: &[Gate],
    ungated_misses: u64,
) -> Vec<String> {
    let unmatched =
        args.expect_head.iter().filter(|hash| !checked.iter().any(|(_, found)| found.ends_at(hash)));
    let mut problems: Vec<String> =
        unmatched.map(|hash| format!("no chain ends at {}", one_line(hash, 80))).collect();
    if args.require_pass {
        problems.extend(chains::obstacles_to_passing(checked, gates, ungated_misses));
    }
    problems
}

fn write_text(
    out: &mut impl Write,
    checked: &[(PathBuf, Verification)],
    gates: &[Gate],
    problems: &[String],
) -> Result<()> {
    chains::write_verifications(out, checked)?;
    for problem in problems {
        writeln!(out, "{BAD}FAILED{BAD:#} {problem}")?;
    }
    let missed: Vec<_> = gates.iter().filter(|gate| gate.state != GateState::Green).collect();
    for gate in &missed {
        let test = one_line(&gate.plan.test, 200);
        writeln!(
            out,
            "{BAD}FAILED{BAD:#} {test}: {}\n  {}",
            report::headline(gate),
            report::rate_line(gate)
        )?;
    }
    if !gates.is_empty() {
        writeln!(
            out,
            "{} of {} complete and green",
            gates.len() - missed.len(),
            count(gates.len() as u64, "gate")
        )?;
    }
    Ok(())
}

fn to_json(
    exit: Exit,
    checked: &[(PathBuf, Verification)],
    gates: &[Gate],
    problems: &[String],
) -> serde_json::Value {
    let gate = |gate: &Gate| json!({"test": gate.plan.test, "state": gate.state, "cases": gate.cases.len(), "expected": gate.expected});
    json!({
        "ok": exit == Exit::Fine,
        "chains": checked.iter().map(|(path, found)| chains::to_json(path, found)).collect::<Vec<_>>(),
        "gates": gates.iter().map(gate).collect::<Vec<_>>(),
        "problems": problems,
    })
}
