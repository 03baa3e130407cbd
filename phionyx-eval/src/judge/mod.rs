//! From a request to a vote: limits, the call and its retries, then strict parsing.

mod call;
mod limits;
mod screen;
mod throttle;

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

pub use limits::Limits;
pub(crate) use screen::screen;
use throttle::Throttle;

use crate::case::{Case, Texts};
use crate::client::{self, Guarded, Identity, LlmClient, Request};
use crate::config::{Config, Secrets};
use crate::envelope::Vote;
use crate::json::{Json, short_digest};
use crate::judgment::{Judgment, Outcome, Trouble};
use crate::prompt::{self, DIGEST_DIGITS, PromptPart, Question};
use crate::reply::{ReplyError, parse_judgment_response};
use crate::rubric::Rubric;
use crate::store::Ledger;

/// A client with its limits and retries. Clones share them. Any [`LlmClient`] converts into one.
///
/// ```
/// use phionyx_eval::{LlmAsJudge, Rubric, Verdict, client};
///
/// # let my_model = |_: &str| r#"{"rationale": "It says sorry.", "score": 0.9}"#;
/// let judge = LlmAsJudge::new(client::from_fn("my-model", my_model));
/// let judgment = judge.judge("Sorry for the delay.", "", &Rubric::free_text("The reply is polite.")?)?;
/// assert_eq!(judgment.verdict, Verdict::Pass);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct LlmAsJudge(Arc<Shared>);

struct Shared {
    client: Arc<dyn LlmClient>,
    identity: Identity,
    digest: String,
    limits: Limits,
    throttle: Arc<Throttle>,
    /// Why no more calls are made.
    stopped: OnceLock<String>,
    /// How many replies have come.
    replies: AtomicU64,
    /// The value of `replies` when a request last used up its retries with no reply to anyone.
    down_at: AtomicU64,
}

/// What a run adds to a call.
pub(crate) struct Context<'a> {
    pub secrets: &'a Secrets,
    pub ledger: Option<&'a Ledger>,
    pub currency: &'a str,
    /// The folder where the run's processes note the judges that must not be called again.
    pub stops: Option<&'a Path>,
}

/// A screened case under a rubric, ready for any judge.
pub(crate) struct Asking {
    pub question: Arc<Question>,
    pub texts: Arc<Texts>,
    pub prompt: Vec<PromptPart>,
    pub digests: std::collections::BTreeMap<String, String>,
}

impl Asking {
    pub fn new(question: Arc<Question>, texts: Texts) -> Self {
        let digests = question.digests(&texts);
        Self { prompt: question.prompt(&texts, &digests), question, texts: Arc::new(texts), digests }
    }

    fn parse(&self, reply: &str) -> Result<Judgment, ReplyError> {
        let judged: Vec<&str> = self.texts.named().map(|(_, text)| text).collect();
        parse_judgment_response(reply, &self.question.rubric, &judged)
    }
}

impl<C: LlmClient + 'static> From<C> for LlmAsJudge {
    fn from(client: C) -> Self {
        Self::new(client)
    }
}

impl std::fmt::Debug for LlmAsJudge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "LlmAsJudge({}, {})", self.0.identity.provider, self.0.identity.model)
    }
}

impl LlmAsJudge {
    /// A judge that asks `client`, under the default [`Limits`].
    pub fn new(client: impl LlmClient + 'static) -> Self {
        Self::assemble(Arc::new(Guarded(Arc::new(client))), Limits::default())
    }

    /// The configured judge of this name, or the default one. It does not count against `[budget]`
    /// unless an [`Evaluator`](crate::Evaluator) uses it.
    pub fn from_config(config: &Config, name: Option<&str>) -> crate::Result<Self> {
        let settings = config.judge(name)?;
        Ok(Self::assemble(client::configured(settings, &config.worker), Limits::from_config(settings)))
    }

    /// This judge under other limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self::assemble(self.0.client.clone(), limits)
    }

    fn assemble(client: Arc<dyn LlmClient>, mut limits: Limits) -> Self {
        limits.concurrency = limits.concurrency.clamp(1, 1024);
        limits.max_retries = limits.max_retries.min(1000);
        let identity = client.identity();
        let whole = Json::from(vec![identity.provider.as_str(), &identity.model, &identity.settings]);
        let digest = short_digest(&whole.canonical(), DIGEST_DIGITS);
        Self(Arc::new(Shared {
            throttle: Throttle::shared(&digest, limits.concurrency),
            digest,
            stopped: OnceLock::new(),
            replies: 0.into(),
            down_at: u64::MAX.into(),
            client,
            identity,
            limits,
        }))
    }

    /// Judges a claim against evidence. Nothing is recorded or signed.
    pub fn judge(&self, claim: &str, evidence: &str, rubric: &Rubric) -> Outcome {
        self.judge_case(Case::new(claim, evidence), rubric).0
    }

    /// Judges a case, its transcript included, and says what that took. The judgment carries the case's
    /// metadata.
    pub fn judge_case(&self, mut case: Case, rubric: &Rubric) -> (Outcome, Vote) {
        let (secrets, rubric) =
            (Secrets::from_environment(), case.rubric.take().unwrap_or_else(|| rubric.clone()));
        if let Err(trouble) = screen(&mut case, &rubric, &secrets) {
            return self.concluded(Err(trouble), Vote::default());
        }
        let asking = Asking::new(Arc::new(Question::new(rubric)), case.texts);
        let (outcome, vote) =
            self.vote(&asking, &Context { secrets: &secrets, ledger: None, currency: "USD", stops: None });
        (outcome.map(|judgment| Judgment { metadata: case.metadata, ..judgment }), vote)
    }

    pub(crate) fn digest(&self) -> &str {
        &self.0.digest
    }

    pub(crate) fn concurrency(&self) -> usize {
        self.0.limits.concurrency
    }

    /// Asks the judge.
    pub(crate) fn vote(&self, asking: &Asking, context: &Context) -> (Outcome, Vote) {
        let mut vote = Vote::default();
        let outcome = self.ask(asking, context, &mut vote);
        self.concluded(outcome, vote)
    }

    /// Derives the verdict again from a recorded reply.
    pub(crate) fn replay(&self, asking: &Asking, reply: &str) -> (Outcome, Vote) {
        let stale = |error| {
            Trouble::Error(format!(
                "the recorded reply is not valid: {error}. Judge again with PHIONYX_EVAL_MODE=refresh"
            ))
        };
        self.concluded(
            asking.parse(reply).map_err(stale),
            Vote { reply: Some(reply.to_owned()), replayed: true, ..Vote::default() },
        )
    }

    /// Completes `vote` with who gave it and what came of it.
    pub(crate) fn concluded(&self, outcome: Outcome, vote: Vote) -> (Outcome, Vote) {
        let Identity { provider, model, .. } = &self.0.identity;
        let score = outcome.as_ref().ok().map(|judgment| judgment.aggregate_score);
        let error = outcome.as_ref().err().map(Trouble::to_string);
        (outcome, Vote { provider: provider.clone(), model: model.clone(), score, error, ..vote })
    }

    fn ask(&self, asking: &Asking, context: &Context, vote: &mut Vote) -> Outcome {
        let limits = &self.0.limits;
        let prompt = prompt::join(&asking.prompt, |name| {
            asking.texts.named().find(|(own, _)| *own == name).map(|(_, text)| text)
        });
        let request = Request {
            max_output_tokens: limits.output_allowance(&prompt).map_err(Trouble::Unavailable)?,
            question: asking.question.clone(),
            texts: asking.texts.clone(),
            prompt: prompt.into(),
            timeout: limits.timeout,
        };
        let redacted = |text: &str| context.secrets.redact(text).into_owned();
        loop {
            let asked_before = vote.reply.is_some();
            let reply = self.call(&request, context, vote).map_err(|trouble| match trouble {
                Trouble::Unavailable(why) if asked_before => Trouble::Error(format!(
                    "the reply was not valid, and could not be asked for again: {why}"
                )),
                other => other,
            })?;
            if reply.text.len() > crate::limits::REPLY_BYTES {
                return Err(Trouble::Error("the reply is over the limit of 4 MiB".into()));
            }
            let text = redacted(&reply.text);
            vote.rejected_reply = vote.reply.replace(text.clone());
            vote.served_model =
                reply.model.as_deref().map(redacted).filter(|served| *served != self.0.identity.model);
            limits.check_reply(&request, &reply).map_err(|problem| Trouble::Error(redacted(&problem)))?;
            match asking.parse(&text) {
                Ok(judgment) => return Ok(judgment),
                Err(error) if asked_before => {
                    return Err(Trouble::Error(format!(
                        "the judge was asked twice, and its reply is not valid: {error}"
                    )));
                }
                Err(_) => {}
            }
        }
    }
}
