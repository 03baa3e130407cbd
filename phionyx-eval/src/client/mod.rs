//! Clients: one attempt at one request, over each transport. Retries, limits and budgets are
//! [`LlmAsJudge`](crate::LlmAsJudge)'s job.

mod anthropic;
mod closures;
mod command;
pub mod embedded;
mod failure;
mod http;
mod ollama;
mod openai;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use closures::Guarded;
pub use closures::{IntoReply, Scripted, from_async, from_fn};

use crate::case::Texts;
use crate::config::{JudgeConfig, Provider};
use crate::envelope::Usage;
use crate::prompt::Question;
use crate::rubric::Rubric;

/// Something that answers a judging request: a language model, or a grader in plain code.
///
/// It is called on the framework's threads, several at once, never on a test's runtime.
pub trait LlmClient: Send + Sync {
    /// Who answers. It must do no I/O: replay asks for it and for nothing else.
    fn identity(&self) -> Identity;

    /// Makes one attempt, keeping nothing from earlier ones.
    fn complete(&self, request: &Request) -> Result<Reply, ClientError>;
}

impl<C: LlmClient + ?Sized> LlmClient for Arc<C> {
    fn identity(&self) -> Identity {
        (**self).identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        (**self).complete(request)
    }
}

impl<C: LlmClient + ?Sized> LlmClient for Box<C> {
    fn identity(&self) -> Identity {
        (**self).identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        (**self).complete(request)
    }
}

/// Who a client is. A recording answers only the identity that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// Such as `openai`. Envelopes record it.
    pub provider: String,
    /// The model's name. Envelopes record it.
    pub model: String,
    /// Anything else that changes the answers. Only its digest is stored.
    pub settings: String,
}

impl Identity {
    /// An identity with no settings.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self { provider: provider.into(), model: model.into(), settings: String::new() }
    }
}

/// What a judge is asked. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) question: Arc<Question>,
    pub(crate) texts: Arc<Texts>,
    pub(crate) prompt: Arc<str>,
    pub(crate) max_output_tokens: u64,
    pub(crate) timeout: Duration,
}

impl Request {
    /// The whole prompt.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The reply's JSON schema, as text. Keep its key order: reasons come before scores.
    pub fn schema(&self) -> &str {
        &self.question.schema
    }

    /// The claim.
    pub fn claim(&self) -> &str {
        &self.texts.claim
    }

    /// The evidence; it may be empty under a free-text rubric.
    pub fn evidence(&self) -> &str {
        &self.texts.evidence
    }

    /// What the agent was asked.
    pub fn task(&self) -> Option<&str> {
        self.texts.task.as_deref()
    }

    /// The transcript, if the judge is to see it.
    pub fn transcript(&self) -> Option<&str> {
        self.texts.transcript.as_deref()
    }

    /// The rubric.
    pub fn rubric(&self) -> &Rubric {
        &self.question.rubric
    }

    /// The most tokens that the reply may use, reasoning included.
    pub fn max_output_tokens(&self) -> u64 {
        self.max_output_tokens
    }

    /// How long the attempt may take.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }
}

/// What a judge answered. Plain text converts into one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The text.
    pub text: String,
    /// Why it ends.
    pub finish: Finish,
    /// Tokens used, if known.
    pub usage: Option<Usage>,
    /// The model that the server says answered.
    pub model: Option<String>,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Why a reply ends. Only a complete one can give a verdict.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Finish {
    /// The judge was done.
    #[default]
    Complete,
    /// It ran out of tokens.
    Length,
    /// It tried to call a tool.
    ToolCall,
    /// It refused, was filtered, or stopped for another reason, which this names.
    Other(String),
}

/// Why an attempt gave no reply, and what may be done about it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ClientError {
    /// Nothing was tried: no key, or a request that this client cannot serve.
    #[error("{0}")]
    Unavailable(String),
    /// The request was turned down, and would be again. It cost nothing.
    #[error("{0}")]
    Rejected(String),
    /// The attempt broke off or timed out, and may have been paid for. It is not repeated.
    #[error("{0}")]
    Failed(String),
    /// No request can succeed, as with a bad key or spent credit. The run stops calling this judge.
    #[error("{0}")]
    Fatal(String),
    /// A later attempt may succeed.
    #[error("{message}")]
    Transient {
        /// What happened.
        message: String,
        /// How long the server asked us to wait.
        wait: Option<Duration>,
        /// What went wrong.
        cause: Transient,
    },
}

/// The kinds of passing failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transient {
    /// Too many requests: fewer are sent at once.
    RateLimit,
    /// The server is down or overloaded.
    Outage,
    /// The connection broke after the request was sent, so it may have been paid for.
    Interrupted,
    /// The client has changed how it words its requests, and should be asked again at once.
    Reworded,
}

/// The client that `config` describes. Making one does no I/O.
pub(crate) fn configured(config: &JudgeConfig, worker: &std::path::Path) -> Arc<dyn LlmClient> {
    match config.provider {
        Provider::Embedded => Arc::new(embedded::Embedded::new(config, worker)),
        Provider::OpenAi => Arc::new(openai::OpenAi::new(config)),
        Provider::Anthropic => Arc::new(anthropic::Anthropic::new(config)),
        Provider::Ollama => Arc::new(ollama::Ollama::new(config)),
        Provider::Command => Arc::new(command::Program::new(config)),
    }
}
