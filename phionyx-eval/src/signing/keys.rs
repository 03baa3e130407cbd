//! Ed25519 keys.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signer as _, VerifyingKey};

use super::{ED25519, Signer};
use crate::json::{from_hex, to_hex};
use crate::{Error, Result};

/// An Ed25519 private key. `Debug` shows only the public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A new key from the system's randomness.
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| Error::Signing(format!("no randomness: {error}")))?;
        Ok(Self::from_seed(seed))
    }

    /// The key with this seed.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(&seed))
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The secret seed in hex.
    pub fn to_hex(&self) -> String {
        to_hex(self.0.as_bytes())
    }

    /// The secret as PKCS#8 PEM, in the form that OpenSSL reads.
    pub fn to_pem(&self) -> Result<String> {
        let pair = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let pem = pair.to_pkcs8_pem(LineEnding::LF).map_err(|error| Error::Signing(error.to_string()))?;
        Ok(pem.to_string())
    }
}

/// Reads a PKCS#8 PEM, or a seed in hex on the last line that is not blank or a `#` comment.
impl FromStr for SigningKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let key = match pem_in(text) {
            Some(pem) => ed25519_dalek::SigningKey::from_pkcs8_pem(pem).ok().map(Self),
            None => hex_in(text).map(Self::from_seed),
        };
        let problem = "not an Ed25519 private key: give 64 hex digits or an unencrypted PKCS#8 PEM \
                       (`phionyx-eval key generate` makes one)";
        key.ok_or_else(|| Error::Invalid(problem.into()))
    }
}

fn pem_in(text: &str) -> Option<&str> {
    text.find("-----BEGIN").map(|start| text[start..].trim_end())
}

fn hex_in(text: &str) -> Option<[u8; 32]> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    from_hex(&lines.rfind(|line| !line.is_empty() && !line.starts_with('#'))?.to_ascii_lowercase())
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey(public: {})", self.public())
    }
}

impl Signer for SigningKey {
    fn sign(&self, hash: &str) -> Result<String> {
        Ok(format!("{ED25519}{}", to_hex(&self.0.sign(hash.as_bytes()).to_bytes())))
    }

    fn public_key(&self) -> Option<PublicKey> {
        Some(self.public())
    }
}

/// An Ed25519 public key. It is shown as hex, and parsed from hex or PEM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PublicKey(pub(super) VerifyingKey);

impl PublicKey {
    /// The key as PEM.
    pub fn to_pem(&self) -> Result<String> {
        self.0.to_public_key_pem(LineEnding::LF).map_err(|error| Error::Signing(error.to_string()))
    }

    pub(super) fn is_named(&self, hex: &str) -> bool {
        from_hex(hex) == Some(self.0.to_bytes())
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let key = match pem_in(text) {
            Some(pem) => VerifyingKey::from_public_key_pem(pem).ok(),
            None => hex_in(text).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok()),
        };
        let problem = "not an Ed25519 public key: give the 64 hex digits that `phionyx-eval key show` prints";
        key.filter(|key| !key.is_weak()).map(Self).ok_or_else(|| Error::Invalid(problem.into()))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_hex(self.0.as_bytes()))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({self})")
    }
}
