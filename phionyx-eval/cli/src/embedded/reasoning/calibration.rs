//! Combines what is known about a statement into the log-odds that it is supported.

use serde::Serialize;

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
        // `bench/embedded/fit.py` prints these two sums.
        let fitted = if self.from_tool {
            -0.83 + 0.50 * self.entailment - 0.33 * self.contradiction + 0.42 * self.confirmed
                - 2.83 * self.troubled
        } else {
            -1.05 + 0.32 * self.entailment + 2.41 * self.coverage - 0.61 * self.missing_names
        };
        // However many words match, they cannot outvote a likely contradiction.
        if self.contradiction > 0.0 { fitted.min(-self.contradiction) } else { fitted }
    }
}
