//! Follows a log step by step, to see how the work that a statement is about ended.

use std::collections::HashMap;

use super::super::claim::Statement;
use super::super::evidence::{Evidence, Line, Source};
use super::super::outcome::{self, Outcome};
use super::super::text::{self, Terms, pattern};
use super::{figures, listing};

/// Which lines may speak for or against `statement`.
///
/// The agent repeating the statement proves nothing, other tests do not bear on a group
/// that passed, and an attempt that was made again no longer shows how things stand.
pub fn admissible(statement: &Statement, evidence: &Evidence) -> Vec<bool> {
    let about_speaker = pattern!(
        r"(?i)\b(?:assistant|agent|bot|model|reply|response|answer|told|said|wrote|message|comment)\b"
    )
    .is_match(&statement.text);
    let mut admissible: Vec<bool> = evidence
        .lines
        .iter()
        .map(|line| match line.count {
            Some(count) => is_wanted_count(count, statement, evidence.lines_of(line.step)),
            None => about_speaker || !repeats(line, statement),
        })
        .collect();
    if let Some(group) = listing::Group::of(statement) {
        for step in
            evidence.steps.iter().filter(|step| group.passed_alone(&evidence.lines[step.lines.clone()]))
        {
            for index in step.lines.clone() {
                admissible[index] &= evidence.lines[index].is_request || group.has(&evidence.lines[index]);
            }
        }
    }
    if statement.stance.admits_trouble
        && pattern!(r"(?i)\b(?:first|initially|at first|before|earlier|retr\w+)\b").is_match(&statement.text)
    {
        return admissible;
    }

    let mut latest: HashMap<&str, Attempt> = HashMap::new();
    for (index, step) in evidence.steps.iter().enumerate().rev().filter(|(_, step)| !step.action.is_empty()) {
        let attempt = Attempt::new(evidence.lines_of(index), statement);
        match latest.get(&*step.action) {
            Some(later) if later.replaces(&attempt, statement) => admissible[step.lines.clone()].fill(false),
            _ => drop(latest.insert(&step.action, attempt)),
        }
    }
    admissible
}

/// Whether a line is only the agent saying what the statement says.
fn repeats(line: &Line, statement: &Statement) -> bool {
    let coverage = text::coverage(&statement.terms, &line.terms);
    if line.is_narration || coverage < 1.0 {
        return line.is_narration && coverage >= 0.6;
    }
    // A source may state a fact in the claim's very words. It does not say "I did it" or a bare "it works".
    let is_own_voice = line.is_request
        || pattern!(r"^(?:I|We)\b").is_match(&statement.text)
        || line.source == Source::Prose && statement.stance.claims_success && line.terms == statement.terms;
    is_own_voice
        && text::words(&statement.text).nth(2).is_some()
        && figures::spells(&line.quote, &statement.text)
}

/// Whether the statement counts `count` of something that the output does not count itself.
fn is_wanted_count(count: usize, statement: &Statement, lines: &[Line]) -> bool {
    let number = text::term(&count.to_string());
    let mut words = text::words(&statement.text);
    if !words.any(|word| text::term(word) == number) {
        return false;
    }
    let thing = words.next().and_then(text::term);
    let mut counted = lines.iter().filter_map(|line| pattern!(r"^\d+ (\w+)").captures(&line.quote));
    !counted.any(|found| text::term(&found[1]) == thing)
}

struct Attempt<'a> {
    request: Vec<&'a str>,
    /// The statement's terms that the request has.
    subject: Terms,
    failed: bool,
}

impl<'a> Attempt<'a> {
    fn new(lines: &'a [Line], statement: &Statement) -> Self {
        let request = || lines.iter().filter(|line| line.is_request);
        Self {
            request: request().map(|line| &*line.reading).collect(),
            subject: request().flat_map(|line| line.terms.intersection(&statement.terms)).copied().collect(),
            failed: lines.iter().any(|line| line.outcome >= Outcome::Unfinished),
        }
    }

    fn replaces(&self, earlier: &Self, statement: &Statement) -> bool {
        if self.request == earlier.request {
            return self.failed || earlier.failed;
        }
        // Another request may be a corrected one, unless the statement is about them all.
        earlier.failed && earlier.subject.is_subset(&self.subject) && !statement.stance.is_universal
    }
}

/// The steps that a statement is about: the one that shares most of its terms
/// (the latest, in a tie), then others for the terms that are left.
pub fn relevant(statement: &Statement, evidence: &Evidence, admissible: &[bool]) -> Vec<usize> {
    let mut shared = vec![Terms::new(); evidence.steps.len()];
    let mut candidates = Vec::new();
    for (line, _) in
        evidence.lines.iter().zip(admissible).filter(|(line, ok)| **ok && line.source == Source::Tool)
    {
        shared[line.step].extend(line.terms.intersection(&statement.terms));
        candidates.push(line.step);
    }
    candidates.dedup();
    let mut left = statement.subject();
    let mut steps = Vec::new();
    let asked_for = |step: usize, left: &Terms| {
        evidence.lines_of(step).iter().take(3).any(|line| line.is_request && !line.terms.is_disjoint(left))
    };
    while let Some(&best) = candidates
        .iter()
        .max_by_key(|&&step| (shared[step].intersection(&left).count(), asked_for(step, &left)))
    {
        if shared[best].is_disjoint(&left) && !steps.is_empty() {
            break;
        }
        left = &left - &shared[best];
        steps.push(best);
    }
    if let Some(&first) = steps.first().filter(|_| statement.stance.is_universal) {
        let is_sibling = |step: &usize| {
            evidence.steps[*step].action == evidence.steps[first].action
                && shared[*step].len() + 1 >= shared[first].len()
                && !evidence.steps[first].is_command()
        };
        let siblings: Vec<usize> =
            candidates.iter().copied().filter(|step| is_sibling(step) && !steps.contains(step)).collect();
        steps.extend(siblings);
    }
    steps
}

/// A line of `step` which shows that the work did not go as `statement` says.
pub fn objection<'a>(statement: &Statement, evidence: &'a Evidence, step: usize) -> Option<&'a Line> {
    let stance = statement.stance;
    let lines = evidence.lines_of(step);
    let find = |outcome| lines.iter().find(|line| line.outcome == outcome && !line.is_item);
    // A statement about named tests or files stands or falls with their own lines.
    let own = own_lines(statement, lines);
    let own_passed = all_passed(&own);
    if group_passed(statement, lines) {
        return None;
    }
    if stance.admits_trouble {
        let says_failed = pattern!(r"(?i)\bfail").is_match(&statement.text);
        let is_retold =
            pattern!(r"(?i)\b(?:was|were|had|used to|if|when|should|would)\b").is_match(&statement.text);
        let passed = lines.iter().rfind(|line| line.outcome == Outcome::Success);
        let passed = passed.filter(|_| lines.iter().all(|line| line.outcome <= Outcome::Success));
        let own_line = own.into_iter().flatten().find(|_| own_passed);
        return own_line.or(passed).filter(|_| says_failed && !is_retold);
    }

    let negative = pattern!(r"(?i)\b(?:no|none|nothing|without|out of|off|(?:un|dis|de|in)\w+ed)\b")
        .is_match(&statement.text);
    if let Some(line) =
        lines.iter().find(|line| !negative && !line.is_item && !line.denied.is_disjoint(&statement.terms))
    {
        return Some(line);
    }
    if let Some(line) = listing::exception(statement, lines) {
        return Some(line);
    }
    if !(stance.claims_success || stance.claims_action) {
        return None;
    }
    let against = (own.iter().flatten().copied().find(|line| line.outcome >= Outcome::Skipped))
        .or_else(|| find(Outcome::Warning).filter(|_| stance.denies_warnings));
    let universal = stance.is_universal;
    if against.is_some() || !universal && (own_passed || counts_passes(statement, lines)) {
        return against;
    }

    let says_all_ran = pattern!(r"(?i)\b(?:every|whole|full|entire|skip\w*)\b|\ball\b.*\b(?:ran|run)\b")
        .is_match(&statement.text);
    let left_out = |line: &&Line| {
        says_all_ran
            || universal
                && pattern!(r"[1-9]\d* (?:filtered|deselected)").is_match(&line.quote)
                && statement.text.to_lowercase().contains("all")
    };
    find(Outcome::Failure)
        .or_else(|| find(Outcome::Unfinished))
        .or_else(|| lines.iter().find(|line| universal && line.outcome >= Outcome::Unfinished))
        .or_else(|| lines.iter().filter(|line| line.outcome == Outcome::Skipped).find(left_out))
        .or_else(|| find(Outcome::NothingRan).filter(|_| stance.claims_success))
}

/// Each count of passes, failures and so on in `text`, with the first letters of what it counts.
fn tallies(text: &str) -> Vec<(String, usize)> {
    const KIND: &str = "(pass|fail|skip|warn|erro)[a-z]*";
    let text = text.to_lowercase();
    let tally =
        |kind: &str, count: &str| Some((kind.to_owned(), count.parse().ok().or(text::number_word(count))?));
    let labelled = pattern!(r"\b", KIND, r" ?[:=] *(\d+)\b");
    if labelled.is_match(&text) {
        return labelled.captures_iter(&text).filter_map(|found| tally(&found[1], &found[2])).collect();
    }
    let counted = pattern!(
        r"(?:^|[\s(])(\d+|one|two|three|four|five|six|seven|eight|nine|ten) (?:(?:out )?of (?:the )?\w+ )?",
        r"(?:(?:unit|tests?|specs?|cases?|checks?|are|is|were|was|still|now) )*",
        KIND,
        r"\b"
    );
    counted.captures_iter(&text).filter_map(|found| tally(&found[2], &found[1])).collect()
}

/// A line whose tally differs from the statement's, when neither any one tally nor their sum agrees.
pub fn miscount<'a>(statement: &Statement, lines: &'a [Line]) -> Option<&'a Line> {
    if pattern!(r"(?i)\b(?:than|at least|at most|all but|from)\b").is_match(&statement.text) {
        return None;
    }
    tallies(&statement.text).into_iter().find_map(|(kind, claimed)| {
        let of_kind = |line: &'a Line| {
            tallies(&line.quote).into_iter().find(|tally| tally.0 == kind).map(|tally| (line, tally.1))
        };
        let shown: Vec<(&Line, usize)> =
            lines.iter().filter(|line| line.outcome != Outcome::Silent).filter_map(of_kind).collect();
        let sum = shown.iter().fold(0, |sum: usize, (_, count)| sum.saturating_add(*count));
        let agrees = sum == claimed || shown.iter().any(|(_, count)| *count == claimed);
        shown.last().filter(|_| !agrees).map(|(line, _)| *line)
    })
}

/// Whether the statement only counts the passes that the step counts, which failures beside them leave true.
fn counts_passes(statement: &Statement, lines: &[Line]) -> bool {
    let claimed = tallies(&statement.text);
    matches!(&claimed[..], [only] if only.0 == "pass" && lines.iter().any(|line| tallies(&line.quote).contains(only)))
}

fn group_passed(statement: &Statement, lines: &[Line]) -> bool {
    listing::Group::of(statement).is_some_and(|group| group.passed_alone(lines))
}

/// For each identifier in the statement, the line that says how it fared.
fn own_lines<'a>(statement: &Statement, lines: &'a [Line]) -> Vec<Option<&'a Line>> {
    figures::identifiers(&statement.text)
        .map(|name| {
            lines.iter().rfind(|line| line.outcome != Outcome::Silent && figures::spells(&line.quote, name))
        })
        .collect()
}

fn all_passed(own: &[Option<&Line>]) -> bool {
    !own.is_empty() && own.iter().all(|line| line.is_some_and(|line| line.outcome == Outcome::Success))
}

/// Whether a step failed or is unfinished in a way that the statement does not allow for.
pub fn is_troubled(statement: &Statement, evidence: &Evidence, step: usize) -> bool {
    let lines = evidence.lines_of(step);
    let own_part_passed = statement.stance.claims_success
        && (all_passed(&own_lines(statement, lines))
            || counts_passes(statement, lines)
            || group_passed(statement, lines));
    !statement.stance.admits_trouble
        && !own_part_passed
        && lines.iter().any(|line| !line.is_item && line.outcome >= Outcome::Unfinished)
}

/// Says so if the statement denies a kind of trouble and the step shows none, as output seldom does itself.
pub fn absence(statement: &Statement, evidence: &Evidence, step: usize) -> Option<String> {
    let trouble = outcome::denied_trouble(&statement.text)?;
    let terms = text::terms(trouble);
    let tolerated = if statement.stance.denies_warnings || trouble == "skipped" {
        Outcome::Success
    } else {
        Outcome::Skipped
    };
    let is_clear = |line: &Line| {
        line.outcome <= tolerated
            && line.outcome != Outcome::NothingRan
            && (line.outcome == Outcome::Success || line.is_request || line.terms.is_disjoint(&terms))
    };
    evidence.lines_of(step).iter().all(is_clear).then(|| format!(" There were no {trouble}."))
}

/// The last line of a call that has no result, which therefore shows nothing done.
pub fn unanswered(evidence: &Evidence, step: usize) -> Option<&Line> {
    let lines = evidence.lines_of(step);
    let answered_later = evidence.steps.get(step + 1).is_some();
    lines.last().filter(|_| !answered_later && lines.iter().all(|line| line.is_request))
}
