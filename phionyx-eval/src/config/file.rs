//! The shape of `phionyx-eval.toml`, and what makes it valid.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error as _};
use toml::Spanned;

use crate::json::Object;
use crate::signing::PublicKey;
use crate::text::{line_of, read_text};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct ConfigFile {
    pub judge: JudgeConfig,
    pub judges: BTreeMap<String, JudgeConfig>,
    pub budget: Budget,
    pub trusted_keys: Vec<PublicKey>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tables {
    judge: Option<Spanned<JudgeConfig>>,
    judges: BTreeMap<String, Spanned<JudgeConfig>>,
    budget: Budget,
    trust: TrustTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TrustTable {
    keys: Vec<Spanned<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Provider {
    #[default]
    Embedded,
    OpenAi,
    Anthropic,
    Ollama,
    Command,
}

/// `[judge]` or `[judges.NAME]`. `docs/judges.md` describes each key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct JudgeConfig {
    pub provider: Provider,
    pub model: Option<String>,
    pub model_dir: Option<PathBuf>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub api_version: Option<String>,
    pub headers_env: BTreeMap<String, String>,
    pub extra_body: Object,
    pub command: Vec<String>,
    pub concurrency: Option<NonZeroUsize>,
    #[serde(deserialize_with = "seconds")]
    pub timeout_seconds: Option<f64>,
    pub max_retries: Option<u32>,
    pub max_input_tokens: Option<NonZeroU64>,
    pub max_output_tokens: Option<NonZeroU64>,
    pub max_total_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "amount")]
    pub temperature: Option<f64>,
    #[serde(deserialize_with = "amount")]
    pub input_price: Option<f64>,
    #[serde(deserialize_with = "amount")]
    pub output_price: Option<f64>,
    /// The configuration file's folder, where `command` runs and `model_dir` starts.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// `[budget]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    pub max_calls: Option<u64>,
    #[serde(deserialize_with = "amount")]
    pub max_cost: Option<f64>,
    currency: Option<String>,
}

impl Budget {
    pub fn currency(&self) -> &str {
        self.currency.as_deref().unwrap_or("USD")
    }
}

fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let value = Some(f64::deserialize(deserializer)?).filter(|value| (0.0..=1e9).contains(value));
    value.map(Some).ok_or_else(|| D::Error::custom("expected a number from 0 to 1,000,000,000"))
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let value = Some(f64::deserialize(deserializer)?).filter(|value| (0.001..=86_400.0).contains(value));
    value.map(Some).ok_or_else(|| D::Error::custom("expected a number of seconds above 0, up to a day"))
}

/// Parses the TOML `text` of the file at `path`. The error does not quote the line, which may hold a key.
pub(crate) fn from_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        Error::file(path, error.span().map(|span| line_of(text, span.start)), error.message().trim())
    })
}

pub(super) fn read(path: &Path) -> Result<ConfigFile> {
    parse(path, &read_text(path)?)
}

pub(super) fn parse(path: &Path, text: &str) -> Result<ConfigFile> {
    let tables: Tables = from_toml(path, text)?;
    let at = |offset: usize, problem: String| Error::file(path, line_of(text, offset), problem);
    let checked = |judge: Spanned<JudgeConfig>| {
        if let Err((key, problem)) = judge.get_ref().check() {
            // Point at the key if the table has it, else at the table.
            let start = judge.span().start;
            return Err(at(
                start + text[start..].find(&format!("\n{key}")).map_or(0, |found| found + 1),
                problem,
            ));
        }
        Ok(JudgeConfig { folder: path.parent().unwrap_or(path).to_owned(), ..judge.into_inner() })
    };
    let key = |key: &Spanned<String>| {
        key.get_ref().parse().map_err(|error: Error| at(key.span().start, error.to_string()))
    };
    Ok(ConfigFile {
        judge: tables.judge.map(checked).transpose()?.unwrap_or_default(),
        judges: tables
            .judges
            .into_iter()
            .map(|(name, judge)| Ok((name, checked(judge)?)))
            .collect::<Result<_>>()?,
        budget: tables.budget,
        trusted_keys: tables.trust.keys.iter().map(key).collect::<Result<_>>()?,
    })
}

/// Request fields that `extra_body` may not set: each would undo a guarantee about judges.
const RESERVED_FIELDS: [&str; 16] = [
    "model",
    "messages",
    "system",
    "stream",
    "n",
    "tools",
    "tool_choice",
    "functions",
    "function_call",
    "mcp_servers",
    "web_search_options",
    "plugins",
    "truncate",
    "shift",
    "max_tokens",
    "max_completion_tokens",
];

impl JudgeConfig {
    /// The variables whose values are secret.
    pub fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.api_key_env.iter().chain(self.headers_env.values())
    }

    /// The key at fault and what is wrong with it.
    fn check(&self) -> Result<(), (&'static str, String)> {
        let provider = format!("{:?}", self.provider).to_lowercase();
        let http = !matches!(self.provider, Provider::Embedded | Provider::Command);
        let misplaced = [
            ("model", self.model.is_some() && self.provider == Provider::Embedded),
            ("model_dir", self.model_dir.is_some() && self.provider != Provider::Embedded),
            ("command", !self.command.is_empty() && self.provider != Provider::Command),
            ("api_version", self.api_version.is_some() && self.provider != Provider::Anthropic),
            ("api_key_env", self.api_key_env.is_some() && self.provider == Provider::Embedded),
            ("base_url", self.base_url.is_some() && !http),
            ("headers_env", !self.headers_env.is_empty() && !http),
            ("extra_body", !self.extra_body.is_empty() && !http),
            ("temperature", self.temperature.is_some() && !http),
        ];
        if let Some((key, _)) = misplaced.into_iter().find(|(_, misplaced)| *misplaced) {
            return Err((
                key,
                format!("`{key}` does not apply to provider \"{provider}\": remove it, or set `provider`"),
            ));
        }
        if http && self.model.as_ref().is_none_or(|model| model.trim().is_empty()) {
            return Err(("provider", format!("provider \"{provider}\" needs a model: add model = \"...\"")));
        }
        if self.provider == Provider::Command && self.command.is_empty() {
            return Err((
                "provider",
                "provider \"command\" needs command = [\"program\", \"argument\"]".into(),
            ));
        }
        if self.input_price.is_some() != self.output_price.is_some() {
            let given = if self.input_price.is_some() { "input_price" } else { "output_price" };
            return Err((given, "give both `input_price` and `output_price`, per million tokens".into()));
        }
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
        };
        if !self.secret_variables().all(is_name) {
            let key = if self.api_key_env.iter().all(is_name) { "headers_env" } else { "api_key_env" };
            return Err((
                key,
                format!("`{key}` takes the name of an environment variable, not the key itself"),
            ));
        }
        if let Some(field) = RESERVED_FIELDS.iter().find(|field| self.extra_body.get(field).is_some()) {
            return Err((
                "extra_body",
                format!("`extra_body` may not set `{field}`, which phionyx-eval controls: remove it"),
            ));
        }
        let is_plain_url = |url: &ureq::http::Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        if self.base_url.as_ref().is_some_and(|url| !url.parse().is_ok_and(|url| is_plain_url(&url))) {
            return Err((
                "base_url",
                "`base_url` must start with http:// or https://, and hold no user or password".into(),
            ));
        }
        Ok(())
    }
}
