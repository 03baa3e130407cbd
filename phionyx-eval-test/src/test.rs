//! One judged test, from its arguments to its assertion.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::Instant;

use phionyx_eval::text::printable;
use phionyx_eval::{
    Cases, Config, Evaluator, Expect, Gate, Home, LlmAsJudge, Policy, Row, Rows, Rubric, Run, RunId,
    catch_body, recording_path,
};
use serde::de::DeserializeOwned;

use crate::bridge::{self, BodyFuture, SyncBody};
use crate::failure::Misses;
use crate::hint;
use crate::returns::{IntoCases, IntoRubric};
use crate::site::{Site, TestName};
use crate::snapshot::Snapshot;

const DEFAULT_CONCURRENCY: usize = 8;

/// Fails the test, at the user's line, if `result` says so.
#[track_caller]
pub fn conclude(result: Result<(), String>) {
    if let Err(message) = result {
        panic!("\n{message}");
    }
}

/// The arguments of `#[judged]`, each set by the method of its name.
pub struct Test {
    site: &'static Site,
    rubric: Result<Rubric, String>,
    threshold: Option<f64>,
    policy: Policy,
    min_passes: Option<u32>,
    cases: Option<PathBuf>,
    concurrency: usize,
    samples: u32,
    judges: &'static [&'static str],
    client: Option<LlmAsJudge>,
    include_transcript: bool,
    snapshot: Option<Snapshot>,
    live: bool,
}

macro_rules! setters {
    ($($name:ident($($value:ident: $kind:ty),*) |$test:ident| $set:expr;)*) => {$(
        pub fn $name(self, $($value: $kind),*) -> Self {
            let mut $test = self;
            $set;
            $test
        }
    )*};
}

#[doc(hidden)]
impl Test {
    pub fn new(site: &'static Site) -> Self {
        Self {
            site,
            rubric: Err("no rubric is named".into()),
            threshold: None,
            policy: Policy::default(),
            min_passes: None,
            cases: None,
            concurrency: DEFAULT_CONCURRENCY,
            samples: 1,
            judges: &[],
            client: None,
            include_transcript: false,
            snapshot: None,
            live: false,
        }
    }

    setters! {
        rubric(rubric: impl IntoRubric) |test| test.rubric = rubric.into_rubric(&test.site.package_folder());
        threshold(threshold: f64) |test| test.threshold = Some(threshold);
        expect_fail() |test| test.policy.expect = Expect::Fail;
        allow_uncertain() |test| test.policy.allow_uncertain = true;
        cases(path: impl AsRef<Path>) |test| test.cases = Some(test.site.package_folder().join(path));
        concurrency(bodies: usize) |test| test.concurrency = bodies;
        min_pass_rate(share: f64) |test| test.policy.min_pass_rate = share;
        repeat(runs: u32) |test| test.policy.repeat = runs;
        min_passes(runs: u32) |test| test.min_passes = Some(runs);
        samples(votes: u32) |test| test.samples = votes;
        judge(names: &'static [&'static str]) |test| test.judges = names;
        client(client: impl Into<LlmAsJudge>) |test| test.client = Some(client.into());
        include_transcript() |test| test.include_transcript = true;
        snapshot(verdicts_only: bool, assert: fn(&str, &str)) |test| test.snapshot = Some(Snapshot::new(verdicts_only, assert));
        live() |test| test.live = true;
    }

    /// A body with no parameters. Taking a function pointer compiles this once, not once a test.
    pub fn plain<R: IntoCases>(self, body: fn() -> R) -> Result<(), String> {
        self.once(body)
    }

    pub fn once<R: IntoCases>(self, body: impl FnOnce() -> R) -> Result<(), String> {
        let ready = self.prepare(|_| Ok(Rows::single()))?;
        // On the test's own thread, and not at all if its result could not be judged.
        let cases = ready.problem.clone().map_or_else(|| catch_body(|| body().into_cases()), Err);
        let cases = Mutex::new(Some(cases));
        ready
            .evaluate(&|_| cases.lock().ok().and_then(|mut cases| cases.take()).unwrap_or(Ok(Vec::new())))
            .conclude()
    }

    pub fn each<T: DeserializeOwned, R: IntoCases>(self, body: impl Fn(T) -> R + Sync) -> Result<(), String> {
        self.prepare(Rows::open::<T>)?.evaluate(&|row| body(row.decode()?).into_cases()).conclude()
    }

    pub async fn once_async<R: IntoCases>(self, body: impl AsyncFnOnce() -> R) -> Result<(), String> {
        let mut future: Option<BodyFuture> = Some(Box::pin(async { body().await.into_cases() }));
        let ready = self.prepare(|_| Ok(Rows::single()))?;
        ready
            .run_async(&mut move |_| future.take().unwrap_or_else(|| Box::pin(async { Ok(Vec::new()) })))
            .await
    }

    pub async fn each_async<T: DeserializeOwned, R: IntoCases>(
        self,
        body: impl AsyncFn(T) -> R,
    ) -> Result<(), String> {
        let (ready, body) = (self.prepare(Rows::open::<T>)?, &body);
        ready.run_async(&mut |row| Box::pin(async move { body(row.decode()?).await.into_cases() })).await
    }

    /// Everything short of running a body. Once the run is open, a mistake in the test is no `Err`: it
    /// becomes an `invalid` envelope, so that the chain shows the test as red.
    fn prepare(mut self, open: fn(&Path) -> phionyx_eval::Result<Rows>) -> Result<Ready, String> {
        let (site, name, snapshot) = (self.site, self.site.test_name(), self.snapshot.take());
        let stopped = |problem: &str| format!("`{}` was not judged: {}", name.filter, printable(problem));
        let run = shared_run(site).map_err(|problem| stopped(&problem))?;
        let ((mut evaluator, rows), problem) =
            match enter(site, &name).and_then(|()| self.evaluator(run, &name, open)) {
                Ok(planned) => (planned, None),
                Err(problem) => {
                    let rubric = Rubric::free_text("none").and_then(|rubric| rubric.with_name("unknown"));
                    let rubric = rubric.map_err(|error| stopped(&error.to_string()))?;
                    ((Evaluator::new(run, &name.full, rubric, Vec::new()), Rows::single()), Some(problem))
                }
            };
        evaluator.origin = site.origin();
        Ok(Ready { run, site, name, evaluator, rows, snapshot, problem })
    }

    fn evaluator(
        self,
        run: &'static Run,
        name: &TestName,
        open: fn(&Path) -> phionyx_eval::Result<Rows>,
    ) -> Result<(Evaluator<'static>, Rows), String> {
        let (rubric, config) = (self.rubric?, run.config());
        let build = || -> phionyx_eval::Result<_> {
            let threshold = self.threshold.unwrap_or(rubric.threshold());
            let judges = match (self.client, self.judges) {
                (Some(client), _) => vec![client],
                (None, []) => vec![run.judge(None)?],
                (None, names) => names.iter().map(|name| run.judge(Some(name))).collect::<Result<_, _>>()?,
            };
            let mut evaluator = Evaluator::new(run, &name.full, rubric.with_threshold(threshold)?, judges);
            evaluator.policy =
                Policy { min_passes: self.min_passes.unwrap_or(self.policy.repeat), ..self.policy };
            evaluator.policy.check()?;
            (evaluator.samples, evaluator.concurrency) = (self.samples, self.concurrency);
            (evaluator.include_transcript, evaluator.mode) =
                (self.include_transcript, config.mode(self.live));
            evaluator.recording =
                (!self.live).then(|| recording_path(&self.site.source_folder(&config.root), &name.full));
            let rows = match (&self.cases, &config.only_case) {
                (None, _) => Rows::single(),
                (Some(path), None) => open(path)?,
                (Some(path), Some(id)) => open(path)?.only(id)?,
            };
            Ok((evaluator, rows))
        };
        build().map_err(|error| error.to_string())
    }
}

/// The run that all of this process's tests write to.
fn shared_run(site: &Site) -> Result<&'static Run, String> {
    static RUN: OnceLock<Result<Run, String>> = OnceLock::new();
    let open = || {
        let config = Config::for_package(&site.package_folder())?;
        let (home, id) = (Home::for_test(&config), RunId::for_test(&config));
        Run::open(config, &home, &id)
    };
    let run =
        RUN.get_or_init(|| open().map_err(|error| error.to_string())).as_ref().map_err(String::clone)?;
    static HOOK: Once = Once::new();
    HOOK.call_once(|| redact_panics(run));
    Ok(run)
}

/// A panic is printed before it is caught. One that holds a key is printed without it.
fn redact_panics(run: &'static Run) {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match run.redact(&panic.to_string()) {
        redacted if redacted == panic.to_string() => usual(panic),
        redacted => eprintln!("{redacted}"),
    }));
}

/// Refuses a second entry under one name. The macro cannot see a `#[test]` above it, and adds another.
fn enter(site: &Site, name: &TestName) -> Result<(), String> {
    static ENTERED: Mutex<BTreeSet<(String, u32)>> = Mutex::new(BTreeSet::new());
    let first = ENTERED.lock().unwrap_or_else(PoisonError::into_inner).insert((name.full.clone(), site.line));
    first.then_some(()).ok_or_else(|| {
        "this test was started twice: make `#[judged]` its first attribute, above `#[test]`".into()
    })
}

/// A test that is ready to run its bodies.
struct Ready {
    run: &'static Run,
    site: &'static Site,
    name: TestName,
    evaluator: Evaluator<'static>,
    rows: Rows,
    snapshot: Option<Snapshot>,
    /// A mistake in the test, which stands in for what its body would give.
    problem: Option<String>,
}

/// A test whose envelopes are written.
struct Evaluated {
    run: &'static Run,
    site: &'static Site,
    name: TestName,
    gate: phionyx_eval::Result<Gate>,
    misses: Misses,
    snapshot: Option<Snapshot>,
}

impl Ready {
    fn evaluate(self, body: SyncBody) -> Evaluated {
        let Self { run, site, name, evaluator, rows, mut snapshot, problem } = self;
        let (start, mut misses, mut called) = (Instant::now(), Misses::default(), false);
        let body = |row: &Row| -> Cases { problem.clone().map_or_else(|| body(row), Err) };
        let gate = evaluator.evaluate(rows, &body, &mut |record, line| {
            called |= record.audit.votes.iter().any(|vote| vote.calls > 0 && vote.provider != "embedded");
            if let Some(snapshot) = &mut snapshot {
                snapshot.add(&record);
            }
            misses.add(record, line);
        });
        if called {
            hint::waited_for_judge(start.elapsed());
        }
        Evaluated { run, site, name, gate, misses, snapshot }
    }

    async fn run_async<'a>(self, body: &mut (dyn FnMut(Row) -> BodyFuture<'a> + 'a)) -> Result<(), String> {
        bridge::drive(move |body| self.evaluate(body), body).await?.conclude()
    }
}

impl Evaluated {
    /// The snapshot and the verdict are checked apart, so that accepting a snapshot cannot turn a wrong
    /// verdict green. It runs on the test's thread, where insta keeps its settings.
    fn conclude(self) -> Result<(), String> {
        let source = || self.site.source_folder(&self.run.config().root);
        let reviewed = self.snapshot.map_or(Ok(()), |snapshot| {
            snapshot.check(self.gate.as_ref().ok(), self.site, &self.name, &source())
        });
        let gate = self.gate.map_err(|error| {
            let problem = printable(&self.run.redact(&error.to_string()));
            format!(
                "`{}` could not be completed, so it does not count as passed: {problem}",
                self.name.filter
            )
        })?;
        if gate.holds() {
            reviewed
        } else {
            Err(self.misses.message(&gate, &self.name, self.run.chain_path()))
        }
    }
}
