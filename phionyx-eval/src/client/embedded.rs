//! The embedded judge's two ends. The model runs in the installed `phionyx-eval` command, so that it
//! never enters a user's test build; a test process starts that once and talks to it in JSON lines.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ClientError, Identity, LlmClient, Reply, Request, failure};
use crate::config::{JudgeConfig, secret_variables};
use crate::json::Object;
use crate::rubric::Rubric;
use crate::threads::lock;

const MODEL: &str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";
/// The weights' digest and the version of the adapter and logic around them. Raise the version whenever
/// a score can change, so that recordings are made again.
const REVISION: &str = "sha256:06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707 logic:4";

/// Long enough for a first download on a slow line.
const START_PATIENCE: Duration = Duration::from_secs(3600);
const INSTALL: &str = "Install the command that matches this version (`cargo install --locked --git <url> phionyx-eval-cli`), \
                       or point PHIONYX_EVAL_BIN at it";
const CONFIGURE: &str = "Name a language model in phionyx-eval.toml:\n\n\
                         [judge]\nprovider = \"openai\"   # or \"anthropic\", \"ollama\", \"command\"\nmodel = \"<model name>\"";

/// The model's answer: a score from 0 to 10, and why.
pub type Assessment = (u8, String);

#[derive(Serialize, Deserialize)]
struct Asked {
    id: u64,
    claim: String,
    evidence: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Said {
    Revision(String),
    Loaded(Result<(), String>),
    Answer(u64, Result<Assessment, String>),
}

/// Serves requests from standard input until it closes, then ends the process. `load` gives the
/// function that assesses a claim against evidence.
pub fn serve<A>(load: impl FnOnce() -> Result<A, String> + Send) -> !
where
    A: Fn(&str, &str) -> Result<Assessment, String> + Send + Sync,
{
    let say = |said: &Said| {
        let _ = writeln!(io::stdout().lock(), "{}", serde_json::to_string(said).unwrap_or_default());
    };
    // A thread that dies alone would leave its caller waiting.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101)
    }));
    say(&Said::Revision(REVISION.into()));
    let model = &OnceLock::new();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            say(&Said::Loaded(model.get_or_init(load).as_ref().map(drop).map_err(String::clone)))
        });
        for asked in io::stdin().lines().map_while(|line| serde_json::from_str::<Asked>(&line.ok()?).ok()) {
            scope.spawn(move || {
                let assess = model.wait().as_ref().map_err(String::clone);
                say(&Said::Answer(asked.id, assess.and_then(|assess| assess(&asked.claim, &asked.evidence))));
            });
        }
        std::process::exit(0)
    })
}

pub(super) struct Embedded {
    program: PathBuf,
    model_dir: Option<PathBuf>,
    worker: OnceLock<Result<Worker, String>>,
}

/// Who waits for which answer; `None` once the worker has gone.
type Waiting = Arc<Mutex<Option<HashMap<u64, mpsc::Sender<Result<Assessment, String>>>>>>;

struct Worker {
    input: Mutex<ChildStdin>,
    waiting: Waiting,
    next_id: AtomicU64,
}

impl Embedded {
    pub fn new(config: &JudgeConfig, program: &Path) -> Self {
        let model_dir = config.model_dir.as_ref().map(|folder| config.folder.join(folder));
        Self { program: program.to_owned(), model_dir, worker: OnceLock::new() }
    }

    fn start(&self) -> Result<Worker, String> {
        let mut command = Command::new(&self.program);
        command.arg("worker").args(&self.model_dir).stdin(Stdio::piped()).stdout(Stdio::piped());
        for name in secret_variables() {
            command.env_remove(name);
        }
        let program = self.program.display();
        let mut child = command.spawn().map_err(|error| {
            format!("the embedded judge runs in `{program}`, which could not be started ({error}). {INSTALL}")
        })?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("the worker has no pipes")?;

        let (waiting, (progress, news)): (Waiting, _) =
            (Arc::new(Mutex::new(Some(HashMap::new()))), mpsc::channel());
        let callers = waiting.clone();
        std::thread::spawn(move || {
            for said in
                BufReader::new(output).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
            {
                match said {
                    Said::Answer(id, answer) => drop(
                        lock(&callers)
                            .as_mut()
                            .and_then(|all| all.remove(&id))
                            .map(|caller| caller.send(answer)),
                    ),
                    other => drop(progress.send(other)),
                }
            }
            *lock(&callers) = None;
            drop(progress);
            let _ = child.wait();
        });
        if !matches!(news.recv_timeout(Duration::from_secs(60)), Ok(Said::Revision(revision)) if revision == REVISION)
        {
            return Err(format!("`{program}` does not hold this version's embedded judge. {INSTALL}"));
        }
        match news.recv_timeout(START_PATIENCE) {
            Ok(Said::Loaded(loaded)) => {
                loaded.map(|()| Worker { input: input.into(), waiting, next_id: 0.into() })
            }
            _ => {
                Err("the embedded model did not finish loading: see any message above, and run again".into())
            }
        }
    }
}

impl Worker {
    fn ask(&self, request: &Request) -> Result<Assessment, ClientError> {
        let gone = || {
            ClientError::Failed("the embedded judge stopped before it answered: see any message above".into())
        };
        let (id, (caller, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        lock(&self.waiting).as_mut().ok_or_else(gone)?.insert(id, caller);
        let asked = Asked { id, claim: request.claim().into(), evidence: request.evidence().into() };
        let line = serde_json::to_string(&asked).unwrap_or_default() + "\n";
        lock(&self.input).write_all(line.as_bytes()).map_err(|_| gone())?;
        match answer.recv_timeout(request.timeout()) {
            Ok(answer) => answer.map_err(ClientError::Unavailable),
            Err(mpsc::RecvTimeoutError::Timeout) => Err(failure::timed_out(request.timeout())),
            Err(mpsc::RecvTimeoutError::Disconnected) => Err(gone()),
        }
    }
}

impl LlmClient for Embedded {
    fn identity(&self) -> Identity {
        Identity { settings: REVISION.into(), ..Identity::new("embedded", MODEL) }
    }

    fn complete(&self, request: &Request) -> Result<Reply, ClientError> {
        let rubric = request.rubric();
        let asks_the_same = |grounded: Rubric| {
            (grounded.description(), grounded.criteria(), grounded.scale())
                == (rubric.description(), rubric.criteria(), rubric.scale())
        };
        if !Rubric::built_in("grounded").is_some_and(asks_the_same) {
            let problem = format!(
                "the embedded judge scores only the built-in `grounded` rubric, not `{}`",
                rubric.name()
            );
            return Err(ClientError::Unavailable(format!("{problem}. {CONFIGURE}")));
        }
        let worker = self.worker.get_or_init(|| self.start()).as_ref();
        let (score, rationale) =
            worker.map_err(|problem| ClientError::Unavailable(problem.clone()))?.ask(request)?;
        let entry = Object::new().with("rationale", rationale).with("score", u64::from(score));
        Ok(Object::new()
            .with("scores", Object::new().with(&rubric.criteria()[0].name, entry))
            .to_string()
            .into())
    }
}
