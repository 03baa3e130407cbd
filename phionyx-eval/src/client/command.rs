//! Any program as a judge: the prompt on standard input, the reply on standard output.

use std::path::Path;
use std::process::Command;

use super::{ClientError, Identity, LlmClient, Reply, Request, failure};
use crate::config::{JudgeConfig, secret_variables};
use crate::json::Json;
use crate::limits::REPLY_BYTES;
use crate::process::{self, Bounds, Unfinished};

pub(super) struct Program(JudgeConfig);

impl Program {
    pub fn new(config: &JudgeConfig) -> Self {
        Self(config.clone())
    }

    fn name(&self) -> &str {
        self.0.command.first().map_or("", String::as_str)
    }
}

impl LlmClient for Program {
    fn identity(&self) -> Identity {
        let model = self.0.model.as_deref().unwrap_or(self.name());
        Identity {
            settings: Json::from(self.0.command.clone()).canonical(),
            ..Identity::new("command", model)
        }
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let (config, name) = (&self.0, self.name());
        let is_path = Path::new(name).components().count() > 1;
        let mut command = Command::new(if is_path { config.folder.join(name) } else { name.into() });
        command.args(config.command.iter().skip(1)).current_dir(&config.folder);
        command.env("PHIONYX_EVAL_SCHEMA", request.schema());
        for other in secret_variables().into_iter().filter(|other| Some(other) != config.api_key_env.as_ref())
        {
            command.env_remove(other);
        }
        let bounds = Bounds { timeout: request.timeout(), output_bytes: REPLY_BYTES, merged: false };
        match process::run(&mut command, request.prompt(), &bounds) {
            Ok(done) if done.status.success() => Ok(done.output.into()),
            Ok(done) => {
                Err(ClientError::Failed(format!("`{name}` failed ({}): {}", done.status, done.errors.trim())))
            }
            Err(error @ Unfinished::NotStarted(_)) => Err(ClientError::Unavailable(format!(
                "`{name}` {error}. Check `command` in the configuration"
            ))),
            Err(Unfinished::TimedOut(timeout)) => Err(failure::timed_out(timeout)),
            Err(error) => Err(ClientError::Failed(format!("`{name}` {error}"))),
        }
    }
}
