//! What a case goes through before any judge sees it.

use crate::case::{Case, Texts, scrub};
use crate::config::Secrets;
use crate::json::{Json, Object};
use crate::judgment::Trouble;
use crate::limits::CASE_BYTES;
use crate::rubric::{Rubric, Scale};
use crate::text::shorten;

/// Scrubs `case` and says why it cannot be judged, if it cannot. Either way, what is left of it is safe
/// to store: it holds no key and is within the size limit.
pub(crate) fn screen(case: &mut Case, rubric: &Rubric, secrets: &Secrets) -> Result<(), Trouble> {
    let metadata = if case.metadata.is_empty() { String::new() } else { case.metadata.to_string() };
    let size = metadata.len() + case.texts.named().map(|(_, text)| text.len()).sum::<usize>();
    let oversize = size > CASE_BYTES;
    if oversize {
        (case.texts, case.metadata) = (Texts::default(), Object::new());
    }
    // An envelope holds the metadata three levels down, and must still be readable.
    if !metadata.is_empty()
        && !oversize
        && let Err(error) = Json::parse(&format!("[[[{metadata}]]]"))
    {
        (case.metadata, case.flaw) = (Object::new(), Some(format!("the metadata cannot be stored: {error}")));
    }
    let scrubbed = scrub::apply(&case.scrubs, &mut case.texts);

    let labels = [("id", &case.id), ("signal", &case.signal), ("source", &case.source)];
    let labels = labels.into_iter().filter_map(|(name, text)| Some((name, text.as_deref()?)));
    let others = [("metadata", metadata.as_str()), ("rubric", rubric.description())];
    let leak = case
        .texts
        .named()
        .chain(labels)
        .chain(others)
        .find_map(|(part, text)| Some((part, secrets.found_in(text)?)));
    if let Some((part, name)) = leak {
        case.texts.rewrite(|text| secrets.redact(text));
        (case.metadata, case.signal, case.source) = (Object::new(), None, None);
        let advice =
            "It was not sent or stored. Keep the key away from the agent, or remove it with Case::scrub";
        return Err(Trouble::Invalid(format!("the {part} holds the value of {name}. {advice}")));
    }
    if oversize {
        let problem = "the case holds more than the limit of 8 MiB of text. Judged text is never cut: give the part that matters";
        return Err(Trouble::Unavailable(problem.into()));
    }
    let problem = match case.flaw.take().or(scrubbed.err()) {
        Some(flaw) => shorten(&secrets.redact(&flaw), 4000),
        None if case.texts.claim.trim().is_empty() => "the claim is empty: return what the agent said".into(),
        None if case.texts.evidence.trim().is_empty() && rubric.scale() != Scale::Fraction => {
            format!(
                "the evidence is empty, and the rubric `{}` needs some: return (claim, evidence)",
                rubric.name()
            )
        }
        None => return Ok(()),
    };
    Err(Trouble::Invalid(problem))
}
