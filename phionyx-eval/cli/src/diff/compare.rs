//! Pairing the cases of two runs.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use phionyx_eval::{CaseResult, Gate, Record, Status, Trust};
use serde::Serialize;

use crate::exit::Result;
use crate::report::{Report, Standing};
use crate::stats::mcnemar;

/// All that decides a result, apart from the judge's answer.
const INPUTS: [&str; 8] =
    ["claim", "evidence", "task", "transcript", "rubric", "threshold", "judge", "policy"];

/// A hash for each of [`INPUTS`].
type Fingerprint = [u64; INPUTS.len()];

fn fingerprint(record: &Record) -> Fingerprint {
    fn hash(value: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        hasher.finish()
    }
    let (audit, policy) = (&record.audit, record.audit.plan.policy);
    let mut judges: Vec<_> = audit.votes.iter().map(|vote| (&vote.provider, &vote.model)).collect();
    judges.sort();
    [
        hash(&audit.claim),
        hash(&audit.evidence),
        hash(&audit.task),
        hash(&audit.transcript),
        hash(&audit.rubric.revision),
        hash(audit.rubric.threshold.to_bits()),
        hash(judges),
        hash((policy.expect as u8, policy.allow_uncertain, policy.repeat, policy.min_passes)),
    ]
}

/// One of the two runs.
pub struct Side {
    pub report: Report,
    fingerprints: Vec<Fingerprint>,
}

impl Side {
    pub fn read(chain: PathBuf, trust: &Trust) -> Result<Self> {
        let mut fingerprints = Vec::new();
        let report = Report::read(&[chain], trust, 0, |record| fingerprints.push(fingerprint(record)))?;
        Ok(Self { report, fingerprints })
    }

    fn result(&self, case: &CaseResult) -> Option<Outcome<'_>> {
        let run = case.telling_run()?;
        let reason = self.report.reason(run.record);
        Some(Outcome { status: run.status, score: run.score, expected: case.expected, reason })
    }

    /// The distinct values of one input over a case's runs.
    fn values(&self, case: &CaseResult, input: usize) -> Vec<u64> {
        let mut values: Vec<u64> = case.runs.iter().map(|run| self.fingerprints[run.record][input]).collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}

/// How a case ended in one run.
#[derive(Serialize)]
pub struct Outcome<'a> {
    pub status: Status,
    pub score: Option<f64>,
    pub expected: bool,
    pub reason: &'a str,
}

/// What happened to a case, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Regressed,
    /// The new run had judge trouble, which says nothing about the agent.
    Unjudged,
    Vanished,
    Appeared,
    /// The old run had judge trouble, and the new one has none.
    Rejudged,
    Improved,
}

#[derive(Serialize)]
pub struct Change<'a> {
    pub kind: Kind,
    pub id: &'a str,
    pub old: Option<Outcome<'a>>,
    pub new: Option<Outcome<'a>>,
    /// Which of [`INPUTS`] differ. With none, only the judge's answer does.
    pub changed: Vec<&'static str>,
}

/// The cases that both runs have, without judge trouble.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Pairs {
    pub compared: u64,
    pub old_expected: u64,
    pub new_expected: u64,
    pub regressed: u64,
    pub improved: u64,
}

impl Pairs {
    fn add(&mut self, old: bool, new: bool) {
        self.compared += 1;
        self.old_expected += u64::from(old);
        self.new_expected += u64::from(new);
        self.regressed += u64::from(old && !new);
        self.improved += u64::from(new && !old);
    }

    pub fn p_value(self) -> f64 {
        mcnemar(self.regressed, self.improved)
    }
}

#[derive(Serialize)]
pub struct TestDiff<'a> {
    pub test: &'a str,
    pub file: &'a str,
    pub old: Option<Standing>,
    pub new: Option<Standing>,
    #[serde(flatten)]
    pub pairs: Pairs,
    pub p_value: f64,
    pub changes: Vec<Change<'a>>,
}

/// Two runs, test by test.
#[derive(Default, Serialize)]
pub struct Comparison<'a> {
    #[serde(flatten)]
    pub pairs: Pairs,
    pub p_value: Option<f64>,
    pub tests: Vec<TestDiff<'a>>,
}

impl<'a> Comparison<'a> {
    pub fn of(old: &'a Side, new: &'a Side) -> Self {
        // `judge` names its test after the case file, which often differs between the two runs.
        let lone = |side: &Side| matches!(&side.report.gates[..], [gate] if gate.plan.origin.file.is_empty());
        let by_name = !(lone(old) && lone(new));
        let mut paired: BTreeMap<_, [Option<&Gate>; 2]> = BTreeMap::new();
        for (place, side) in [old, new].into_iter().enumerate() {
            for gate in &side.report.gates {
                let (plan, origin) = (&gate.plan, &gate.plan.origin);
                let key = by_name.then_some((&plan.test, &origin.package, &origin.file));
                paired.entry(key).or_default()[place] = Some(gate);
            }
        }
        let mut pairs = Pairs::default();
        let tests =
            paired.into_values().filter_map(|gates| compare_test([old, new], gates, &mut pairs)).collect();
        Self { pairs, p_value: (pairs.compared > 0).then(|| pairs.p_value()), tests }
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.tests.iter().flat_map(|test| &test.changes).filter(|change| change.kind == kind).count()
    }
}

fn compare_test<'a>(
    [old, new]: [&'a Side; 2],
    [before, after]: [Option<&'a Gate>; 2],
    overall: &mut Pairs,
) -> Option<TestDiff<'a>> {
    let cases = |gate: Option<&'a Gate>| gate.into_iter().flat_map(|gate| &gate.cases);
    let mut unmatched: HashMap<&str, &CaseResult> =
        cases(before).map(|case| (case.id.as_str(), case)).collect();
    let (mut pairs, mut changes) = (Pairs::default(), Vec::new());
    for case in cases(after) {
        let (id, now) = (case.id.as_str(), new.result(case)?);
        let Some(earlier) = unmatched.remove(id) else {
            changes.push(Change { kind: Kind::Appeared, id, old: None, new: Some(now), changed: Vec::new() });
            continue;
        };
        let then = old.result(earlier)?;
        let kind = if now.status.is_judge_trouble() {
            Kind::Unjudged
        } else if then.status.is_judge_trouble() {
            Kind::Rejudged
        } else {
            pairs.add(then.expected, now.expected);
            overall.add(then.expected, now.expected);
            match (then.expected, now.expected) {
                (true, false) => Kind::Regressed,
                (false, true) => Kind::Improved,
                _ => continue,
            }
        };
        let differing =
            (0..INPUTS.len()).filter(|&input| old.values(earlier, input) != new.values(case, input));
        let mut changed: Vec<_> = differing.map(|input| INPUTS[input]).collect();
        if then.status == Status::Invalid || now.status == Status::Invalid {
            // No judge was asked, which is not a change of judge.
            changed.retain(|input| *input != "judge");
        }
        changes.push(Change { kind, id, old: Some(then), new: Some(now), changed });
    }
    changes.extend(cases(before).filter(|case| unmatched.contains_key(case.id.as_str())).map(|case| {
        Change { kind: Kind::Vanished, id: &case.id, old: old.result(case), new: None, changed: Vec::new() }
    }));
    changes.sort_by_key(|change| change.kind);
    let plan = &after.or(before)?.plan;
    Some(TestDiff {
        test: &plan.test,
        file: &plan.origin.file,
        old: before.map(|gate| old.report.standing_of(gate)),
        new: after.map(|gate| new.report.standing_of(gate)),
        pairs,
        p_value: pairs.p_value(),
        changes,
    })
}
