//! Where the signing key comes from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::files::{folder_of, read_if_present};
use crate::config::{Config, variable};
use crate::json::short_digest;
use crate::signing::{SigningKey, Trust};
use crate::{Error, Result};

const VARIABLE: &str = "PHIONYX_EVAL_SIGNING_KEY";

/// This machine's signing key: `PHIONYX_EVAL_SIGNING_KEY`, else a file in the user's configuration folder.
pub struct KeyStore<'a>(&'a Config);

impl<'a> KeyStore<'a> {
    /// The key store under these settings.
    pub fn new(config: &'a Config) -> Self {
        Self(config)
    }

    /// Where the key comes from, in words.
    pub fn describe(&self) -> String {
        match (variable(VARIABLE), default_path()) {
            (None, Some(path)) => path.display().to_string(),
            _ => VARIABLE.into(),
        }
    }

    /// The key, if there is one yet.
    pub fn existing(&self) -> Result<Option<SigningKey>> {
        let Some(value) = variable(VARIABLE) else {
            return default_path().filter(|path| path.exists()).map(|path| read_key(&path)).transpose();
        };
        let path = self.0.base.join(&value);
        match value.parse() {
            Ok(key) => Ok(Some(key)),
            Err(_) if path.exists() => read_key(&path).map(Some),
            // The value is not shown: it may be a mistyped secret.
            Err(error) => Err(Error::Invalid(format!("{VARIABLE} names no file, and is {error}"))),
        }
    }

    /// The key, made on first use. Processes that race to make it all end up with the same one.
    pub fn get_or_create(&self) -> Result<SigningKey> {
        let homeless =
            || Error::Invalid(format!("there is no configuration folder for a key: set HOME or {VARIABLE}"));
        self.existing()?.map_or_else(|| create_once(&default_path().ok_or_else(homeless)?), Ok)
    }

    /// The key for the run in `folder`. Where no key can be kept, that run's processes share one of
    /// their own, in the temporary folder.
    pub fn for_run(&self, folder: &Path) -> Result<SigningKey> {
        if let Some(key) = self.existing()? {
            return Ok(key);
        }
        self.get_or_create().or_else(|_| {
            let name = format!("phionyx-eval-{}.key", short_digest(&folder.to_string_lossy(), 32));
            let path = std::env::temp_dir().join(name);
            let key = create_once(&path)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                let user = rustix::process::geteuid().as_raw();
                if !path.symlink_metadata().is_ok_and(|file| file.uid() == user && file.mode() & 0o077 == 0) {
                    return Err(Error::file(
                        &path,
                        None,
                        format!("others can read this key: remove it, or set {VARIABLE}"),
                    ));
                }
            }
            Ok(key)
        })
    }

    /// The pinned keys, else this machine's key.
    pub fn default_trust(&self) -> Result<Trust> {
        Ok(match self.0.trusted_keys.as_slice() {
            [] => Trust::keys(self.existing()?.map(|key| key.public())),
            pinned => Trust::keys(pinned.iter().copied()),
        })
    }
}

fn default_path() -> Option<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let windows = || absolute("APPDATA").filter(|_| cfg!(windows));
    let folder = absolute("XDG_CONFIG_HOME")
        .or_else(windows)
        .or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    Some(folder.join("phionyx-eval").join("signing.key"))
}

fn read_key(path: &Path) -> Result<SigningKey> {
    read_if_present(path)?.unwrap_or_default().parse().map_err(|error| Error::file(path, None, error))
}

fn create_once(path: &Path) -> Result<SigningKey> {
    let text = format!(
        "# phionyx-eval signing key, format 1: an Ed25519 seed. Keep it secret.\n{}\n",
        SigningKey::generate()?.to_hex()
    );
    match write_new_secret(path, &text) {
        Err(error) if !path.exists() => Err(error),
        _ => read_key(path),
    }
}

/// Writes a file that only its owner can read. It appears whole or not at all, and never replaces one.
pub fn write_new_secret(path: &Path, content: &str) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(folder_of(path))?;
        let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(Error::io("create", path))
}
