//! Numbers, ids and paths, which the model confuses with others that look like them.

use super::super::evidence::{Evidence, Source};
use super::super::text::{self, pattern};

/// Units that convert into each other, with their sizes.
const UNITS: [&[(&str, f64)]; 5] = [
    &[
        ("ms", 0.001),
        ("millisecond", 0.001),
        ("s", 1.0),
        ("second", 1.0),
        ("min", 60.0),
        ("minute", 60.0),
        ("h", 3600.0),
        ("hour", 3600.0),
        ("day", 86_400.0),
        ("week", 604_800.0),
    ],
    &[("month", 1.0), ("year", 12.0), ("decade", 120.0)],
    &[("byte", 1.0), ("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("kib", 1024.0), ("mib", 1_048_576.0)],
    &[("g", 1.0), ("gram", 1.0), ("kg", 1e3), ("kilogram", 1e3)],
    &[("cm", 0.01), ("m", 1.0), ("metre", 1.0), ("meter", 1.0), ("km", 1e3), ("kilometre", 1e3)],
];

/// A number as some text writes it.
struct Figure<'a> {
    value: f64,
    digits: &'a str,
    before: &'a str,
    /// The word after it, in lower case.
    unit: String,
    /// The number with its currency and unit, and where that ends.
    phrase: &'a str,
    end: usize,
}

fn figures(text: &str) -> impl Iterator<Item = Figure<'_>> {
    let number = pattern!(
        r"[$€£]?(\d{1,3}(?:,\d{3})+(?:\.\d+)?\b|\d+(?:\.\d+)?|",
        r"\b[A-Za-z]{3,5}ty-(?:one|two|three|four|five|six|seven|eight|nine)\b|\b[A-Za-z]{3,9}\b)"
    );
    number.captures_iter(text).filter_map(|found| {
        let (whole, digits) = (found.get(0)?, found.get(1)?.as_str());
        let value = if digits.starts_with(char::is_numeric) {
            digits.replace(',', "").parse().ok()?
        } else {
            // "One" and "zero" are seldom counts that evidence spells out.
            let parts: Option<usize> = digits.to_lowercase().split('-').map(text::number_word).sum();
            parts.filter(|value| *value > 1)? as f64
        };
        let unit = pattern!(r"^(?::\d\d)?[ -]?([A-Za-z]+|%)").captures(&text[whole.end()..]);
        let unit =
            unit.filter(|unit| &unit[1] == "%" || text::term(&unit[1]).is_some() || unit[1].len() == 1);
        let minutes = pattern!(r"^:\d\d").find(&text[whole.end()..]).map_or(0, |minutes| minutes.len());
        let end = whole.end() + unit.as_ref().map_or(minutes, |unit| unit[0].len());
        Some(Figure {
            value,
            digits,
            before: &text[text.floor_char_boundary(whole.start().saturating_sub(24))..whole.start()],
            unit: unit.map(|unit| unit[1].to_lowercase()).unwrap_or_default(),
            phrase: &text[whole.start()..end],
            end,
        })
    })
}

impl Figure<'_> {
    /// Its family of units, and its size in that family's base unit.
    fn measure(&self) -> Option<(usize, f64)> {
        // A field has its unit in its name, as in "duration ms: 40".
        let in_name = self.before.strip_suffix(": ").and_then(|name| text::words(name).last());
        let unit = in_name.filter(|_| self.unit.is_empty()).unwrap_or(&self.unit);
        UNITS.iter().enumerate().find_map(|(family, units)| {
            let named = |(name, _): &&(&str, f64)| *name == unit || Some(*name) == unit.strip_suffix('s');
            Some((family, self.value * units.iter().find(named)?.1))
        })
    }

    /// Whether `self`, from a claim, is another way to write `shown`.
    fn restates(&self, shown: &Figure) -> bool {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs();
        let decimals = self.digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let is_money = self.phrase.starts_with(['$', '€', '£']);
        let scale = match self.unit.as_str() {
            "k" | "thousand" => 1e3,
            "m" | "million" => 1e6,
            "bn" | "billion" => 1e9,
            "%" | "percent" => 0.01,
            _ if is_money
                && (pattern!("cents|minor|pence").is_match(shown.before) || shown.unit == "cents") =>
            {
                100.0
            }
            _ => 1.0,
        };
        let rounds_to =
            !is_money && (shown.value / scale - self.value).abs() < 0.5 * 0.1_f64.powi(decimals as i32);
        let converts =
            matches!((self.measure(), shown.measure()), (Some(a), Some(b)) if a.0 == b.0 && close(a.1, b.1));
        close(self.value, shown.value)
            && self.digits != shown.digits
            && self.digits.starts_with(char::is_numeric)
            || scale != 1.0 && close(self.value * scale, shown.value)
            || self.value != shown.value && rounds_to && self.value > 0.0
            || converts && self.value != shown.value
            || self.unit == "pm" && close(self.value + 12.0, shown.value)
    }

    /// Whether it is a bound or an estimate, which need not appear as it is.
    fn is_loose(&self) -> bool {
        pattern!(r"(?i)\b(?:about|around|roughly|approximately|nearly|almost|close to|over|under|above|below|than|least|most|within)\s+$")
            .is_match(self.before)
    }
}

/// `window`, with each number that the statement writes differently followed by that spelling.
pub fn with_conversions(window: &str, statement: &str) -> String {
    let mut wanted: Vec<Figure> = figures(statement).collect();
    wanted.retain(|figure| !figures(window).any(|shown| shown.digits == figure.digits));
    let mut converted = String::new();
    let mut copied = 0;
    for shown in figures(window) {
        if shown.end >= copied
            && !pattern!(r"^\.\d").is_match(&window[shown.end..])
            && let Some(figure) = wanted.iter().find(|figure| figure.restates(&shown))
        {
            converted += &format!("{} ({})", &window[copied..shown.end], figure.phrase);
            copied = shown.end;
        }
    }
    converted + &window[copied..]
}

/// The numbers of `statement` that the evidence does not have, each with whether it may follow from
/// `window` all the same: as a count, as a sum or difference of two, or as a value within a bound.
pub fn missing<'a>(
    statement: &'a str,
    window: &str,
    source: Source,
    evidence: &Evidence,
) -> impl Iterator<Item = (&'a str, bool)> {
    let shown: Vec<f64> = figures(window).map(|figure| figure.value).collect();
    let has_bounds = source == Source::Prose
        && pattern!(
            r"(?i)\b(?:up to|at least|at most|or (?:more|less|fewer)|under|over|below|above|within|between|",
            r"m(?:ax|in)imum|limit\w*|than|\d+ to \d+)\b"
        )
        .is_match(window);
    let is_year = |value: &f64| (1000.0..2100.0).contains(value);
    let may_follow = move |figure: &Figure, shown: &[f64]| {
        has_bounds
            || !figure.digits.starts_with(char::is_numeric)
            || is_sum_or_difference(figure.value, shown)
            // Prose says "last year", and "on Tuesday" under a date.
            || source == Source::Prose && shown.iter().any(is_year) && (is_year(&figure.value) || figure.value <= 31.0)
    };
    figures(statement)
        .filter(|figure| figure.value != 0.0 && !figure.is_loose())
        .filter(move |figure| {
            !matches!(figure.unit.as_str(), "nd" | "rd" | "st" | "th") || source == Source::Tool
        })
        // Prose often lists things without counting them.
        .filter(move |figure| source == Source::Tool || figure.digits.starts_with(char::is_numeric))
        .filter(|figure| !(figure.digits == "two" && figure.before.to_lowercase().ends_with("the ")))
        .filter_map(move |figure| {
            let is_missing = !shown.contains(&figure.value) && !appears(figure.digits, evidence);
            is_missing.then(|| (figure.digits, may_follow(&figure, &shown)))
        })
}

fn is_sum_or_difference(value: f64, parts: &[f64]) -> bool {
    let gives = |a: f64, b: f64| [a + b, (a - b).abs()].iter().any(|result| (result - value).abs() < 1e-6);
    parts.iter().enumerate().any(|(at, &a)| parts[at + 1..].iter().any(|&b| gives(a, b)))
}

/// The words that name one thing exactly: `test_login`, `src/db.rs`, `v1.2`, `a@b.org`.
pub fn identifiers(statement: &str) -> impl Iterator<Item = &str> {
    let identifier =
        pattern!(r"\w[_@]\w|^[A-Za-z].*\d|\w\w\.[a-z]{1,4}$|\d\.\d+\.\d|^[A-Za-z][a-z]+[A-Z][a-z]+[A-Z]");
    statement
        .split(|c: char| c.is_whitespace() || "()[],;\"'–—".contains(c))
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|word| identifier.is_match(word))
}

/// Whether some line has the words of `name`, in order and with nothing between them.
pub fn appears(name: &str, evidence: &Evidence) -> bool {
    let terms = text::terms(name);
    evidence.lines.iter().filter(|line| terms.is_subset(&line.terms)).any(|line| spells(&line.reading, name))
        || evidence.lines.iter().any(|line| line.quote.contains(name) && spells(&line.quote, name))
}

pub fn spells(line: &str, name: &str) -> bool {
    let wanted: Vec<&str> = text::words(name).collect();
    let words: Vec<&str> = text::words(line).collect();
    words
        .windows(wanted.len().max(1))
        .any(|run| run.iter().zip(&wanted).all(|(a, b)| a.eq_ignore_ascii_case(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacking<'a>(statement: &'a str, evidence: &str) -> Vec<(&'a str, bool)> {
        let window = with_conversions(evidence, statement);
        missing(statement, &window, Source::Tool, &Evidence::read(evidence).unwrap()).collect()
    }

    #[test]
    fn a_near_miss_is_missing() {
        assert_eq!(lacking("17 tests ran", "Ran 7 tests, seed 170"), [("17", false)]);
        assert_eq!(lacking("40 crates", "forty-two crates"), [("40", false)]);
        assert_eq!(lacking("I paid $48.20", "paid 48.02"), [("48.20", false)]);
    }

    #[test]
    fn a_sum_or_a_difference_may_follow() {
        assert_eq!(
            lacking("35 in all, 5 apart, 6 left", "15 and 20"),
            [("35", true), ("5", true), ("6", false)]
        );
    }

    #[test]
    fn another_spelling_of_a_number_counts() {
        for (statement, evidence) in [
            ("$1,250.50", "1250.5"),
            ("$25", "amount in cents 2500"),
            ("a two-year term", "24 months"),
            ("at 3 pm", "15:00"),
            ("87%", "0.872"),
            ("42 crates", "Forty-two crates"),
            ("19 minutes", "duration s: 1140"),
            ("under 200 ms", "143 ms"),
        ] {
            assert_eq!(lacking(statement, evidence), [], "{statement}");
        }
    }
}
