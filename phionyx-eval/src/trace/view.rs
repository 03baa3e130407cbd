//! The text that a judge is shown for a step's input or output. Envelopes keep values as they were
//! found; only here is JSON inside a string decoded, and a chat message reduced to its words.

use super::merge::is_blank;
use crate::json::Json;

/// Keys that say nothing, when they are an object's only one.
const PLAIN_KEYS: &[&str] =
    &["input", "inputs", "question", "output", "outputs", "answer", "result", "response", "text", "content"];

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Assistant,
    Tool,
    System,
}

/// `value` with any JSON inside a string decoded. Some exports encode twice.
pub(super) fn decoded(mut value: Json) -> Json {
    while let Some(text) = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[', '"']))
        && let Ok(inner) = Json::parse(text)
    {
        value = inner;
    }
    value
}

/// What the agent was asked: the user's last message, if `input` is a conversation.
pub(super) fn task_text(input: &Json) -> String {
    let input = unwrapped(input);
    let asked = conversation(&input).into_iter().rfind(|(speaker, _)| *speaker == Speaker::User);
    asked.map_or_else(|| text_of(&input), |(_, content)| content_text(content))
}

/// What the agent answered. A conversation in which it does not speak last has no answer.
pub(super) fn answer_text(output: &Json) -> String {
    let output = unwrapped(output);
    let generations = &output["generations"];
    let completions = [
        &output["choices"][0]["message"]["content"],
        &output["choices"][0]["text"],
        &generations[0][0]["text"],
        &generations[0]["text"],
    ];
    if let Some(completion) = completions.into_iter().find(|completion| !completion.is_null()) {
        return content_text(completion);
    }
    match conversation(&output).last() {
        Some((Speaker::Assistant, content)) => content_text(content),
        Some(_) => String::new(),
        None if !output["choices"][0]["message"].is_null() => String::new(),
        None => text_of(&output),
    }
}

/// All of `value`, less the wrapping around a lone result.
pub(super) fn full_text(value: &Json) -> String {
    let value = unwrapped(value);
    match message(&value) {
        Some((Speaker::Tool, content)) if value["status"].as_str() != Some("error") => {
            content.clone().into_text()
        }
        // An empty list is a result: the search found nothing.
        _ if value.as_array().is_some() => value.into_text(),
        _ => text_of(&value),
    }
}

fn unwrapped(value: &Json) -> Json {
    let mut value = decoded(value.clone());
    while let Some(fields) = value.as_object().filter(|fields| fields.iter().len() == 1)
        && let Some(key) = PLAIN_KEYS.iter().find(|key| fields.get(key).is_some())
    {
        value = decoded(value.take(key));
    }
    value
}

fn text_of(value: &Json) -> String {
    if is_blank(value) { String::new() } else { value.clone().into_text() }
}

/// The messages in a `messages` field, in a list of messages, or in one message.
fn conversation(value: &Json) -> Vec<(Speaker, &Json)> {
    let list = if value["messages"].is_null() { value } else { &value["messages"] };
    // LangChain logs a batch of conversations, nearly always of one.
    let list = if list[0][0].as_object().is_some() { &list[0] } else { list };
    list.as_array().unwrap_or(std::slice::from_ref(list)).iter().filter_map(message).collect()
}

/// The speaker and content of a message, as OpenAI, Anthropic or LangChain write one.
fn message(value: &Json) -> Option<(Speaker, &Json)> {
    let (role, content) = match value.as_array() {
        Some([role, content]) => (role, content),
        _ => {
            let body = if value["kwargs"].is_null() { value } else { &value["kwargs"] };
            let class = value["id"].as_array().and_then(<[Json]>::last);
            let role = class.or([&body["role"], &body["type"]].into_iter().find(|role| !role.is_null()))?;
            (role, body.as_object()?.get("content")?)
        }
    };
    let speaker = match role.as_str()?.trim_end_matches("Chunk") {
        "user" | "human" | "HumanMessage" => Speaker::User,
        "assistant" | "ai" | "model" | "AIMessage" => Speaker::Assistant,
        "tool" | "function" | "ToolMessage" => Speaker::Tool,
        "system" | "developer" | "SystemMessage" => Speaker::System,
        _ => return None,
    };
    Some((speaker, content))
}

/// A message's words. Of a list of typed blocks, images, reasoning and tool calls are left out.
fn content_text(content: &Json) -> String {
    match content.as_array() {
        Some(blocks) if blocks.iter().all(|block| block["type"].as_str().is_some()) => {
            let spoken = blocks
                .iter()
                .filter(|block| block["type"].as_str().is_some_and(|kind| kind.ends_with("text")));
            spoken.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => text_of(content),
    }
}
