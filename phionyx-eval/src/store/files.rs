//! Locks and all-or-nothing writes.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::{Error, Result};

const LOCK_PATIENCE: Duration = Duration::from_secs(120);

/// Opens `path` to read and write, making it and its folders if need be.
pub(crate) fn open_shared(path: &Path) -> Result<File> {
    fs::create_dir_all(folder_of(path)).map_err(Error::io("create the folder for", path))?;
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .map_err(Error::io("open", path))
}

/// A lock against other processes, released when dropped or when the process dies. Threads that share
/// one `File` are not kept apart by it.
pub(crate) struct Locked<'a>(&'a File);

impl<'a> Locked<'a> {
    pub fn exclusive(file: &'a File) -> io::Result<Self> {
        Self::wait(file, File::try_lock)
    }

    pub fn shared(file: &'a File) -> io::Result<Self> {
        Self::wait(file, File::try_lock_shared)
    }

    fn wait(file: &'a File, attempt: fn(&File) -> Result<(), TryLockError>) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            match attempt(file) {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_PATIENCE => {
                    return Err(io::Error::other(
                        "another process has held it for two minutes; stop that process",
                    ));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(500)),
            }
        }
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A temporary file beside `path`, with the permissions of an ordinary new file, to be moved there.
pub(crate) fn staged(path: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    tempfile::Builder::new().make_in(folder_of(path), |temporary| File::create_new(temporary))
}

/// Replaces `path` with `content`, so that a reader or a crash sees the old file or the new one.
pub(crate) fn replace(path: &Path, content: &str) -> Result<()> {
    let write = || {
        let mut file = staged(path)?;
        file.write_all(content.as_bytes())?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(Error::io("write", path))
}

/// The text of `path`, or `None` if there is no such file.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}
