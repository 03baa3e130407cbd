//! Telling the user, once, when `cargo test`'s few threads make judged tests wait on each other.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// The time that must have been lost before it is worth a word.
const NOTICEABLE: Duration = Duration::from_secs(3);

/// Notes that a test spent `time` with a judge.
pub(crate) fn waited_for_judge(time: Duration) {
    /// All such tests' time, and the longest; `None` once the hint is given.
    static WAITS: Mutex<Option<(Duration, Duration)>> = Mutex::new(Some((Duration::ZERO, Duration::ZERO)));
    let mut waits = WAITS.lock().unwrap_or_else(PoisonError::into_inner);
    let Some((total, longest)) = waits.as_mut() else { return };
    (*total, *longest) = (*total + time, time.max(*longest));
    let threads = std::thread::available_parallelism().map_or(1, usize::from) as u32;
    if (*total / threads).saturating_sub(*longest) < NOTICEABLE {
        return;
    }
    *waits = None;
    let chosen = std::env::var_os("RUST_TEST_THREADS").is_some()
        || std::env::args_os().any(|word| word.to_string_lossy().starts_with("--test-threads"));
    if !chosen {
        // Written past the test harness's capture, which would hide it from a passing run.
        let _ = writeln!(
            std::io::stderr(),
            "note: judged tests are queueing, because `cargo test` runs only {threads} at once. \
             Run `phionyx-eval test`, or `cargo test -- --test-threads=64`."
        );
    }
}
