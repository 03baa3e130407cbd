//! Ollama's native API. Its OpenAI-compatible one cannot be told not to cut a long prompt.

use super::http::{Api, Endpoint, SCHEMA, calls_tool, text_of};
use super::{ClientError, Finish, Identity, LlmClient, Reply, Request};
use crate::config::JudgeConfig;
use crate::envelope::Usage;
use crate::json::Object;

const API: Api = Api {
    provider: "ollama",
    default_url: "http://127.0.0.1:11434",
    path: "/api/chat",
    default_key: None,
    key_header: ("authorization", "Bearer "),
};

pub(super) struct Ollama(Endpoint);

impl Ollama {
    pub fn new(config: &JudgeConfig) -> Self {
        Self(Endpoint::new(&API, config))
    }
}

impl LlmClient for Ollama {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let mut options = Object::new().with("num_predict", request.max_output_tokens());
        if let Some(temperature) = self.0.config.temperature {
            options.insert("temperature", temperature);
        }
        let fields = Object::new()
            .with("stream", false)
            .with("truncate", false)
            .with("shift", false)
            .with("format", SCHEMA)
            .with("options", options);
        let body = self.0.post(request, fields, &[])?;

        let finish = match body["done_reason"].as_str() {
            _ if calls_tool(&body["message"]) => Finish::ToolCall,
            _ if body["done"] == false.into() => Finish::Other("unfinished".into()),
            None | Some("stop") => Finish::Complete,
            Some("length") => Finish::Length,
            Some(other) => Finish::Other(other.to_owned()),
        };
        let counts = body["prompt_eval_count"].as_u64().zip(body["eval_count"].as_u64());
        let usage = counts.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens });
        Ok(Reply {
            text: text_of(&body["message"]["content"]),
            finish,
            usage,
            model: body["model"].as_str().map(str::to_owned),
        })
    }
}
