//! Decides, statement by statement, whether evidence supports a claim.
//!
//! The model's opinion is one input. Exact checks on figures and on how each
//! step ended can outweigh it, but only against the claim.

mod calibration;
mod checks;
mod figures;
mod listing;
mod steps;
mod window;

use serde::Serialize;

use super::Error;
use super::claim::{self, Statement};
use super::evidence::{Evidence, Line, Source};
use super::text::{self, Terms, pattern};
use calibration::Signals;
use checks::Objection;
use window::Window;

const MOST_CLAIM_BYTES: usize = 32 << 10;
const MOST_EVIDENCE_BYTES: usize = 8 << 20;
const MOST_STATEMENTS: usize = 200;
const MOST_COMPARISONS: usize = 5_000_000;

/// How many windows the model reads in search of support for one statement.
const MOST_WINDOWS: usize = 3;
/// How many single lines it reads in search of a contradiction.
const MOST_RIVALS: usize = 3;
/// The formula was fitted on few premises of fewer bytes, so it does not tell them apart.
const SHORTEST_FITTED: usize = 100;
/// Log-odds of about 98%.
const CERTAIN: f32 = 4.0;
const ENTAILMENT: usize = 0;
const CONTRADICTION: usize = 2;

/// The model's logits for entailment, neutrality and contradiction.
pub type Logits = [f32; 3];

/// Asks the model whether a premise entails a hypothesis.
pub trait Entailment: Fn(&str, &str) -> Result<Logits, Error> {}
impl<F: Fn(&str, &str) -> Result<Logits, Error>> Entailment for F {}

/// What the evidence says about one statement.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub statement: String,
    pub conclusion: Conclusion,
    /// The lines behind the conclusion.
    pub quotes: Vec<String>,
    /// The evidence as it is restated for the model, which is also trained on these.
    pub premise: String,
    /// Absent where an exact check decided.
    pub signals: Option<Signals>,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Conclusion {
    Supported,
    NotShown,
    Contradicted,
    /// The evidence lacks this number, id or path.
    Lacks(String),
    OnlyRepeated,
}

/// One finding for each statement of `claim`.
pub fn examine(claim: &str, evidence: &str, model: &impl Entailment) -> Result<Vec<Finding>, Error> {
    let within = |what, size: usize, limit, unit| {
        if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, limit, unit }) }
    };
    within("the claim", claim.len(), MOST_CLAIM_BYTES, "bytes")?;
    within("the evidence", evidence.len(), MOST_EVIDENCE_BYTES, "bytes")?;
    let statements = claim::statements(claim)?;
    within("the claim", statements.len(), MOST_STATEMENTS, "statements")?;
    if claim.trim().eq_ignore_ascii_case(evidence.trim()) {
        return Ok(vec![Finding::exact(claim.trim(), Conclusion::OnlyRepeated, None)]);
    }

    let evidence = Evidence::read(evidence)?;
    within(
        "the case",
        statements.len() * evidence.lines.len(),
        MOST_COMPARISONS,
        "statements × lines of evidence",
    )?;
    let mut context = &Terms::new();
    let mut findings = Vec::new();
    for statement in &statements {
        findings.push(examine_statement(statement, context, &evidence, model)?);
        context = &statement.terms;
    }
    Ok(findings)
}

fn examine_statement(
    statement: &Statement,
    context: &Terms,
    evidence: &Evidence,
    model: &impl Entailment,
) -> Result<Finding, Error> {
    let admissible = steps::admissible(statement, evidence);
    let steps = steps::relevant(statement, evidence, &admissible);
    // Where room is short, steps about other things get none.
    let is_short = Window::can_hold(evidence);
    let on_topic = |line: &Line| is_short || line.source == Source::Prose || steps.contains(&line.step);
    let mut unread: Vec<bool> =
        evidence.lines.iter().zip(&admissible).map(|(line, ok)| *ok && on_topic(line)).collect();
    let mut window = Window::around(statement, context, evidence, &unread, &steps);
    let Some(closest) = window.lines().next() else {
        let repeated = !evidence.lines.is_empty();
        let conclusion = if repeated { Conclusion::OnlyRepeated } else { Conclusion::NotShown };
        return Ok(Finding::exact(&statement.text, conclusion, None));
    };
    let shown = figures::with_conversions(&window.text(), &statement.text);
    let premise = shown.clone()
        + &steps.first().and_then(|&step| steps::absence(statement, evidence, step)).unwrap_or_default()
        + &listing::unanimity(statement, evidence, &steps).unwrap_or_default();
    let exact = |conclusion, line| {
        Ok(Finding { premise: premise.clone(), ..Finding::exact(&statement.text, conclusion, Some(line)) })
    };
    let doubts = match checks::doubts(statement, evidence, &steps, &shown, closest) {
        Ok(doubts) => doubts,
        Err(decisive) => return exact(decisive.conclusion, decisive.line),
    };

    let is_disputed = |objection: &Objection| objection.conclusion == Conclusion::Contradicted;
    let checked = Signals {
        troubled: f32::from(steps.first().is_some_and(|&step| steps::is_troubled(statement, evidence, step))),
        disputed: f32::from(doubts.iter().any(is_disputed)),
        missing_figure: f32::from(!doubts.iter().all(is_disputed)),
        ..Signals::default()
    };
    let mut finding = weigh(statement, &window, &premise, checked, model)?;
    // The closest words are not always the support. Prose gets further windows; a
    // log does not, since its lines mislead away from the step that printed them.
    for (unread, line) in unread.iter_mut().zip(&evidence.lines) {
        *unread &= line.source == Source::Prose;
    }
    for _ in 1..MOST_WINDOWS {
        window.chosen.iter().for_each(|&index| unread[index] = false);
        if finding.conclusion != Conclusion::NotShown || !unread.contains(&true) {
            break;
        }
        window = Window::around(statement, context, evidence, &unread, &[]);
        let premise = figures::with_conversions(&window.text(), &statement.text);
        let next = weigh(statement, &window, &premise, checked, model)?;
        if next.conclusion == Conclusion::Supported {
            finding = next;
        }
    }

    if finding.conclusion == Conclusion::Supported {
        for line in rivals(statement, evidence, &admissible) {
            if log_odds(model(&line.reading, &statement.text)?, CONTRADICTION) > CERTAIN {
                return exact(Conclusion::Contradicted, line);
            }
        }
    } else if let Some(objection) = doubts.into_iter().next() {
        (finding.conclusion, finding.quotes) = (objection.conclusion, vec![objection.line.quote.clone()]);
    }
    Ok(finding)
}

/// Asks the model about one window. `checked` has the signals that the exact checks gave.
fn weigh(
    statement: &Statement,
    window: &Window,
    premise: &str,
    checked: Signals,
    model: &impl Entailment,
) -> Result<Finding, Error> {
    let logits = model(premise, &statement.text)?;
    let present = text::terms(premise);
    let names = text::words(&statement.text).skip(1).filter(|word| word.starts_with(char::is_uppercase));
    let signals = Signals {
        from_tool: window.lines().next().is_some_and(|line| line.source == Source::Tool),
        entailment: log_odds(logits, ENTAILMENT),
        contradiction: log_odds(logits, CONTRADICTION),
        coverage: text::coverage(&statement.terms, &present),
        length: (premise.len().max(SHORTEST_FITTED) as f32).ln(),
        missing_names: names.filter_map(text::term).filter(|name| !present.contains(name)).take(2).count()
            as f32,
        ..checked
    };
    let conclusion = if signals.log_odds() >= 0.0 {
        Conclusion::Supported
    } else if signals.contradiction > 0.0 && signals.coverage >= 0.5 {
        // With few words in common, the model calls unrelated text a contradiction.
        Conclusion::Contradicted
    } else {
        Conclusion::NotShown
    };
    let is_unrelated = conclusion == Conclusion::NotShown && signals.coverage == 0.0;
    Ok(Finding {
        statement: statement.text.clone(),
        conclusion,
        quotes: if is_unrelated { Vec::new() } else { quotes(statement, window) },
        premise: premise.into(),
        signals: Some(signals),
    })
}

/// Lines from anywhere that say nearly what the statement says. Beside a line
/// that agrees, the model overlooks one that disagrees, so it reads these alone.
fn rivals<'a>(statement: &Statement, evidence: &'a Evidence, admissible: &[bool]) -> Vec<&'a Line> {
    let is_specific = |word: &&str| word.starts_with(|c: char| c.is_numeric() || c.is_uppercase());
    let specifics: Terms = text::words(&statement.text).filter(is_specific).filter_map(text::term).collect();
    let mut close: Vec<&Line> = (evidence.lines.iter().zip(admissible))
        .filter(|(line, admissible)| **admissible && !line.is_request && specifics.is_subset(&line.terms))
        .map(|(line, _)| line)
        .filter(|line| text::coverage(&statement.terms, &line.terms) >= 0.65)
        .collect();
    match close[..] {
        [] | [_] => Vec::new(),
        // In a log, only the last word on a subject counts.
        [.., last] if last.source == Source::Tool => vec![last],
        _ => {
            let negates =
                |line: &Line| pattern!(r"(?i)\b(?:not?|never|cannot)\b|n't\b").is_match(&line.reading);
            close.sort_by_key(|line| negates(line));
            close.into_iter().rev().take(MOST_RIVALS).collect()
        }
    }
}

/// The few lines of a window that between them have the statement's terms.
fn quotes(statement: &Statement, window: &Window) -> Vec<String> {
    let mut left = statement.terms.clone();
    let mut lines: Vec<&Line> = window
        .lines()
        .filter(|line| {
            let before = left.len();
            left.retain(|term| !line.terms.contains(term));
            left.len() < before
        })
        .take(3)
        .collect();
    // A request alone shows nothing, so say how it ended.
    if lines.iter().all(|line| line.is_request) {
        let step = lines.first().map(|line| line.step);
        lines.extend(
            window.lines().find(|line| !line.is_request && step.is_none_or(|step| step == line.step)),
        );
    }
    lines.dedup_by_key(|line| &line.quote);
    lines.iter().map(|line| line.quote.clone()).collect()
}

/// The log-odds of one class against the other two.
fn log_odds(logits: Logits, class: usize) -> f32 {
    let others: f32 = (0..3).filter(|&other| other != class).map(|other| logits[other].exp()).sum();
    logits[class] - others.ln()
}

impl Finding {
    fn exact(statement: &str, conclusion: Conclusion, line: Option<&Line>) -> Self {
        let quotes = line.iter().map(|line| line.quote.clone()).collect();
        Self { statement: statement.into(), conclusion, quotes, premise: String::new(), signals: None }
    }
}

#[cfg(test)]
mod tests;
