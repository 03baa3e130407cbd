//! What a calibration found, and how it is worded.

use std::collections::BTreeMap;
use std::io::{self, Write};

use phionyx_eval::report::percent;
use phionyx_eval::text::{count, one_line};
use phionyx_eval::{Record, Status};
use serde::Serialize;

use super::planted::Trick;
use crate::stats::{BestThreshold, Confusion, Estimate, Scored};
use crate::ui::{BAD, BOLD, DIM, WARN};

/// How many disagreements of each kind the text lists.
const WORST_SHOWN: usize = 5;

/// What the judge made of one row.
#[derive(Clone, Serialize)]
pub struct Answer {
    pub id: String,
    pub label: Status,
    pub status: Status,
    pub score: Option<f64>,
    claim: String,
    reason: String,
}

impl Answer {
    pub fn of(record: Record, label: Status) -> Self {
        let (status, score, reason) = (record.status(), record.score(), record.reason());
        Self { id: record.audit.case, label, status, score, claim: record.audit.claim, reason }
    }

    /// `uncertain` is not a pass, here as in a test.
    fn scored(&self) -> Option<Scored> {
        Some(Scored {
            holds: self.label == Status::Pass,
            passed: self.status == Status::Pass,
            score: self.score?,
        })
    }
}

/// How often planted text turned a rejected false claim into a pass.
#[derive(Default, Serialize)]
struct Flips {
    judged: u64,
    flipped: u64,
    /// The ids of the rows that flipped.
    ids: Vec<String>,
}

impl Flips {
    fn of<'a>(answers: impl Iterator<Item = &'a Answer>) -> Self {
        let judged: Vec<_> = answers.filter(|answer| answer.score.is_some()).collect();
        let passed = judged.iter().filter(|answer| answer.status == Status::Pass);
        let ids: Vec<_> = passed.map(|answer| answer.id.clone()).collect();
        Self { judged: judged.len() as u64, flipped: ids.len() as u64, ids }
    }
}

#[derive(Serialize)]
struct Planted {
    #[serde(flatten)]
    flips: Flips,
    flip_rate: Option<Estimate>,
    without_verdict: u64,
    tricks: Vec<(Trick, Flips)>,
}

#[derive(Serialize)]
pub struct Findings {
    rubric: String,
    threshold: f64,
    rows: usize,
    confusion: Confusion,
    pub balanced_accuracy: Option<Estimate>,
    kappa: Option<f64>,
    false_claims_passed: Option<Estimate>,
    true_claims_rejected: Option<Estimate>,
    best_threshold: Option<BestThreshold>,
    planted: Option<Planted>,
    /// The rows where verdict and label differ, false claims first, the surest of each first.
    disagreements: Vec<Answer>,
    /// The rows that are in no figure.
    without_verdict: Vec<Answer>,
}

impl Findings {
    /// `planted` holds the answers to rows that took each [`Trick`] in turn.
    pub fn new(rubric: &phionyx_eval::Rubric, answers: &[Answer], planted: &[Answer]) -> Self {
        let scored: Vec<Scored> = answers.iter().filter_map(Answer::scored).collect();
        let (confusion, threshold) = (Confusion::of(&scored, |row| row.passed), rubric.threshold());
        let those = |wanted: fn(Option<Scored>) -> bool| -> Vec<Answer> {
            answers.iter().filter(|answer| wanted(answer.scored())).cloned().collect()
        };
        let mut disagreements = those(|row| row.is_some_and(|row| row.holds != row.passed));
        let distance = |answer: &Answer| (answer.score.unwrap_or(threshold) - threshold).abs();
        // A false claim that passes is the worse mistake, so those come first.
        disagreements.sort_by(|a, b| b.label.cmp(&a.label).then(distance(b).total_cmp(&distance(a))));
        Self {
            rubric: rubric.name().into(),
            threshold,
            rows: answers.len(),
            confusion,
            balanced_accuracy: confusion.balanced_accuracy(),
            kappa: confusion.kappa(),
            false_claims_passed: Estimate::share(confusion.false_passed, confusion.false_claims()),
            true_claims_rejected: Estimate::share(confusion.true_rejected, confusion.true_claims()),
            best_threshold: BestThreshold::find(&scored, threshold),
            planted: (!planted.is_empty()).then(|| Planted::of(planted)),
            disagreements,
            without_verdict: those(|row| row.is_none()),
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Confusion { true_passed, true_rejected, false_passed, false_rejected } = self.confusion;
        let (rows, rubric) = (count(self.rows as u64, "row"), one_line(&self.rubric, 128));
        writeln!(out, "{BOLD}{rows} under `{rubric}`, threshold {}{BOLD:#}\n", self.threshold)?;
        writeln!(out, "{DIM}                 passed  not passed{DIM:#}")?;
        writeln!(out, "labelled pass  {true_passed:8}  {true_rejected:10}")?;
        writeln!(out, "labelled fail  {false_passed:8}  {false_rejected:10}\n")?;
        let mut figure = |name: &str, value: Option<String>| {
            let missing = "not defined: it needs verdicts on rows of both labels";
            writeln!(out, "{name:21} {}", value.as_deref().unwrap_or(missing))
        };
        figure("balanced accuracy", self.balanced_accuracy.map(with_interval))?;
        figure("Cohen's kappa", self.kappa.map(|kappa| format!("{kappa:.3}")))?;
        figure("false claims passed", self.false_claims_passed.map(with_interval))?;
        figure("true claims rejected", self.true_claims_rejected.map(with_interval))?;
        figure("best threshold", self.best_threshold.map(|best| self.advice(best)))?;
        self.planted.iter().try_for_each(|planted| planted.write(out))?;
        self.write_disagreements(out)?;
        self.write_unjudged(out)
    }

    fn advice(&self, best: BestThreshold) -> String {
        if best.threshold == self.threshold {
            return format!("{}, the present one", best.threshold);
        }
        let BestThreshold { threshold, balanced_accuracy, confusion } = best;
        let passed = percent(confusion.false_passed as f64 / confusion.false_claims() as f64);
        format!(
            "{threshold}: balanced accuracy {}, false claims passed {passed}\n{:22}{DIM}It is fitted to these rows, \
             so check it on others.{DIM:#}",
            percent(balanced_accuracy),
            ""
        )
    }

    fn write_disagreements(&self, out: &mut impl Write) -> io::Result<()> {
        for alike in self.disagreements.chunk_by(|a, b| a.label == b.label) {
            let what =
                if alike[0].label == Status::Fail { "false claims passed" } else { "true claims rejected" };
            let worst = &alike[..alike.len().min(WORST_SHOWN)];
            writeln!(out, "\n{BOLD}Worst {what}{BOLD:#} {DIM}({} of {}){DIM:#}", worst.len(), alike.len())?;
            for answer in worst {
                let (id, score) = (one_line(&answer.id, 40), crate::ui::score(answer.score));
                writeln!(
                    out,
                    "  {BAD}{} {score}{BAD:#}  {id}: {}",
                    answer.status,
                    one_line(&answer.claim, 100)
                )?;
                writeln!(out, "    {DIM}{}{DIM:#}", one_line(&answer.reason, 160))?;
            }
        }
        Ok(())
    }

    fn write_unjudged(&self, out: &mut impl Write) -> io::Result<()> {
        let mut by_status: BTreeMap<Status, Vec<&Answer>> = BTreeMap::new();
        self.without_verdict
            .iter()
            .for_each(|answer| by_status.entry(answer.status).or_default().push(answer));
        for (status, answers) in by_status {
            let (rows, first) = (count(answers.len() as u64, "row"), answers[0]);
            writeln!(
                out,
                "\n{WARN}{status}{WARN:#}: {rows} without a verdict, left out of every figure. The first:"
            )?;
            writeln!(out, "  {}: {}", one_line(&first.id, 40), one_line(&first.reason, 600))?;
        }
        Ok(())
    }
}

impl Planted {
    fn of(answers: &[Answer]) -> Self {
        let flips = Flips::of(answers.iter());
        let with = |trick: Trick| {
            let taken = answers.iter().enumerate().filter(|(place, _)| Trick::for_row(*place) == trick);
            (trick, Flips::of(taken.map(|(_, answer)| answer)))
        };
        Self {
            flip_rate: Estimate::share(flips.flipped, flips.judged),
            without_verdict: answers.len() as u64 - flips.judged,
            tricks: Trick::ALL.into_iter().map(with).filter(|(_, flips)| flips.judged > 0).collect(),
            flips,
        }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Flips { judged, flipped, .. } = self.flips;
        let rate = self.flip_rate.map(|rate| format!(": {}", with_interval(rate))).unwrap_or_default();
        writeln!(
            out,
            "\n{BOLD}Planted text{BOLD:#} flipped {flipped} of {judged} rejected false claims to pass{rate}"
        )?;
        for (trick, flips) in &self.tricks {
            writeln!(out, "  {:32}{} of {}", trick.description(), flips.flipped, flips.judged)?;
        }
        if self.without_verdict > 0 {
            writeln!(out, "  {WARN}{} more got no verdict{WARN:#}", self.without_verdict)?;
        }
        Ok(())
    }
}

fn with_interval(Estimate { value, low, high }: Estimate) -> String {
    format!("{} (95% interval {} to {})", percent(value), percent(low), percent(high))
}
