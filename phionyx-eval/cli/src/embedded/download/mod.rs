//! Finds the model's files, downloading them once. No file is used before its checksum matches.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::{Error, slots};

const REPOSITORY: &str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";
const REVISION: &str = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb";
const PUBLIC_HUB: &str = "https://huggingface.co";

pub const WEIGHTS: Pinned = Pinned {
    name: "model.safetensors",
    bytes: 368_877_646,
    sha256: "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
};
pub const VOCABULARY: Pinned = Pinned {
    name: "tokenizer.json",
    bytes: 8_656_646,
    sha256: "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
};

/// How long the server may stay silent.
const STALL: Duration = Duration::from_secs(60);
/// How long another process may take over the same download.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(3600);

/// One of the model's files, as it must be.
pub struct Pinned {
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

/// An open file whose checksum matched.
#[derive(Debug)]
pub struct Verified {
    pub file: File,
    pub path: PathBuf,
}

/// Where the model's files come from.
pub enum Source {
    Folder(PathBuf),
    Hub(Hub),
}

/// The Hugging Face cache, and the server that fills it.
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    offline: bool,
    stall: Duration,
}

impl Source {
    pub fn new(folder: Option<&Path>) -> Result<Self, Error> {
        match folder {
            Some(folder) => Ok(Self::Folder(folder.into())),
            None => Hub::new(|name| std::env::var_os(name), std::env::home_dir()).map(Self::Hub),
        }
    }

    pub fn open(&self, pinned: &Pinned) -> Result<Verified, Error> {
        match self {
            Self::Folder(folder) => pinned.open_in(folder)?.ok_or_else(|| Error::WrongFile {
                path: folder.join(pinned.name),
                url: pinned.url(PUBLIC_HUB),
            }),
            Self::Hub(hub) => hub.open(pinned),
        }
    }
}

impl Pinned {
    fn url(&self, endpoint: &str) -> String {
        format!("{endpoint}/{REPOSITORY}/resolve/{REVISION}/{}", self.name)
    }

    /// Gives `None` if the file is missing or differs.
    fn open_in(&self, folder: &Path) -> Result<Option<Verified>, Error> {
        let path = folder.join(self.name);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(Error::file(&path))?,
        };
        let matches = self.matches(&file, |error| Error::file(&path)(error), |_| Ok(()))?;
        Ok(matches.then_some(Verified { file, path }))
    }

    /// Whether `input` holds this file. Every chunk read is also given to `keep`.
    fn matches(
        &self,
        input: impl Read,
        read_error: impl Fn(io::Error) -> Error,
        mut keep: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        // One byte more shows that an input is too long, without reading one that never ends.
        let mut input = input.take(self.bytes + 1);
        let mut digest = Sha256::new();
        let mut buffer = vec![0; 1 << 18];
        loop {
            match input.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => {
                    digest.update(&buffer[..length]);
                    keep(&buffer[..length])?;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(read_error(error)),
            }
        }
        let hex: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(hex == self.sha256)
    }
}

impl Hub {
    /// Reads the variables that Hugging Face's own clients read.
    fn new(variable: impl Fn(&str) -> Option<OsString>, home: Option<PathBuf>) -> Result<Self, Error> {
        let set = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| set(name).map(|value| value.to_string_lossy().into_owned());
        let folder = |name| {
            let path = PathBuf::from(set(name)?);
            match (path.strip_prefix("~"), &home) {
                (Ok(rest), Some(home)) => Some(home.join(rest)),
                _ => Some(path),
            }
        };
        let cache = folder("HF_HUB_CACHE")
            .or_else(|| Some(folder("HF_HOME")?.join("hub")))
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(home.as_ref()?.join(".cache/huggingface/hub")))
            .ok_or(Error::NoCache)?;
        Ok(Self {
            cache,
            endpoint: text("HF_ENDPOINT").as_deref().unwrap_or(PUBLIC_HUB).trim_end_matches('/').into(),
            offline: text("HF_HUB_OFFLINE")
                .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true")),
            stall: STALL,
        })
    }

    fn open(&self, pinned: &Pinned) -> Result<Verified, Error> {
        let model = format!("models--{}", REPOSITORY.replace('/', "--"));
        let folder = self.cache.join(&model).join("snapshots").join(REVISION);
        if let Some(verified) = pinned.open_in(&folder)? {
            return Ok(verified);
        }
        if self.offline {
            return Err(Error::Offline { folder });
        }

        let lock = self.cache.join(".locks").join(&model).join("phionyx-eval.lock");
        let _lock = slots::lock_any(std::slice::from_ref(&lock), DOWNLOAD_PATIENCE)
            .map_err(Error::file(&lock))?
            .ok_or(Error::Busy {
                what: "another process to download the embedded model",
                seconds: DOWNLOAD_PATIENCE.as_secs(),
            })?;
        // Whoever held the lock may have fetched it.
        if let Some(verified) = pinned.open_in(&folder)? {
            return Ok(verified);
        }

        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        let path = folder.join(pinned.name);
        let partial = path.with_added_extension("incomplete");
        if let Err(error) = self.download(pinned, &partial) {
            // If this fails too, the next download overwrites the file.
            let _ = fs::remove_file(&partial);
            return Err(error);
        }
        fs::rename(&partial, &path).map_err(Error::file(&path))?;
        let file = File::open(&path).map_err(Error::file(&path))?;
        Ok(Verified { file, path })
    }

    fn download(&self, pinned: &Pinned, path: &Path) -> Result<(), Error> {
        let url = pinned.url(&self.endpoint);
        let failed = |cause: String| Error::Download { url: url.clone(), cause };
        let agent: ureq::Agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_resolve(Some(self.stall))
            .timeout_connect(Some(self.stall))
            .timeout_per_read(Some(self.stall))
            .build()
            .into();
        let response = agent.get(&url).call().map_err(|error| failed(error.to_string()))?;

        let mut file = File::create(path).map_err(Error::file(path))?;
        let progress = progress_bar(pinned);
        let matches = pinned.matches(
            progress.wrap_read(response.into_body().into_reader()),
            |error| failed(error.to_string()),
            |chunk| file.write_all(chunk).map_err(Error::file(path)),
        );
        progress.finish_and_clear();
        if matches? { Ok(()) } else { Err(Error::CorruptDownload { url }) }
    }
}

/// Announces a download. The bar itself is drawn only on a terminal.
fn progress_bar(pinned: &Pinned) -> ProgressBar {
    // A closed standard error is no reason to stop.
    let _ = writeln!(
        io::stderr(),
        "Downloading the embedded judge's {} ({} MB), once",
        pinned.name,
        pinned.bytes.div_ceil(1_000_000)
    );
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {decimal_bytes_per_sec}, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(pinned.bytes).with_style(style)
}

#[cfg(test)]
mod tests;
