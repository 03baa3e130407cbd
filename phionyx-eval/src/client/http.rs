//! What the HTTP providers share: where a request goes, which keys go with it, and one POST.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use ureq::Agent;
use ureq::http::{HeaderName, HeaderValue, Uri};

use super::{ClientError, Identity, Request, Transient, failure};
use crate::config::{JudgeConfig, variable};
use crate::json::{Json, Object, write_string};
use crate::limits::REPLY_BYTES;

/// What differs between providers before a body is written.
pub(super) struct Api {
    pub provider: &'static str,
    pub default_url: &'static str,
    pub path: &'static str,
    /// The variable that holds the key for `default_url`, and for no other address.
    pub default_key: Option<&'static str>,
    /// The header that carries a key, and what precedes the key in it.
    pub key_header: (&'static str, &'static str),
}

pub(super) struct Endpoint {
    api: &'static Api,
    pub config: JudgeConfig,
    url: Uri,
    agent: OnceLock<Agent>,
}

impl Endpoint {
    pub fn new(api: &'static Api, config: &JudgeConfig) -> Self {
        let base = config.base_url.as_deref().unwrap_or(api.default_url);
        let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        // A base may already end in the path, or in its first step, such as `/v1`.
        let base = base.trim_end_matches('/');
        let first_step = &api.path[..api.path.rfind('/').unwrap_or(0)];
        let base = base.strip_suffix(api.path).or_else(|| base.strip_suffix(first_step)).unwrap_or(base);
        let url = format!("{base}{}{query}", api.path).parse().unwrap_or_default();
        Self { api, config: config.clone(), url, agent: OnceLock::new() }
    }

    pub fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    pub fn identity(&self) -> Identity {
        let config = &self.config;
        let settings = Object::new()
            .with("url", self.url.to_string())
            .with("temperature", config.temperature)
            .with("max_output_tokens", config.max_output_tokens.map(u64::from))
            .with("api_version", config.api_version.clone())
            .with("extra_body", config.extra_body.clone());
        Identity {
            settings: settings.canonical(),
            ..Identity::new(self.api.provider, config.model.clone().unwrap_or_default())
        }
    }

    /// Sends the model, the prompt, `fields` and the user's `extra_body`. A field whose value is
    /// [`SCHEMA`] becomes the reply's schema.
    pub fn post(
        &self,
        request: &Request,
        fields: Object,
        headers: &[(&'static str, &str)],
    ) -> Result<Json, ClientError> {
        let mut builder =
            ureq::http::Request::post(self.url.clone()).header("content-type", "application/json");
        for (name, value) in headers {
            builder = builder.header(*name, *value);
        }
        for (name, value) in self.secret_headers()? {
            builder = builder.header(name, value);
        }
        let sent = builder.body(self.body(request, fields));
        let sent =
            sent.map_err(|error| ClientError::Unavailable(format!("cannot build the request: {error}")))?;
        let failed = |error| self.transport_error(error, request.timeout());
        let mut response =
            self.agent.get_or_init(|| self.new_agent(request.timeout())).run(sent).map_err(failed)?;
        let bytes =
            response.body_mut().with_config().limit(REPLY_BYTES as u64).read_to_vec().map_err(failed)?;

        let (raw, status) = (String::from_utf8_lossy(&bytes), response.status());
        match Json::parse(raw.trim_start_matches('\u{feff}')) {
            Ok(body) if status.is_success() && failure::error_in(&body).is_none() => Ok(body),
            Err(error) if status.is_success() => Err(ClientError::Failed(format!(
                "the server's answer is not JSON ({error}); check `base_url`. It sent: {raw}"
            ))),
            // Written out again, so that a key echoed with JSON escapes is still recognised and removed.
            Ok(body) => Err(failure::classify(
                status.as_u16(),
                response.headers(),
                &body,
                &body.to_string(),
                request.prompt(),
            )),
            Err(_) => Err(failure::classify(
                status.as_u16(),
                response.headers(),
                &Json::Null,
                &raw,
                request.prompt(),
            )),
        }
    }

    fn body(&self, request: &Request, mut fields: Object) -> String {
        fields.insert("model", self.config.model.clone());
        merge(&mut fields, &self.config.extra_body);
        let mut body = fields.to_string().replacen(&Json::from(SCHEMA).to_string(), request.schema(), 1);
        body.pop();
        body.reserve(request.prompt().len() + 256);
        body.push_str(r#","messages":[{"role":"user","content":"#);
        write_string(&mut body, request.prompt(), false);
        body + "}]}"
    }

    /// Keys are read for each request and kept nowhere.
    fn secret_headers(&self) -> Result<Vec<(HeaderName, HeaderValue)>, ClientError> {
        let config = &self.config;
        let key =
            config.api_key_env.as_deref().or(self.api.default_key.filter(|_| config.base_url.is_none()));
        let (key_header, prefix) = self.api.key_header;
        let extra = config.headers_env.iter().map(|(header, source)| (header.as_str(), "", source.as_str()));
        let read = |(header, prefix, source): (&str, &str, &str)| {
            let unusable = |problem: &str| ClientError::Unavailable(format!("{source} {problem}"));
            let value = variable(source)
                .ok_or_else(|| unusable("is not set: export the key in it, or replay a recording"))?;
            let value = HeaderValue::try_from(format!("{prefix}{value}"));
            let mut value =
                value.map_err(|_| unusable("holds a line break or another character that no key has"))?;
            value.set_sensitive(true);
            Ok((
                header.parse().map_err(|_| unusable("is given for a header whose name is not valid"))?,
                value,
            ))
        };
        key.map(|source| (key_header, prefix, source)).into_iter().chain(extra).map(read).collect()
    }

    fn new_agent(&self, timeout: Duration) -> Agent {
        let host = self.host().trim_matches(['[', ']']);
        let local = host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified());
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !local))
            // A limit for each step, because one for the whole makes ureq start a thread for every request.
            .timeout_connect(Some(timeout.min(Duration::from_secs(10))))
            .timeout_send_request(Some(timeout))
            .timeout_send_body(Some(timeout))
            .timeout_recv_response(Some(timeout))
            .timeout_recv_body(Some(timeout))
            .max_idle_connections(1024)
            .max_idle_connections_per_host(1024)
            .input_buffer_size(16 << 10)
            .output_buffer_size(16 << 10)
            .user_agent(concat!("phionyx-eval/", env!("CARGO_PKG_VERSION")));
        #[cfg(feature = "tls")]
        let config = config.tls_config(
            ureq::tls::TlsConfig::builder().root_certs(ureq::tls::RootCerts::PlatformVerifier).build(),
        );
        config.build().new_agent()
    }

    fn transport_error(&self, error: ureq::Error, timeout: Duration) -> ClientError {
        use ureq::Error::{
            BodyExceedsLimit, ConnectionFailed, HostNotFound, Io, Protocol, Timeout, TlsRequired,
        };
        let place = self.url.authority().map_or("", |authority| authority.as_str());
        let transient = |message, cause| ClientError::Transient { message, wait: None, cause };
        let unreachable = || {
            transient(
                format!("cannot reach {place} ({error}): check that the server is running, and `base_url`"),
                Transient::Outage,
            )
        };
        let interrupted =
            || transient(format!("the connection to {place} broke ({error})"), Transient::Interrupted);
        match &error {
            Timeout(ureq::Timeout::Connect) | HostNotFound | ConnectionFailed => unreachable(),
            Timeout(_) => failure::timed_out(timeout),
            BodyExceedsLimit(_) => ClientError::Failed("the reply is over the limit of 4 MiB".into()),
            TlsRequired => ClientError::Unavailable(
                "this build has no TLS: turn on the `tls` feature, or use http://".into(),
            ),
            Protocol(_) => interrupted(),
            Io(cause) => match cause.kind() {
                ErrorKind::InvalidData => ClientError::Fatal(format!(
                    "no secure connection to {place} ({error}): check its certificate, and `base_url`"
                )),
                ErrorKind::UnexpectedEof
                | ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::BrokenPipe => interrupted(),
                _ => unreachable(),
            },
            _ => ClientError::Failed(format!("the request to {place} failed: {error}")),
        }
    }
}

/// Stands for the reply's schema among a request's fields, so that it is not parsed and written again.
pub(super) const SCHEMA: &str = "\0schema";

/// Tables are merged, except that one with a `type` replaces ours whole.
fn merge(fields: &mut Object, extra: &Object) {
    for (key, value) in extra.iter() {
        match (fields.get_mut(key), value) {
            (Some(Json::Object(ours)), Json::Object(theirs)) if theirs.get("type").is_none() => {
                merge(ours, theirs)
            }
            _ => fields.insert(key, value.clone()),
        }
    }
}

/// The text in a message's `content`: a string, or the `text` blocks of a list.
pub(super) fn text_of(content: &Json) -> String {
    let blocks =
        content.as_array().unwrap_or_default().iter().filter(|block| block["type"].as_str() == Some("text"));
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())).collect()
}

/// Whether a chat message calls a tool.
pub(super) fn calls_tool(message: &Json) -> bool {
    message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty())
        || !message["function_call"].is_null()
}
