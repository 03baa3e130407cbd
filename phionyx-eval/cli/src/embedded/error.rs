//! Why the embedded judge could not answer.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no home folder to keep the embedded model in; set HF_HOME to a folder")]
    NoCache,

    #[error(
        "the embedded model is not in {} and HF_HUB_OFFLINE is set; unset it for one run",
        folder.display()
    )]
    Offline { folder: PathBuf },

    #[error("could not download {url}: {cause}; check the network and HF_ENDPOINT, then run again")]
    Download { url: String, cause: String },

    #[error(
        "{url} sent a file with the wrong checksum, which was discarded; \
         check HF_ENDPOINT and any proxy, then run again"
    )]
    CorruptDownload { url: String },

    #[error("{} is missing or is not the embedded judge's file; get it from {url}", path.display())]
    WrongFile { path: PathBuf, url: String },

    #[error(
        "could not use {}: {cause}; check its permissions and the free space on its disk",
        path.display()
    )]
    File { path: PathBuf, cause: io::Error },

    #[error(
        "waited {seconds} s for {what}; run fewer test processes at once, \
         or stop any `phionyx-eval` that is stuck"
    )]
    Busy { what: &'static str, seconds: u64 },

    #[error(
        "{what} is over the embedded judge's limit of {limit} {unit}; \
         split the case, or configure a language model as the judge"
    )]
    TooLarge { what: &'static str, limit: usize, unit: &'static str },
}

impl Error {
    /// For `map_err`: blames `path` for an I/O error.
    pub(super) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
