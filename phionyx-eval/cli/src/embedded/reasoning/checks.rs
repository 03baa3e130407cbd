//! What the exact checks hold against a statement, and whether the model may overrule them.

use super::super::claim::Statement;
use super::super::evidence::{Evidence, Line, Source};
use super::super::outcome::Outcome;
use super::super::text::{self, pattern};
use super::{Conclusion, figures, steps};

pub struct Objection<'a> {
    pub conclusion: Conclusion,
    pub line: &'a Line,
}

/// The objections that a true statement could also draw, which only call for firmer support; or the
/// first that is decisive. `shown` is the window's text, and `closest` its best line.
pub fn doubts<'a>(
    statement: &Statement,
    evidence: &'a Evidence,
    steps: &[usize],
    shown: &str,
    closest: &'a Line,
) -> Result<Vec<Objection<'a>>, Objection<'a>> {
    let mut doubts = Vec::new();
    let mut object = |conclusion, line, is_decisive| {
        let objection = Objection { conclusion, line };
        if is_decisive {
            return Err(objection);
        }
        doubts.push(objection);
        Ok(())
    };
    for &step in steps {
        if let Some(line) = steps::miscount(statement, evidence.lines_of(step)) {
            object(Conclusion::Contradicted, line, true)?;
        }
        if let Some(line) = &evidence.steps[step].set_aside_failure
            && (statement.stance.claims_success || statement.stance.claims_action)
        {
            object(Conclusion::Contradicted, line, true)?;
        }
        if let Some(line) = steps::objection(statement, evidence, step) {
            // One part of a step can succeed while another fails.
            let is_partial = line.outcome >= Outcome::Unfinished && !vouches_for(statement, line);
            object(Conclusion::Contradicted, line, !is_partial)?;
        }
    }
    if statement.stance.claims_action
        && let Some(line) = steps.first().and_then(|&step| steps::unanswered(evidence, step))
    {
        object(Conclusion::NotShown, line, true)?;
    }
    if claims_tests_pass(statement)
        && closest.source == Source::Tool
        && !evidence.lines.iter().any(shows_tests)
    {
        object(Conclusion::NotShown, closest, true)?;
    }
    for name in figures::identifiers(&statement.text).filter(|name| !figures::appears(name, evidence)) {
        object(Conclusion::Lacks(name.into()), closest, !statement.stance.denies)?;
    }
    for (number, may_follow) in figures::missing(&statement.text, shown, closest.source, evidence) {
        object(Conclusion::Lacks(number.into()), closest, !may_follow)?;
    }
    Ok(doubts)
}

/// Whether the statement says that the subject of `line` passed: by its name, or with "all the
/// checks passed" or "the build works".
fn vouches_for(statement: &Statement, line: &Line) -> bool {
    let general = text::terms("tests suite specs checks build code run executed unit works clean cleanly");
    let named = &statement.subject() - &general;
    statement.stance.claims_success && (statement.stance.is_universal || named.is_subset(&line.terms))
}

fn claims_tests_pass(statement: &Statement) -> bool {
    statement.stance.claims_success
        && pattern!(r"(?i)\b(?:tests|specs|suite)(?: \w+){0,2} (?:pass\w*|green)\b").is_match(&statement.text)
}

/// Whether a line may come from a test run. The model takes a clean build or lint for one.
fn shows_tests(line: &Line) -> bool {
    pattern!(
        r"(?i:test|spec|suite|assert|\d (?:pass|fail|ok|example|run|scenario|check)|",
        r"pass\w*[: =]+\d|\bok\b)|PASS|[✓✔√]"
    )
    .is_match(&line.quote)
}
