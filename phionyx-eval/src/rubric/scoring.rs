//! From scores to a verdict, in exact arithmetic.

use serde::{Deserialize, Serialize};

/// What the scores say about a claim. It is always derived, never read from a judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// At or above the threshold.
    Pass,
    /// Up to 0.05 below the threshold.
    Uncertain,
    /// Lower still.
    Fail,
}

/// The scores that a judge may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// Whole numbers.
    Integer {
        /// The lowest score.
        min: u32,
        /// The highest score.
        max: u32,
    },
    /// Any number from 0 to 1: the scale of a free-text rubric.
    Fraction,
}

/// One, in the units of [`exact`].
pub(crate) const WHOLE: u128 = 10u128.pow(18);
const UNCERTAIN_BAND: u128 = WHOLE / 20;

/// A number from 0 to 1 as the decimal that its author wrote: 0.7 is exactly seven tenths.
/// Digits past the eighteenth round up, so that nothing above zero becomes zero.
pub(crate) fn exact(share: f64) -> u128 {
    let text = share.clamp(0.0, 1.0).abs().to_string();
    let Some(decimals) = text.strip_prefix("0.") else { return if share >= 1.0 { WHOLE } else { 0 } };
    format!("{decimals:0<18.18}").parse().unwrap_or(0) + u128::from(decimals.len() > 18)
}

impl Scale {
    /// The lowest and highest score.
    pub fn bounds(self) -> (f64, f64) {
        match self {
            Self::Integer { min, max } => (min.into(), max.into()),
            Self::Fraction => (0.0, 1.0),
        }
    }

    /// Whether a judge may give `score`.
    pub fn holds(self, score: f64) -> bool {
        let (min, max) = self.bounds();
        min < max && (min..=max).contains(&score) && (self == Self::Fraction || score.fract() == 0.0)
    }

    /// The mean of `scores`, from 0 at the scale's minimum to 1 at its maximum.
    pub fn aggregate(self, scores: &[f64]) -> f64 {
        let (min, max) = self.bounds();
        (scores.iter().sum::<f64>() / scores.len() as f64 - min) / (max - min)
    }

    /// The verdict for `scores`. It does not go through the rounded [`aggregate`](Self::aggregate).
    /// No scores, or any off the scale, fail.
    pub fn verdict(self, scores: &[f64], threshold: f64) -> Verdict {
        if scores.is_empty() || !scores.iter().all(|score| self.holds(*score)) {
            return Verdict::Fail;
        }
        let (min, max) = self.bounds();
        let points = |score: &f64| match self {
            Self::Integer { .. } => (score - min) as u128 * WHOLE,
            Self::Fraction => exact(*score),
        };
        let earned: u128 = scores.iter().map(points).sum();
        let possible = scores.len() as u128 * (max - min) as u128;
        let needed = exact(threshold) * possible;
        if earned >= needed {
            Verdict::Pass
        } else if earned + UNCERTAIN_BAND * possible >= needed {
            Verdict::Uncertain
        } else {
            Verdict::Fail
        }
    }
}
