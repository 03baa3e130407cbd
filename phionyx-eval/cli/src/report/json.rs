//! The report for programs. The HTML page draws itself from the same document.

use std::io::{self, Write};

use phionyx_eval::{CaseResult, CaseRun, Gate, Origin, Policy, Status, wilson_interval};
use serde::Serialize;

use super::model::{Brief, Report, Standing, Ungated};
use super::totals::Totals;
use crate::chains;
use crate::exit::Exit;

#[derive(Serialize)]
pub struct Document<'a> {
    format: &'static str,
    ok: bool,
    state: Standing,
    headline: String,
    problems: &'a [String],
    chains: Vec<serde_json::Value>,
    totals: &'a Totals,
    tests: Vec<Test<'a>>,
    ungated: &'a [Ungated],
}

/// Whatever says that something went as it should is `null` unless every chain is sound.
#[derive(Serialize)]
struct Test<'a> {
    test: &'a str,
    #[serde(flatten)]
    origin: &'a Origin,
    state: Standing,
    headline: &'static str,
    policy: Policy,
    planned: u64,
    expected: Option<u64>,
    pass_rate: Option<f64>,
    interval: Option<(f64, f64)>,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Case<'a> {
    id: &'a str,
    expected: Option<bool>,
    /// The place in `runs` of the one that best explains the result.
    telling_run: usize,
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
struct Run<'a> {
    record: usize,
    status: Status,
    score: Option<f64>,
    expected: Option<bool>,
    #[serde(flatten)]
    brief: &'a Brief,
}

impl<'a> Document<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self {
            format: "phionyx.report.v1",
            ok: report.exit() == Exit::Fine,
            state: report.standing(),
            headline: report.headline(),
            problems: &report.problems,
            chains: report.chains.iter().map(|(path, found)| chains::to_json(path, found)).collect(),
            totals: &report.totals,
            tests: report.gates.iter().map(|gate| Test::of(report, gate)).collect(),
            ungated: &report.ungated,
        }
    }
}

impl<'a> Test<'a> {
    fn of(report: &'a Report, gate: &'a Gate) -> Self {
        let sound = report.is_sound();
        let run = |run: &CaseRun| Run {
            record: run.record,
            status: run.status,
            score: run.score,
            expected: sound.then_some(run.expected),
            brief: report.brief(run),
        };
        let case = |case: &'a CaseResult| {
            let telling = case.telling_run().map(|run| run.record);
            Case {
                id: &case.id,
                expected: sound.then_some(case.expected),
                telling_run: case.runs.iter().position(|run| Some(run.record) == telling).unwrap_or(0),
                runs: case.runs.iter().map(run).collect(),
            }
        };
        Self {
            test: &gate.plan.test,
            origin: &gate.plan.origin,
            state: report.standing_of(gate),
            headline: report.headline_of(gate),
            policy: gate.plan.policy,
            planned: gate.plan.planned,
            expected: sound.then_some(gate.expected),
            pass_rate: sound.then(|| gate.pass_rate()),
            interval: sound.then(|| wilson_interval(gate.expected, gate.cases.len() as u64)),
            cases: gate.cases.iter().map(case).collect(),
        }
    }
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &Document::of(report))?;
    writeln!(out)
}
