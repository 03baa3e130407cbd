//! Async bodies. They stay on the test's own task, so they need not be `Send` and they see its clock;
//! the evaluator runs on other threads and asks for them by message.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};

use phionyx_eval::{Cases, Row, catch_body};
use tokio::sync::{mpsc::unbounded_channel, oneshot};

pub(crate) type BodyFuture<'a> = Pin<Box<dyn Future<Output = Cases> + 'a>>;
pub(crate) type SyncBody<'a> = &'a (dyn Fn(&Row) -> Cases + Sync);

/// Runs an async test that names no runtime of its own.
pub fn block_on(test: impl Future<Output = Result<(), String>>) -> Result<(), String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| format!("cannot start a tokio runtime: {error}"))?.block_on(test)
}

/// Runs `evaluate` on a thread of its own, giving it a blocking stand-in for `body`. The test's task is
/// never blocked, so servers and timers on its runtime keep going.
pub(crate) async fn drive<'a, T: Send + 'static>(
    evaluate: impl FnOnce(SyncBody) -> T + Send + 'static,
    body: &mut (dyn FnMut(Row) -> BodyFuture<'a> + 'a),
) -> Result<T, String> {
    let ((ask, mut asked), (finish, finished)) =
        (unbounded_channel::<(Row, mpsc::Sender<Cases>)>(), oneshot::channel());
    // Not `spawn_blocking`, which would stop a paused clock from advancing for the bodies.
    std::thread::spawn(move || {
        let stand_in = move |row: &Row| {
            let (reply, cases) = mpsc::channel();
            let _ = ask.send((row.clone(), reply));
            cases.recv().unwrap_or_else(|_| Err("the test was cancelled".into()))
        };
        let _ = finish.send(evaluate(&stand_in));
    });

    let mut running = Vec::new();
    let serve = |context: &mut Context| loop {
        running.retain_mut(|(future, reply): &mut (BodyFuture, mpsc::Sender<Cases>)| {
            poll_caught(future, context).map(|cases| reply.send(cases)).is_pending()
        });
        match std::task::ready!(asked.poll_recv(context)) {
            Some((row, reply)) => running.push((body(row), reply)),
            None => return Poll::Ready(()),
        }
    };
    poll_fn(serve).await;
    finished.await.map_err(|_| "the evaluator panicked; its message is above".to_owned())
}

fn poll_caught(future: &mut BodyFuture, context: &mut Context) -> Poll<Cases> {
    let mut pending = false;
    let cases = catch_body(|| match future.as_mut().poll(context) {
        Poll::Ready(cases) => cases,
        Poll::Pending => {
            pending = true;
            Ok(Vec::new())
        }
    });
    if pending { Poll::Pending } else { Poll::Ready(cases) }
}
