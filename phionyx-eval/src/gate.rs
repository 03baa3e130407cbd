//! From envelopes to green or red. A test's assertion, the reports and `verify --require-pass` all ask
//! [`Gates`].

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;

use crate::case::{Plan, Slot};
use crate::envelope::Record;
use crate::judgment::Status;
use crate::rubric::{WHOLE, exact};

/// How a test stands, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateState {
    /// Complete, and enough cases are as expected.
    Green,
    /// Red only through `error` or `unavailable`.
    JudgeTrouble,
    /// Green on a retry, after an execution that was not.
    Flaky,
    /// Envelopes are missing, or rows were left out on request.
    Incomplete,
    /// Too few cases are as expected.
    Red,
}

impl fmt::Display for GateState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Green => "green",
            Self::JudgeTrouble => "judge trouble",
            Self::Flaky => "flaky",
            Self::Incomplete => "incomplete",
            Self::Red => "red",
        })
    }
}

/// The result of one test: its last execution.
#[derive(Clone, Debug)]
pub struct Gate {
    /// What the test set out to do.
    pub plan: Plan,
    /// How it stands.
    pub state: GateState,
    /// Its cases, in the order of their rows.
    pub cases: Vec<CaseResult>,
    /// How many of them are as expected.
    pub expected: u64,
    /// Whether every planned run of every row has its envelopes.
    pub finished: bool,
}

/// One case over its repeats.
#[derive(Clone, Debug)]
pub struct CaseResult {
    /// The case's id.
    pub id: String,
    /// Whether enough runs are as expected.
    pub expected: bool,
    /// Its runs, in order.
    pub runs: Vec<CaseRun>,
}

/// One run of one case.
#[derive(Clone, Copy, Debug)]
pub struct CaseRun {
    /// Which record this is, counting from 0 the calls of [`Gates::add`].
    pub record: usize,
    /// Its verdict or trouble.
    pub status: Status,
    /// Its aggregate score.
    pub score: Option<f64>,
    /// Whether it is the verdict that the test wants.
    pub expected: bool,
}

impl CaseResult {
    /// The run that best explains the result: a miss that is not the judge's fault, else any miss, else
    /// for a case that is as expected, such a run.
    pub fn telling_run(&self) -> Option<&CaseRun> {
        self.runs.iter().min_by_key(|run| (run.expected != self.expected, run.status.is_judge_trouble()))
    }
}

impl Gate {
    /// Whether the cases that were run meet the policy. Unlike [`GateState::Green`], this holds for a
    /// test narrowed to one row.
    pub fn holds(&self) -> bool {
        self.finished && meets_rate(&self.plan, self.expected, self.cases.len())
    }

    /// Whether every run of every case has a verdict.
    pub fn is_fully_judged(&self) -> bool {
        self.cases.iter().flat_map(|case| &case.runs).all(|run| run.score.is_some())
    }

    /// The share of cases that are as expected.
    pub fn pass_rate(&self) -> f64 {
        self.expected as f64 / self.cases.len().max(1) as f64
    }
}

/// The 95% Wilson score interval for `successes` out of `trials`.
pub fn wilson_interval(successes: u64, trials: u64) -> (f64, f64) {
    const Z: f64 = 1.959_963_984_540_054;
    if trials == 0 {
        return (0.0, 1.0);
    }
    let (n, rate) = (trials as f64, successes as f64 / trials as f64);
    let (centre, spread) =
        (rate + Z * Z / (2.0 * n), Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt());
    let scale = 1.0 + Z * Z / n;
    (((centre - spread) / scale).max(0.0), ((centre + spread) / scale).min(1.0))
}

/// Collects records, keeping little of each, and gives every test's [`Gate`].
#[derive(Debug, Default)]
pub struct Gates {
    /// Each test's executions in the order seen, by name, package and file.
    tests: BTreeMap<(String, String, String), Vec<Execution>>,
    records: usize,
}

#[derive(Debug)]
struct Execution {
    plan: Plan,
    runs: Vec<(Slot, String, CaseRun)>,
}

impl Gates {
    /// Counts one envelope.
    pub fn add(&mut self, record: &Record) {
        let plan = &record.audit.plan;
        let key = (plan.test.clone(), plan.origin.package.clone(), plan.origin.file.clone());
        let executions = self.tests.entry(key).or_default();
        let at = executions.iter().rposition(|known| known.plan.execution == plan.execution).unwrap_or_else(
            || {
                executions.push(Execution { plan: plan.clone(), runs: Vec::new() });
                executions.len() - 1
            },
        );
        let (status, score, expected) = (record.status(), record.score(), record.is_expected());
        let run = CaseRun { record: self.records, status, score, expected };
        executions[at].runs.push((record.audit.slot.clone(), record.audit.case.clone(), run));
        self.records += 1;
    }

    /// Every test's result, by name.
    pub fn finish(self) -> Vec<Gate> {
        let last_of = |executions: Vec<Execution>| {
            let mut gates: Vec<Gate> = executions.into_iter().map(Execution::decide).collect();
            let mut last = gates.pop()?;
            if last.state == GateState::Green && gates.iter().any(|earlier| !earlier.holds()) {
                last.state = GateState::Flaky;
            }
            Some(last)
        };
        self.tests.into_values().filter_map(last_of).collect()
    }
}

impl Execution {
    fn decide(mut self) -> Gate {
        self.runs.sort_by(|a, b| a.0.cmp(&b.0));
        // The same chain given twice must not count a run twice.
        self.runs.dedup_by(|a, b| a.0 == b.0);
        let (plan, policy) = (self.plan.clone(), self.plan.policy);
        let rows: Vec<_> = self.runs.chunk_by(|a, b| a.0.row == b.0.row).collect();
        let finished =
            rows.len() as u64 == plan.planned && rows.iter().all(|row| is_whole(row, policy.repeat));

        let enough = |runs: &[CaseRun], counts: fn(&CaseRun) -> bool| {
            runs.iter().filter(|run| counts(run)).count() >= policy.min_passes.max(1) as usize
        };
        let mut cases: Vec<CaseResult> = rows.into_iter().flat_map(cases_of).collect();
        cases.iter_mut().for_each(|case| case.expected = enough(&case.runs, |run| run.expected));
        let expected = cases.iter().filter(|case| case.expected).count() as u64;
        let but_for_judge =
            |case: &&CaseResult| enough(&case.runs, |run| run.expected || run.status.is_judge_trouble());
        let at_best = cases.iter().filter(but_for_judge).count() as u64;

        let state = match finished {
            false => GateState::Incomplete,
            true if !meets_rate(&plan, at_best, cases.len()) => GateState::Red,
            true if !meets_rate(&plan, expected, cases.len()) => GateState::JudgeTrouble,
            true if plan.filtered => GateState::Incomplete,
            true => GateState::Green,
        };
        Gate { plan, state, cases, expected, finished }
    }
}

fn meets_rate(plan: &Plan, expected: u64, cases: usize) -> bool {
    expected > 0 && u128::from(expected) * WHOLE >= exact(plan.policy.min_pass_rate) * cases as u128
}

/// Whether each repeat of a row has an envelope for each case that its body returned.
fn is_whole(row: &[(Slot, String, CaseRun)], repeat: u32) -> bool {
    let mut missing: BTreeMap<u32, i64> = BTreeMap::new();
    for (slot, ..) in row {
        *missing.entry(slot.run).or_insert(slot.parts.max(1).into()) -= 1;
    }
    missing.len() == repeat as usize && missing.values().all(|&parts| parts == 0)
}

/// A row's cases. A run whose body failed is a missed run of each of them, not a case of its own.
fn cases_of(row: &[(Slot, String, CaseRun)]) -> Vec<CaseResult> {
    let mut cases: Vec<CaseResult> = Vec::new();
    let mut places = HashMap::new();
    let any_returned = row.iter().any(|(slot, ..)| slot.parts > 0);
    let (returned, failed): (Vec<_>, Vec<_>) =
        row.iter().partition(|(slot, ..)| slot.parts > 0 || !any_returned);
    for (_, id, run) in returned {
        let at = *places.entry(id).or_insert(cases.len());
        if at == cases.len() {
            cases.push(CaseResult { id: id.clone(), expected: false, runs: Vec::with_capacity(1) });
        }
        cases[at].runs.push(*run);
    }
    for case in &mut cases {
        case.runs.extend(failed.iter().map(|(.., run)| *run));
    }
    cases
}
