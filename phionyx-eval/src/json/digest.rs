//! SHA-256 digests and their hex spelling.

use sha2::{Digest, Sha256};

/// `sha256:` and the hex SHA-256 of `text`.
pub fn digest(text: &str) -> String {
    digest_parts(&[text])
}

/// The digest of `parts` joined.
pub(crate) fn digest_parts(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_bytes());
    }
    format!("sha256:{}", to_hex(&hasher.finalize()))
}

/// The first `digits` hex digits of a digest, for names.
pub(crate) fn short_digest(text: &str, digits: usize) -> String {
    to_hex(&Sha256::digest(text.as_bytes())[..digits / 2])
}

pub(crate) fn to_hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut hex = vec![0; bytes.len() * 2];
    let (digits, mut at) = (hex.as_mut_slice(), 0);
    while at < bytes.len() {
        digits[2 * at] = DIGITS[(bytes[at] >> 4) as usize];
        digits[2 * at + 1] = DIGITS[(bytes[at] & 15) as usize];
        at += 1;
    }
    String::from_utf8(hex).unwrap_or_default()
}

/// Exactly `N` bytes from lower-case hex, so that a signature has one spelling.
pub(crate) fn from_hex<const N: usize>(hex: &str) -> Option<[u8; N]> {
    let value = |digit: u8| match digit {
        b'0'..=b'9' => Some(digit - b'0'),
        b'a'..=b'f' => Some(digit - b'a' + 10),
        _ => None,
    };
    if hex.len() != 2 * N {
        return None;
    }
    let mut bytes = [0; N];
    for (byte, pair) in bytes.iter_mut().zip(hex.as_bytes().chunks_exact(2)) {
        *byte = value(pair[0])? << 4 | value(pair[1])?;
    }
    Some(bytes)
}
