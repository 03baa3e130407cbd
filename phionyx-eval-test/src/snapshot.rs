//! Snapshots of judgments, for review with `cargo insta`. They hold no times, keys or hashes.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use phionyx_eval::report::field;
use phionyx_eval::text::one_line;
use phionyx_eval::{Gate, Record, Slot};

use crate::site::{Site, TestName};

pub(crate) struct Snapshot {
    verdicts_only: bool,
    /// `insta::assert_snapshot!`, expanded in the user's file.
    assert: fn(&str, &str),
    entries: BTreeMap<Slot, String>,
}

impl Snapshot {
    pub fn new(verdicts_only: bool, assert: fn(&str, &str)) -> Self {
        Self { verdicts_only, assert, entries: BTreeMap::new() }
    }

    pub fn add(&mut self, record: &Record) {
        let audit = &record.audit;
        let run = if audit.plan.policy.repeat > 1 {
            format!(", run {}", audit.slot.run + 1)
        } else {
            String::new()
        };
        let mut text = format!("case {}{run}: {}\n", one_line(&audit.case, 200), record.status());
        if let (false, Ok(judgment)) = (self.verdicts_only, &record.outcome) {
            let rubric = &audit.rubric;
            field(&mut text, "claim", &audit.claim);
            field(
                &mut text,
                "score",
                &format!("{:.2} ({}, threshold {})", judgment.aggregate_score, rubric.name, rubric.threshold),
            );
            for score in &judgment.scores {
                let heading = format!("{}: {} of {}", score.criterion, score.score, rubric.scale.bounds().1);
                field(&mut text, "criterion", &format!("{heading}\n{}", score.rationale));
            }
            if judgment.scores.iter().all(|score| score.rationale != judgment.rationale) {
                field(&mut text, "reason", &judgment.rationale);
            }
            text.push('\n');
        }
        self.entries.insert(audit.slot.clone(), text);
    }

    /// Compares with the stored snapshot, unless this run is no picture of the agent: it was narrowed to
    /// one row, is unfinished, or is red with cases unjudged.
    pub fn check(
        self,
        gate: Option<&Gate>,
        site: &Site,
        name: &TestName,
        source_folder: &Path,
    ) -> Result<(), String> {
        if !gate.is_some_and(|gate| {
            gate.finished && !gate.plan.filtered && (gate.holds() || gate.is_fully_judged())
        }) {
            let file = format!("{}__{}.snap", site.module.replace("::", "__"), name.snapshot);
            keep_referenced(&source_folder.join("snapshots").join(file));
            return Ok(());
        }
        let text: String = self.entries.into_values().collect();
        catch_unwind(AssertUnwindSafe(|| (self.assert)(&name.snapshot, &text))).map_err(|_| {
            format!("`{}`: the verdicts are as expected, but the snapshot is new or differs. Run `cargo insta review`.", name.filter)
        })
    }
}

/// Stops `cargo insta test --unreferenced delete` from removing a snapshot that was only skipped.
fn keep_referenced(snapshot: &Path) {
    if let Some(list) = std::env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE")
        && let Ok(mut list) = std::fs::File::options().append(true).create(true).open(list)
    {
        let _ = list.write_all(format!("{}\n", snapshot.display()).as_bytes());
    }
}
