//! Words and sentences, as both claims and evidence are split into them.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

/// A regular expression that is compiled on first use. `\b` is an ASCII
/// boundary, which keeps matching fast on text that is not ASCII.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let source = [$($part),+].concat().replace(r"\b", r"(?-u:\b)");
            regex::Regex::new(&source.replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]"))
                .expect("the pattern is valid")
        });
        &*PATTERN
    }};
}
pub(super) use pattern;

/// A digest of a content word's stem, so that "refunds" and "refunded" are one term.
pub type Term = u64;
pub type Terms = BTreeSet<Term>;

/// The longest text that is treated as one sentence, in bytes.
const LONGEST_SENTENCE: usize = 480;
/// How much of an overlong sentence is repeated at the start of its next piece.
const OVERLAP: usize = 100;

static FUNCTION_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a an the and or but of to in on at for with by from as is are was were be been being am it \
     its this that these those he she they his her their them him has have had do does did not no \
     so also which who whom what when where while there than then into about over after before can \
     will would could should may i you we my your our me us s t d m ve ll re well yes just very now \
     all any both each every none without still"
        .split_whitespace()
        .collect()
});

const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety";

/// The value of a lower-case number word below a hundred.
pub fn number_word(word: &str) -> Option<usize> {
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| NUMBER_WORDS.split_whitespace().collect());
    let index = WORDS.iter().position(|known| *known == word)?;
    Some(if index > 20 { (index - 18) * 10 } else { index })
}

/// Runs of letters or of digits. `parseDate2` is three words.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut previous = rest.chars().next()?;
        let end = rest.find(|next: char| {
            let ends = !next.is_alphanumeric()
                || next.is_numeric() != previous.is_numeric()
                || (next.is_uppercase() && previous.is_lowercase());
            previous = next;
            ends
        });
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(word)
    })
}

pub fn terms(text: &str) -> Terms {
    words(text).filter_map(term).collect()
}

/// Gives `None` for a word that carries no content of its own.
pub fn term(word: &str) -> Option<Term> {
    let word = word.to_lowercase();
    if FUNCTION_WORDS.contains(word.as_str()) {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    match word.parse().ok().or_else(|| number_word(&word)) {
        Some(number) => number.hash(&mut hasher),
        None => stem(&word).hash(&mut hasher),
    }
    Some(hasher.finish())
}

fn stem(word: &str) -> &str {
    let word = match word {
        "ok" | "okay" | "green" | "success" | "successful" | "successfully" | "succeed" | "succeeds"
        | "succeeded" => "pass",
        "built" | "compile" | "compiles" | "compiled" | "compiling" => "build",
        "ran" | "running" => "run",
        "sent" => "send",
        "paid" => "pay",
        "made" => "make",
        "found" => "find",
        "wrote" | "written" => "write",
        other => other,
    };
    let mut stem = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|suffix| word.strip_suffix(suffix).filter(|stem| stem.len() >= 3))
        .unwrap_or(word);
    // "shipp(ed)" and "ship" meet, as do "pass(ed)" and "pas(s)".
    if let [_, _, .., last_but_one, last] = stem.as_bytes()
        && last == last_but_one
        && last.is_ascii_alphabetic()
    {
        stem = &stem[..stem.len() - 1];
    }
    &stem[..stem.floor_char_boundary(5)]
}

/// The share of `wanted` that is in `present`; all of it, if nothing is wanted.
pub fn coverage(wanted: &Terms, present: &Terms) -> f32 {
    if wanted.is_empty() {
        return 1.0;
    }
    wanted.intersection(present).count() as f32 / wanted.len() as f32
}

/// The sentences of one line. No text is dropped: an overlong sentence becomes overlapping pieces.
pub fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for stop in pattern!(r#"[.!?]["')\]]*\s+"#).find_iter(line) {
        let last_word = line[start..stop.start()].rsplit([' ', '(']).next().unwrap_or_default();
        let abbreviated = pattern!(r"^(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|Mrs?|Ms|Dr|St|Jr|Prof|No|vs|\.*)$");
        let question_or_cry = !stop.as_str().starts_with('.');
        if question_or_cry || last_word.is_empty() && stop.start() > start || !abbreviated.is_match(last_word)
        {
            sentences.extend(pieces(&line[start..stop.end()]));
            start = stop.end();
        }
    }
    sentences.extend(pieces(&line[start..]));
    sentences
}

/// `text`, in overlapping pieces if it is overlong. They end at spaces where there are any.
pub fn pieces(text: &str) -> Vec<&str> {
    let space_before = |text: &str, limit: usize| {
        let limit = text.floor_char_boundary(limit);
        text[..limit].rfind(' ').filter(|at| at + OVERLAP / 2 > limit).unwrap_or(limit)
    };
    let mut pieces = Vec::new();
    let mut rest = text.trim();
    while rest.len() > LONGEST_SENTENCE {
        let end = space_before(rest, LONGEST_SENTENCE);
        pieces.push(&rest[..end]);
        rest = rest[space_before(rest, end - OVERLAP)..].trim_start();
    }
    pieces.extend((!rest.is_empty()).then_some(rest));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_are_one_term() {
        assert_eq!(terms("I shipped the three orders"), terms("ship_order 03"));
        assert_eq!(terms("testsPassed"), terms("the test passes"));
        assert_eq!(terms("twenty, thirty or ninety"), terms("20 30 90"));
        assert_ne!(terms("order 1234567"), terms("order 1234568"));
    }

    #[test]
    fn abbreviations_and_versions_do_not_end_a_sentence() {
        assert_eq!(
            sentences("Dr. J. Moss ran v1.2 in the U.S. office. Did it work? Yes"),
            ["Dr. J. Moss ran v1.2 in the U.S. office.", "Did it work?", "Yes"]
        );
    }

    #[test]
    fn every_phrase_of_an_enormous_line_is_whole_in_some_piece() {
        let phrases: Vec<String> = (0..400).map(|n| format!("é item {n} is ready")).collect();
        let line = phrases.join(" ");
        let pieces = sentences(&line);
        assert!(pieces.iter().all(|piece| piece.len() <= LONGEST_SENTENCE));
        assert!(phrases.iter().all(|phrase| pieces.iter().any(|piece| piece.contains(phrase))));
        assert!(sentences(&"é".repeat(1000)).len() > 4);
    }
}
