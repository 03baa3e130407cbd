//! Checking a signature against the keys that the caller trusts.

use std::fmt;
use std::sync::Arc;

use ed25519_dalek::Signature;

use super::repeated::RepeatedVerifier;
use super::{ED25519, HMAC, PublicKey};
use crate::json::from_hex;
use crate::text::one_line;

/// Whose signatures count. A key named inside a chain is never trusted for being there.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    keys: Vec<(PublicKey, Arc<RepeatedVerifier>)>,
    #[cfg(feature = "hmac")]
    hmac: Option<super::HmacSigner>,
}

/// Which trusted party made a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignedBy {
    /// The holder of this key.
    Key(PublicKey),
    /// Someone who knows the HMAC secret.
    Hmac,
}

impl fmt::Display for SignedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Hmac => f.write_str("the HMAC secret"),
        }
    }
}

/// Why a signature does not count.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SignatureFault {
    /// There is no signature of a known scheme.
    #[error("it is not signed with Ed25519 or HMAC-SHA256")]
    Unsigned,
    /// The named signer is not among the trusted keys.
    #[error("it is signed by {0}, which is not a trusted key")]
    Untrusted(String),
    /// It is signed with HMAC, and no secret was given.
    #[error("it is signed with HMAC, and no secret was given (--hmac-secret-env)")]
    NoSecret,
    /// No trusted key or secret made it.
    #[error("its signature was not made by a trusted key or secret")]
    Invalid,
}

impl Trust {
    /// Trusts these keys alone.
    pub fn keys(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        let mut trust = Self::default();
        trust.keys.extend(keys.into_iter().map(|key| (key, Arc::new(RepeatedVerifier::new(key.0)))));
        trust
    }

    /// Whether `key` is one of the trusted keys.
    pub fn includes(&self, key: &PublicKey) -> bool {
        self.keys.iter().any(|(trusted, _)| trusted == key)
    }

    /// Also trusts whoever knows this shared secret.
    #[cfg(feature = "hmac")]
    pub fn with_hmac(self, secret: super::HmacSigner) -> Self {
        Self { hmac: Some(secret), ..self }
    }

    /// Checks `signature` over `hash`, strictly. If the record names its signer, only that key may have signed.
    pub fn check(
        &self,
        hash: &str,
        signature: &str,
        named: Option<&str>,
    ) -> Result<SignedBy, SignatureFault> {
        if signature.starts_with(HMAC) {
            #[cfg(feature = "hmac")]
            if let Some(secret) = &self.hmac {
                let sound = named.is_none() && secret.verifies(hash, signature);
                return sound.then_some(SignedBy::Hmac).ok_or(SignatureFault::Invalid);
            }
            return Err(SignatureFault::NoSecret);
        }
        if !signature.starts_with(ED25519) {
            return Err(SignatureFault::Unsigned);
        }
        let mut keys =
            self.keys.iter().filter(|(key, _)| named.is_none_or(|name| key.is_named(name))).peekable();
        if let (None, Some(name)) = (keys.peek(), named) {
            return Err(SignatureFault::Untrusted(one_line(name, 64)));
        }
        let bytes = from_hex(&signature[ED25519.len()..]).ok_or(SignatureFault::Invalid)?;
        let key =
            keys.find(|(_, verifier)| verifier.verifies(hash.as_bytes(), &Signature::from_bytes(&bytes)));
        key.map(|(key, _)| SignedBy::Key(*key)).ok_or(SignatureFault::Invalid)
    }
}
