//! One case, from its texts to its record: replay or ask for each vote, then let the median decide.

use std::sync::Arc;

use super::Evaluator;
use crate::Result;
use crate::case::{Case, Plan, Slot};
use crate::config::Mode;
use crate::envelope::{Audit, Record, Vote};
use crate::json::short_digest;
use crate::judge::{Asking, LlmAsJudge, screen};
use crate::judgment::{Outcome, Trouble, deciding_vote};
use crate::prompt::{DIGEST_DIGITS, Question};
use crate::rubric::Verdict;
use crate::store::{Recorded, Recording};
use crate::threads::join;

/// One execution of a test, as each case's judging sees it.
pub(super) struct Judging<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub plan: Plan,
    pub question: Arc<Question>,
    pub recording: Option<Recording>,
}

/// A vote to be had.
struct Ballot<'a> {
    judge: &'a LlmAsJudge,
    /// Its entry in the recording, still without a reply.
    entry: Recorded,
    cast: Option<(Outcome, Vote)>,
}

impl Judging<'_> {
    pub fn judge(&self, slot: Slot, mut case: Case) -> Result<Record> {
        let run = self.evaluator.run;
        let question =
            case.rubric.take().map_or_else(|| self.question.clone(), |own| Arc::new(Question::new(own)));
        if !self.evaluator.include_transcript {
            case.texts.transcript = None;
        }
        let screened = screen(&mut case, &question.rubric, &run.secrets);
        let id = run.redact(case.id.as_deref().unwrap_or_default());
        let rubric = question.summary.clone();
        let (outcome, votes, prompt, texts) = match screened {
            Err(trouble) => (Err(trouble), Vec::new(), Vec::new(), case.texts),
            Ok(()) => {
                let asking = Asking::new(question, case.texts);
                let (outcome, votes) = self.poll(&asking, &id, slot.run)?;
                (outcome, votes, asking.prompt, Arc::unwrap_or_clone(asking.texts))
            }
        };
        let audit = Audit {
            plan: self.plan.clone(),
            case: id,
            slot: Slot { row_id: slot.row_id.as_deref().map(|id| run.redact(id)), ..slot },
            claim: texts.claim,
            evidence: texts.evidence,
            task: texts.task,
            transcript: texts.transcript,
            captured: case.captured,
            signal: case.signal,
            source: case.source,
            extra: case.metadata,
            rubric,
            prompt,
            votes,
        };
        Ok(Record { outcome, audit })
    }

    fn poll(&self, asking: &Asking, case: &str, repeat: u32) -> Result<(Outcome, Vec<Vote>)> {
        let run = self.evaluator.run;
        let mut ballots = self.ballots(asking, case, repeat);
        for ballot in &mut ballots {
            ballot.cast = self.replayed(asking, ballot);
        }
        let cast = |ballot: &mut Ballot| ballot.cast = Some(ballot.judge.vote(asking, &run.context()));
        let mut open = ballots.iter_mut().filter(|ballot| ballot.cast.is_none());
        let first = open.next();
        std::thread::scope(|scope| {
            let others: Vec<_> = open.map(|ballot| scope.spawn(|| cast(ballot))).collect();
            first.map(cast);
            others.into_iter().for_each(join);
        });

        let (entries, cast): (Vec<_>, Vec<_>) =
            ballots.into_iter().filter_map(|ballot| Some((ballot.entry, ballot.cast?))).unzip();
        let (outcomes, votes): (Vec<Outcome>, Vec<Vote>) = cast.into_iter().unzip();
        let judgments = match all_or_trouble(outcomes) {
            Ok(judgments) => judgments,
            Err(trouble) => return Ok((Err(trouble), votes)),
        };
        if let Some(recording) = &self.recording {
            for ((entry, judgment), vote) in
                entries.into_iter().zip(&judgments).zip(&votes).filter(|(_, vote)| !vote.replayed)
            {
                let (claim, reply) = (asking.texts.claim.clone(), vote.reply.clone().unwrap_or_default());
                recording.add(&Recorded { claim, reply, verdict: judgment.verdict, ..entry }, &run.key)?;
            }
        }
        let aggregates: Vec<f64> = judgments.iter().map(|judgment| judgment.aggregate_score).collect();
        let deciding =
            deciding_vote(&aggregates, self.plan.policy.expect).and_then(|at| judgments.into_iter().nth(at));
        Ok((deciding.ok_or_else(|| Trouble::Unavailable("no judge was named".into())), votes))
    }

    fn ballots(&self, asking: &Asking, case: &str, run: u32) -> Vec<Ballot<'_>> {
        let mut ballots: Vec<Ballot> = Vec::new();
        for judge in self
            .evaluator
            .judges
            .iter()
            .flat_map(|judge| std::iter::repeat_n(judge, self.evaluator.samples as usize))
        {
            // Numbered within each judge, so that reordering a panel keeps its recordings.
            let vote =
                ballots.iter().filter(|earlier| earlier.judge.digest() == judge.digest()).count() as u32;
            let mut fields = asking.digests.clone();
            fields.insert("judge".into(), judge.digest().into());
            let whole: String =
                fields.iter().flat_map(|(name, digest)| [name.as_str(), "=", digest, " "]).collect();
            let request = short_digest(&format!("{whole}vote={vote}"), DIGEST_DIGITS);
            let (claim, reply) = Default::default();
            let entry = Recorded {
                case: case.into(),
                run,
                vote,
                request,
                fields,
                claim,
                verdict: Verdict::Fail,
                reply,
            };
            ballots.push(Ballot { judge, entry, cast: None });
        }
        ballots
    }

    /// The ballot's result, if the mode settles it without a call.
    fn replayed(&self, asking: &Asking, Ballot { judge, entry, .. }: &Ballot) -> Option<(Outcome, Vote)> {
        let Evaluator { run, mode, .. } = self.evaluator;
        let recording = self.recording.as_ref().filter(|_| *mode != Mode::Refresh);
        let trouble = match recording.map_or(Ok(None), |recording| recording.find(entry, run.pinned.as_ref(), &run.key)) {
            Ok(Some(reply)) => return Some(judge.replay(asking, reply)),
            Err(damage) => Trouble::Error(damage),
            Ok(None) if *mode != Mode::Replay => return None,
            Ok(None) => Trouble::Unavailable(match recording {
                None => "the test is marked `live`, and PHIONYX_EVAL_MODE=replay calls no judge: unset it, or skip the test".into(),
                Some(recording) => format!(
                    "{}. Replay mode, the default under CI, calls no judge: run the test with PHIONYX_EVAL_MODE=auto and \
                     commit the recording. If the text differs on every run, use Case::scrub or mark the test `live`",
                    recording.explain_miss(entry)
                ),
            }),
        };
        Some(judge.concluded(Err(trouble), Vote::default()))
    }
}

/// Every vote's judgment. A missing vote leaves no verdict, and is an `error` unless none could be tried.
fn all_or_trouble<T>(outcomes: Vec<Result<T, Trouble>>) -> Result<Vec<T>, Trouble> {
    let total = outcomes.len();
    let troubles: Vec<&Trouble> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    let untried = troubles.iter().filter(|trouble| matches!(trouble, Trouble::Unavailable(_))).count();
    match troubles.first() {
        Some(first) if total > 1 && untried < total => {
            Err(Trouble::Error(format!("{} of {total} votes are missing: {first}", troubles.len())))
        }
        _ => outcomes.into_iter().collect(),
    }
}
