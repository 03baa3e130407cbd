//! Judge an AI agent's claims against evidence, and keep the verdicts in a signed hash chain.
//!
//! To write `#[judged]` tests, depend on `phionyx-eval-test`. Use this crate directly to judge from a
//! program ([`LlmAsJudge`], [`Evaluator`]), to sign and verify chains ([`Chain`], [`verify_chain`]), or to
//! import traces ([`import_files`]).
//!
//! Data flows one way: [`Case`] → prompt → reply → [`Judgment`] → [`Envelope`] → [`Gate`] → [`report`].

// Each module uses only those above it. First the ones without I/O:
mod error;
pub mod limits;
pub mod text;
mod threads;

pub mod json;

mod signing;

mod rubric;

mod case;

mod prompt;

mod judgment;

mod reply;

mod envelope;

mod gate;

pub mod report;

mod standard;
mod trace;

// Then those with:
mod config;
mod lines;
mod process;

mod store;

mod input;

pub mod client;

mod judge;

mod evaluator;

pub use case::{Captured, Case, Evidence, Expect, Origin, Plan, Policy, Slot, scrub};
pub use client::LlmClient;
pub use config::{CONFIG_FILE, Config, Mode};
pub use envelope::{
    Audit, EVALUATOR_ERROR_SCHEMA, Entry, Envelope, Fault, FaultKind, GENESIS_HASH, JUDGMENT_SCHEMA, Link,
    Record, Usage, Verification, Vote, build_judgment_envelope, envelope_hash,
};
pub use error::{Error, Result};
pub use evaluator::{Cases, Evaluator, Run, catch_body};
pub use gate::{CaseResult, CaseRun, Gate, GateState, Gates, wilson_interval};
pub use input::{Row, Rows, import_files};
pub use json::Json;
pub use judge::{Limits, LlmAsJudge};
pub use judgment::{Judgment, JudgmentScore, Outcome, Status, Trouble};
pub use prompt::PromptPart;
pub use reply::{ReplyError, parse_judgment_response};
pub use rubric::{Criterion, Rubric, RubricSummary, Scale, Verdict};
#[cfg(feature = "hmac")]
pub use signing::HmacSigner;
pub use signing::{PublicKey, SignatureFault, SignedBy, Signer, SigningKey, Trust};
pub use standard::{AssessmentSignal, ComplianceFields, ComplianceRow, Coverage};
pub use store::{
    Chain, Home, IfExists, KeyStore, RunId, head_path, read_chain, recording_path, verify_chain,
    write_new_secret,
};
pub use trace::{
    Export, ImportResult, ImportSummary, ImportWarning, LANGFUSE_SCHEMA, LANGSMITH_SCHEMA, MappingReport,
    Vendor, import_langfuse_trace, import_langsmith_run,
};
