//! One request, with its retries, its place in the throttle and its share of the budget.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Context, LlmAsJudge};
use crate::client::{ClientError, Reply, Request, Transient};
use crate::envelope::{Usage, Vote};
use crate::judgment::Trouble;
use crate::store::files;
use crate::text::shorten;

/// A server that asks for a longer wait is out of quota, not busy.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Bounds the attempts that do not count as retries.
const MOST_ATTEMPTS: u32 = 64;

impl LlmAsJudge {
    /// Gets a reply, adding what that took to `vote`.
    pub(super) fn call(
        &self,
        request: &Request,
        context: &Context,
        vote: &mut Vote,
    ) -> Result<Reply, Trouble> {
        let judge = &*self.0;
        let (mut retries, mut reworded, first_replies) = (0, false, judge.replies.load(Relaxed));
        let mut replies_seen = first_replies;
        loop {
            let error = match self.attempt(request, context, vote)? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let message = shorten(&context.secrets.redact_message(&error.to_string()), 700);
            let (wait, cause) = match error {
                ClientError::Unavailable(_) => return Err(Trouble::Unavailable(message)),
                ClientError::Rejected(_) | ClientError::Failed(_) | ClientError::Fatal(_) => {
                    return Err(Trouble::Error(message));
                }
                ClientError::Transient { wait, cause, .. } => (wait, cause),
            };
            if cause == Transient::Reworded {
                if std::mem::replace(&mut reworded, true) {
                    return Err(Trouble::Error(message));
                }
                continue;
            }
            // While other requests get through, a rate limit only means that it is not yet this one's turn.
            let replies = judge.replies.load(Relaxed);
            if cause == Transient::RateLimit && std::mem::replace(&mut replies_seen, replies) != replies {
                retries = 0;
            }
            // Once one request has used up its retries in vain, the rest do not each wait as long.
            let down = judge.down_at.load(Relaxed) == replies;
            if down
                || retries >= judge.limits.max_retries
                || vote.calls >= MOST_ATTEMPTS.max(judge.limits.max_retries + 1)
            {
                if replies == first_replies {
                    judge.down_at.store(replies, Relaxed);
                }
                let tries =
                    if retries > 0 { format!(" (tried {} times)", vote.calls) } else { String::new() };
                return Err(Trouble::Error(message + &tries));
            }
            std::thread::sleep(pause(wait, retries));
            retries += 1;
        }
    }

    /// One attempt, unless the judge is stopped or the budget forbids it.
    fn attempt(
        &self,
        request: &Request,
        context: &Context,
        vote: &mut Vote,
    ) -> Result<Result<Reply, ClientError>, Trouble> {
        let judge = &*self.0;
        let permit = judge.throttle.enter();
        if let Some(reason) = self.stopped(context) {
            return Err(Trouble::Error(format!(
                "the judge was not asked, because earlier in this run {reason}"
            )));
        }
        // No tokenizer makes more tokens than bytes; the rest allows for the server's own framing.
        let input_tokens = (request.prompt().len() + request.schema().len() + 256) as u64;
        let price = judge.limits.price();
        let worst_case = price
            .map(|price| price.nanos(Usage { input_tokens, output_tokens: request.max_output_tokens() }));
        let reserved = context.ledger.map(|ledger| ledger.reserve(worst_case, request.timeout())).transpose();
        let reserved = reserved.map_err(Trouble::Unavailable)?.unwrap_or(0);

        let start = Instant::now();
        let result = judge.client.complete(request).map_err(|error| match error {
            ClientError::Transient { message, wait: Some(wait), .. } if wait > LONGEST_WAIT => ClientError::Fatal(format!(
                "{message}\nIt asks for a wait of {} s, over the limit of {LONGEST_WAIT:?}; run again later",
                wait.as_secs()
            )),
            other => other,
        });
        let usage = result.as_ref().ok().and_then(|reply| reply.usage);
        let cost = match &result {
            Err(ClientError::Unavailable(_)) => None,
            Ok(_)
            | Err(ClientError::Failed(_) | ClientError::Transient { cause: Transient::Interrupted, .. }) => {
                Some(price.zip(usage).map_or(reserved, |(price, usage)| price.nanos(usage)))
            }
            Err(_) => Some(0),
        };
        if let Some(ledger) = context.ledger {
            ledger.settle(reserved, cost);
        }
        vote.calls += u32::from(cost.is_some());
        vote.latency_ms += start.elapsed().as_millis() as u64;
        if let Some(usage) = usage {
            *vote.usage.get_or_insert_default() += usage;
            vote.cost = price.zip(vote.usage).map(|(price, usage)| price.nanos(usage) as f64 / 1e9);
            vote.currency = vote.cost.map(|_| context.currency.to_owned());
        }
        match &result {
            Ok(_) => {
                judge.replies.fetch_add(1, Relaxed);
                permit.answered();
            }
            Err(ClientError::Transient { cause: Transient::RateLimit, .. }) => permit.rate_limited(),
            // Before the permit goes, so that no waiting request slips through.
            Err(ClientError::Fatal(reason)) => {
                self.stop(context, shorten(&context.secrets.redact_message(reason), 700))
            }
            Err(_) => {}
        }
        Ok(result)
    }

    /// The file that tells the run's other processes to stop calling this judge.
    fn stop_file(&self, context: &Context) -> Option<PathBuf> {
        Some(context.stops?.join(&self.0.digest))
    }

    fn stop(&self, context: &Context, reason: String) {
        if self.0.stopped.set(reason.clone()).is_ok()
            && let Some(path) = self.stop_file(context)
        {
            // Without the file, each other process finds out with one call of its own.
            let _ = files::replace(&path, &reason);
        }
    }

    fn stopped(&self, context: &Context) -> Option<String> {
        self.0.stopped.get().cloned().or_else(|| std::fs::read_to_string(self.stop_file(context)?).ok())
    }
}

/// The server's wait and up to a tenth more; else half a second, doubling to eight, less up to a quarter.
fn pause(asked: Option<Duration>, retries: u32) -> Duration {
    let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    match asked.filter(|wait| !wait.is_zero()) {
        Some(wait) => wait.mul_f64(1.0 + jitter / 10.0),
        None => Duration::from_millis(500 << retries.min(4)).mul_f64(1.0 - jitter / 4.0),
    }
}
