//! Signatures with a shared secret.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{HMAC, PublicKey, Signer};
use crate::json::{from_hex, to_hex};
use crate::{Error, Result};

/// HMAC-SHA256, as the Python package signs. Whoever can check such a signature can also forge one.
#[derive(Clone)]
pub struct HmacSigner(Hmac<Sha256>);

impl HmacSigner {
    /// A signer with this secret, which must not be empty. There is no default secret.
    pub fn new(secret: impl AsRef<[u8]>) -> Result<Self> {
        let mac = Hmac::new_from_slice(secret.as_ref()).ok().filter(|_| !secret.as_ref().is_empty());
        mac.map(Self).ok_or_else(|| Error::Invalid("the HMAC secret is empty: set one".into()))
    }

    pub(super) fn verifies(&self, hash: &str, signature: &str) -> bool {
        let tag = signature.strip_prefix(HMAC).and_then(from_hex::<32>);
        tag.is_some_and(|tag| self.0.clone().chain_update(hash).verify_slice(&tag).is_ok())
    }
}

impl fmt::Debug for HmacSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HmacSigner(..)")
    }
}

impl Signer for HmacSigner {
    fn sign(&self, hash: &str) -> Result<String> {
        Ok(format!("{HMAC}{}", to_hex(&self.0.clone().chain_update(hash).finalize().into_bytes())))
    }

    fn public_key(&self) -> Option<PublicKey> {
        None
    }
}
