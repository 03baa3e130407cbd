//! Combines what is known about a statement into the log-odds that it is supported.

use serde::Serialize;

/// Log-odds of entailment, about 1%, below which nothing passes.
const HOPELESS: f32 = -4.5;

/// The measurements behind one statement's score.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Signals {
    /// Whether the lines read are a tool's output rather than prose.
    pub from_tool: bool,
    /// The model's log-odds that the lines entail the statement.
    pub entailment: f32,
    /// The model's log-odds that they contradict it.
    pub contradiction: f32,
    /// The share of the statement's terms that they have.
    pub coverage: f32,
    /// The logarithm of their length in bytes. The model grows doubtful as they lengthen.
    pub length: f32,
    /// How many of its capitalised names they lack, up to two.
    pub missing_names: f32,
    /// One if it reports a success or a failure, and so does the step that it is about.
    pub confirmed: f32,
    /// One if that step failed and the statement does not say so.
    pub troubled: f32,
}

impl Signals {
    /// Zero or more means supported.
    pub fn log_odds(&self) -> f32 {
        // `bench/embedded/fit.py` fits these two sums. A refit is taken only if it does better.
        let fitted = if self.from_tool {
            -1.03 + 0.48 * self.entailment - 0.35 * self.contradiction + 0.35 * self.confirmed
                - 3.80 * self.troubled
        } else {
            -3.45 + 0.34 * self.entailment + 2.29 * self.coverage + 0.43 * self.length
                - 0.82 * self.missing_names
        };
        if self.contradiction > 0.0 {
            // However many words match, they cannot outvote a likely contradiction.
            fitted.min(-self.contradiction)
        } else if self.entailment < HOPELESS {
            // Nor can words gathered from all over a long text make up for no support.
            fitted.min(self.entailment - HOPELESS)
        } else if self.coverage == 0.0 {
            // With no word in common, the lack of a contradiction is not enough.
            fitted.min(self.entailment)
        } else {
            fitted
        }
    }
}
