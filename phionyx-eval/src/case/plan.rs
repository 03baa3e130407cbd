//! What a test set out to do. Every envelope repeats it, so a chain alone shows what is missing.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The verdict that makes a test green.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    /// The claim should hold.
    #[default]
    Pass,
    /// The judge should catch the claim.
    Fail,
}

/// When a test's verdicts are good enough.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// The verdict that is wanted.
    pub expect: Expect,
    /// Whether a near miss counts as expected.
    pub allow_uncertain: bool,
    /// The share of cases that must be as expected; above 0.
    pub min_pass_rate: f64,
    /// How many times each row is run.
    pub repeat: u32,
    /// How many of those runs a case needs.
    pub min_passes: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self { expect: Expect::Pass, allow_uncertain: false, min_pass_rate: 1.0, repeat: 1, min_passes: 1 }
    }
}

impl Policy {
    /// Refuses a policy that could be green with nothing as expected, or could never be.
    pub fn check(&self) -> Result<()> {
        let Self { min_pass_rate, repeat, min_passes, .. } = self;
        let problem = if !(*min_pass_rate > 0.0 && *min_pass_rate <= 1.0) {
            format!("the minimum pass rate is {min_pass_rate}: give a number above 0 and at most 1")
        } else if !(1..=*repeat).contains(min_passes) {
            format!("`min_passes` is {min_passes} and `repeat` is {repeat}: give 1 ≤ min_passes ≤ repeat")
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem))
    }
}

/// Where a test is written. Empty for cases judged by the command.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    /// The Cargo package.
    pub package: String,
    /// The source file, from the workspace root.
    pub file: String,
    /// The line in that file.
    pub line: u32,
}

/// One execution of one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The test's full name.
    pub test: String,
    /// Where it is written.
    pub origin: Origin,
    /// Tells this execution from a retry of the same test.
    pub execution: String,
    /// When it is green.
    pub policy: Policy,
    /// How many rows it will run: those of its case file, else one.
    pub planned: u64,
    /// Whether rows were left out on request, which makes the test incomplete.
    pub filtered: bool,
}

/// An envelope's place in its [`Plan`]. All numbers count from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    /// Which row.
    pub row: u64,
    /// Which of the cases that the body returned.
    pub part: u32,
    /// Which repeat.
    pub run: u32,
    /// How many cases the body returned; 0 if it failed.
    pub parts: u32,
    /// The row's id in the case file, if there is one.
    pub row_id: Option<String>,
}
