//! Small helpers for work on several threads.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ScopedJoinHandle};

/// Locks `mutex`. A panic elsewhere has already failed its own test and need not fail others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The thread's result, passing its panic on.
pub(crate) fn join<T>(handle: ScopedJoinHandle<'_, T>) -> T {
    handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `work` on batches across the cores, and gives `each` the results in order.
/// Only a few batches are in memory at once.
pub(crate) fn map_ordered<B: Send, R: Send, E>(
    batches: impl Iterator<Item = Result<B, E>>,
    work: impl Fn(B) -> R + Sync,
    mut each: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let width = 2 * thread::available_parallelism().map_or(1, usize::from).min(8);
    thread::scope(|scope| {
        let (work, mut running) = (&work, VecDeque::new());
        for batch in batches {
            let batch = batch?;
            running.push_back(scope.spawn(move || work(batch)));
            if running.len() >= width
                && let Some(oldest) = running.pop_front()
            {
                each(join(oldest))?;
            }
        }
        running.into_iter().try_for_each(|handle| each(join(handle)))
    })
}
