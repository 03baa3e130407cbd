//! Limits on how much of the machine the judge takes: across processes, and within one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Error;

/// Each copy takes about 200 MiB and can use every core, so more would not be faster.
const LOADED_COPIES: usize = 4;
const COPY_PATIENCE: Duration = Duration::from_secs(600);

/// Waits for the right to load a copy of the model, which lasts while the file is open.
///
/// Gives `None` where locks cannot be made: the limit saves memory, and is no reason not to judge.
pub fn reserve_copy() -> Result<Option<File>, Error> {
    let paths: Vec<PathBuf> = (0..LOADED_COPIES)
        .map(|slot| std::env::temp_dir().join(format!("phionyx-eval-model-{slot}.lock")))
        .collect();
    match lock_any(&paths, COPY_PATIENCE) {
        Ok(None) => Err(Error::Busy {
            what: "another process to finish with the embedded model",
            seconds: COPY_PATIENCE.as_secs(),
        }),
        locked => Ok(locked.unwrap_or(None)),
    }
}

/// Locks whichever of `paths` is free first, or gives `None` after `patience`.
///
/// The system releases the lock when the file closes, even if its process is killed.
pub fn lock_any(paths: &[PathBuf], patience: Duration) -> io::Result<Option<File>> {
    let deadline = Instant::now() + patience;
    loop {
        for path in paths {
            let file = open_lock(path)?;
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        if Instant::now() >= deadline {
            return Ok(None);
        }
        thread::sleep(Duration::from_millis(25));
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    // Another user's lock file can be locked, though not written.
    File::options().append(true).create(true).open(path).or_else(|error| File::open(path).map_err(|_| error))
}

/// Lets a fixed number of threads work at once.
pub struct Turns {
    free: Mutex<usize>,
    freed: Condvar,
}

/// Ends a thread's turn when dropped.
pub struct Turn<'a>(&'a Turns);

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self { free: Mutex::new(at_once), freed: Condvar::new() }
    }

    pub fn wait(&self) -> Turn<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let mut free = self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner);
        *free -= 1;
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn a_slot_is_free_only_after_its_holder_lets_go() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("0"), folder.path().join("1")];
        let take = |millis| lock_any(&paths, Duration::from_millis(millis)).unwrap();
        let (first, _second) = (take(0).unwrap(), take(0).unwrap());
        assert!(take(50).is_none());
        drop(first);
        assert!(take(5_000).is_some());
    }

    #[test]
    fn no_more_threads_work_than_there_are_turns() {
        let (turns, working) = (Turns::new(2), AtomicUsize::new(0));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let _turn = turns.wait();
                    assert!(working.fetch_add(1, SeqCst) < 2);
                    thread::sleep(Duration::from_millis(5));
                    working.fetch_sub(1, SeqCst);
                });
            }
        });
    }
}
