//! A signed JSON object on one line: the form of a chain's head and of a recording's entry.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{SignatureFault, SignedBy, Signer, Trust};
use crate::json::{Json, digest};
use crate::{Error, Result};

/// `content`'s fields beside `schema`, `signer`, `hash` and `signature`. The hash covers the canonical
/// form of everything but itself and the signature.
#[derive(Clone, Debug)]
pub(crate) struct Statement<T> {
    pub content: T,
    pub signer: Option<String>,
    hash: String,
    signature: String,
}

impl<T: Serialize + DeserializeOwned> Statement<T> {
    /// The signed line, without a line break.
    pub fn seal(schema: &str, content: &T, signer: &dyn Signer) -> Result<String> {
        let fields = Json::encode(content).map_err(|error| Error::Invalid(error.to_string()))?;
        let fields = fields.into_object().unwrap_or_default().with("schema", schema);
        let text = fields.with("signer", signer.public_key().map(|key| key.to_string())).canonical();
        let hash = digest(&text);
        let signature = Json::from(signer.sign(&hash)?);
        Ok(format!("{},\"hash\":\"{hash}\",\"signature\":{signature}}}", &text[..text.len() - 1]))
    }

    /// Reads a line and checks its hash. The signature is checked apart, as it costs far more.
    pub fn open(schema: &str, line: &str) -> Result<Self, String> {
        let mut fields = Json::parse(line).map_err(|error| error.to_string())?;
        if fields["schema"].as_str() != Some(schema) {
            return Err(format!("its schema is not {schema}; a newer phionyx-eval may have written it"));
        }
        let (hash, signature) = (fields.take("hash").into_text(), fields.take("signature").into_text());
        if digest(&fields.canonical()) != hash {
            return Err("it was edited: its hash does not match its content".into());
        }
        let signer = fields["signer"].as_str().map(str::to_owned);
        Ok(Self { content: fields.decode().map_err(|error| error.to_string())?, signer, hash, signature })
    }

    pub fn check(&self, trust: &Trust) -> Result<SignedBy, SignatureFault> {
        trust.check(&self.hash, &self.signature, self.signer.as_deref())
    }

    pub fn is_signed_by(&self, signer: &dyn Signer) -> bool {
        self.signer == signer.public_key().map(|key| key.to_string())
            && super::is_own(signer, &self.hash, &self.signature)
    }
}
