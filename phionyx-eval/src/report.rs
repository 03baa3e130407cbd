//! What to tell the user about a gate and its cases, as plain text that is safe for a terminal.

use std::fmt::Write;

use crate::case::Expect;
use crate::envelope::{Record, Vote};
use crate::gate::{CaseResult, Gate, GateState, wilson_interval};
use crate::judgment::Status;
use crate::text::{count, one_line, printable, shorten};

/// How many missed cases a table lists.
pub const TABLE_ROWS: usize = 20;

/// `0.6667` as `66.7%`.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}

/// `7 of 10 cases as expected: 70% (95% interval 40% to 89%), 90% needed`.
pub fn rate_line(gate: &Gate) -> String {
    let total = gate.cases.len() as u64;
    let (low, high) = wilson_interval(gate.expected, total);
    format!(
        "{} of {} as expected: {} (95% interval {} to {}), {} needed",
        gate.expected,
        count(total, "case"),
        percent(gate.pass_rate()),
        percent(low),
        percent(high),
        percent(gate.plan.policy.min_pass_rate),
    )
}

/// A table of the cases that missed. `reason` gives the reason for the record of that number.
pub fn missed_table(gate: &Gate, reason: &dyn Fn(usize) -> String) -> String {
    let missed: Vec<&CaseResult> = gate.cases.iter().filter(|case| !case.expected).collect();
    let ids: Vec<String> = missed.iter().take(TABLE_ROWS).map(|case| one_line(&case.id, 40)).collect();
    let width = ids.iter().map(|id| id.chars().count()).max().unwrap_or(0).max(4);
    let repeated = gate.plan.policy.repeat > 1;
    let mut table = format!(
        "{:width$}  {:11}  score  {}reason\n",
        "case",
        "status",
        if repeated { "runs     " } else { "" }
    );
    for (case, id) in missed.iter().zip(ids) {
        let Some(run) = case.telling_run() else { continue };
        let score = run.score.map_or_else(|| "-".into(), |score| format!("{score:.2}"));
        let good = case.runs.iter().filter(|run| run.expected).count();
        let runs = if repeated {
            format!("{:9}", format!("{good} of {}", gate.plan.policy.repeat))
        } else {
            String::new()
        };
        let _ = writeln!(
            table,
            "{id:width$}  {:11}  {score:5}  {runs}{}",
            run.status,
            one_line(&reason(run.record), 80)
        );
    }
    if missed.len() > TABLE_ROWS {
        let _ = writeln!(table, "… and {} more", missed.len() - TABLE_ROWS);
    }
    table
}

/// One case in full: the verdict against the threshold, each criterion, the texts, and the judge.
pub fn describe(record: &Record) -> String {
    let (audit, mut text) = (&record.audit, String::new());
    match &record.outcome {
        Ok(judgment) => {
            let (score, rubric) = (judgment.aggregate_score, &audit.rubric);
            let wanted = match audit.plan.policy.expect {
                _ if record.is_expected() => "",
                Expect::Pass => "; expected pass",
                Expect::Fail => "; expected fail",
            };
            let verdict = format!(
                "{}: score {score:.2}, threshold {} ({}){wanted}",
                judgment.verdict, rubric.threshold, rubric.name
            );
            field(&mut text, "verdict", &verdict);
            let scores = judgment.scores.iter().map(|each| {
                let reason = shorten(&each.rationale, 900).replace('\n', "\n  ");
                format!("{}: {} of {}\n  {reason}", each.criterion, each.score, rubric.scale.bounds().1)
                    .trim_end()
                    .to_owned()
            });
            field(&mut text, "criteria", &scores.collect::<Vec<_>>().join("\n"));
            if judgment.scores.iter().all(|each| each.rationale != judgment.rationale) {
                field(&mut text, "reason", &shorten(&judgment.rationale, 900));
            }
        }
        Err(trouble) => {
            field(&mut text, record.status().as_str(), &trouble.to_string());
            let refused =
                audit.votes.iter().find(|vote| vote.error.is_some()).and_then(|vote| vote.reply.as_ref());
            field(&mut text, "reply", &shorten(refused.map_or("", String::as_str), 500));
        }
    }
    field(&mut text, "task", &shorten(audit.task.as_deref().unwrap_or_default(), 400));
    field(&mut text, "claim", &shorten(&audit.claim, 800));
    field(&mut text, "evidence", &shorten(&audit.evidence, 1000));
    let several = audit.votes.len() > 1;
    let judges: Vec<String> = audit.votes.iter().map(|vote| describe_vote(vote, several)).collect();
    field(&mut text, "judge", &judges.join("\n"));
    text
}

fn describe_vote(vote: &Vote, with_score: bool) -> String {
    let mut text = format!("{} ({})", vote.provider, vote.model);
    if with_score {
        text += &vote.score.map_or_else(|| ": no vote".into(), |score| format!(": {score:.2}"));
    }
    if vote.replayed { text + ", replayed" } else { text }
}

/// Adds `label` with `value` beside it, every line indented so that none can pass for ours.
pub fn field(text: &mut String, label: &str, value: &str) {
    for (line, at) in printable(value.trim_end()).lines().zip(0..) {
        let _ = writeln!(text, "{}", format!("  {:12}{line}", if at == 0 { label } else { "" }).trim_end());
    }
}

/// What kind of miss a gate that does not hold is, in a few words.
pub fn headline(gate: &Gate) -> &'static str {
    let missed = || gate.cases.iter().filter(|case| !case.expected).filter_map(CaseResult::telling_run);
    match gate.state {
        GateState::Green => "as expected",
        GateState::Flaky => "flaky: it passed only on a retry",
        GateState::JudgeTrouble => "judge trouble, which says nothing about the agent",
        _ if !gate.finished => "incomplete: some of its cases have no envelope",
        _ if gate.holds() => "incomplete: only one row was run",
        _ if missed().all(|run| run.status == Status::Invalid) => "the test gave nothing that can be judged",
        _ if missed().all(|run| run.status.is_judge_trouble()) => {
            "judge trouble, which says nothing about the agent"
        }
        _ if gate.plan.policy.expect == Expect::Fail => {
            "the judge did not fail a claim that it was expected to fail"
        }
        _ if gate.cases.len() > 1 => "too many claims did not pass",
        _ => "the claim did not pass",
    }
}

/// What to do about a case that missed.
pub fn next_steps(record: &Record) -> Vec<&'static str> {
    let votes = &record.audit.votes;
    let mut steps = vec![match record.status() {
        Status::Invalid => "Fix the test; no judge was asked.",
        Status::Error | Status::Unavailable => {
            "Fix the judge's problem above and run again; nothing was recorded."
        }
        Status::Uncertain => {
            "This is a near miss. Improve the agent or the evidence, or accept such misses with `allow_uncertain`."
        }
        Status::Fail => "If the judge is right, fix the agent, or return evidence that shows the claim.",
        Status::Pass => {
            "If the judge is right, the claim holds: remove `expect = \"fail\"`, or make the case false."
        }
    }];
    if record.outcome.is_ok() && votes.iter().any(|vote| vote.provider == "embedded") {
        steps.push("The embedded judge gave this verdict. It is a small model and can err; for a language model, set `provider` and `model` under [judge] in phionyx-eval.toml.");
    } else if record.outcome.is_ok() && record.audit.replayed() {
        steps.push("If the recorded reply is wrong, ask again with PHIONYX_EVAL_MODE=refresh.");
    }
    steps
}
