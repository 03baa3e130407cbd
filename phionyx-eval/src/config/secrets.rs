//! Keeping keys out of prompts, files and messages.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use super::variable;
use crate::threads::lock;

const ALWAYS_SECRET: [&str; 4] =
    ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "PHIONYX_EVAL_SIGNING_KEY"];

/// Shorter values are taken for placeholders such as `not-needed`, which honest text may contain.
const SHORTEST_KEY: usize = 12;

/// The variables that any loaded configuration names. It is global so that a test's body can capture a
/// command without being handed the configuration.
static CONFIGURED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub(super) fn register<'a>(names: impl Iterator<Item = &'a String>) {
    lock(&CONFIGURED).extend(names.cloned());
}

/// The names of all variables that hold keys.
pub(crate) fn secret_variables() -> Vec<String> {
    lock(&CONFIGURED).iter().cloned().chain(ALWAYS_SECRET.map(String::from)).collect()
}

/// The keys that this process knows, each with where it came from.
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn from_environment() -> Self {
        let mut secrets = Self(Vec::new());
        for name in secret_variables() {
            // The signing key may be a path, and a header's value may be `Bearer <key>`.
            let value = variable(&name).filter(|value| !std::path::Path::new(value).exists());
            if let Some(key) =
                value.as_deref().and_then(|value| value.split_whitespace().max_by_key(|word| word.len()))
            {
                secrets.add(&name, key);
            }
        }
        secrets
    }

    pub fn add(&mut self, name: &str, value: &str) {
        // Some JSON writers escape a slash.
        let spellings = BTreeSet::from([value.to_owned(), value.replace('/', "\\/")]);
        self.0.extend(spellings.into_iter().map(|spelling| (name.to_owned(), spelling)));
        // Longest first, so that a key that contains another is removed whole.
        self.0.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    }

    /// The name of a key that `text` holds.
    pub fn found_in(&self, text: &str) -> Option<&str> {
        let found = self.0.iter().find(|(_, key)| key.len() >= SHORTEST_KEY && text.contains(key));
        found.map(|(name, _)| name.as_str())
    }

    /// `text` without keys.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_from(SHORTEST_KEY, text)
    }

    /// A server's or a program's message without keys, short ones included.
    pub fn redact_message(&self, message: &str) -> String {
        self.redact_from(6, message).into_owned()
    }

    fn redact_from<'a>(&self, shortest: usize, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for (_, key) in self.0.iter().filter(|(_, key)| key.len() >= shortest) {
            if text.contains(key) {
                text = text.replace(key, "[redacted]").into();
            }
        }
        text
    }
}
