//! What chains say about a run, before any format is chosen.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use phionyx_eval::text::count;
use phionyx_eval::{
    CaseResult, CaseRun, Entry, Gate, GateState, Gates, Judgment, Record, Status, Trust, Verification,
    read_chain, report,
};
use serde::{Serialize, Serializer};

use super::totals::Totals;
use crate::chains;
use crate::exit::{Exit, Result};

/// How a test or a whole run stands, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Verified(GateState),
    /// A chain failed verification, so what its envelopes say does not count.
    Unverified,
}

impl Standing {
    pub const GREEN: Self = Self::Verified(GateState::Green);
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified(state) => state.fmt(f),
            Self::Unverified => f.pad("unverified"),
        }
    }
}

impl Serialize for Standing {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Verified(state) => state.serialize(serializer),
            Self::Unverified => serializer.collect_str(self),
        }
    }
}

/// What is kept of each record. Evidence, prompts and replies are not, so a large run stays small.
#[derive(Serialize)]
pub struct Brief {
    /// The chain's place in [`Report::chains`].
    pub chain: usize,
    pub line: u64,
    pub threshold: f64,
    pub replayed: bool,
    pub claim: String,
    pub reason: String,
    /// The case in full, if it is not as expected.
    #[serde(skip)]
    pub description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next_steps: Vec<&'static str>,
}

impl Brief {
    fn of(record: &Record, chain: usize, line: u64) -> Self {
        let explained =
            (!record.is_expected()).then(|| (report::describe(record), report::next_steps(record)));
        let (description, next_steps) = explained.unwrap_or_default();
        Self {
            chain,
            line,
            threshold: record.audit.rubric.threshold,
            replayed: record.audit.replayed(),
            claim: record.audit.claim.clone(),
            reason: record.reason(),
            description,
            next_steps,
        }
    }
}

/// A judgment with no test behind it, such as one made in Python.
#[derive(Serialize)]
pub struct Ungated {
    pub chain: usize,
    pub line: u64,
    pub rubric: String,
    pub status: Status,
    pub score: f64,
    pub reason: String,
}

impl Ungated {
    fn of(judgment: Judgment, chain: usize, line: u64) -> Self {
        let Judgment { rubric_name: rubric, verdict, aggregate_score: score, rationale: reason, .. } =
            judgment;
        Self { chain, line, rubric, status: verdict.into(), score, reason }
    }
}

/// A run as its chains tell it.
pub struct Report {
    pub chains: Vec<(PathBuf, Verification)>,
    /// Worst first. Their states count only through [`Report::standing_of`].
    pub gates: Vec<Gate>,
    pub ungated: Vec<Ungated>,
    pub totals: Totals,
    /// What fails the run apart from its gates and its chains' faults.
    pub problems: Vec<String>,
    briefs: Vec<Brief>,
}

impl Report {
    /// Verifies and reads the chains at `paths`, leaving out what their first `skipped_lines` hold.
    /// `observe` is given each record, in the order that [`CaseRun::record`] counts.
    pub fn read(
        paths: &[PathBuf],
        trust: &Trust,
        skipped_lines: u64,
        mut observe: impl FnMut(&Record),
    ) -> Result<Self> {
        let (mut gates, mut totals) = (Gates::default(), Totals::default());
        let (mut chains, mut briefs, mut ungated) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        for path in paths.iter().filter(|path| path.canonicalize().map_or(true, |real| seen.insert(real))) {
            let found = read_chain(path, trust, |line, entry| match entry {
                _ if line <= skipped_lines => {}
                Entry::Record(record) => {
                    gates.add(&record);
                    totals.add_votes(&record.audit.votes);
                    briefs.push(Brief::of(&record, chains.len(), line));
                    observe(&record);
                }
                Entry::Judgment(judgment) => ungated.push(Ungated::of(judgment, chains.len(), line)),
                Entry::Other(_) => {}
            })?;
            chains.push((path.clone(), found));
        }

        let mut gates = gates.finish();
        gates.sort_by_key(|gate| Reverse(gate.state));
        for run in gates.iter().flat_map(|gate| &gate.cases).flat_map(|case| &case.runs) {
            totals.add_result(run.status, briefs[run.record].replayed);
        }
        ungated.iter().for_each(|judgment| totals.add_result(judgment.status, false));
        let mut report = Self { chains, gates, ungated, totals, problems: Vec::new(), briefs };
        if report.is_sound() {
            let misses = report.ungated.iter().filter(|judgment| judgment.status != Status::Pass).count();
            report.problems = chains::obstacles_to_passing(&report.chains, &report.gates, misses as u64);
        }
        Ok(report)
    }

    pub fn is_sound(&self) -> bool {
        self.chains.iter().all(|(_, found)| found.is_sound())
    }

    pub fn brief(&self, run: &CaseRun) -> &Brief {
        &self.briefs[run.record]
    }

    pub fn reason(&self, record: usize) -> &str {
        &self.briefs[record].reason
    }

    /// Each case of `gate` with the run that best explains it, misses first.
    pub fn cases<'a>(&self, gate: &'a Gate) -> impl Iterator<Item = (&'a CaseResult, &'a CaseRun)> + use<'a> {
        let those = |expected: bool| gate.cases.iter().filter(move |case| case.expected == expected);
        those(false).chain(those(true)).filter_map(|case| Some((case, case.telling_run()?)))
    }

    pub fn standing_of(&self, gate: &Gate) -> Standing {
        if self.is_sound() { Standing::Verified(gate.state) } else { Standing::Unverified }
    }

    /// Why `gate` stands as it does, in a few words.
    pub fn headline_of(&self, gate: &Gate) -> &'static str {
        if self.is_sound() { report::headline(gate) } else { "read from a chain that failed verification" }
    }

    pub fn standing(&self) -> Standing {
        match self.gates.first() {
            _ if !self.is_sound() => Standing::Unverified,
            Some(worst) if self.problems.is_empty() => Standing::Verified(worst.state),
            _ => Standing::Verified(GateState::Red),
        }
    }

    /// The whole run in one sentence.
    pub fn headline(&self) -> String {
        let missed = self.gates.iter().filter(|gate| gate.state != GateState::Green).count();
        let tests = count(self.gates.len() as u64, "judged test");
        match (missed, self.problems.first()) {
            _ if !self.is_sound() => "a chain failed verification, so nothing in this run counts".into(),
            (0, Some(problem)) => problem.clone(),
            (0, None) => format!("{} of {tests} as expected", self.gates.len()),
            (1, _) => format!("1 of {tests} needs attention"),
            _ => format!("{missed} of {tests} need attention"),
        }
    }

    pub fn exit(&self) -> Exit {
        if self.is_sound() && self.problems.is_empty() { Exit::of_gates(&self.gates) } else { Exit::Failed }
    }

    /// A label and a line for each fact about the run as a whole.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let alike = self.gates.chunk_by(|a, b| a.state == b.state).rev();
        let states: Vec<String> = alike.map(|gates| format!("{} {}", gates.len(), gates[0].state)).collect();
        let facts = [("gates", states.join(", "))].into_iter().chain(self.totals.facts());
        facts.filter(|(_, line)| !line.is_empty()).collect()
    }
}

/// `tests/refunds.rs:12`, or nothing for cases judged by the command.
pub fn location(gate: &Gate) -> String {
    let origin = &gate.plan.origin;
    if origin.file.is_empty() { String::new() } else { format!("{}:{}", origin.file, origin.line) }
}
