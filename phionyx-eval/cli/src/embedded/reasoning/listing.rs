//! Reads the rows of a listing as a whole, since the model sees only a few of them.

use super::super::claim::Statement;
use super::super::evidence::{Evidence, Line, Source};
use super::super::outcome::Outcome;
use super::super::text::{self, Terms, pattern};
use super::figures;

/// The tests that a statement such as "the refund tests pass" picks out of a run.
pub struct Group(Terms);

impl Group {
    /// Gives `None` unless all that the statement says is that a named group passes.
    pub fn of(statement: &Statement) -> Option<Self> {
        const TESTS: &str = r"(?:tests?|specs?|checks?|jobs?|(?:test )?suite)";
        let found = pattern!(
            r"(?i)^(?:all |of |the )*(?:(\S+(?: \S+)??) ",
            TESTS,
            "|",
            TESTS,
            r" (?:in|for|under) (?:the )?(\S+)(?: module| package| file)?) ",
            r"(?:all |are |is |have |now |still )*(?:pass(?:es|ed|ing)?|succeeded|green)[.!]?$"
        )
        .captures(&statement.text)?;
        let name = found.get(1).or(found.get(2))?.as_str().to_lowercase();
        // Neither a count nor "lint and" is a name.
        let is_name = |word| {
            text::term(word).is_some()
                && text::number_word(word).is_none()
                && word.contains(char::is_alphabetic)
        };
        let terms = &text::terms(&name) - &text::terms("tests specs");
        (name.split(' ').all(is_name) && !terms.is_empty()).then_some(Self(terms))
    }

    pub fn has(&self, line: &Line) -> bool {
        self.0.is_subset(&line.terms)
    }

    /// Whether something in `lines` failed, but every line that names the group is a pass.
    pub fn passed_alone(&self, lines: &[Line]) -> bool {
        let mut own = lines.iter().filter(|line| self.has(line)).peekable();
        own.peek().is_some()
            && own.all(|line| line.outcome == Outcome::Success)
            && lines.iter().any(|line| line.outcome == Outcome::Failure)
    }
}

/// For "every X is Y": a row of a listing that lacks the Y which the rows around it have.
pub fn exception<'a>(statement: &Statement, lines: &'a [Line]) -> Option<&'a Line> {
    if !pattern!(r"(?i)^(?:all|every|each)\b").is_match(&statement.text) {
        return None;
    }
    let predicate = text::term(predicate(statement)?)?;
    let shape = |line: &'a Line| (text::words(&line.quote).next(), line.quote.split_whitespace().count());
    lines.windows(3).find_map(|rows| {
        let [before, row, after] = rows else { return None };
        let lacks =
            |term| before.terms.contains(term) && after.terms.contains(term) && !row.terms.contains(term);

        (row.outcome == Outcome::Silent
            && lacks(&predicate)
            && shape(before) == shape(row)
            && shape(row) == shape(after))
        .then_some(row)
    })
}

/// For "every X is Y": says so if the output of `steps` is a listing whose every row has the Y.
pub fn unanimity(statement: &Statement, evidence: &Evidence, steps: &[usize]) -> Option<String> {
    let negation = pattern!(r"(?i)\b(?:not?|none|never|without|false)\b|n't\b");
    // With "and", the last word is only part of what is claimed.
    if !pattern!(r"(?i)^(?:all|every|each|both)\b").is_match(&statement.text)
        || negation.is_match(&statement.text)
        || statement.text.contains(" and ")
    {
        return None;
    }
    let predicate = predicate(statement)?;
    let is_heading =
        |line: &Line| line.quote.split_whitespace().all(|cell| cell.starts_with(char::is_uppercase));
    let output = steps.iter().flat_map(|&step| {
        let lines = evidence.lines_of(step).iter().filter(|line| !line.is_request && line.count.is_none());
        lines.enumerate().filter(|(at, line)| *at > 0 || !is_heading(line)).map(|(_, line)| line)
    });
    // In "ready: 0" the word labels a value, and is not itself one.
    let labels = [':', '='].map(|mark| format!("{}{mark}", predicate.to_lowercase()));
    let (rows, rest): (Vec<&Line>, Vec<&Line>) = output.partition(|line| {
        line.source == Source::Tool
            && line.outcome <= Outcome::Success
            && figures::spells(&line.reading, predicate)
            && !negation.is_match(&line.reading)
            && !labels.iter().any(|label| line.reading.to_lowercase().contains(label))
    });
    let width = |line: &Line| line.quote.split_whitespace().count();
    let is_row = |line: &&Line| width(line) == width(rows[0]);
    (rows.len() > 1
        && rows.iter().all(is_row)
        && rest.iter().all(|line| line.outcome == Outcome::Success && !is_row(line)))
    .then(|| format!(" All {} of them: {predicate}.", rows.len()))
}

/// The last word of a statement about all of something, which is what it says of them.
fn predicate(statement: &Statement) -> Option<&str> {
    text::words(&statement.text).filter(|word| text::term(word).is_some()).last()
}
