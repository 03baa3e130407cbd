//! Catching a mistyped rubric name at compile time.

use syn::{Error, LitStr, Result};

/// A test in `phionyx-eval-test` holds this list to the library's.
const BUILT_IN: [&str; 5] =
    ["grounded", "evidence_coverage", "correctness", "completeness", "independent_verifiability"];

pub fn check(literal: &LitStr) -> Result<()> {
    let spec = literal.value();
    let as_name = spec.trim().to_ascii_lowercase().replace(['-', ' '], "_");
    let is_word = spec.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    let problem = if spec.trim().is_empty() {
        "the rubric is empty; write `rubric = \"grounded\"`, a .toml path, or a sentence".to_owned()
    } else if !BUILT_IN.contains(&spec.as_str()) && (is_word || BUILT_IN.contains(&as_name.as_str())) {
        let hint =
            nearest(&as_name, &BUILT_IN).map(|name| format!("did you mean \"{name}\"? ")).unwrap_or_default();
        format!(
            "no built-in rubric is named \"{spec}\"; {hint}write one of {}, a .toml path, or a sentence",
            BUILT_IN.join(", ")
        )
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(literal, problem))
}

/// The known word nearest to `word`, if it is near enough to be what was meant.
pub fn nearest(word: &str, known: &[&'static str]) -> Option<&'static str> {
    let closest = known.iter().map(|name| (edit_distance(word, name), *name)).min()?;
    let partial = || known.iter().copied().find(|name| word.len() >= 4 && name.contains(word));
    (closest.0 <= closest.1.len() / 2).then_some(closest.1).or_else(partial)
}

fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, left) in a.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, right) in b.bytes().enumerate() {
            let best = (diagonal + usize::from(left != right)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}
