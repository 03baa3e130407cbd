//! Tests for AI agents. An agent's "fixed it" is a claim, not proof: [`macro@judged`] has a judge score
//! the claim against its evidence, asserts on the verdict, and signs it into a chain under `target/`.
//!
//! ```no_run
//! use phionyx_eval_test::judged;
//!
//! # struct Run { reply: String, tool_log: String }
//! # fn support_agent(_: &str) -> Run { unimplemented!() }
//! #[judged(rubric = "grounded")]
//! fn refund_reply_matches_the_ledger() -> (String, String) {
//!     let run = support_agent("Refund order 1187");
//!     (run.reply, run.tool_log) // (claim, evidence)
//! }
//! ```
//!
//! To judge without a test, and get a `Result` instead of a panic, use [`LlmAsJudge`] or
//! [`phionyx_eval::Evaluator`].

mod bridge;
mod failure;
mod hint;
mod returns;
mod site;
mod snapshot;
mod test;

pub use phionyx_eval::{self, Case, Evidence, Limits, LlmAsJudge, LlmClient, Rubric, client, scrub};
pub use phionyx_eval_macros::judged;
pub use returns::{IntoCase, IntoCases, IntoRubric};

/// What the expansion of `#[judged]` calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use insta;

    pub use crate::bridge::block_on;
    pub use crate::site::Site;
    pub use crate::test::{Test, conclude};
}
