//! `phionyx-eval diff`.

mod compare;

use std::io::{self, Write};
use std::path::PathBuf;

use anstyle::Style;
use compare::{Change, Comparison, Kind, Outcome, Pairs, Side, TestDiff};
use phionyx_eval::Config;
use phionyx_eval::report::{TABLE_ROWS, percent};
use phionyx_eval::text::{count, one_line};
use serde::Serialize;

use crate::chains::{self, TrustArgs};
use crate::exit::{Exit, Result};
use crate::report::Standing;
use crate::ui::{self, BAD, BOLD, DIM, GOOD, WARN};

/// Show the cases that changed between two runs, and whether that is more than noise. Exits 1 on a regression
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  PHIONYX_EVAL_RUN=before phionyx-eval test
  PHIONYX_EVAL_RUN=after phionyx-eval test
  phionyx-eval diff before after
  phionyx-eval diff main/chain.jsonl --key \"$PUBLIC_KEY\" --json")]
pub struct Args {
    /// The earlier run: a chain file, a run folder or a run name
    old: PathBuf,
    /// The later run [default: the latest run]
    new: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
    /// Print one JSON object, with every change
    #[arg(long)]
    json: bool,
}

const KINDS: [(Kind, &str, Style); 6] = [
    (Kind::Regressed, "regressed", BAD),
    (Kind::Improved, "improved", GOOD),
    (Kind::Appeared, "appeared", BOLD),
    (Kind::Vanished, "vanished", WARN),
    (Kind::Unjudged, "unjudged", WARN),
    (Kind::Rejudged, "rejudged", BOLD),
];

#[derive(Serialize)]
struct Document<'a> {
    ok: bool,
    problems: &'a [String],
    old: serde_json::Value,
    new: serde_json::Value,
    #[serde(flatten)]
    comparison: &'a Comparison<'a>,
}

pub fn run(args: Args) -> Result {
    let config = Config::for_current_folder()?;
    let trust = args.trust.resolve(&config)?;
    let old = Side::read(chains::locate(&args.old, &config), &trust)?;
    let new = Side::read(chains::locate_all(args.new.as_slice(), &config)?.remove(0), &trust)?;

    let sound = old.report.is_sound() && new.report.is_sound();
    let comparison = if sound { Comparison::of(&old, &new) } else { Comparison::default() };
    let problems = match sound {
        true => obstacles(&comparison, &new),
        false => vec!["a chain failed verification, so nothing was compared".into()],
    };
    let exit = match comparison.pairs.regressed {
        0 if problems.is_empty() && comparison.count(Kind::Unjudged) > 0 => Exit::JudgeTrouble,
        0 if problems.is_empty() => Exit::Fine,
        _ => Exit::Failed,
    };

    let mut out = ui::stdout();
    let chains = [&old, &new].map(|side| side.report.chains[0].clone());
    if args.json {
        let [old, new] = chains.each_ref().map(|(path, found)| chains::to_json(path, found));
        let document =
            Document { ok: exit == Exit::Fine, problems: &problems, old, new, comparison: &comparison };
        ui::print_json(&document)?;
    } else {
        chains::write_verifications(&mut out, &chains)?;
        if sound {
            write_text(&mut out, &comparison)?;
        }
        problems.iter().try_for_each(|problem| writeln!(out, "{BAD}FAILED{BAD:#} {problem}"))?;
    }
    out.flush()?;
    Ok(exit)
}

/// Why two sound runs cannot show that nothing regressed.
fn obstacles(comparison: &Comparison, new: &Side) -> Vec<String> {
    let unfinished = new.report.gates.iter().filter(|gate| !gate.finished || gate.plan.filtered);
    let mut problems: Vec<String> = unfinished
        .map(|gate| format!("{} is incomplete in the new run: run all of it", one_line(&gate.plan.test, 200)))
        .collect();
    if new.report.chains.iter().any(|(_, found)| found.interrupted) {
        problems.push("the new run was interrupted: run it again".into());
    }
    if comparison.pairs.compared == 0 && comparison.count(Kind::Unjudged) == 0 {
        problems.push("the runs have no judged case in common: cases pair up by test name and id".into());
    }
    problems
}

fn write_text(out: &mut impl Write, comparison: &Comparison) -> io::Result<()> {
    for test in comparison.tests.iter().filter(|test| !test.changes.is_empty() || test.old != test.new) {
        write_test(out, test, comparison.tests.len() > 1)?;
    }
    let counts = KINDS.iter().filter_map(|&(kind, word, style)| match comparison.count(kind) {
        0 if matches!(kind, Kind::Unjudged | Kind::Rejudged) => None,
        0 => Some(format!("0 {word}")),
        number => Some(format!("{style}{number} {word}{style:#}")),
    });
    writeln!(out, "\n{}", counts.collect::<Vec<_>>().join(", "))?;
    if comparison.pairs.compared > 0 {
        writeln!(out, "{}", rates(comparison.pairs))?;
    }
    Ok(())
}

fn write_test(out: &mut impl Write, test: &TestDiff, with_rates: bool) -> io::Result<()> {
    let state = |state: Option<Standing>| state.map_or_else(|| "absent".into(), |state| state.to_string());
    let (name, file) = (one_line(test.test, 200), one_line(test.file, 200));
    writeln!(out, "\n{BOLD}{name}{BOLD:#}  {} → {}  {DIM}{file}{DIM:#}", state(test.old), state(test.new))?;
    for (kind, word, style) in KINDS {
        let changes: Vec<&Change> = test.changes.iter().filter(|change| change.kind == kind).collect();
        for change in changes.iter().take(TABLE_ROWS) {
            writeln!(out, "  {style}{word:9}{style:#}  {}: {}", one_line(change.id, 60), transition(change))?;
            if let Some(miss) = change.new.as_ref().filter(|new| !new.expected) {
                writeln!(out, "             {DIM}{}{DIM:#}", one_line(miss.reason, 200))?;
            }
        }
        if changes.len() > TABLE_ROWS {
            writeln!(out, "  … and {} more {word}; --json lists all", changes.len() - TABLE_ROWS)?;
        }
    }
    if with_rates && test.pairs.compared > 1 {
        writeln!(out, "  {}", rates(test.pairs))?;
    }
    Ok(())
}

/// `pass 0.90 → fail 0.20; the evidence changed`.
fn transition(change: &Change) -> String {
    let outcome = |outcome: &Outcome| match outcome.score {
        Some(score) => format!("{} {score:.2}", outcome.status),
        None => outcome.status.to_string(),
    };
    let outcomes = change.old.iter().chain(&change.new).map(outcome).collect::<Vec<_>>().join(" → ");
    let judged = change.old.iter().chain(&change.new).filter(|outcome| outcome.score.is_some()).count();
    match change.changed.as_slice() {
        [] if judged == 2 => format!("{outcomes}; same input, only the judge's answer changed"),
        [] => outcomes,
        inputs => format!("{outcomes}; the {} changed", inputs.join(", ")),
    }
}

/// The two pass rates over the same cases, and what McNemar's test makes of the difference.
fn rates(pairs: Pairs) -> String {
    let [old, new] =
        [pairs.old_expected, pairs.new_expected].map(|n| percent(n as f64 / pairs.compared as f64));
    let reading = match pairs.p_value() {
        _ if pairs.regressed + pairs.improved == 0 => "no result changed".into(),
        ..0.001 => "more than noise (exact McNemar p < 0.001)".into(),
        p @ ..0.05 => format!("more than noise (exact McNemar p = {p:.3})"),
        p => format!("could be noise (exact McNemar p = {p:.3})"),
    };
    format!("As expected, of {} in both runs: {old} → {new}; {reading}", count(pairs.compared, "case"))
}
