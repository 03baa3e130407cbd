//! Envelopes in the Python package's format, and the checks on a chain of them. `docs/chains.md`
//! specifies the bytes.

mod check;
mod head;
mod record;

pub(crate) use check::{ChainCheck, Sealed, check_line};
pub use check::{Entry, Fault, FaultKind, Verification};
pub(crate) use head::Head;
pub use record::{Audit, Record, Usage, Vote};

use crate::json::{Json, Object, digest_parts};
use crate::judgment::Judgment;
use crate::limits::ENVELOPE_BYTES;
use crate::signing::Signer;
use crate::{Error, Result};

/// What the first envelope of a chain links to.
pub const GENESIS_HASH: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";
/// The schema of an envelope that holds a verdict.
pub const JUDGMENT_SCHEMA: &str = "phionyx.judgment_envelope.v1";
/// The schema of an envelope for a case without a verdict.
pub const EVALUATOR_ERROR_SCHEMA: &str = "phionyx.evaluator_error_envelope.v1";

/// The hash of an envelope without its `integrity`, following the envelope whose hash is `previous`.
pub fn envelope_hash(payload: &Json, previous: &str) -> String {
    hash_of(&payload.canonical(), previous)
}

fn hash_of(payload: &str, previous: &str) -> String {
    let previous = Json::from(previous).canonical();
    digest_parts(&["{\"previous\":", &previous, ",\"record\":", payload, "}"])
}

/// A signed envelope. `Display` gives its line in a chain.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    line: String,
    hash: String,
}

impl Envelope {
    /// Its hash, which the next envelope links to.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Its JSON text, on one line.
    pub fn as_str(&self) -> &str {
        &self.line
    }

    /// Its fields.
    pub fn to_json(&self) -> Json {
        Json::parse(&self.line).unwrap_or_default()
    }
}

impl std::fmt::Display for Envelope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.line)
    }
}

/// Where and when an envelope joins its chain.
#[derive(Clone, Debug)]
pub struct Link {
    /// The hash of the envelope before, or [`GENESIS_HASH`].
    pub previous_hash: String,
    /// The envelope's place, from 0.
    pub turn_index: u64,
    /// The time, in ISO 8601.
    pub timestamp_utc: String,
    /// The version of the program that writes it.
    pub package_version: String,
}

impl Link {
    /// A link made now by this version.
    pub fn new(previous_hash: impl Into<String>, turn_index: u64) -> Self {
        Self {
            previous_hash: previous_hash.into(),
            turn_index,
            timestamp_utc: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00").to_string(),
            package_version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

/// Signs `judgment` into an envelope. With an [`HmacSigner`](crate::HmacSigner), the hash and signature
/// are those that the Python package gives for the same judgment, time and version.
pub fn build_judgment_envelope(judgment: &Judgment, link: &Link, signer: &dyn Signer) -> Result<Envelope> {
    Draft::judgment(judgment, judgment.metadata.clone())?.seal(link, signer)
}

/// An envelope that has no place in a chain yet. Its body is already text, so that the work left to do
/// in chain order is small.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    schema: &'static str,
    subject: Object,
    /// The body's key, `judgment` or `record`. Both sort before `schema`.
    section: &'static str,
    canonical: String,
    /// The body as it is stored, where that differs from what is hashed.
    verbatim: Option<String>,
}

impl Draft {
    pub fn new(schema: &'static str, subject: Object, section: &'static str, body: &Object) -> Self {
        Self { schema, subject, section, canonical: body.canonical(), verbatim: None }
    }

    pub fn judgment(judgment: &Judgment, metadata: Object) -> Result<Self> {
        let subject = subject_of(&judgment.rubric_name).with("verdict", judgment.verdict.to_string());
        Ok(Self::new(JUDGMENT_SCHEMA, subject, "judgment", &fields_of(judgment)?.with("metadata", metadata)))
    }

    /// A foreign record, stored as it came.
    pub fn imported(schema: &'static str, subject: Object, record: &Object) -> Self {
        Self { verbatim: Some(record.verbatim()), ..Self::new(schema, subject, "record", record) }
    }

    /// Links and signs.
    pub fn seal(&self, link: &Link, signer: &dyn Signer) -> Result<Envelope> {
        self.clone().place(link, signer).seal(&link.previous_hash, signer)
    }

    /// Does all the work that does not need the previous hash. A `timestamp_utc` already in the subject
    /// is kept.
    pub fn place(self, link: &Link, signer: &dyn Signer) -> Placed {
        let Self { schema, mut subject, section, canonical, verbatim } = self;
        subject.insert("version", link.package_version.as_str());
        subject.insert("turn_index", link.turn_index);
        if subject.get("timestamp_utc").is_none() {
            subject.insert("timestamp_utc", link.timestamp_utc.as_str());
        }
        if let Some(key) = signer.public_key() {
            subject.insert("signer", key.to_string());
        }
        let (sorted, written) = (subject.canonical(), subject.verbatim());
        let body = verbatim.as_ref().unwrap_or(&canonical);
        Placed {
            hashed: [
                "{\"",
                section,
                "\":",
                &canonical,
                ",\"schema\":\"",
                schema,
                "\",\"subject\":",
                &sorted,
                "}",
            ]
            .concat(),
            stored: ["{\"schema\":\"", schema, "\",\"subject\":", &written, ",\"", section, "\":", body]
                .concat(),
        }
    }
}

/// An envelope that lacks only its `integrity`.
pub(crate) struct Placed {
    hashed: String,
    /// Its line, without the closing brace.
    stored: String,
}

impl Placed {
    pub fn seal(self, previous: &str, signer: &dyn Signer) -> Result<Envelope> {
        let hash = hash_of(&self.hashed, previous);
        let integrity = Object::new()
            .with("previous", previous)
            .with("current", hash.as_str())
            .with("signature", signer.sign(&hash)?)
            .with("canonical_json", true);
        let line = [&self.stored, ",\"integrity\":", &integrity.verbatim(), "}"].concat();
        if line.len() > ENVELOPE_BYTES {
            return Err(Error::Invalid(
                "an envelope is over the limit of 64 MiB: store less text in it".into(),
            ));
        }
        Ok(Envelope { line, hash })
    }
}

fn subject_of(rubric_name: &str) -> Object {
    Object::new().with("runtime", "phionyx-eval").with("rubric_name", rubric_name)
}

fn fields_of(value: &impl serde::Serialize) -> Result<Object> {
    let json = Json::encode(value).map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(json.into_object().unwrap_or_default())
}
