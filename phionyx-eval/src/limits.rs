//! Sizes past which input is refused.

/// Bytes of text in one case.
pub const CASE_BYTES: usize = 8 << 20;
/// Bytes in one reply from a judge.
pub const REPLY_BYTES: usize = 4 << 20;
/// Bytes in one envelope, and in one line of any JSONL file.
pub const ENVELOPE_BYTES: usize = 64 << 20;
/// Levels of nesting in JSON.
pub const JSON_DEPTH: usize = 256;
