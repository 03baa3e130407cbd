//! The message of a red test.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;

use phionyx_eval::report::{self, field};
use phionyx_eval::text::one_line;
use phionyx_eval::{CaseResult, Gate, Record, Slot};

use crate::site::TestName;

/// How many missed records are kept whole.
const KEPT: usize = 64;

/// The records that were not as expected.
#[derive(Default)]
pub(crate) struct Misses {
    seen: usize,
    reasons: HashMap<usize, String>,
    /// The first few in row order, each with its number and its line in the chain.
    whole: BTreeMap<Slot, (usize, Record, u64)>,
}

impl Misses {
    pub fn add(&mut self, record: Record, line: u64) {
        if !record.is_expected() {
            self.reasons.insert(self.seen, one_line(&record.reason(), 100));
            self.whole.insert(record.audit.slot.clone(), (self.seen, record, line));
            if self.whole.len() > KEPT {
                self.whole.pop_last();
            }
        }
        self.seen += 1;
    }

    pub fn message(&self, gate: &Gate, name: &TestName, chain: &Path) -> String {
        let (origin, several) = (&gate.plan.origin, gate.cases.len() > 1 || gate.plan.policy.repeat > 1);
        let mut text =
            format!("`{}` ({}:{}): {}\n", name.filter, origin.file, origin.line, report::headline(gate));
        if several {
            let reason = |record| self.reasons.get(&record).cloned().unwrap_or_default();
            let _ = writeln!(text, "{}\n", report::rate_line(gate));
            report::missed_table(gate, &reason).lines().for_each(|line| text.extend(["  ", line, "\n"]));
        }
        // One miss of the agent's and one of the judge's are shown in full; the report has the rest.
        for judge_trouble in [false, true] {
            let runs = gate.cases.iter().filter(|case| !case.expected).filter_map(CaseResult::telling_run);
            let mut runs =
                runs.filter(|run| !run.expected && run.status.is_judge_trouble() == judge_trouble).take(KEPT);
            let Some((_, record, line)) =
                runs.find_map(|run| self.whole.values().find(|(number, ..)| *number == run.record))
            else {
                continue;
            };
            text.push('\n');
            if several || record.audit.slot.row_id.is_some() {
                field(&mut text, "case", &one_line(&record.audit.case, 200));
            }
            text += &report::describe(record);
            field(&mut text, "envelope", &format!("{}:{line}", chain.display()));
            let mut steps: Vec<String> = report::next_steps(record).into_iter().map(String::from).collect();
            if let Some(row) = record.audit.slot.row_id.as_ref().filter(|_| gate.plan.planned > 1) {
                steps.push(format!(
                    "Run this row alone: PHIONYX_EVAL_CASE={} cargo test {}",
                    shell_word(row),
                    name.filter
                ));
            }
            field(&mut text, "next", &steps.join("\n"));
        }
        if several {
            text += "\n`phionyx-eval report` shows every case.\n";
        }
        text
    }
}

/// `text` as one word that a shell will not interpret.
fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|each| each.is_ascii_alphanumeric() || "-_./:".contains(each));
    if plain { text.to_owned() } else { format!("'{}'", one_line(text, 200).replace('\'', r"'\''")) }
}
