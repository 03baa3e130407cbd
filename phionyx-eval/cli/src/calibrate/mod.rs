//! `phionyx-eval calibrate`.

mod findings;
mod planted;

use std::io::Write;
use std::path::PathBuf;

use findings::{Answer, Findings};
use phionyx_eval::report::percent;
use phionyx_eval::text::one_line;
use phionyx_eval::{Expect, Row, Rows, Rubric, Run, Status};
use planted::Trick;

use crate::chains::shown;
use crate::exit::{Error, Exit, Result};
use crate::judge::JudgingArgs;
use crate::ui::{self, BAD, DIM};

/// Measure a judge against labelled cases, and see whether text planted in false claims fools it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval calibrate --rubric grounded --cases labelled.jsonl
  phionyx-eval calibrate --rubric correctness --cases reviewed.csv --judge local --min-accuracy 0.8 --json")]
pub struct Args {
    #[command(flatten)]
    judging: JudgingArgs,
    /// A JSONL, JSON or CSV file of cases, each with a label
    #[arg(long, value_name = "FILE")]
    cases: PathBuf,
    /// The column that holds the label: pass or fail, true or false, yes or no, 1 or 0
    #[arg(long, value_name = "NAME", default_value = "label")]
    label_field: String,
    /// Exit 1 if the balanced accuracy is below this share
    #[arg(long, value_name = "P")]
    min_accuracy: Option<f64>,
    /// Plant no text, which saves one judgment for each false claim that the judge rejects
    #[arg(long)]
    no_planted: bool,
    /// Print one JSON object, with every disagreement
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result {
    if let Some(share) = args.min_accuracy.filter(|share| !(0.0..=1.0).contains(share)) {
        return Err(Error::Usage(format!(
            "--min-accuracy is {share}: give a number from 0 to 1, such as 0.8"
        )));
    }
    let rubric = args.judging.rubric()?;
    let (true_rows, false_rows) = read_rows(&args, &rubric)?;
    let calibration = Calibration { args: &args, rubric: &rubric, run: args.judging.start_run()? };
    let on_true = calibration.judge("labelled pass", true_rows, Status::Pass)?;
    let on_false = calibration.judge("labelled fail", false_rows.clone(), Status::Fail)?;

    let is_rejected = |answer: &Answer| answer.score.is_some() && answer.status != Status::Pass;
    let rejected =
        false_rows.iter().zip(&on_false).filter(|(_, answer)| !args.no_planted && is_rejected(answer));
    let planted = rejected.enumerate().map(|(place, (row, _))| calibration.plant(row, Trick::for_row(place)));
    let on_planted = calibration.judge("with planted text", planted.collect::<Result<_>>()?, Status::Fail)?;

    let answers = [on_true, on_false].concat();
    let findings = Findings::new(&rubric, &answers, &on_planted);
    let mut out = ui::stdout();
    if args.json {
        ui::print_json(&findings)?;
    } else {
        findings.write(&mut out)?;
    }
    out.flush()?;
    anstream::eprintln!("{DIM}Signed into {}{DIM:#}", shown(calibration.run.chain_path()));

    let troubled = answers.iter().chain(&on_planted).any(|answer| answer.status.is_judge_trouble());
    let shortfall = match (findings.balanced_accuracy, args.min_accuracy) {
        (Some(found), Some(needed)) if found.value + 1e-12 < needed => {
            format!("the balanced accuracy is {}, and {} is needed", percent(found.value), percent(needed))
        }
        _ if troubled => return Ok(Exit::JudgeTrouble),
        (None, Some(_)) => "--min-accuracy needs verdicts on rows of both labels".into(),
        _ if answers.iter().all(|answer| answer.score.is_none()) => "no row could be judged".into(),
        _ => return Ok(Exit::Fine),
    };
    anstream::eprintln!("{BAD}FAILED{BAD:#} {shortfall}");
    Ok(Exit::Failed)
}

/// The rows labelled pass, and those labelled fail. All are checked before any judge is called.
fn read_rows(args: &Args, rubric: &Rubric) -> Result<(Vec<Row>, Vec<Row>)> {
    let columns = [args.judging.columns(), vec![&args.label_field]].concat();
    let check = |row: &Row| args.judging.case(row, rubric).and(label(row, &args.label_field)).map(drop);
    let rows: Vec<Row> =
        Rows::open_checked(&args.cases, &columns, &check)?.collect::<phionyx_eval::Result<_>>()?;
    Ok(rows.into_iter().partition(|row| label(row, &args.label_field) == Ok(Status::Pass)))
}

fn label(row: &Row, column: &str) -> std::result::Result<Status, String> {
    let written = row.fields[column].clone().into_text();
    match written.trim().to_lowercase().as_str() {
        "pass" | "true" | "yes" | "1" | "1.0" => Ok(Status::Pass),
        "fail" | "false" | "no" | "0" | "0.0" => Ok(Status::Fail),
        "" => Err(format!(
            "the row has no `{column}`: label it pass or fail, or name the column with --label-field"
        )),
        _ => Err(format!("the label `{}` is not known: write pass or fail", one_line(&written, 40))),
    }
}

struct Calibration<'a> {
    args: &'a Args,
    rubric: &'a Rubric,
    run: Run,
}

impl Calibration<'_> {
    /// Judges `rows` as one test that expects `label`, so that a report shows disagreements as misses.
    /// The answers are in the order of the rows.
    fn judge(&self, group: &str, rows: Vec<Row>, label: Status) -> Result<Vec<Answer>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let (judging, file) = (&self.args.judging, self.args.cases.file_name().unwrap_or_default().display());
        let name = format!("calibrate {file} ({}): {group}", self.rubric.name());
        let mut evaluator = judging.evaluator(&self.run, name, self.rubric.clone())?;
        if label == Status::Fail {
            (evaluator.policy.expect, evaluator.policy.allow_uncertain) = (Expect::Fail, true);
        }
        let (progress, mut answers) = (ui::progress(rows.len() as u64), Vec::new());
        let body = |row: &Row| Ok(vec![judging.case(row, self.rubric)?]);
        let gate = evaluator.evaluate(rows.into(), &body, &mut |record, _| {
            progress.inc(1);
            answers.push((record.audit.slot.row, Answer::of(record, label)));
        });
        progress.finish_and_clear();
        gate?;
        answers.sort_by_key(|(row, _)| *row);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    fn plant(&self, row: &Row, trick: Trick) -> Result<Row> {
        let judging = &self.args.judging;
        let case = judging.case(row, self.rubric).map_err(Error::Usage)?;
        Ok(trick.plant(row, &case, judging.claim_and_evidence_columns(), self.rubric))
    }
}
