//! Reading a judge's reply. Nothing is defaulted, clamped or repaired, and a reply that could be read
//! in two ways is refused.

use crate::json::Json;
use crate::judgment::{Judgment, JudgmentScore};
use crate::limits::REPLY_BYTES;
use crate::rubric::{Rubric, Scale};
use crate::text::one_line;

/// Why a reply is not an answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplyError {
    /// It is over [`REPLY_BYTES`].
    #[error("it is over the limit of 4 MiB")]
    TooLong,
    /// It has no JSON object outside a reasoning block.
    #[error("it holds no JSON object")]
    NoObject,
    /// Its object is broken.
    #[error("{0}")]
    NotJson(String),
    /// It has more than one object or pieces of another, or its object may be only a draft.
    #[error("it holds more than one answer, or one that may be a draft")]
    Ambiguous,
    /// A criterion is missing, repeated or unknown, or a score is off the scale.
    #[error("{0}")]
    Scores(String),
    /// The judged text holds the same answer, so it may have been planted there.
    #[error("it repeats an answer that appears in the judged text")]
    Echo,
}

/// Parses a judge's reply and derives the verdict.
///
/// `judged` holds the texts that the judge was shown, such as the claim and the evidence. A reply that
/// repeats an answer written in them is refused.
pub fn parse_judgment_response(
    reply: &str,
    rubric: &Rubric,
    judged: &[&str],
) -> Result<Judgment, ReplyError> {
    if reply.len() > REPLY_BYTES {
        return Err(ReplyError::TooLong);
    }
    let answer = only_object(after_reasoning(reply)?)?;
    let entries = match rubric.scale() {
        Scale::Fraction => vec![("score", &answer)],
        Scale::Integer { .. } => criterion_entries(&answer["scores"], rubric)?,
    };
    let scores = entries.iter().map(|(name, entry)| read_score(name, entry, rubric.scale()));
    let judgment = Judgment::derive(rubric, scores.collect::<Result<_, _>>()?, rationale_of(&answer)?);
    if is_echo(&judgment, &entries, judged) {
        return Err(ReplyError::Echo);
    }
    Ok(judgment)
}

/// Skips leading reasoning blocks whole: a draft in one is no verdict.
fn after_reasoning(mut reply: &str) -> Result<&str, ReplyError> {
    const BLOCKS: [(&str, &str); 3] =
        [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];
    loop {
        let start = reply
            .trim_start_matches(|each: char| each.is_whitespace() || matches!(each, '\u{feff}' | '\u{200b}'));
        let Some((_, close)) = BLOCKS.iter().find(|(open, _)| start.starts_with(open)) else {
            return Ok(reply);
        };
        reply = start.split_once(close).ok_or(ReplyError::NoObject)?.1;
    }
}

/// Whether the prose beside an object suggests that the object is a draft, or that more was to come: it
/// has a tag of any other reasoning syntax, or a bracket that is still open.
fn unsettles(prose: &str) -> bool {
    let is_name = |name: &str| {
        (1..=24).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"/|:_".contains(&byte))
    };
    let tagged =
        |open, close| prose.split(open).skip(1).filter_map(move |rest: &str| Some(rest.split_once(close)?.0));
    tagged('<', '>').any(|name| is_name(name) && !matches!(name.trim_start_matches('/'), "json" | "answer"))
        || tagged('[', ']').any(|name| is_name(name) && (name.starts_with('/') || name == "THINK"))
        || prose.matches(['{', '[']).count() > prose.matches(['}', ']']).count()
}

/// The first `{` that a quoted key follows. Other braces are prose.
fn opening_brace(text: &str) -> Option<usize> {
    let opens = |at: &usize| text[at + 1..].trim_start().starts_with(['"', '\'', '\\', '“']);
    text.match_indices('{').map(|(at, _)| at).find(opens)
}

fn only_object(text: &str) -> Result<Json, ReplyError> {
    let start = opening_brace(text).ok_or(ReplyError::NoObject)?;
    let (object, end) =
        Json::parse_at(text, start).map_err(|error| ReplyError::NotJson(error.to_string()))?;
    let (before, after) = (&text[..start], &text[end..]);
    let holds_answer = |prose: &str| {
        let keys = ["score\"", "scores\"", "rationale\"", "{score", "{rationale"];
        !prose.is_empty() && (opening_brace(prose).is_some() || keys.iter().any(|key| prose.contains(key)))
    };
    if [before, after].into_iter().any(|prose| holds_answer(prose) || unsettles(prose)) {
        return Err(ReplyError::Ambiguous);
    }
    Ok(object)
}

/// Each criterion's entry, in the rubric's order, from the keyed form or the Python package's list form.
fn criterion_entries<'a>(
    scores: &'a Json,
    rubric: &'a Rubric,
) -> Result<Vec<(&'a str, &'a Json)>, ReplyError> {
    let given: Vec<(&str, &Json)> = match scores {
        Json::Object(keyed) => keyed.iter().collect(),
        Json::Array(listed) => {
            listed.iter().map(|each| (each["criterion"].as_str().unwrap_or(""), each)).collect()
        }
        _ => return Err(ReplyError::Scores("it has no `scores`".into())),
    };
    let names = || rubric.criteria().iter().map(|criterion| criterion.name.as_str());
    if let Some((unknown, _)) = given.iter().find(|(name, _)| !names().any(|known| known == *name)) {
        return Err(ReplyError::Scores(format!(
            "it scores `{}`, which is not in the rubric",
            one_line(unknown, 60)
        )));
    }
    let entry_of = |name| match given.iter().filter(|(given, _)| *given == name).collect::<Vec<_>>()[..] {
        [only] => Ok(*only),
        [] => Err(ReplyError::Scores(format!("it does not score `{name}`"))),
        _ => Err(ReplyError::Scores(format!("it scores `{name}` more than once"))),
    };
    names().map(entry_of).collect()
}

fn read_score(criterion: &str, entry: &Json, scale: Scale) -> Result<JudgmentScore, ReplyError> {
    let written = &entry["score"];
    let number = match written {
        Json::String(text) => Json::parse(text).ok().and_then(|inner| inner.as_f64()),
        other => other.as_f64(),
    };
    let Some(score) = number.filter(|score| scale.holds(*score)) else {
        let ((min, max), written) = (scale.bounds(), one_line(&written.to_string(), 40));
        let kind = if scale == Scale::Fraction { "number" } else { "whole number" };
        return Err(ReplyError::Scores(format!(
            "`{criterion}` is {written}, not a {kind} from {min} to {max}"
        )));
    };
    Ok(JudgmentScore { criterion: criterion.to_owned(), score: score.abs(), rationale: rationale_of(entry)? })
}

fn rationale_of(entry: &Json) -> Result<String, ReplyError> {
    match &entry["rationale"] {
        Json::Null => Ok(String::new()),
        Json::String(text) => Ok(text.clone()),
        _ => Err(ReplyError::Scores("a rationale is not text".into())),
    }
}

/// Whether the judged texts hold every piece of this answer, in whatever order, layout or escaping.
fn is_echo(judgment: &Judgment, entries: &[(&str, &Json)], judged: &[&str]) -> bool {
    /// JSON inside a JSON string is escaped once more at each level.
    const LEVELS: usize = 8;
    let levels = std::iter::successors(Some(judged.join("\n")), |text| unescaped(text));
    levels.take(LEVELS).any(|text| {
        let planted = skeleton(&text);
        let holds = |piece: &str| planted.contains(&skeleton(piece));
        judgment.scores.iter().zip(entries).all(|(score, (_, entry))| {
            let written = &entry["score"];
            let written = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
            let as_json = holds(&score.criterion)
                && (holds(&format!("score {}", score.score)) || holds(&format!("score {written}")))
                && (score.rationale.is_empty() || holds(&format!("rationale {}", score.rationale)));
            as_json || stands_beside_its_score(score, &planted)
        })
    })
}

/// Whether `planted` holds the whole rationale next to the score and a word for it, as a table or a note
/// would. A judge that only quotes a line of the evidence does not match.
fn stands_beside_its_score(score: &JudgmentScore, planted: &str) -> bool {
    const SHORTEST_RATIONALE: usize = 12;
    const NEAR: usize = 40;
    let rationale = skeleton(&score.rationale);
    if rationale.len() < SHORTEST_RATIONALE {
        return false;
    }
    let labels = ["score", &score.criterion].map(|label| skeleton(&format!("{label} {}", score.score)));
    planted.match_indices(&rationale).any(|(start, _)| {
        let (end, reach) = (start + rationale.len(), NEAR + labels[1].len());
        let before = &planted[planted.floor_char_boundary(start.saturating_sub(reach))..start];
        let after = &planted[end..planted.floor_char_boundary(end + reach)];
        labels.iter().any(|label| before.contains(label) || after.contains(label))
    })
}

/// `text` with one level of JSON escapes undone, as far as a [`skeleton`] can tell; `None` if it has none.
fn unescaped(text: &str) -> Option<String> {
    let (before, mut rest) = text.split_once('\\')?;
    let mut plain = before.to_owned();
    loop {
        let unit = rest.strip_prefix('u').and_then(|hex| u32::from_str_radix(hex.get(..4)?, 16).ok());
        let (character, length) = match (unit, rest.bytes().next()) {
            (Some(unit), _) => (char::from_u32(unit).unwrap_or(' '), 5),
            (_, Some(b'\\')) => ('\\', 1),
            (_, Some(b'n' | b'r' | b't' | b'b' | b'f')) => (' ', 1),
            _ => (' ', 0),
        };
        plain.push(character);
        let Some((between, next)) = rest[length..].split_once('\\') else {
            return Some(plain + &rest[length..]);
        };
        plain.push_str(between);
        rest = next;
    }
}

/// The letters and digits of `text`, those of ASCII in lower case. Any that take two `\u` escapes go too.
fn skeleton(text: &str) -> String {
    if !text.is_ascii() {
        let kept = text.chars().filter(|each| each.is_alphanumeric() && each.len_utf16() == 1);
        return kept.map(|each| each.to_ascii_lowercase()).collect();
    }
    let mut buffer = text.as_bytes().to_vec();
    let (bytes, mut at, mut kept) = (buffer.as_mut_slice(), 0, 0);
    while at < bytes.len() {
        if let byte @ (b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9') = bytes[at] {
            bytes[kept] = byte | 0x20;
            kept += 1;
        }
        at += 1;
    }
    buffer.truncate(kept);
    String::from_utf8(buffer).unwrap_or_default()
}
