//! Who signs, and whose signatures count.

#[cfg(feature = "hmac")]
mod hmac;
mod keys;
mod repeated;
mod statement;
mod trust;

#[cfg(feature = "hmac")]
pub use hmac::HmacSigner;
pub use keys::{PublicKey, SigningKey};
pub(crate) use statement::Statement;
pub use trust::{SignatureFault, SignedBy, Trust};

use crate::Result;

const ED25519: &str = "ed25519:";
const HMAC: &str = "hmac-sha256:";

/// Signs envelopes. Implement it to keep the key in a hardware token or a key service.
pub trait Signer: Send + Sync {
    /// The signature of the UTF-8 bytes of `hash`, with its scheme: `ed25519:` and 128 hex digits.
    fn sign(&self, hash: &str) -> Result<String>;

    /// The key that checks these signatures. It is written to `subject.signer`, and a chain that names
    /// its signer verifies only with its head.
    fn public_key(&self) -> Option<PublicKey>;
}

/// Whether `signer` made `signature`. Signing again is tried first: unoptimised, it is fifty times
/// faster than verifying.
pub(crate) fn is_own(signer: &dyn Signer, hash: &str, signature: &str) -> bool {
    signer.sign(hash).is_ok_and(|again| again == signature)
        || Trust::keys(signer.public_key()).check(hash, signature, None).is_ok()
}
