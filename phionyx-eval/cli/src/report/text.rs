//! The report for a terminal. The worst comes last, next to the prompt.

use std::io::{self, Write};

use anstyle::Style;
use phionyx_eval::report::{TABLE_ROWS, field, missed_table, rate_line};
use phionyx_eval::text::one_line;
use phionyx_eval::{CaseRun, Expect, Gate, GateState, Status};

use super::model::{Report, Standing, location};
use crate::chains;
use crate::ui::{self, BAD, BOLD, DIM, GOOD, WARN};

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    write_verdicts(out, report)?;
    for gate in report.gates.iter().rev().filter(|gate| report.is_sound() && gate.state != GateState::Green) {
        let (style, name) = (style_of(report.standing_of(gate)), one_line(&gate.plan.test, 200));
        writeln!(
            out,
            "{style}── {name}: {}{style:#}\n{}",
            report.headline_of(gate),
            explanation(report, gate)
        )?;
    }
    write_summary(out, report)
}

/// Each test, and under it each case's verdict.
pub fn write_verdicts(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for gate in report.gates.iter().rev() {
        let standing = report.standing_of(gate);
        let (style, name) = (style_of(standing), one_line(&gate.plan.test, 200));
        let remarks = one_line(&remarks(report, gate), 300);
        writeln!(out, "{style}{standing}{style:#} {BOLD}{name}{BOLD:#}  {DIM}{remarks}{DIM:#}")?;
        if report.is_sound() {
            write_cases(out, report, gate)?;
        }
    }
    if report.is_sound() && !report.ungated.is_empty() {
        writeln!(out, "{BOLD}Judgments outside any test{BOLD:#}")?;
        for each in report.ungated.iter().take(TABLE_ROWS) {
            let (style, status) = (ui::status_style(each.status), each.status);
            let about = one_line(&format!("line {}, {}: {}", each.line, each.rubric, each.reason), 90);
            writeln!(out, "  {style}{status}{style:#} {:.2}  {about}", each.score)?;
        }
        write_remainder(out, report.ungated.len())?;
    }
    writeln!(out)
}

fn remarks(report: &Report, gate: &Gate) -> String {
    let remarks = [
        (report.is_sound() && gate.cases.len() > 1)
            .then(|| format!("{} of {} as expected", gate.expected, gate.cases.len())),
        (gate.plan.policy.expect == Expect::Fail).then(|| "expects fail".into()),
        Some(location(gate)).filter(|location| !location.is_empty()),
    ];
    remarks.into_iter().flatten().collect::<Vec<String>>().join(", ")
}

fn write_cases(out: &mut dyn Write, report: &Report, gate: &Gate) -> io::Result<()> {
    let cases: Vec<_> = report.cases(gate).take(TABLE_ROWS).collect();
    // The only case of a test is numbered, and the number says nothing.
    let id_of =
        |id: &str| if gate.cases.len() == 1 && id == "1" { String::new() } else { one_line(id, 30) + "  " };
    let id_width = cases.iter().map(|(case, _)| id_of(&case.id).chars().count()).max().unwrap_or(0);
    let status_width = cases.iter().map(|(_, run)| run.status.as_str().len()).max().unwrap_or(0);
    for (case, run) in cases {
        let (brief, style, status) = (report.brief(run), run_style(run), run.status);
        let about = if run.score.is_some() { &brief.claim } else { &brief.reason };
        let (id, about, score) = (id_of(&case.id), one_line(about, 92 - id_width), ui::score(run.score));
        writeln!(
            out,
            "  {style}{status:status_width$}{style:#} {score:4}  {DIM}{id:id_width$}{DIM:#}{about}"
        )?;
    }
    write_remainder(out, gate.cases.len())
}

fn write_remainder(out: &mut dyn Write, rows: usize) -> io::Result<()> {
    if rows > TABLE_ROWS {
        writeln!(out, "  {DIM}… and {} more{DIM:#}", rows - TABLE_ROWS)?;
    }
    Ok(())
}

/// Why a gate is not green, as plain text: its rate, its misses, one of them in full, and what to do.
pub fn explanation(report: &Report, gate: &Gate) -> String {
    let mut text = String::new();
    let missed = || report.cases(gate).take_while(|(case, _)| !case.expected);
    let shown = missed().min_by_key(|(_, run)| (run.expected, run.status.is_judge_trouble()));
    if gate.cases.len() > 1 || gate.plan.policy.repeat > 1 || !gate.finished {
        field(&mut text, "rate", &rate_line(gate));
        if !gate.finished {
            field(&mut text, "planned", &phionyx_eval::text::count(gate.plan.planned, "row"));
        }
        if shown.is_some() {
            field(&mut text, "missed", &missed_table(gate, &|record| report.reason(record).to_owned()));
        }
    }
    if let Some((case, run)) = shown {
        let brief = report.brief(run);
        field(&mut text, "case", &one_line(&case.id, 200));
        text += &brief.description;
        field(
            &mut text,
            "envelope",
            &format!("{}:{}", chains::shown(&report.chains[brief.chain].0), brief.line),
        );
        field(&mut text, "next", &brief.next_steps.join("\n"));
    }
    text
}

pub fn write_fact(out: &mut dyn Write, label: &str, line: &str) -> io::Result<()> {
    writeln!(out, "{DIM}{label:8}{DIM:#} {}", one_line(line, 400))
}

/// The totals, each chain's verification, and the conclusion.
pub fn write_summary(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if report.is_sound() {
        for (label, line) in report.facts() {
            write_fact(out, label, &line)?;
        }
    }
    chains::write_verifications(out, &report.chains)?;
    for problem in report.problems.iter().filter(|problem| **problem != report.headline()) {
        writeln!(out, "{BAD}FAILED{BAD:#} {problem}")?;
    }
    writeln!(out, "\n{}", conclusion(report))
}

/// `green: 4 of 4 judged tests as expected`.
pub fn conclusion(report: &Report) -> String {
    let (standing, style) = (report.standing(), style_of(report.standing()));
    format!("{style}{standing}{style:#}: {}", report.headline())
}

fn style_of(standing: Standing) -> Style {
    match standing {
        Standing::GREEN => GOOD,
        Standing::Verified(GateState::JudgeTrouble) => WARN,
        _ => BAD,
    }
}

/// Colour says whether the test wanted the verdict, not which verdict it is.
fn run_style(run: &CaseRun) -> Style {
    match run.status {
        _ if run.expected => GOOD,
        Status::Pass => BAD,
        status => ui::status_style(status),
    }
}
