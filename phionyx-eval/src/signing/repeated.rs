//! Checking many signatures by one key, as a chain or a recording needs.
//!
//! Tables of multiples more than halve each check, and are over ten times faster in a debug
//! build. The conditions are those of ed25519-dalek's `verify_strict`, to which a test holds them. Batch
//! verification is no substitute: it accepts signatures that strict verification refuses.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha512};

/// Fewer checks than this would not repay making the tables.
const WITHOUT_TABLE: u32 = 8;

/// `byte * 256^place * point` for every byte and place. Lookups take variable time, so the scalars must
/// be public, as those of a signature are.
struct Multiples(Vec<EdwardsPoint>);

static OF_BASE: LazyLock<Multiples> = LazyLock::new(|| Multiples::of(ED25519_BASEPOINT_POINT));

impl Multiples {
    fn of(mut unit: EdwardsPoint) -> Self {
        let mut all = Vec::with_capacity(32 * 256);
        for _ in 0..32 {
            let mut multiple = EdwardsPoint::default();
            for _ in 0..256 {
                all.push(multiple);
                multiple += unit;
            }
            unit = multiple;
        }
        Self(all)
    }

    fn times(&self, scalar: &Scalar) -> EdwardsPoint {
        self.0.chunks(256).zip(scalar.as_bytes()).map(|(place, &byte)| &place[usize::from(byte)]).sum()
    }
}

pub(super) struct RepeatedVerifier {
    key: VerifyingKey,
    checks: AtomicU32,
    table: OnceLock<Multiples>,
}

impl RepeatedVerifier {
    pub fn new(key: VerifyingKey) -> Self {
        Self { key, checks: AtomicU32::new(0), table: OnceLock::new() }
    }

    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        if self.table.get().is_none()
            && (self.key.is_weak() || self.checks.fetch_add(1, Ordering::Relaxed) < WITHOUT_TABLE)
        {
            return self.key.verify_strict(message, signature).is_ok();
        }
        let table = self.table.get_or_init(|| Multiples::of(self.key.to_edwards()));
        let Some(s) = Scalar::from_canonical_bytes(*signature.s_bytes()).into_option() else { return false };
        let challenge = challenge(signature.r_bytes(), &self.key, message);
        let r = OF_BASE.times(&s) - table.times(&challenge);
        r.compress().as_bytes() == signature.r_bytes() && !r.is_small_order()
    }
}

fn challenge(r: &[u8; 32], key: &VerifyingKey, message: &[u8]) -> Scalar {
    let hash = Sha512::new().chain_update(r).chain_update(key.as_bytes()).chain_update(message).finalize();
    Scalar::from_bytes_mod_order_wide(&hash.into())
}

impl std::fmt::Debug for RepeatedVerifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RepeatedVerifier")
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;

    use super::*;

    /// Covers keys and nonces with every torsion component, zero secrets and nonces, which give points of
    /// small order, an `s` that is not reduced, and a flip of every bit.
    #[test]
    fn it_answers_as_strict_verification_does() {
        let (mut accepted, mut refused) = (0, 0);
        for (secret, key_torsion) in [0u64, 2027]
            .into_iter()
            .flat_map(|secret| EIGHT_TORSION.map(|torsion| (Scalar::from(secret), torsion)))
        {
            let key = VerifyingKey::from(EdwardsPoint::mul_base(&secret) + key_torsion);
            let verifier = RepeatedVerifier { checks: WITHOUT_TABLE.into(), ..RepeatedVerifier::new(key) };
            for (nonce, torsion) in
                (0..4u64).flat_map(|nonce| EIGHT_TORSION.map(|torsion| (Scalar::from(nonce), torsion)))
            {
                let r = (EdwardsPoint::mul_base(&nonce) + torsion).compress().to_bytes();
                let signature =
                    Signature::from_components(r, (nonce + challenge(&r, &key, b"m") * secret).to_bytes());
                let sound = key.verify_strict(b"m", &signature).is_ok();
                assert_eq!(verifier.verifies(b"m", &signature), sound);
                *(if sound { &mut accepted } else { &mut refused }) += 1;
                if sound {
                    assert!(
                        !verifier.verifies(b"n", &signature)
                            && !verifier.verifies(b"m", &plus_group_order(&signature))
                    );
                    for bit in 0..512 {
                        let mut bytes = signature.to_bytes();
                        bytes[bit / 8] ^= 1 << (bit % 8);
                        assert!(!verifier.verifies(b"m", &Signature::from_bytes(&bytes)));
                    }
                }
            }
        }
        assert!(accepted > 10 && refused > 100, "{accepted} and {refused}");
    }

    fn plus_group_order(signature: &Signature) -> Signature {
        let (order_less_one, mut carry) = ((-Scalar::ONE).to_bytes(), 1u16);
        let s = std::array::from_fn(|at| {
            let sum = u16::from(signature.s_bytes()[at]) + u16::from(order_less_one[at]) + carry;
            carry = sum >> 8;
            sum as u8
        });
        Signature::from_components(*signature.r_bytes(), s)
    }
}
