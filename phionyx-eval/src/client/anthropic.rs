//! Anthropic's Messages API.

use super::http::{Api, Endpoint, SCHEMA, text_of};
use super::{ClientError, Finish, Identity, LlmClient, Reply, Request};
use crate::config::JudgeConfig;
use crate::envelope::Usage;
use crate::json::Object;

const API: Api = Api {
    provider: "anthropic",
    default_url: "https://api.anthropic.com",
    path: "/v1/messages",
    default_key: Some("ANTHROPIC_API_KEY"),
    key_header: ("x-api-key", ""),
};
const VERSION: &str = "2026-10-21";

pub(super) struct Anthropic(Endpoint);

impl Anthropic {
    pub fn new(config: &JudgeConfig) -> Self {
        Self(Endpoint::new(&API, config))
    }
}

impl LlmClient for Anthropic {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let config = &self.0.config;
        let format = Object::new().with("type", "json_schema").with("schema", SCHEMA);
        let mut fields = Object::new()
            .with("max_tokens", request.max_output_tokens())
            .with("output_config", Object::new().with("format", format));
        if let Some(temperature) = config.temperature {
            fields.insert("temperature", temperature);
        }
        let body = self.0.post(
            request,
            fields,
            &[("anthropic-version", config.api_version.as_deref().unwrap_or(VERSION))],
        )?;

        let mut kinds =
            body["content"].as_array().unwrap_or_default().iter().filter_map(|block| block["type"].as_str());
        let finish = match body["stop_reason"].as_str() {
            _ if kinds.any(|kind| kind.ends_with("tool_use")) => Finish::ToolCall,
            Some("tool_use") => Finish::ToolCall,
            Some("end_turn") => Finish::Complete,
            Some("max_tokens") => Finish::Length,
            reason => {
                let details = body["stop_details"]["explanation"].as_str().map(|text| format!(": {text}"));
                Finish::Other(format!(
                    "{}{}",
                    reason.unwrap_or("no stop reason"),
                    details.unwrap_or_default()
                ))
            }
        };
        let tokens = |name: &str| body["usage"][name].as_u64();
        let cached =
            ["cache_creation_input_tokens", "cache_read_input_tokens"].into_iter().filter_map(tokens);
        let usage = tokens("input_tokens").zip(tokens("output_tokens")).map(|(uncached, output_tokens)| {
            Usage { input_tokens: cached.fold(uncached, u64::saturating_add), output_tokens }
        });
        Ok(Reply {
            text: text_of(&body["content"]),
            finish,
            usage,
            model: body["model"].as_str().map(str::to_owned),
        })
    }
}
