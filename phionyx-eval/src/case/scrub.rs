//! Patterns for [`Case::scrub`](crate::Case::scrub): what differs between two runs of the same thing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use regex_lite::{NoExpand, Regex};

use super::Texts;
use crate::threads::lock;

/// `0.31s`, `12 ms`, `1m 05s`, `3.2 seconds`.
pub const DURATIONS: &str =
    r"\b(?:\d+h ?)?(?:\d+m ?)?\d+(?:\.\d+)? ?(?:ns|µs|us|ms|s|secs?|seconds?|milliseconds?)\b";

/// `2027-01-04T10:53:14.2Z`, `2027-01-04 10:53:14+01:00`, `10:53:14`. A date alone stays.
pub const TIMESTAMPS: &str = r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?";

/// UUIDs in either letter case.
pub const UUIDS: &str = r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b";

/// A temporary folder on Linux, macOS or Windows, through its random name. What lies inside it stays.
pub const TEMP_PATHS: &str = concat!(
    r"(?:(?:/private)?(?:/var/folders/[^/\s]+/[^/\s]+/T|(?:/var)?/tmp)/",
    r"|[A-Za-z]:\\+(?:Users\\+[^\\]+\\+AppData\\+Local|Windows)\\+Temp\\+)[\w.-]*\w",
);

/// Applies each pattern and replacement in turn.
pub(crate) fn apply(scrubs: &[(String, String)], texts: &mut Texts) -> Result<(), String> {
    for (pattern, replacement) in scrubs {
        let regex = compiled(pattern)?;
        texts.rewrite(|text| regex.replace_all(text, NoExpand(replacement)));
    }
    Ok(())
}

fn compiled(pattern: &str) -> Result<Arc<Regex>, String> {
    static KNOWN: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    let mut known = lock(&KNOWN);
    if let Some(regex) = known.get(pattern) {
        return Ok(regex.clone());
    }
    let regex = Regex::new(pattern).map(Arc::new);
    let regex = regex
        .map_err(|error| format!("the scrub pattern `{pattern}` is not a regular expression: {error}"))?;
    // Patterns built from each case's own values would otherwise pile up.
    if known.len() < 64 {
        known.insert(pattern.to_owned(), regex.clone());
    }
    Ok(regex)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(pattern: &str, text: &str) -> String {
        let mut texts = Texts { evidence: text.into(), ..Texts::default() };
        apply(&[(pattern.into(), "$X".into())], &mut texts).unwrap();
        texts.evidence
    }

    #[test]
    fn patterns_remove_what_varies_and_keep_the_facts() {
        assert_eq!(scrubbed(DURATIONS, "14 skipped in 0.31s, 1m 05s, 12 ms"), "14 skipped in $X, $X, $X");
        assert_eq!(scrubbed(TIMESTAMPS, "2027-01-04T10:53:14.2Z due 2027-02-01"), "$X due 2027-02-01");
        assert_eq!(scrubbed(UUIDS, "id 123E4567-e89b-12d3-a456-426614174000."), "id $X.");
        assert_eq!(scrubbed(TEMP_PATHS, "wrote /tmp/.tmpA1b/out.txt"), "wrote $X/out.txt");
        assert_eq!(scrubbed(TEMP_PATHS, r"C:\Users\a b\AppData\Local\Temp\.tmp9\x"), r"$X\x");
    }
}
