//! Combines what is known about a statement into the log-odds that it is supported.

use serde::Serialize;

/// Log-odds of entailment, about 1%, below which nothing passes.
const HOPELESS: f32 = -4.5;
/// Log-odds of entailment, about 97%, that a statement needs if the evidence has none of its words.
const FIRM: f32 = 3.5;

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
    /// One if the step that it is about failed, and it does not say so.
    pub troubled: f32,
    /// One if it says that work was done, and a line of that step says otherwise.
    pub disputed: f32,
    /// One if it has a number or a name that the evidence lacks, but which may follow from it.
    pub missing_figure: f32,
}

impl Signals {
    /// Zero or more means supported.
    pub fn log_odds(&self) -> f32 {
        // `bench/embedded/fit.py` fits these two sums.
        let fitted = if self.from_tool {
            -1.05 + 0.69 * self.entailment
                - 1.47 * self.troubled
                - 0.36 * self.disputed
                - 0.28 * self.missing_figure
        } else {
            -5.95 + 0.37 * self.entailment + 1.43 * self.coverage + 0.87 * self.length
                - 0.76 * self.missing_names
                - 1.00 * self.missing_figure
        };
        if self.contradiction > 0.0 {
            // However many words match, they cannot outvote a likely contradiction.
            fitted.min(-self.contradiction)
        } else if self.entailment < HOPELESS {
            // Nor can words gathered from all over a long text make up for no support.
            fitted.min(self.entailment - HOPELESS)
        } else if self.coverage == 0.0 {
            // The model takes a vague "Done" for a courtesy, which needs no support.
            fitted.min(self.entailment - FIRM)
        } else {
            fitted
        }
    }
}
