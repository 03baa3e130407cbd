//! What a server's refusal means. Bodies are read loosely, as every server words them its own way.

use std::time::Duration;

use ureq::http::HeaderMap;

use super::{ClientError, Transient};
use crate::json::Json;

const NO_CREDIT: [&str; 6] = [
    "insufficient_quota",
    "billing_not_active",
    "billing_error",
    "credit_balance",
    "credit balance",
    "spend_limit",
];
const BAD_KEY: [&str; 4] =
    ["invalid_api_key", "api_key_invalid", "api key not valid", "authentication_error"];
const TOO_LONG: [&str; 6] = [
    "context_length",
    "context length",
    "context_size",
    "context size",
    "context window",
    "prompt is too long",
];

pub(super) fn timed_out(timeout: Duration) -> ClientError {
    ClientError::Failed(format!(
        "the judge gave no answer within {timeout:?}: check that it is running, or raise `timeout_seconds`"
    ))
}

/// Whether a server's message says that the prompt does not fit the model.
pub(super) fn is_too_long(message: &str) -> bool {
    let lowered = message.to_lowercase();
    TOO_LONG.iter().any(|words| lowered.contains(words))
}

/// The error that `body` holds, whatever the HTTP status was.
pub(super) fn error_in(body: &Json) -> Option<&Json> {
    let places = [&body["error"], &body[0]["error"], &body["choices"][0]["error"]];
    let flat = (body["object"].as_str() == Some("error")).then_some(body);
    places.into_iter().find(|error| !matches!(error, Json::Null | Json::Bool(false))).or(flat)
}

/// Sorts a failed request by what can be done about it. `raw` is the body, of which `body` is the parse.
pub(super) fn classify(
    status: u16,
    headers: &HeaderMap,
    body: &Json,
    raw: &str,
    prompt: &str,
) -> ClientError {
    let error = error_in(body).unwrap_or(body);
    let said = error["message"].as_str().or(error.as_str()).unwrap_or(raw).trim();
    let lowered = raw.to_lowercase();
    // A message may quote the prompt, whose words must not stop the run.
    let (labels, prompt) = (format!("{} {}", error["type"], error["code"]), prompt.to_lowercase());
    let says = |word: &&str| labels.contains(word) || (lowered.contains(word) && !prompt.contains(word));
    let mentions = |words: &[&str]| words.iter().any(says);
    let code = error["code"]
        .as_u64()
        .or_else(|| error["code"].as_str()?.parse().ok())
        .filter(|code| (400..600).contains(code));
    let meant = match status {
        200..300 if mentions(&["rate_limit"]) => code.unwrap_or(429),
        200..300 if mentions(&["overloaded", "server_error"]) => code.unwrap_or(503),
        200..300 => code.unwrap_or(400),
        _ => status.into(),
    };
    let message = format!("the server answered {status}: {said}");
    let advised = |advice: &str| format!("{message}\n{advice}");
    let should_retry = header(headers, "x-should-retry").map(|value| value == "true");
    match meant {
        300..400 => ClientError::Fatal(format!(
            "the server answered {status}, a redirect, which is never followed: set `base_url` to the final address"
        )),
        _ if meant == 402 || mentions(&NO_CREDIT) => {
            ClientError::Fatal(advised("The account has no credit left; add some, or choose another judge"))
        }
        403 if mentions(&["moderation", "flagged"]) => ClientError::Rejected(message),
        _ if matches!(meant, 401 | 403) || mentions(&BAD_KEY) => ClientError::Fatal(advised(
            "Check the key. With a `base_url`, one is sent only if `api_key_env` names it",
        )),
        404 => ClientError::Fatal(advised("Check `model` and `base_url`")),
        _ if meant == 413 || (meant != 429 && mentions(&TOO_LONG)) => ClientError::Rejected(advised(
            "Judged text is never cut: give less evidence, lower `max_output_tokens`, or use a larger context window",
        )),
        _ if should_retry.unwrap_or(matches!(meant, 408 | 409 | 429 | 500..)) => {
            let cause = if meant == 429 { Transient::RateLimit } else { Transient::Outage };
            ClientError::Transient { message, wait: retry_after(headers), cause }
        }
        _ => ClientError::Rejected(format!(
            "{message}{}",
            error["param"].as_str().map(|name| format!(" (`{name}`)")).unwrap_or_default()
        )),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let milliseconds = header(headers, "retry-after-ms").and_then(|value| value.parse::<f64>().ok());
    let seconds = milliseconds.map(|value| value / 1e3).or_else(|| {
        let value = header(headers, "retry-after")?;
        let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok();
        value.parse().ok().or_else(|| Some(date()?.duration_since(jiff::Timestamp::now()).as_secs_f64()))
    })?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, 1e9)).ok()
}
