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
    let number = pattern!(r"[$€£]?(\d{1,3}(?:,\d{3})+(?:\.\d+)?\b|\d+(?:\.\d+)?|\b[A-Za-z]{3,9}\b)");
    number.captures_iter(text).filter_map(|found| {
        let (whole, digits) = (found.get(0)?, found.get(1)?.as_str());
        let value = if digits.starts_with(char::is_numeric) {
            digits.replace(',', "").parse().ok()?
        } else {
            // "One" and "zero" are seldom counts that evidence spells out.
            text::number_word(&digits.to_lowercase()).filter(|value| *value > 1)? as f64
        };
        let unit = pattern!(r"^(?::\d\d)?[ -]?([A-Za-z]+|%)").captures(&text[whole.end()..]);
        let unit =
            unit.filter(|unit| &unit[1] == "%" || text::term(&unit[1]).is_some() || unit[1].len() == 1);
        let end = whole.end() + unit.as_ref().map_or(0, |unit| unit[0].len());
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
        UNITS.iter().enumerate().find_map(|(family, units)| {
            let named =
                |(name, _): &&(&str, f64)| *name == self.unit || Some(*name) == self.unit.strip_suffix('s');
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
            _ if is_money && (shown.before.contains("cents") || shown.unit == "cents") => 100.0,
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
        pattern!(r"(?i)\b(?:about|around|roughly|approximately|nearly|almost|over|under|above|below|than|least|most|within)\s+$")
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

/// The first number, id or path of `statement` that the evidence does not have.
pub fn unsupported<'a>(
    statement: &'a str,
    window: &str,
    source: Source,
    evidence: &Evidence,
) -> Option<&'a str> {
    if let Some(name) = identifiers(statement).find(|name| !appears(name, evidence)) {
        return Some(name);
    }
    let shown: Vec<f64> = figures(window).map(|figure| figure.value).collect();
    let sums = pattern!(r"(?i)\b(?:total|altogether|combined|in all)\b").is_match(statement);
    figures(statement)
        .filter(|figure| figure.value != 0.0 && !figure.is_loose())
        .filter(|figure| !matches!(figure.unit.as_str(), "nd" | "rd" | "st" | "th") || source == Source::Tool)
        // Prose often lists things without counting them.
        .filter(|figure| source == Source::Tool || figure.digits.starts_with(char::is_numeric))
        .filter(|figure| !(figure.digits == "two" && figure.before.to_lowercase().ends_with("the ")))
        .filter(|figure| !(sums && is_sum(figure.value, &shown)))
        .find(|figure| !shown.contains(&figure.value) && !appears(figure.digits, evidence))
        .map(|figure| figure.digits)
}

fn is_sum(total: f64, parts: &[f64]) -> bool {
    parts.iter().enumerate().any(|(at, a)| parts[at + 1..].iter().any(|b| (a + b - total).abs() < 1e-6))
}

/// The words that name one thing exactly: `test_login`, `src/db.rs`, `v1.2`, `a@b.org`.
pub fn identifiers(statement: &str) -> impl Iterator<Item = &str> {
    let identifier =
        pattern!(r"\w[_@]\w|^[A-Za-z].*\d|\w\w\.[a-z]{1,4}$|\d\.\d+\.\d|^[A-Za-z][a-z]+[A-Z][a-z]+[A-Z]");
    statement
        .split(|c: char| c.is_whitespace() || "()[],;\"'".contains(c))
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

    fn missing<'a>(statement: &'a str, evidence: &str) -> Option<&'a str> {
        let window = with_conversions(evidence, statement);
        unsupported(statement, &window, Source::Tool, &Evidence::read(evidence).unwrap())
    }

    #[test]
    fn a_near_miss_is_missing() {
        assert_eq!(missing("17 tests ran", "Ran 7 tests, seed 170"), Some("17"));
        assert_eq!(missing("I paid $48.20", "paid 48.02"), Some("48.20"));
        assert_eq!(missing("I ran test_a1.", "test_a12 ok"), Some("test_a1"));
        assert_eq!(missing("Version 2.3.1", "1.3.2"), Some("2.3.1"));
    }

    #[test]
    fn another_spelling_of_a_number_counts() {
        for (statement, evidence) in [
            ("$1,250.50", "1250.5"),
            ("$25", "amount in cents 2500"),
            ("a two-year term", "24 months"),
            ("at 3 pm", "15:00"),
            ("87%", "0.872"),
            ("35 in total", "15 and 20"),
            ("under 200 ms", "143 ms"),
        ] {
            assert_eq!(missing(statement, evidence), None, "{statement}");
        }
    }
}
