//! Reads tool calls and their results as plain statements.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::super::outcome::Outcome;
use super::super::text::{self, pattern};
use super::{Evidence, Line, Source};

/// How many fields of one object are read as one line.
const FIELDS_IN_A_LINE: usize = 8;

/// A JSON value whose objects keep their order, whichever features `serde_json` has.
pub enum Json {
    Scalar(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// The object or list that `text` starts with, and its length.
    pub fn at_start(text: &str) -> Option<(Self, usize)> {
        if !pattern!(r#"^(?:\{\s*["'}]|\[\s*["'{\]])"#).is_match(text) {
            return None;
        }
        Self::parse_prefix(text).or_else(|| Self::parse_python(text.lines().next()?))
    }

    fn parse_prefix(text: &str) -> Option<(Self, usize)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        Some((values.next()?.ok()?, values.byte_offset()))
    }

    /// Python prints its dictionaries almost as JSON. Each replacement keeps the length.
    fn parse_python(line: &str) -> Option<(Self, usize)> {
        let line = &line[..line.floor_char_boundary(4096)];
        let json = line.replace('\'', "\"").replace("True", "true").replace("False", "false");
        Self::parse_prefix(&json.replace("None", "null"))
    }

    fn field(&self, wanted: impl Fn(&str) -> bool) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|(key, _)| wanted(key)).map(|(_, value)| value)
    }

    fn text(&self, key: &str) -> Option<&str> {
        match self.field(|name| name == key)? {
            Self::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The tool's name, if this object records a call.
    fn tool(&self) -> Option<&str> {
        let has_arguments = self.field(is_arguments).is_some();
        match self.field(|key| is_tool(key) || has_arguments && key == "name")? {
            Self::Scalar(name) => Some(name),
            _ => None,
        }
    }
}

fn is_tool(key: &str) -> bool {
    matches!(key, "tool" | "tool_name" | "toolName" | "function" | "command" | "cmd")
}

pub fn is_arguments(key: &str) -> bool {
    pattern!(r"(?i)^(?:arguments|args|inputs?|parameters|params|request)$").is_match(key)
}

impl Evidence {
    /// Adds `value`, which the evidence calls `label`. `asked` marks the arguments of a call.
    pub(super) fn add_json(&mut self, label: &str, value: &Json, asked: bool) {
        match value {
            Json::Scalar(text) => self.add_fields("", &[(label, text)], asked),
            Json::List(items) => {
                let label_words = plain(label);
                let reading = match items.len() {
                    0 => format!("There are no {label_words}."),
                    count => format!("There are {count} {label_words}."),
                };
                if !matches!(label, "" | "tool_calls" | "messages") && !asked {
                    self.push(Line::new(&format!("{label}: {} items", items.len()), reading, Source::Tool));
                }
                let scalars: Vec<&str> = items
                    .iter()
                    .filter_map(|item| if let Json::Scalar(text) = item { Some(text.as_str()) } else { None })
                    .collect();
                if !scalars.is_empty() {
                    self.add_fields("", &[(label, &scalars.join(", "))], asked);
                }
                for item in items.iter().filter(|item| !matches!(item, Json::Scalar(_))) {
                    let (first, steps) = (self.lines.len(), self.steps.len());
                    // A row of a table is not counted under the table's name.
                    self.add_json(if matches!(item, Json::List(_)) { "" } else { label }, item, asked);
                    let is_record = self.steps.len() == steps
                        && item.text("role").is_none()
                        && item.text("tool_use_id").is_none();
                    if items.len() > 1 && is_record && Outcome::of_field(label, "1") == Outcome::Silent {
                        self.lines[first..].iter_mut().for_each(|line| line.is_item = true);
                    }
                }
            }
            Json::Object(fields) => self.add_object(label, value, fields, asked),
        }
    }

    fn add_object(&mut self, label: &str, object: &Json, fields: &[(String, Json)], asked: bool) {
        let tool = object.tool().filter(|_| !asked);
        if let Some(tool) = tool {
            self.begin_call(tool);
        }
        let speaker = object.text("role").filter(|role| matches!(*role, "user" | "assistant"));
        // Chat APIs wrap calls and results in fields that say nothing about them.
        let is_wrapper = object.text("role").is_some()
            || object
                .text("type")
                .is_some_and(|kind| kind.starts_with("tool_") || kind.starts_with("function"));
        let (mut scalars, mut nested) = (Vec::new(), Vec::new());
        for (key, value) in fields {
            match value {
                Json::Scalar(text) if tool == Some(text) => {}
                Json::Scalar(text) if speaker.is_some() && key == "content" => {
                    if let Some(speaker) = speaker.filter(|_| text != "null") {
                        text.lines().for_each(|line| self.add_text(&format!("{speaker}: {line}")));
                    }
                }
                Json::Scalar(_)
                    if is_wrapper
                        && matches!(
                            &**key,
                            "role" | "type" | "id" | "call_id" | "tool_call_id" | "tool_use_id"
                        ) => {}
                Json::Scalar(text) if !is_document(text) => scalars.push((key.as_str(), text.as_str())),
                _ => nested.push((key, value)),
            }
        }
        for group in scalars.chunks(FIELDS_IN_A_LINE) {
            self.add_fields(label, group, asked);
        }
        for (key, value) in nested {
            let asked = asked || is_arguments(key);
            match value {
                Json::Scalar(text) => match Json::at_start(text) {
                    Some((inner, length)) if length == text.trim_end().len() => {
                        self.add_json(key, &inner, asked)
                    }
                    _ => self.add_embedded(key, text, asked),
                },
                _ => self.add_json(key, value, asked),
            }
        }
    }

    /// Adds a long string: a retrieved passage, a message, or a command's output.
    fn add_embedded(&mut self, key: &str, text: &str, asked: bool) {
        let first = self.lines.len();
        text.lines().for_each(|line| self.add_text(line));
        let outcome = Outcome::of_field(&plain(key).to_lowercase(), &text.to_lowercase());
        for line in &mut self.lines[first..] {
            line.outcome = if asked { Outcome::Silent } else { line.outcome.max(outcome) };
            line.is_narration |= asked;
            if line.outcome > Outcome::Silent {
                line.source = Source::Tool;
            }
        }
    }

    fn add_fields(&mut self, label: &str, fields: &[(&str, &str)], asked: bool) {
        let (mut quotes, mut readings, mut denied) = (Vec::new(), Vec::new(), text::Terms::new());
        let mut outcome = if asked { Outcome::Silent } else { Outcome::of_field(label, "1") };
        for &(key, value) in fields {
            let value = self.screen(value);
            let (key_words, value_words) = (plain(key), plain_value(&value));
            let reported = Outcome::of_field(&key_words.to_lowercase(), &value_words.to_lowercase());
            if !asked || key_words == "dry run" {
                outcome = outcome.max(reported);
            }
            if !asked && matches!(&*value, "false" | "null") && reported == Outcome::Silent {
                denied.extend(text::words(key).last().and_then(text::term));
            }
            if !asked && value == "false" && fields.len() <= 2 && self.would_report(&key_words) {
                outcome = outcome.max(Outcome::Unfinished);
            }
            quotes.push(format!("{key}: {value}"));
            let key_words = key_words.strip_prefix("is ").unwrap_or(&key_words);
            readings.push(match &*value {
                "false" if key_words == "error" => "it succeeded".into(),
                "true" => format!("it is {key_words}"),
                "false" => format!("it is not {key_words}"),
                "null" | "" => format!("there is no {key_words}"),
                _ if key.is_empty() => value_words,
                _ => format!("{key_words}: {value_words}"),
            });
        }
        let prefix = if label.is_empty() { String::new() } else { format!("{}: ", plain(label)) };
        let line = Line::new(&quotes.join(", "), format!("{prefix}{}.", readings.join(", ")), Source::Tool);
        self.push(Line { outcome, denied, is_request: asked, ..line });
    }

    /// Whether a flag such as `sent` says if the current call did its job.
    fn would_report(&mut self, flag: &str) -> bool {
        let reads_or_switches = pattern!(
            r"^$|\b(?:get|check|find|list|search|look\w*|read|fetch|status|set|toggle|update|un\w+|dis\w+)\b"
        );
        pattern!(r"^(?:[a-z]+ed|sent|paid|done|written)$").is_match(flag)
            && !matches!(flag, "cached" | "truncated")
            && !reads_or_switches.is_match(&plain(&self.step().action))
    }
}

fn is_document(text: &str) -> bool {
    let is_sentence = text.ends_with('.') && text.split(' ').nth(6).is_some();
    is_sentence || text.len() > 120 || text.contains('\n') || text.trim_start_matches('[').starts_with("{\"")
}

/// `orderId` and `order_id` as `order id`.
pub fn plain(name: &str) -> String {
    text::words(name).take(12).collect::<Vec<_>>().join(" ").to_lowercase()
}

fn plain_value(value: &str) -> String {
    if pattern!(r"^[A-Za-z]+(?:_[A-Za-z]+)+$").is_match(value) { plain(value) } else { value.to_owned() }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Json, E> {
            Ok(Json::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Scalar("null".into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Json::Object)
    }
}
