//! A judge's scores, the verdict that follows, and how several votes become one.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::case::Expect;
use crate::json::Object;
use crate::rubric::{Rubric, Verdict};

/// One criterion's score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgmentScore {
    /// The criterion's name.
    pub criterion: String,
    /// The score: a whole number, except under a free-text rubric.
    #[serde(serialize_with = "whole_as_integer")]
    pub score: f64,
    /// The judge's reason.
    #[serde(default)]
    pub rationale: String,
}

fn whole_as_integer<S: Serializer>(score: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if score.fract() == 0.0 {
        serializer.serialize_i64(*score as i64)
    } else {
        serializer.serialize_f64(*score)
    }
}

/// A judge's scores and the verdict derived from them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgment {
    /// The rubric's name.
    pub rubric_name: String,
    /// One score a criterion, in the rubric's order.
    pub scores: Vec<JudgmentScore>,
    /// The mean score, from 0 to 1.
    pub aggregate_score: f64,
    /// The verdict.
    pub verdict: Verdict,
    /// The judge's overall reason.
    #[serde(default)]
    pub rationale: String,
    /// Anything else to keep in the envelope.
    #[serde(skip)]
    pub metadata: Object,
}

impl Judgment {
    pub(crate) fn derive(rubric: &Rubric, scores: Vec<JudgmentScore>, rationale: String) -> Self {
        let values: Vec<f64> = scores.iter().map(|each| each.score).collect();
        Self {
            rubric_name: rubric.name().to_owned(),
            aggregate_score: rubric.scale().aggregate(&values),
            verdict: rubric.scale().verdict(&values, rubric.threshold()),
            scores,
            rationale,
            metadata: Object::new(),
        }
    }
}

/// The place of the median among the votes' `aggregates`. Of two middle votes, the one that goes
/// against the test decides.
pub(crate) fn deciding_vote(aggregates: &[f64], expect: Expect) -> Option<usize> {
    let mut order: Vec<usize> = (0..aggregates.len()).collect();
    order.sort_by(|&a, &b| aggregates[a].total_cmp(&aggregates[b]));
    let middle = match expect {
        Expect::Pass => order.len().checked_sub(1)? / 2,
        Expect::Fail => order.len() / 2,
    };
    order.get(middle).copied()
}

/// Why a case has no verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "status", content = "message", rename_all = "lowercase")]
pub enum Trouble {
    /// The test's problem: it gave nothing that can be judged.
    #[error("{0}")]
    Invalid(String),
    /// The judge's problem: it was tried and gave no valid answer, or its recording was edited.
    #[error("{0}")]
    Error(String),
    /// The judge's problem: none could be tried.
    #[error("{0}")]
    Unavailable(String),
}

/// How judging one case ended.
pub type Outcome = Result<Judgment, Trouble>;

/// A verdict, or the kind of [`Trouble`] that prevented one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// See [`Verdict::Pass`].
    Pass,
    /// See [`Verdict::Uncertain`].
    Uncertain,
    /// See [`Verdict::Fail`].
    Fail,
    /// See [`Trouble::Invalid`].
    Invalid,
    /// See [`Trouble::Error`].
    Error,
    /// See [`Trouble::Unavailable`].
    Unavailable,
}

impl Status {
    /// The status of `outcome`.
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Ok(judgment) => judgment.verdict.into(),
            Err(Trouble::Invalid(_)) => Self::Invalid,
            Err(Trouble::Error(_)) => Self::Error,
            Err(Trouble::Unavailable(_)) => Self::Unavailable,
        }
    }

    /// Whether the judge, not the agent or the test, is at fault.
    pub fn is_judge_trouble(self) -> bool {
        matches!(self, Self::Error | Self::Unavailable)
    }

    /// The lower-case name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Uncertain => "uncertain",
            Self::Fail => "fail",
            Self::Invalid => "invalid",
            Self::Error => "error",
            Self::Unavailable => "unavailable",
        }
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Uncertain => Self::Uncertain,
            Verdict::Fail => Self::Fail,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Status::from(*self).fmt(f)
    }
}
