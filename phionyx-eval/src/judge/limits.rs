//! Limits on a judge's time, tokens and parallelism, and what makes a reply unusable before it is read.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::client::{Finish, Reply, Request};
use crate::config::{JudgeConfig, Provider};
use crate::envelope::Usage;
use crate::store::Price;

/// Room for a reasoning model to think, and the bound that makes a call's cost known beforehand.
const DEFAULT_OUTPUT_TOKENS: u64 = 4096;

/// A judge's limits. The configuration file's keys of the same names set them.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// Requests in flight at once, at most.
    pub concurrency: usize,
    /// How long one attempt may take.
    pub timeout: Duration,
    /// Further attempts after a passing failure.
    pub max_retries: u32,
    /// Tokens in a prompt.
    pub max_input_tokens: Option<u64>,
    /// Tokens in a reply. Unset, 4,096 are asked for.
    pub max_output_tokens: Option<u64>,
    /// Tokens in both.
    pub max_total_tokens: Option<u64>,
    /// The price of a million prompt tokens.
    pub input_price: Option<f64>,
    /// The price of a million reply tokens.
    pub output_price: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrency: 64,
            timeout: Duration::from_secs(120),
            max_retries: 4,
            max_input_tokens: None,
            max_output_tokens: None,
            max_total_tokens: None,
            input_price: None,
            output_price: None,
        }
    }
}

impl Limits {
    pub(super) fn from_config(config: &JudgeConfig) -> Self {
        let usual = Self::default();
        // Judges on this machine queue their work, and a long queue would run into the timeout.
        let (concurrency, timeout) = match config.provider {
            Provider::Embedded => (8, Duration::from_secs(600)),
            Provider::Ollama => (4, usual.timeout),
            Provider::Command => (8, usual.timeout),
            Provider::OpenAi | Provider::Anthropic => (usual.concurrency, usual.timeout),
        };
        let free = (config.provider == Provider::Embedded).then_some(0.0);
        Self {
            concurrency: config.concurrency.map_or(concurrency, usize::from),
            timeout: config.timeout_seconds.map_or(timeout, Duration::from_secs_f64),
            max_retries: config.max_retries.unwrap_or(usual.max_retries),
            max_input_tokens: config.max_input_tokens.map(NonZeroU64::get),
            max_output_tokens: config.max_output_tokens.map(NonZeroU64::get),
            max_total_tokens: config.max_total_tokens.map(NonZeroU64::get),
            input_price: config.input_price.or(free),
            output_price: config.output_price.or(free),
        }
    }

    pub(super) fn price(&self) -> Option<Price> {
        Some(Price { input: self.input_price?, output: self.output_price? })
    }

    /// The tokens that a reply to `prompt` may use, or why it must not be sent. A token is taken as four
    /// bytes here; [`check_reply`](Self::check_reply) holds the provider's own count to the limits.
    pub(super) fn output_allowance(&self, prompt: &str) -> Result<u64, String> {
        let estimate = prompt.len().div_ceil(4) as u64;
        for (key, limit, needed) in [
            ("max_input_tokens", self.max_input_tokens, estimate),
            ("max_total_tokens", self.max_total_tokens, estimate + 1),
        ] {
            if let Some(limit) = limit.filter(|limit| needed > *limit) {
                return Err(format!(
                    "the prompt is about {estimate} tokens, and `{key}` is {limit}. Judged text is never cut: raise the limit, or give less evidence"
                ));
            }
        }
        let left = self.max_total_tokens.map_or(u64::MAX, |total| total - estimate);
        Ok(self.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS).min(left))
    }

    /// Why `reply` cannot give a verdict, whatever its text says.
    pub(super) fn check_reply(&self, request: &Request, reply: &Reply) -> Result<(), String> {
        match &reply.finish {
            Finish::Complete => {}
            Finish::Length => {
                let allowed = request.max_output_tokens();
                let capped = allowed < self.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS);
                let key = if capped { "max_total_tokens" } else { "max_output_tokens" };
                return Err(format!(
                    "the reply was cut off, with {allowed} tokens allowed for it and its reasoning: raise `{key}`"
                ));
            }
            Finish::ToolCall => {
                return Err(
                    "the judge tried to call a tool, and is offered none: choose another model".into()
                );
            }
            Finish::Other(reason) => return Err(format!("the judge did not finish its reply ({reason})")),
        }
        let Some(Usage { input_tokens, output_tokens }) = reply.usage else { return Ok(()) };
        if was_cut(request.prompt(), input_tokens) {
            return Err(format!(
                "the server counted {input_tokens} tokens in a prompt of {} bytes, so it cut the prompt. \
                 Give the model a larger context window (for Ollama: provider \"ollama\" with `extra_body.options.num_ctx`)",
                request.prompt().len()
            ));
        }
        let used = [
            ("max_input_tokens", self.max_input_tokens, input_tokens),
            ("max_output_tokens", self.max_output_tokens, output_tokens),
            ("max_total_tokens", self.max_total_tokens, input_tokens.saturating_add(output_tokens)),
        ];
        match used
            .into_iter()
            .find_map(|(key, limit, used)| Some((key, limit.filter(|limit| used > *limit)?, used)))
        {
            Some((key, limit, used)) => {
                Err(format!("the call used {used} tokens, and `{key}` is {limit}: raise the limit"))
            }
            None => Ok(()),
        }
    }
}

/// Whether `counted` is fewer tokens than any tokenizer could make of `prompt`. A word takes at least
/// one, as do a few characters of a script without spaces. No context window is small enough to cut a
/// prompt of under a thousand such pieces.
fn was_cut(prompt: &str, counted: u64) -> bool {
    if counted == 0 || counted.saturating_mul(5) >= prompt.len() as u64 || prompt.len() < 2000 {
        return false;
    }
    let words = prompt.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    let pieces: usize = words.map(|word| word.len().div_ceil(if word.is_ascii() { 24 } else { 12 })).sum();
    pieces > 1000 && (counted as usize) < pieces * 9 / 10
}
