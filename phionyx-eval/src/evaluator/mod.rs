//! The one entry point of both the macro and the command. Three stages overlap: bodies turn rows into
//! cases, judges turn cases into records, and one writer signs records into the chain.

mod queue;
mod run;
mod verdict;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use queue::Queue;
pub use run::Run;
use verdict::Judging;

use crate::case::{Case, Origin, Plan, Policy, Slot};
use crate::config::Mode;
use crate::envelope::{Draft, Record};
use crate::gate::{Gate, Gates};
use crate::input::{Row, Rows};
use crate::judge::LlmAsJudge;
use crate::prompt::Question;
use crate::rubric::Rubric;
use crate::store::{Recording, unique_id};
use crate::text::{one_line, panic_message};
use crate::threads::{join, lock};
use crate::{Error, Result};

/// How many records may wait to be written.
const BATCH: usize = 64;

/// The cases that one run of a body gives, or why it gave none.
pub type Cases = Result<Vec<Case>, String>;

/// Runs `body`, turning a panic into the failure of that one run.
pub fn catch_body(body: impl FnOnce() -> Cases) -> Cases {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|panic| Err(format!("the body panicked: {}", panic_message(&*panic))))
}

/// Judges a test's cases into a run's chain, and gives the test's [`Gate`].
///
/// ```no_run
/// use phionyx_eval::{Case, Config, Evaluator, Home, Rows, Rubric, Run, RunId};
///
/// let config = Config::for_current_folder()?;
/// let (home, id) = (Home::for_command(&config), RunId::fresh(&config));
/// let run = Run::open(config, &home, &id)?;
/// let evaluator = Evaluator::new(&run, "nightly", Rubric::from_spec("grounded", ".".as_ref())?, vec![run.judge(None)?]);
/// let rows = Rows::open::<Case>("cases.jsonl".as_ref())?;
/// let gate = evaluator.evaluate(rows, &|row| Ok(vec![row.decode()?]), &mut |_, _| {})?;
/// assert!(gate.holds());
/// # Ok::<(), phionyx_eval::Error>(())
/// ```
#[non_exhaustive]
pub struct Evaluator<'a> {
    run: &'a Run,
    /// The test's full name.
    pub test: String,
    /// Where it is written.
    pub origin: Origin,
    /// When it is green.
    pub policy: Policy,
    /// The rubric for cases that have none of their own.
    pub rubric: Rubric,
    /// The judges, whose votes are pooled.
    pub judges: Vec<LlmAsJudge>,
    /// Votes asked of each judge.
    pub samples: u32,
    /// Whether judges are shown transcripts.
    pub include_transcript: bool,
    /// Bodies running at once.
    pub concurrency: usize,
    /// What is done with the recording.
    pub mode: Mode,
    /// The recording's file, if there is one.
    pub recording: Option<PathBuf>,
}

impl<'a> Evaluator<'a> {
    /// An evaluator that asks each judge once, records nothing, and wants every case to pass.
    pub fn new(run: &'a Run, test: impl Into<String>, rubric: Rubric, judges: Vec<LlmAsJudge>) -> Self {
        Self {
            run,
            test: test.into(),
            origin: Origin::default(),
            policy: Policy::default(),
            rubric,
            judges,
            samples: 1,
            include_transcript: false,
            concurrency: 1,
            mode: Mode::Live,
            recording: None,
        }
    }

    /// Runs `body` on each row, `repeat` times, and judges what it gives. `observe` is given each record,
    /// in the order that [`CaseRun::record`](crate::CaseRun::record) counts, with its line in the chain.
    ///
    /// A red gate is not an `Err`. An envelope or a recording that cannot be written is.
    pub fn evaluate(
        &self,
        rows: Rows,
        body: &(dyn Fn(&Row) -> Cases + Sync),
        observe: &mut (dyn FnMut(Record, u64) + Send),
    ) -> Result<Gate> {
        self.policy.check()?;
        let judging = self.judging(&rows)?;
        let most_judges = self.judges.iter().map(LlmAsJudge::concurrency).max().unwrap_or(1);
        let (cases, (to_write, records)) = (Queue::new(), sync_channel(BATCH));
        let (judge_threads, abandoned) = (AtomicUsize::new(0), AtomicBool::new(false));

        let judge_queued = |to_write: SyncSender<_>| {
            while let Some((slot, case)) = cases.pop() {
                if !abandoned.load(Relaxed) {
                    let _ = to_write
                        .send(judging.judge(slot, case).and_then(|record| Ok((record.draft()?, record))));
                }
            }
        };
        let (fed, written) = std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                self.write(&judging, records, observe).inspect_err(|_| abandoned.store(true, Relaxed))
            });
            // Judging threads start only as cases back up, so a small test starts one.
            let fed = self.feed(rows, body, &|slot, case| {
                if !cases.push((slot, case)) && judge_threads.fetch_add(1, Relaxed) < most_judges {
                    let to_write = to_write.clone();
                    scope.spawn(|| judge_queued(to_write));
                }
                !abandoned.load(Relaxed)
            });
            cases.close();
            drop(to_write);
            (fed, join(writer))
        });

        let gate = fed.and(written);
        let clean =
            gate.as_ref().is_ok_and(|gate| gate.finished && !gate.plan.filtered && gate.is_fully_judged());
        let saved = self.save(&judging, clean);
        gate.and_then(|gate| saved.map(|()| gate))
    }

    fn judging(&self, rows: &Rows) -> Result<Judging<'_>> {
        let plan = Plan {
            test: self.test.clone(),
            origin: self.origin.clone(),
            execution: unique_id(),
            policy: self.policy,
            planned: rows.count,
            filtered: rows.filtered,
        };
        let path = self.recording.as_ref().filter(|_| self.mode != Mode::Live);
        let recording =
            path.map(|path| Recording::open(path, &self.run.locks, self.policy.repeat)).transpose()?;
        Ok(Judging {
            evaluator: self,
            plan,
            question: Arc::new(Question::new(self.rubric.clone())),
            recording,
        })
    }

    /// Runs the bodies, on this thread and more if need be, until `submit` wants no more cases.
    fn feed(
        &self,
        rows: Rows,
        body: &(dyn Fn(&Row) -> Cases + Sync),
        submit: &(dyn Fn(Slot, Case) -> bool + Sync),
    ) -> Result<()> {
        let repeat = self.policy.repeat;
        let threads = rows.count.saturating_mul(repeat.into()).min(self.concurrency as u64);
        let runs = Mutex::new(rows.zip(0..).flat_map(|(row, index)| match row.map(Arc::new) {
            Ok(row) => (0..repeat).map(|run| Ok((row.clone(), index, run))).collect(),
            Err(error) => vec![Err(error)],
        }));
        let next = || lock(&runs).next().transpose();
        let work = || -> Result<()> {
            while let Some((row, index, run)) = next()? {
                if !placed(&row, index, run, catch_body(|| body(&row)))
                    .into_iter()
                    .all(|(slot, case)| submit(slot, case))
                {
                    break;
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            others.into_iter().map(join).fold(own, Result::and)
        })
    }

    /// Appends records as they come, all that are ready in one write, and counts them into the gate.
    fn write(
        &self,
        judging: &Judging,
        records: Receiver<Result<(Draft, Record)>>,
        observe: &mut (dyn FnMut(Record, u64) + Send),
    ) -> Result<Gate> {
        const SAVE_EVERY: Duration = Duration::from_secs(2);
        let (mut gates, mut next_save) = (Gates::default(), Instant::now() + SAVE_EVERY);
        while let Ok(first) = records.recv() {
            if judging.plan.planned > BATCH as u64 {
                // A moment's wait gathers more envelopes under one signed head.
                std::thread::sleep(Duration::from_millis(3));
            }
            let (drafts, batch): (Vec<_>, Vec<_>) =
                [first].into_iter().chain(records.try_iter().take(BATCH)).collect::<Result<_>>()?;
            let first_place = self.run.chain.append_drafts(&drafts)?;
            for (record, line) in batch.into_iter().zip(first_place + 1..) {
                gates.add(&record);
                observe(record, line);
            }
            // A kill loses few paid replies, and saving takes at most a twentieth of the time.
            let now = Instant::now();
            if now >= next_save {
                self.save(judging, false)?;
                next_save = Instant::now() + SAVE_EVERY.max(now.elapsed() * 20);
            }
        }
        gates.finish().pop().ok_or_else(|| Error::Invalid("no cases: there is nothing to judge".into()))
    }

    fn save(&self, judging: &Judging, prune: bool) -> Result<()> {
        judging
            .recording
            .as_ref()
            .filter(|_| self.mode != Mode::Replay)
            .map_or(Ok(()), |recording| recording.save(prune))
    }
}

/// Gives each case from one run of a body its id and slot. A failed body gives one flawed case.
fn placed(row: &Row, index: u64, run: u32, cases: Cases) -> Vec<(Slot, Case)> {
    let slot = |part, parts| Slot { row: index, run, part, parts, row_id: row.id.clone() };
    let named = cases.and_then(|mut cases| {
        let (several, mut seen) = (cases.len() > 1, HashSet::new());
        for (case, number) in cases.iter_mut().zip(1..) {
            let id = match (&row.id, case.id.take()) {
                (None, own) => own.unwrap_or_else(|| number.to_string()),
                (Some(row), Some(own)) if own != *row => format!("{row}/{own}"),
                (Some(row), None) if several => format!("{row}/{number}"),
                (Some(row), _) => row.clone(),
            };
            if !seen.insert(id.clone()) {
                return Err(format!(
                    "duplicate id `{}` among the cases that the body returned: rename one",
                    one_line(&id, 400)
                ));
            }
            (case.id, case.source) = (Some(id), case.source.take().or_else(|| row.source.clone()));
        }
        if cases.is_empty() { Err("no cases: the body returned an empty list".into()) } else { Ok(cases) }
    });
    match named {
        Ok(cases) => {
            let parts = cases.len() as u32;
            cases.into_iter().zip(0..).map(|(case, part)| (slot(part, parts), case)).collect()
        }
        Err(flaw) => {
            let id = Some(row.id.clone().unwrap_or_else(|| "1".into()));
            vec![(slot(0, 0), Case { id, flaw: Some(flaw), source: row.source.clone(), ..Case::default() })]
        }
    }
}
