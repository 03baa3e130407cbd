//! What a run's envelopes hold: an outcome, and all that an auditor needs beside it.

use serde::{Deserialize, Serialize};

use super::{Draft, EVALUATOR_ERROR_SCHEMA, fields_of, subject_of};
use crate::case::{Captured, Expect, Plan, Slot};
use crate::json::{DecodeError, Json, Object};
use crate::judgment::{Outcome, Status};
use crate::prompt::{self, PromptPart};
use crate::rubric::RubricSummary;

/// The value of `metadata.format` in envelopes that hold an [`Audit`].
pub(super) const AUDIT_FORMAT: &str = "phionyx.audit.v1";

/// One run of one case: the content of one envelope.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The judgment, or why there is none.
    pub outcome: Outcome,
    /// How it came about.
    pub audit: Audit,
}

/// An envelope's `judgment.metadata`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// The test, its policy and its size.
    pub plan: Plan,
    /// The case's id.
    pub case: String,
    /// The case's place in the plan.
    pub slot: Slot,
    /// The claim as judged.
    pub claim: String,
    /// The evidence as judged.
    pub evidence: String,
    /// What the agent was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The transcript, if the judge was shown it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
    /// Set if the framework captured the evidence itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub captured: Option<Captured>,
    /// The assessment signal that the claim rests on.
    #[serde(rename = "assessment_signal", skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// The hash of the envelope that the case was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The rubric.
    pub rubric: RubricSummary,
    /// The prompt in pieces; see [`Audit::exact_prompt`].
    pub prompt: Vec<PromptPart>,
    /// Each vote that was asked for.
    pub votes: Vec<Vote>,
    /// What [`Case::metadata`](crate::Case::metadata) added.
    #[serde(skip)]
    pub extra: Object,
}

/// One judge's answer, or its failure to give one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    /// The provider, such as `openai` or `embedded`.
    pub provider: String,
    /// The model that was asked for.
    pub model: String,
    /// The model that the server says answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_model: Option<String>,
    /// The last raw reply.
    pub reply: Option<String>,
    /// An earlier reply that was refused and asked for again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_reply: Option<String>,
    /// The aggregate of the reply's scores.
    pub score: Option<f64>,
    /// Why there is no score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether the reply came from a recording.
    pub replayed: bool,
    /// Requests made, retries included.
    pub calls: u32,
    /// Tokens used over all of them, if the provider says.
    pub usage: Option<Usage>,
    /// Their cost, if the judge has prices. Unknown is never zero.
    pub cost: Option<f64>,
    /// The cost's currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// Time spent in those requests.
    pub latency_ms: u64,
}

/// Tokens that a provider counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// In the prompt, cached or not.
    pub input_tokens: u64,
    /// In the reply, reasoning included.
    pub output_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

impl Audit {
    /// The prompt, byte for byte. Empty if the case never reached a judge.
    pub fn exact_prompt(&self) -> String {
        prompt::join(&self.prompt, |name| match name {
            "claim" => Some(self.claim.as_str()),
            "evidence" => Some(self.evidence.as_str()),
            "task" => self.task.as_deref(),
            "transcript" => self.transcript.as_deref(),
            _ => None,
        })
    }

    /// Whether every vote came from a recording.
    pub fn replayed(&self) -> bool {
        !self.votes.is_empty() && self.votes.iter().all(|vote| vote.replayed)
    }

    /// The audit in an envelope's `metadata`.
    pub(super) fn from_metadata(mut metadata: Json) -> Result<Self, DecodeError> {
        let extra = metadata.take("extra").into_object().unwrap_or_default();
        Ok(Self { extra, ..metadata.decode()? })
    }
}

impl Record {
    /// The verdict or the kind of trouble.
    pub fn status(&self) -> Status {
        Status::of(&self.outcome)
    }

    /// The aggregate score, if there is a verdict.
    pub fn score(&self) -> Option<f64> {
        self.outcome.as_ref().ok().map(|judgment| judgment.aggregate_score)
    }

    /// Whether this is the verdict that the test wants. Trouble never is.
    pub fn is_expected(&self) -> bool {
        let policy = &self.audit.plan.policy;
        match self.status() {
            Status::Pass => policy.expect == Expect::Pass,
            Status::Fail => policy.expect == Expect::Fail,
            Status::Uncertain => policy.allow_uncertain,
            Status::Invalid | Status::Error | Status::Unavailable => false,
        }
    }

    /// The judge's overall reason, or what the trouble was.
    pub fn reason(&self) -> String {
        match &self.outcome {
            Ok(judgment) if judgment.rationale.is_empty() => {
                let lowest = judgment.scores.iter().min_by(|a, b| a.score.total_cmp(&b.score));
                lowest.map(|score| score.rationale.clone()).unwrap_or_default()
            }
            Ok(judgment) => judgment.rationale.clone(),
            Err(trouble) => trouble.to_string(),
        }
    }

    pub(crate) fn draft(&self) -> crate::Result<Draft> {
        let mut metadata = fields_of(&self.audit)?.with("format", AUDIT_FORMAT);
        if !self.audit.extra.is_empty() {
            metadata.insert("extra", self.audit.extra.clone());
        }
        match &self.outcome {
            Ok(judgment) => Draft::judgment(judgment, metadata),
            Err(trouble) => {
                let subject = subject_of(&self.audit.rubric.name).with("status", self.status().as_str());
                let body = fields_of(trouble)?.with("metadata", metadata);
                Ok(Draft::new(EVALUATOR_ERROR_SCHEMA, subject, "judgment", &body))
            }
        }
    }
}
