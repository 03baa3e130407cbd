//! A test's recorded replies: one signed entry a line, sorted by case. A blank line parts the entries,
//! because git merges changes to two lines only if another lies between them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::files::{Locked, open_shared, read_if_present, replace};
use crate::json::short_digest;
use crate::rubric::Verdict;
use crate::signing::{SigningKey, Statement, Trust};
use crate::threads::lock;
use crate::{Error, Result};

const SCHEMA: &str = "phionyx.recording.v1";
const REFRESH: &str = "judge again with PHIONYX_EVAL_MODE=refresh";

/// The recording of the test with this full name, such as `support::refunds::late`, whose source file is
/// in `folder`. Distinct names give distinct files, on file systems that ignore letter case too.
pub fn recording_path(folder: &Path, test: &str) -> PathBuf {
    let is_plain = |character: char| matches!(character, 'a'..='z' | '0'..='9' | '_' | '-');
    let plain = test.len() <= 120 && test.split("::").all(|part| part.chars().all(is_plain));
    let spelled = test.replace("::", ".").to_lowercase();
    let mut name: String = spelled
        .chars()
        .map(|each| if is_plain(each) || each == '.' { each } else { '_' })
        .take(120)
        .collect();
    if !plain {
        name = format!("{name}+{}", short_digest(test, 12));
    }
    folder.join("judgments").join(name + ".jsonl")
}

/// One vote on one run of one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recorded {
    pub case: String,
    pub run: u32,
    pub vote: u32,
    /// The digest of `fields` and `vote`: what replay looks up.
    pub request: String,
    /// A digest of each text, the rubric and the judge, so that a miss can say what changed.
    pub fields: BTreeMap<String, String>,
    /// For people reading a diff, as is `verdict`. Replay uses only `reply`.
    pub claim: String,
    pub verdict: Verdict,
    pub reply: String,
}

type Key = (String, u32, u32, String);

impl Recorded {
    fn key(&self) -> Key {
        (self.case.clone(), self.run, self.vote, self.request.clone())
    }
}

struct Stored {
    number: usize,
    line: String,
    entry: Statement<Recorded>,
}

/// The sound entries of a file, and the first thing wrong with the rest.
fn parse(text: &str) -> (BTreeMap<Key, Stored>, Option<(usize, String)>) {
    let (mut entries, mut damage) = (BTreeMap::<Key, Stored>::new(), None);
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let problem = match Statement::<Recorded>::open(SCHEMA, line) {
            Ok(entry) => {
                let (key, reply) = (entry.content.key(), entry.content.reply.clone());
                match entries.insert(key, Stored { number, line: line.to_owned(), entry }) {
                    Some(twin) if twin.entry.content.reply != reply => {
                        format!("it disagrees with line {}", twin.number)
                    }
                    _ => continue,
                }
            }
            Err(_) if line.starts_with("<<<<<<<") => {
                "it is a merge conflict; keep one entry for each case".into()
            }
            Err(problem) => problem,
        };
        damage.get_or_insert((number, problem));
    }
    (entries, damage)
}

pub(crate) struct Recording {
    path: PathBuf,
    lock_path: PathBuf,
    entries: BTreeMap<Key, Stored>,
    by_request: HashMap<String, Vec<Key>>,
    /// The cases that have an entry for each of the test's repeats.
    whole_cases: HashSet<String>,
    damage: Option<(usize, String)>,
    used: Mutex<HashSet<Key>>,
    fresh: Mutex<BTreeMap<Key, String>>,
}

impl Recording {
    /// Reads the file at `path`, if there is one, for a test with `repeat` runs a case. Its lock goes in `locks`, outside the repository.
    pub fn open(path: &Path, locks: &Path, repeat: u32) -> Result<Self> {
        let (entries, damage) = parse(&read_if_present(path)?.unwrap_or_default());
        let (mut by_request, mut runs) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, HashSet<_>>::new());
        for key @ (case, run, _, request) in entries.keys() {
            by_request.entry(request.clone()).or_default().push(key.clone());
            runs.entry(case.clone()).or_default().insert(*run);
        }
        let whole = runs.into_iter().filter(|(_, runs)| (0..repeat).all(|run| runs.contains(&run)));
        Ok(Self {
            path: path.to_owned(),
            lock_path: locks.join(short_digest(&path.to_string_lossy(), 16)),
            by_request,
            whole_cases: whole.map(|(case, _)| case).collect(),
            entries,
            damage,
            used: Mutex::default(),
            fresh: Mutex::default(),
        })
    }

    /// The recorded reply to `wanted`'s request: that of the same case and run, else another case's,
    /// as ids shift. Another run's serves only if no run is missing, or deleting a failing entry would
    /// turn a test green.
    pub fn find(
        &self,
        wanted: &Recorded,
        pinned: Option<&Trust>,
        own: &SigningKey,
    ) -> Result<Option<&str>, String> {
        let refusal = |number: usize, problem: &str| {
            format!("the recording {}:{number} cannot be used: {problem}", self.path.display())
        };
        if let Some((number, problem)) = &self.damage {
            return Err(format!("{}. Restore the file, or {REFRESH}", refusal(*number, problem)));
        }
        let any = || {
            let same = self.by_request.get(&wanted.request)?;
            let same_run = same.iter().find(|key| key.1 == wanted.run);
            self.entries.get_key_value(
                same_run.or_else(|| same.iter().find(|key| self.whole_cases.contains(&key.0)))?,
            )
        };
        let Some((key, Stored { number, entry, .. })) =
            self.entries.get_key_value(&wanted.key()).or_else(any)
        else {
            return Ok(None);
        };
        let is_own = |pinned: &&Trust| pinned.includes(&own.public()) && entry.is_signed_by(own);
        if let Some(Err(fault)) = pinned.filter(|pinned| !is_own(pinned)).map(|pinned| entry.check(pinned)) {
            return Err(format!(
                "{}. Pin that key, or {REFRESH} under a pinned one",
                refusal(*number, &fault.to_string())
            ));
        }
        lock(&self.used).insert(key.clone());
        Ok(Some(&entry.content.reply))
    }

    /// Why nothing answers `wanted`.
    pub fn explain_miss(&self, wanted: &Recorded) -> String {
        let first = (wanted.case.clone(), 0, 0, String::new());
        let same_case = self.entries.range(first..).take_while(|(key, _)| key.0 == wanted.case);
        let changes = same_case.map(|(_, stored)| {
            let old = &stored.entry.content.fields;
            let added = wanted.fields.keys().filter(|name| !old.contains_key(*name));
            let changed = old.keys().filter(|name| wanted.fields.get(*name) != old.get(*name));
            changed.chain(added).map(String::as_str).collect::<Vec<_>>()
        });
        let path = self.path.display();
        match changes.min_by_key(Vec::len) {
            None => format!("there is no recording of this case in {path}"),
            Some(names) if names.is_empty() => {
                format!("the recording in {path} has fewer votes or runs than are asked for")
            }
            Some(names) => format!("the {} changed since the recording in {path}", names.join(" and the ")),
        }
    }

    /// Signs `entry`, to be written by the next [`save`](Self::save).
    pub fn add(&self, entry: &Recorded, key: &SigningKey) -> Result<()> {
        let line = Statement::seal(SCHEMA, entry, key)?;
        lock(&self.fresh).insert(entry.key(), line);
        Ok(())
    }

    /// Merges the new entries into the file. With `prune`, entries that were not used are dropped.
    pub fn save(&self, prune: bool) -> Result<()> {
        let (mut lines, used) = (lock(&self.fresh).clone(), lock(&self.used).clone());
        if lines.is_empty() && (!prune || used.len() == self.entries.len()) {
            return Ok(());
        }
        let guard = open_shared(&self.lock_path)?;
        let _lock = Locked::exclusive(&guard).map_err(Error::io("lock", &self.lock_path))?;
        let before = read_if_present(&self.path)?.unwrap_or_default().replace("\r\n", "\n");
        for (key, stored) in parse(&before).0.into_iter().filter(|(key, _)| !prune || used.contains(key)) {
            lines.entry(key).or_insert(stored.line);
        }
        let after = lines.into_values().collect::<Vec<_>>().join("\n\n") + "\n";
        if after == before { Ok(()) } else { replace(&self.path, &after) }
    }
}
