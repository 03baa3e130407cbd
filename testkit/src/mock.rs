//! An HTTP server on loopback that stands in for a judge. It tests our code and judges nothing.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A request that the mock received.
#[derive(Clone, Debug)]
pub struct Received {
    /// How many came before it.
    pub number: usize,
    /// The path and query.
    pub path: String,
    /// The headers, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The body as sent.
    pub raw: String,
    /// The body, parsed.
    pub body: Value,
}

impl Received {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The prompt.
    pub fn prompt(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap_or_default()
    }

    /// A valid reply to this OpenAI-style request, giving every criterion `share` of its scale.
    pub fn scored(&self, share: f64) -> Response {
        let schema = &self.body["response_format"]["json_schema"]["schema"]["properties"];
        let Some(criteria) = schema["scores"]["properties"].as_object() else {
            return Response::reply(&json!({"rationale": "Mock reason.", "score": share}).to_string());
        };
        let entry = |criterion: &Value| {
            let scale = criterion["properties"]["score"]["enum"].as_array().unwrap();
            json!({"rationale": "Mock reason.", "score": scale[(share * (scale.len() - 1) as f64).round() as usize]})
        };
        let scores: serde_json::Map<_, _> =
            criteria.iter().map(|(name, criterion)| (name.clone(), entry(criterion))).collect();
        Response::reply(&json!({"scores": scores, "rationale": "Mock summary."}).to_string())
    }
}

/// What the mock answers.
#[derive(Clone, Debug)]
pub struct Response {
    status: u16,
    headers: String,
    /// The body, which a test may edit. A string is sent as it is.
    pub body: Value,
    cut: bool,
}

impl Response {
    /// Any status and body.
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: String::new(), body, cut: false }
    }

    /// An OpenAI-style completion that says `text`.
    pub fn reply(text: &str) -> Self {
        Self::new(
            200,
            json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}),
        )
    }

    /// An OpenAI-style error.
    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"error": {"message": message}}))
    }

    /// With one more header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// With OpenAI-style token counts.
    pub fn usage(mut self, input: u64, output: u64) -> Self {
        self.body["usage"] = json!({"prompt_tokens": input, "completion_tokens": output});
        self
    }

    /// Closes the connection halfway through the body.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }
}

struct State {
    answer: Box<dyn Fn(&Received) -> Response + Send + Sync>,
    received: Mutex<Vec<Received>>,
    stopped: AtomicBool,
}

/// The server. It stops when dropped.
pub struct Mock {
    address: SocketAddr,
    state: Arc<State>,
}

impl Mock {
    /// Serves each request with `answer`, on a thread for each connection.
    pub fn start(answer: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state =
            Arc::new(State { answer: Box::new(answer), received: Mutex::default(), stopped: false.into() });
        let mock = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.stopped.load(SeqCst)) {
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        mock
    }

    /// Gives no marks to a prompt that holds `FALSE`,
    /// an unreadable reply to one that holds `GARBLE`, and full marks to the rest.
    pub fn by_keyword() -> Self {
        Self::start(|request| match request.prompt() {
            prompt if prompt.contains("GARBLE") => Response::reply("I would rather not say."),
            prompt => request.scored(if prompt.contains("FALSE") { 0.0 } else { 1.0 }),
        })
    }

    /// `http://127.0.0.1:<port>`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A `[judge]` table that names this server, to which more keys may be appended.
    pub fn config(&self) -> String {
        format!("[judge]\nprovider = \"openai\"\nmodel = \"mock\"\nbase_url = \"{}/v1\"\n", self.url())
    }

    /// The requests so far.
    pub fn received(&self) -> Vec<Received> {
        self.state.received.lock().unwrap().clone()
    }

    /// How many requests have come.
    pub fn calls(&self) -> usize {
        self.state.received.lock().unwrap().len()
    }

    /// Stops listening, as a server that was shut down.
    pub fn stop(&self) {
        if !self.state.stopped.swap(true, SeqCst) {
            let _ = TcpStream::connect(self.address);
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.stop();
    }
}

fn serve(mut stream: &TcpStream, state: &State) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let path = head.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        let mut request = Received {
            number: 0,
            path,
            headers: head.filter_map(header).collect(),
            raw: String::new(),
            body: Value::Null,
        };
        let length = request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
        reader
            .by_ref()
            .take(length)
            .read_to_string(&mut request.raw)
            .ok()
            .filter(|_| !state.stopped.load(SeqCst))?;
        request.body = serde_json::from_str(&request.raw).unwrap_or_default();
        {
            let mut received = state.received.lock().unwrap();
            request.number = received.len();
            received.push(request.clone());
        }
        let Response { status, headers, body, cut } = (state.answer)(&request);
        let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
        let whole =
            format!("HTTP/1.1 {status} Mock\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len());
        stream
            .write_all(&whole.as_bytes()[..whole.len() - if cut { body.len() / 2 } else { 0 }])
            .ok()
            .filter(|()| !cut)?;
    }
}
