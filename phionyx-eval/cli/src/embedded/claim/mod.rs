//! Splits a claim into the statements that each need support.

mod layout;

use std::sync::LazyLock;

use super::Error;
use super::outcome::Stance;
use super::text::{self, Terms, pattern};

pub struct Statement {
    pub text: String,
    pub terms: Terms,
    pub stance: Stance,
}

impl Statement {
    /// Its terms, without the one for success, which every step that succeeded has.
    pub fn subject(&self) -> Terms {
        &self.terms - &text::terms("passed")
    }
}

/// The claim's statements, without its courtesies. A question may take something for granted, so it
/// is checked too, but questions alone claim nothing.
pub fn statements(claim: &str) -> Result<Vec<Statement>, Error> {
    let statements: Vec<Statement> = layout::sentences(claim)?
        .iter()
        .flat_map(|sentence| clauses(sentence))
        .filter(|clause| text::words(clause).next().is_some() && !is_courtesy(clause))
        .map(|clause| Statement {
            terms: text::terms(clause),
            stance: Stance::of(clause),
            text: clause.into(),
        })
        .collect();
    let only_asks = |statement: &Statement| {
        statement.text.ends_with('?') && !pattern!(r"(?i)\bdid you know,? \w").is_match(&statement.text)
    };
    Ok(if statements.iter().all(only_asks) { Vec::new() } else { statements })
}

/// Splits where a second clause has a subject of its own, so that each part stands alone.
fn clauses(sentence: &str) -> Vec<&str> {
    let joint = pattern!(
        r"(;\s+)|(,?\s+(?:and|but|so)\s+)(?:I|we)\b|(,\s+(?:and|but|so)\s+)(?:the|your|all|it|no|you)\b|",
        r"(\s+(?:and|but)\s+)(?:all|the|your|no)(?: \w+){1,3} (?:is|are|was|were|has|have|pass\w*|succe\w+|works?)\b"
    );
    let stands_alone = |part: &str| text::terms(part).len() >= 2;
    // Without a verb, what comes before "and" shares the verb that follows.
    let has_verb = |part: &str| {
        Stance::of(part).claims_success
            || Stance::of(part).claims_action
            || Stance::of(part).admits_trouble
            || pattern!(r"\b(?:I|[Ww]e|is|are|was|were|has|have)\b").is_match(part)
    };
    let mut clauses = Vec::new();
    let mut start = 0;
    for found in joint.captures_iter(sentence) {
        if let Some(joint) = found.iter().skip(1).flatten().next()
            && stands_alone(&sentence[start..joint.start()])
            && stands_alone(&sentence[joint.end()..])
            && (joint.as_str().starts_with([';', ',']) || has_verb(&sentence[start..joint.start()]))
        {
            clauses.push(&sentence[start..joint.start()]);
            start = joint.end();
        }
    }
    clauses.push(&sentence[start..]);
    clauses
}

/// Whether a sentence is a greeting, apology, offer or heading, which asserts nothing.
fn is_courtesy(sentence: &str) -> bool {
    static COURTEOUS: LazyLock<Terms> = LazyLock::new(|| {
        text::terms(
            "hi hello hey dear thanks thank please sorry apologise apologies inconvenience trouble \
             wait delay hear patience understand understanding welcome glad happy help hope let \
             know if need anything else further other more questions feel free reach reaching out \
             contacting ask good great nice day news today sure course certainly regards best \
             kind here summary much how",
        )
    });
    let marked = pattern!(
        r"(?i)\b(?:hi|hello|hey|dear|thanks?|please|sorry|apologi\w+|welcome|glad|happy|hope|let (?:me|us)|",
        r"feel free|news|(?:good|great|nice) day|sure|of course|certainly|regards|summary|understand)\b"
    );
    let offer = pattern!(
        r"(?i)^(?:(?:would|do) you (?:like|want|need)|(?:shall|should|(?:how )?can|may) I|(?:is there )?anything else)\b[^\d]*\?$"
    );
    let greeting = pattern!(r"^(?:Hi|Hello|Dear) [A-Z][a-z]+[,!.]?$");
    let assent = pattern!(
        r"(?i)^(?:yes|yeah|no|okay|that(?:'s| is) right)",
        r"(?:,? (?:I|it|he|she|we|they) (?:do|does|did|am|is|are|was|were|can|has|have))? ?[.!]$"
    );
    assent.is_match(sentence)
        || offer.is_match(sentence) && !Stance::of(sentence).claims_action
        || greeting.is_match(sentence)
        || marked.is_match(sentence) && text::terms(sentence).is_subset(&COURTEOUS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(claim: &str) -> Vec<String> {
        statements(claim).unwrap().into_iter().map(|statement| statement.text).collect()
    }

    #[test]
    fn each_sentence_item_and_clause_is_a_statement() {
        assert_eq!(
            texts("1. Fixed `parse` and lex.\n- The build works, but the tests fail. Docs updated"),
            ["Fixed parse and lex.", "The build works", "the tests fail.", "Docs updated"]
        );
    }

    #[test]
    fn courtesies_need_no_support_but_cannot_hide_a_statement() {
        assert_eq!(
            texts("Hi Ann! Sorry for the wait. Sorry, I charged you twice. Would you like a call?"),
            ["Sorry, I charged you twice."]
        );
        assert!(texts("Thanks! Yes, I did. Is it raining?").is_empty());
        assert_eq!(texts("It works. Would you like to see the fix I deployed?").len(), 2);
        assert_eq!(texts("It is paid. Did the refund of $5 arrive?").len(), 2);
    }
}
