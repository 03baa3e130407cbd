//! `phionyx-eval judge`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use phionyx_eval::text::one_line;
use phionyx_eval::{
    Case, Config, Evaluator, Gate, Home, JudgmentScore, Record, Row, Rows, Rubric, Run, RunId, Scale, Status,
    report,
};
use serde::Serialize;

use crate::chains::shown;
use crate::exit::{Exit, Result};
use crate::ui::{self, DIM};

/// Judge one claim or a file of cases, into a run's chain. The judge is always called, and nothing is recorded
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval judge --rubric grounded --claim \"Order 7 was refunded.\" --evidence \"$(cat tools.log)\"
  phionyx-eval judge --rubric grounded --cases answers.csv --claim-field answer --min-pass-rate 0.9")]
pub struct Args {
    #[command(flatten)]
    judging: JudgingArgs,
    /// What the agent said
    #[arg(long, required_unless_present = "cases", conflicts_with = "cases", allow_hyphen_values = true)]
    claim: Option<String>,
    /// What should show it
    #[arg(long, conflicts_with = "cases", allow_hyphen_values = true)]
    evidence: Option<String>,
    /// What the agent was asked
    #[arg(long, conflicts_with = "cases", allow_hyphen_values = true)]
    task: Option<String>,
    /// A JSONL, JSON or CSV file of cases, or an imported chain
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The share of cases that must pass
    #[arg(long, value_name = "P", default_value_t = 1.0)]
    min_pass_rate: f64,
    /// Print one JSON object a case, in input order
    #[arg(long)]
    json: bool,
}

/// How cases are read and judged.
#[derive(clap::Args)]
pub struct JudgingArgs {
    /// A built-in rubric, a .toml file, or a sentence
    #[arg(long)]
    rubric: String,
    /// Replaces the rubric's threshold
    #[arg(long)]
    threshold: Option<f64>,
    /// A judge from the configuration; repeat it to pool votes [default: the default judge]
    #[arg(long = "judge", value_name = "NAME")]
    judges: Vec<String>,
    /// Votes asked of each judge
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=99))]
    samples: u32,
    /// Show the judge the `transcript` column too
    #[arg(long)]
    include_transcript: bool,
    /// The column that holds the claim
    #[arg(long, value_name = "NAME", default_value = "claim")]
    claim_field: String,
    /// The column that holds the evidence [default: evidence]
    #[arg(long, value_name = "NAME")]
    evidence_field: Option<String>,
}

impl JudgingArgs {
    pub fn rubric(&self) -> Result<Rubric> {
        let rubric = Rubric::from_spec(&self.rubric, Path::new(""))?;
        let threshold = self.threshold.unwrap_or(rubric.threshold());
        Ok(rubric.with_threshold(threshold)?)
    }

    /// The case in `row`. Only a free-text rubric does without an evidence column.
    pub fn case(&self, row: &Row, rubric: &Rubric) -> std::result::Result<Case, String> {
        let required = (rubric.scale() != Scale::Fraction).then_some("evidence");
        row.to_case(&self.claim_field, self.evidence_field.as_deref().or(required))
    }

    /// The columns that [`case`](Self::case) reads.
    pub fn columns(&self) -> Vec<&str> {
        [&self.claim_and_evidence_columns()[..], &["task", "transcript", "signal"]].concat()
    }

    pub fn claim_and_evidence_columns(&self) -> [&str; 2] {
        [&self.claim_field, self.evidence_field.as_deref().unwrap_or("evidence")]
    }

    /// Starts a run in which this very program is the embedded judge's worker.
    pub fn start_run(&self) -> Result<Run> {
        let mut config = Config::for_current_folder()?;
        config.worker = std::env::current_exe().unwrap_or(config.worker);
        for name in &self.judges {
            // A wrong name must not leave an empty run behind as the latest one.
            phionyx_eval::LlmAsJudge::from_config(&config, Some(name))?;
        }
        let (home, id) = (Home::for_command(&config), RunId::fresh(&config));
        Ok(Run::open(config, &home, &id)?)
    }

    pub fn evaluator<'a>(&self, run: &'a Run, test: String, rubric: Rubric) -> Result<Evaluator<'a>> {
        let names =
            self.judges.iter().map(|name| Some(name.as_str())).chain(self.judges.is_empty().then_some(None));
        let judges = names.map(|name| run.judge(name)).collect::<phionyx_eval::Result<_>>()?;
        let mut evaluator = Evaluator::new(run, test, rubric, judges);
        (evaluator.samples, evaluator.include_transcript) = (self.samples, self.include_transcript);
        Ok(evaluator)
    }
}

pub fn run(args: Args) -> Result {
    let (judging, rubric) = (&args.judging, args.judging.rubric()?);
    let policy = phionyx_eval::Policy { min_pass_rate: args.min_pass_rate, ..Default::default() };
    policy.check()?;
    let (rows, subject) = match &args.cases {
        Some(path) => {
            let rows =
                Rows::open_checked(path, &judging.columns(), &|row| judging.case(row, &rubric).map(drop))?;
            (rows, path.file_name().unwrap_or_default().to_string_lossy().into_owned())
        }
        None if args.evidence.is_none() && rubric.scale() != Scale::Fraction => {
            return Err(crate::exit::Error::Usage(format!(
                "the rubric `{}` needs evidence: add --evidence",
                rubric.name()
            )));
        }
        // Named by its content, so that another claim in the same run is not taken for a retry.
        None => {
            let digest =
                phionyx_eval::json::digest(&format!("{:?}", (&args.claim, &args.evidence, &args.task)));
            (Rows::single(), format!("claim {}", &digest["sha256:".len()..][..8]))
        }
    };
    let body = |row: &Row| match &args.claim {
        None => Ok(vec![judging.case(row, &rubric)?]),
        Some(claim) => Ok(vec![args.task.iter().fold(Case::new(claim, &args.evidence), Case::task)]),
    };

    let run = judging.start_run()?;
    let mut evaluator =
        judging.evaluator(&run, format!("judge {subject} ({})", rubric.name()), rubric.clone())?;
    evaluator.policy = policy;
    let progress = ui::progress(rows.total());
    let mut printer =
        Printer { args: &args, out: ui::stdout(), waiting: BTreeMap::new(), next_row: 0, failure: Ok(()) };
    let gate = evaluator.evaluate(rows, &body, &mut |record, _| {
        progress.inc(1);
        printer.take(&record, &progress);
    });
    progress.finish_and_clear();
    let gate = gate?;
    printer.finish(&gate)?;
    anstream::eprintln!("{DIM}Signed into {}{DIM:#}", shown(run.chain_path()));
    Ok(Exit::of_gates([&gate]))
}

/// Prints results in input order, each as soon as those before it are done.
struct Printer<'a, W> {
    args: &'a Args,
    out: W,
    waiting: BTreeMap<u64, String>,
    next_row: u64,
    failure: std::io::Result<()>,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    id: &'a str,
    status: Status,
    score: Option<f64>,
    threshold: f64,
    scores: &'a [JudgmentScore],
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
}

impl<W: Write> Printer<'_, W> {
    fn take(&mut self, record: &Record, progress: &indicatif::ProgressBar) {
        self.waiting.insert(record.audit.slot.row, self.render(record));
        while let Some(text) = self.waiting.remove(&self.next_row) {
            self.next_row += 1;
            let written = match progress.is_hidden() {
                true => self.out.write_all(text.as_bytes()),
                false => {
                    progress.suspend(|| self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush()))
                }
            };
            if self.failure.is_ok() {
                self.failure = written;
            }
        }
    }

    fn render(&self, record: &Record) -> String {
        let (audit, status) = (&record.audit, record.status());
        if self.args.json {
            let line = JsonLine {
                id: &audit.case,
                status,
                score: record.score(),
                threshold: audit.rubric.threshold,
                scores: record.outcome.as_ref().map_or(&[], |judgment| &judgment.scores),
                reason: record.reason(),
                source: audit.source.as_deref(),
            };
            return phionyx_eval::Json::encode(&line).unwrap_or_default().canonical() + "\n";
        }
        let style = ui::status_style(status);
        if self.args.cases.is_none() {
            return format!("{style}{status}{style:#}\n{}", report::describe(record));
        }
        let score = ui::score(record.score());
        let reason = match &record.outcome {
            _ if record.is_expected() => String::new(),
            Ok(_) => format!("  {}", one_line(&record.reason(), 200)),
            Err(trouble) => format!("  {}", one_line(&trouble.to_string(), 600)),
        };
        format!("{style}{status:11}{style:#} {score:4}  {}{reason}\n", one_line(&audit.case, 80))
    }

    fn finish(mut self, gate: &Gate) -> std::io::Result<()> {
        self.failure?;
        if self.args.cases.is_some() && !self.args.json {
            writeln!(self.out, "\n{}", report::rate_line(gate))?;
            if !gate.holds() {
                writeln!(self.out, "{}: {}", gate.state, report::headline(gate))?;
            }
        }
        self.out.flush()
    }
}
