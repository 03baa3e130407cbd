//! What a judge is asked, and how its scores become a verdict.

mod builtin;
mod scoring;

use std::collections::HashSet;
use std::ops::RangeInclusive;

pub use scoring::{Scale, Verdict};
pub(crate) use scoring::{WHOLE, exact};
use serde::{Deserialize, Serialize};

use crate::json::{Json, digest};
use crate::{Error, Result};

/// A question, the criteria that answer it, their scale, and the score that passes.
///
/// ```
/// use phionyx_eval::Rubric;
///
/// let tone = Rubric::new("tone", "Is the reply fit to send?", ["polite", "plain"], 0..=5, 0.8)?;
/// let short = Rubric::free_text("The reply apologises once.")?.with_threshold(0.9)?;
/// # Ok::<(), phionyx_eval::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rubric {
    name: String,
    description: String,
    criteria: Vec<Criterion>,
    scale: Scale,
    threshold: f64,
    version: Option<String>,
}

/// One thing that a judge scores. Make one from a name, or from a name and guidance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Criterion {
    /// Its name, unique in the rubric.
    pub name: String,
    /// What earns a high score.
    pub guidance: Option<String>,
}

impl From<&str> for Criterion {
    fn from(name: &str) -> Self {
        Self { name: name.into(), guidance: None }
    }
}

impl From<(&str, &str)> for Criterion {
    fn from((name, guidance): (&str, &str)) -> Self {
        Self { name: name.into(), guidance: Some(guidance.into()) }
    }
}

/// What an envelope keeps of its rubric: enough to derive the verdict again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RubricSummary {
    /// The rubric's name.
    pub name: String,
    /// The version that its author gave it.
    pub version: Option<String>,
    /// A digest of the whole rubric.
    pub revision: String,
    /// The criteria's names, in order.
    pub criteria: Vec<String>,
    /// The scale of each criterion.
    pub scale: Scale,
    /// The aggregate that passes.
    pub threshold: f64,
}

impl Rubric {
    /// A rubric whose criteria are each scored with a whole number in `scale`.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        criteria: impl IntoIterator<Item = impl Into<Criterion>>,
        scale: RangeInclusive<u32>,
        threshold: f64,
    ) -> Result<Self> {
        Self {
            name: name.into(),
            description: description.into(),
            criteria: criteria.into_iter().map(Into::into).collect(),
            scale: Scale::Integer { min: *scale.start(), max: *scale.end() },
            threshold,
            version: None,
        }
        .checked()
    }

    /// A rubric in plain words, scored from 0 to 1, which passes at 0.5 and needs no evidence.
    pub fn free_text(description: impl Into<String>) -> Result<Self> {
        Self {
            name: "free_text".into(),
            description: description.into(),
            criteria: vec!["score".into()],
            scale: Scale::Fraction,
            threshold: 0.5,
            version: None,
        }
        .checked()
    }

    /// This rubric with another name.
    pub fn with_name(self, name: impl Into<String>) -> Result<Self> {
        Self { name: name.into(), ..self }.checked()
    }

    /// This rubric with another threshold, from 0 to 1.
    pub fn with_threshold(self, threshold: f64) -> Result<Self> {
        Self { threshold, ..self }.checked()
    }

    /// This rubric with a version, which envelopes record. A new version is judged afresh.
    pub fn with_version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    fn checked(self) -> Result<Self> {
        let mut seen = HashSet::new();
        let (min, max) = self.scale.bounds();
        let problem = if self.name.trim().is_empty() || self.name.chars().count() > 128 {
            "needs a name of 1 to 128 characters".into()
        } else if self.description.trim().is_empty() {
            "needs a description: say what the judge should decide".into()
        } else if self.criteria.is_empty() || self.criteria.iter().any(|each| each.name.trim().is_empty()) {
            "needs at least one criterion, and a name for each".into()
        } else if let Some(twice) = self.criteria.iter().find(|each| !seen.insert(&each.name)) {
            format!("lists the criterion `{}` twice: remove one", twice.name)
        } else if min >= max {
            format!("has the scale {min} to {max}: make the maximum the greater")
        } else if !(0.0..=1.0).contains(&self.threshold) {
            format!("has the threshold {}: give a number from 0 to 1, such as 0.7", self.threshold)
        } else {
            return Ok(self);
        };
        Err(Error::Invalid(format!("the rubric `{}` {problem}", self.name)))
    }

    /// The rubric's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The question that the judge is asked.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The criteria. A free-text rubric has one, named `score`.
    pub fn criteria(&self) -> &[Criterion] {
        &self.criteria
    }

    /// The scale of each criterion.
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The aggregate that passes.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The version that its author gave it.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// A digest of everything in the rubric.
    pub fn revision(&self) -> String {
        digest(&Json::encode(self).unwrap_or_default().canonical())
    }

    /// What an envelope keeps of this rubric.
    pub fn summary(&self) -> RubricSummary {
        RubricSummary {
            name: self.name.clone(),
            version: self.version.clone(),
            revision: self.revision(),
            criteria: self.criteria.iter().map(|criterion| criterion.name.clone()).collect(),
            scale: self.scale,
            threshold: self.threshold,
        }
    }

    /// This rubric as a judge sees it: the threshold is for code alone.
    pub(crate) fn without_threshold(&self) -> Self {
        Self { threshold: 0.0, ..self.clone() }
    }
}
