//! OpenAI's Chat Completions, and the servers that follow it.

use std::sync::atomic::{AtomicBool, Ordering};

use super::failure::is_too_long;
use super::http::{Api, Endpoint, SCHEMA, calls_tool, text_of};
use super::{ClientError, Finish, Identity, LlmClient, Reply, Request, Transient};
use crate::config::JudgeConfig;
use crate::envelope::Usage;
use crate::json::{Json, Object};

const API: Api = Api {
    provider: "openai",
    default_url: "https://api.openai.com/v1",
    path: "/chat/completions",
    default_key: Some("OPENAI_API_KEY"),
    key_header: ("authorization", "Bearer "),
};

pub(super) struct OpenAi {
    endpoint: Endpoint,
    /// Whether the output limit is sent as `max_completion_tokens` rather than `max_tokens`.
    newer_limit_name: AtomicBool,
}

impl OpenAi {
    pub fn new(config: &JudgeConfig) -> Self {
        let endpoint = Endpoint::new(&API, config);
        let newer = [".openai.com", ".azure.com"].iter().any(|domain| endpoint.host().ends_with(domain));
        Self { endpoint, newer_limit_name: newer.into() }
    }
}

impl LlmClient for OpenAi {
    fn identity(&self) -> Identity {
        self.endpoint.identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let newer = self.newer_limit_name.load(Ordering::Relaxed);
        let schema = Object::new().with("name", "judgment").with("strict", true).with("schema", SCHEMA);
        let mut fields = Object::new()
            .with(if newer { "max_completion_tokens" } else { "max_tokens" }, request.max_output_tokens())
            .with("response_format", Object::new().with("type", "json_schema").with("json_schema", schema));
        if let Some(temperature) = self.endpoint.config.temperature {
            fields.insert("temperature", temperature);
        }
        if self.endpoint.host() == "openrouter.ai" {
            // Left to itself it may drop the schema, and cut the middle out of a long prompt.
            fields.insert("provider", Object::new().with("require_parameters", true));
            fields.insert(
                "plugins",
                vec![Object::new().with("id", "context-compression").with("enabled", false)],
            );
        }
        match self.endpoint.post(request, fields, &[]) {
            Err(ClientError::Rejected(message)) if refuses_limit_name(&message) => {
                self.newer_limit_name.store(!newer, Ordering::Relaxed);
                Err(ClientError::Transient { message, wait: None, cause: Transient::Reworded })
            }
            answer => read(&answer?),
        }
    }
}

fn refuses_limit_name(message: &str) -> bool {
    (message.contains("max_tokens") || message.contains("max_completion_tokens")) && !is_too_long(message)
}

fn read(body: &Json) -> Result<Reply, ClientError> {
    let choice = &body["choices"][0];
    if choice.is_null() {
        return Err(ClientError::Failed(format!(
            "the server's answer has no `choices`; check `provider` and `base_url`. It sent: {body}"
        )));
    }
    let message = &choice["message"];
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let finish = match (refusal, choice["finish_reason"].as_str().map(str::to_ascii_lowercase).as_deref()) {
        (Some(refusal), _) => Finish::Other(format!("refusal: {refusal}")),
        (_, Some("tool_calls" | "function_call")) => Finish::ToolCall,
        _ if calls_tool(message) => Finish::ToolCall,
        (_, None | Some("stop" | "eos" | "eos_token" | "end_turn")) => Finish::Complete,
        (_, Some("length")) => Finish::Length,
        (_, Some(other)) => Finish::Other(other.to_owned()),
    };
    let tokens = |name: &str| body["usage"][name].as_u64();
    let usage = tokens("prompt_tokens").and_then(|input_tokens| {
        // Some servers leave reasoning out of the completion's count, but not out of the total.
        let beyond_prompt = tokens("total_tokens").map(|total| total.saturating_sub(input_tokens));
        Some(Usage { input_tokens, output_tokens: tokens("completion_tokens").max(beyond_prompt)? })
    });
    Ok(Reply {
        text: text_of(&message["content"]),
        finish,
        usage,
        model: body["model"].as_str().map(str::to_owned),
    })
}
