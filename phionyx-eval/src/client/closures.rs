//! Clients made from users' own code.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use tokio::runtime::{Builder, Handle};

use super::{ClientError, Identity, LlmClient, Reply, Request};
use crate::text::panic_message;
use crate::threads::lock;

struct FromFn<F>(Identity, F);

impl<F: Fn(&str) -> Result<Reply, String> + Send + Sync> LlmClient for FromFn<F> {
    fn identity(&self) -> Identity {
        self.0.clone()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        (self.1)(request.prompt()).map_err(ClientError::Failed)
    }
}

/// What a closure may give back: text or a [`Reply`], or a `Result` of either.
pub trait IntoReply {
    /// The reply, or why there is none.
    fn into_reply(self) -> Result<Reply, String>;
}

impl<R: Into<Reply>> IntoReply for R {
    fn into_reply(self) -> Result<Reply, String> {
        Ok(self.into())
    }
}

impl<R: Into<Reply>, E: Display> IntoReply for Result<R, E> {
    fn into_reply(self) -> Result<Reply, String> {
        self.map(Into::into).map_err(|error| format!("the client failed: {error:#}"))
    }
}

/// A client that gives the prompt to `complete`. Recordings are kept under `name`, so change the name
/// when the model behind it changes.
///
/// ```
/// # fn my_sdk(_: &str) -> std::io::Result<String> { Ok(String::new()) }
/// let client = phionyx_eval::client::from_fn("house-model-3", |prompt| my_sdk(prompt));
/// ```
pub fn from_fn<R, F>(name: &str, complete: F) -> impl LlmClient + use<R, F>
where
    R: IntoReply,
    F: Fn(&str) -> R + Send + Sync,
{
    FromFn(Identity::new("client", name), move |prompt: &str| complete(prompt).into_reply())
}

/// As [`from_fn`], for an async SDK. The future runs on a private tokio runtime, whatever the test's
/// runtime or clock does.
///
/// ```
/// # async fn my_sdk(_: &str) -> std::io::Result<String> { Ok(String::new()) }
/// let client = phionyx_eval::client::from_async("house-model-3", |prompt| async move { my_sdk(&prompt).await });
/// ```
pub fn from_async<R, F>(name: &str, complete: F) -> impl LlmClient + use<R, F>
where
    R: Future<Output: IntoReply>,
    F: Fn(String) -> R + Send + Sync,
{
    FromFn(Identity::new("client", name), move |prompt: &str| {
        private_runtime()?.block_on(async { complete(prompt.to_owned()).await.into_reply() })
    })
}

/// A runtime whose own thread drives it for as long as the process lives, so pooled connections last.
fn private_runtime() -> Result<Handle, String> {
    static RUNTIME: OnceLock<Result<Handle, String>> = OnceLock::new();
    let start = || -> std::io::Result<Handle> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(handle)
    };
    RUNTIME.get_or_init(|| start().map_err(|error| format!("cannot start a runtime: {error}"))).clone()
}

/// A stand-in for testing your own harness: it gives set replies in turn, then repeats the last.
/// It judges nothing, and its envelopes say `scripted`. Clones share the script and the log.
#[derive(Clone, Debug)]
pub struct Scripted {
    replies: Arc<[Reply]>,
    next: Arc<AtomicUsize>,
    prompts: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    /// A client that gives these replies.
    pub fn new(replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        Self {
            replies: replies.into_iter().map(Into::into).collect(),
            next: Arc::default(),
            prompts: Arc::default(),
        }
    }

    /// The prompts that it has been given.
    pub fn prompts(&self) -> Vec<String> {
        lock(&self.prompts).clone()
    }
}

impl LlmClient for Scripted {
    fn identity(&self) -> Identity {
        let settings = self.replies.iter().map(|reply| reply.text.as_str()).collect::<Vec<_>>().join("\0");
        Identity { settings, ..Identity::new("scripted", "scripted") }
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        lock(&self.prompts).push(request.prompt().to_owned());
        let reply = self.replies.get(self.next.fetch_add(1, Ordering::Relaxed)).or(self.replies.last());
        reply.cloned().ok_or_else(|| ClientError::Unavailable("the script has no replies".into()))
    }
}

/// Runs a user's client on a thread of its own, so that one which hangs or panics is only an `error`.
pub(crate) struct Guarded(pub Arc<dyn LlmClient>);

impl LlmClient for Guarded {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let (client, owned, (sender, receiver)) = (self.0.clone(), request.clone(), mpsc::channel());
        let attempt = move || sender.send(catch_unwind(AssertUnwindSafe(|| client.complete(&owned)))).is_ok();
        let started = std::thread::Builder::new().spawn(attempt);
        started.map_err(|error| ClientError::Unavailable(format!("cannot start a thread: {error}")))?;
        match receiver.recv_timeout(request.timeout()) {
            Ok(Ok(result)) => result,
            Ok(Err(panic)) => {
                Err(ClientError::Failed(format!("the client panicked: {}", panic_message(&*panic))))
            }
            Err(_) => Err(super::failure::timed_out(request.timeout())),
        }
    }
}
