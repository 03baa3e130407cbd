//! `phionyx-eval.toml` and the environment, read once.

mod file;
mod secrets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(crate) use file::{Budget, JudgeConfig, Provider, from_toml};
pub(crate) use secrets::{Secrets, secret_variables};

use crate::signing::PublicKey;
use crate::{Error, Result};

/// The configuration file's name.
pub const CONFIG_FILE: &str = "phionyx-eval.toml";

/// What is done with recordings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Replay, else judge and record.
    Auto,
    /// Never call a judge.
    Replay,
    /// Judge and record again.
    Refresh,
    /// Judge, and leave recordings alone.
    Live,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "replay" => Ok(Self::Replay),
            "refresh" => Ok(Self::Refresh),
            "live" => Ok(Self::Live),
            _ => Err(Error::Invalid(format!("{word:?} is not a mode: use auto, replay, refresh or live"))),
        }
    }
}

/// Settings from the configuration file and the environment. It holds no API key.
#[derive(Clone, Debug)]
pub struct Config {
    /// The file that was read, if there is one.
    pub path: Option<PathBuf>,
    /// The workspace root, or failing that the package or the starting folder.
    pub root: PathBuf,
    /// The public keys whose chains and recordings count. Empty if none are pinned.
    pub trusted_keys: Vec<PublicKey>,
    /// `PHIONYX_EVAL_DIR`.
    pub dir: Option<PathBuf>,
    /// `PHIONYX_EVAL_RUN`.
    pub run_name: Option<String>,
    /// `PHIONYX_EVAL_CASE`.
    pub only_case: Option<String>,
    /// The `phionyx-eval` command that runs the embedded model.
    pub worker: PathBuf,
    /// The folder against which relative paths in variables are read.
    pub(crate) base: PathBuf,
    pub(crate) budget: Budget,
    mode: Option<Mode>,
    ci: bool,
    default_judge: JudgeConfig,
    judges: BTreeMap<String, JudgeConfig>,
}

impl Config {
    /// The settings for tests of the package in `folder`. Relative paths in variables start at the
    /// workspace root, since Cargo runs each package's tests in a folder of their own.
    pub fn for_package(folder: &Path) -> Result<Self> {
        let root = workspace_root(folder);
        Self::load(folder, root, root)
    }

    /// The settings for a program run in the current folder.
    pub fn for_current_folder() -> Result<Self> {
        let folder = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        Self::load(&folder, workspace_root(&folder), &folder)
    }

    /// Whether `text` would be a valid configuration file at `path`.
    pub fn check(path: &Path, text: &str) -> Result<()> {
        file::parse(path, text).map(drop)
    }

    fn load(start: &Path, root: &Path, base: &Path) -> Result<Self> {
        let path_in = |name| variable(name).map(|path| base.join(path));
        let folders = start.ancestors().take_while(|folder| folder.starts_with(root));
        let nearest = || folders.map(|folder| folder.join(CONFIG_FILE)).find(|path| path.exists());
        let path = path_in("PHIONYX_EVAL_CONFIG").or_else(nearest);
        let file = path.as_deref().map(file::read).transpose()?.unwrap_or_default();
        let named = |name: &'static str| move |error: Error| Error::Invalid(format!("{name}: {error}"));

        let trusted_keys = match variable("PHIONYX_EVAL_TRUSTED_KEYS") {
            Some(list) => parse_keys(&list).map_err(named("PHIONYX_EVAL_TRUSTED_KEYS"))?,
            None => file.trusted_keys,
        };
        let mode = variable("PHIONYX_EVAL_MODE").map(|word| word.parse()).transpose();
        let worker = variable("PHIONYX_EVAL_BIN").map(PathBuf::from).unwrap_or_else(|| "phionyx-eval".into());
        secrets::register(file.judges.values().chain([&file.judge]).flat_map(JudgeConfig::secret_variables));
        Ok(Self {
            path,
            root: root.to_owned(),
            trusted_keys,
            dir: path_in("PHIONYX_EVAL_DIR"),
            run_name: variable("PHIONYX_EVAL_RUN").map(checked_run_name).transpose()?,
            only_case: variable("PHIONYX_EVAL_CASE"),
            worker: if worker.components().count() > 1 { base.join(worker) } else { worker },
            base: base.to_owned(),
            budget: file.budget,
            mode: mode.map_err(named("PHIONYX_EVAL_MODE"))?,
            ci: variable("CI").is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false")),
            default_judge: file.judge,
            judges: file.judges,
        })
    }

    /// The mode for a test, which may be marked `live`.
    pub fn mode(&self, live: bool) -> Mode {
        match self.mode {
            Some(Mode::Replay) => Mode::Replay,
            _ if live => Mode::Live,
            Some(mode) => mode,
            None if self.ci => Mode::Replay,
            None => Mode::Auto,
        }
    }

    /// The judge of this name, or the default one.
    pub(crate) fn judge(&self, name: Option<&str>) -> Result<&JudgeConfig> {
        let Some(name) = name else { return Ok(&self.default_judge) };
        self.judges.get(name).or((name == "default").then_some(&self.default_judge)).ok_or_else(|| {
            let known: Vec<_> =
                ["default"].into_iter().chain(self.judges.keys().map(String::as_str)).collect();
            let file = self.path.clone().unwrap_or_else(|| self.root.join(CONFIG_FILE));
            let known = known.join(", ");
            Error::Invalid(format!(
                "no judge is named `{name}`: add [judges.{name}] to {}, or use one of: {known}",
                file.display()
            ))
        })
    }
}

/// A variable's value. An empty one counts as unset, as CI systems give for a missing secret.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn parse_keys(list: &str) -> Result<Vec<PublicKey>> {
    let keys: Vec<_> = list.split([',', ' ', '\n']).filter(|key| !key.trim().is_empty()).collect();
    if keys.is_empty() {
        return Err(Error::Invalid("it lists no key: give public keys between commas, or unset it".into()));
    }
    keys.into_iter().map(str::parse).collect()
}

fn checked_run_name(name: String) -> Result<String> {
    let allowed = |character: char| character.is_alphanumeric() || "-_.+@ ".contains(character);
    if name.starts_with('.') || name.len() > 120 || !name.chars().all(allowed) {
        return Err(Error::Invalid(format!(
            "PHIONYX_EVAL_RUN is {name:?}, which cannot name a folder: use up to 120 letters, digits, `-`, `_` and `.`"
        )));
    }
    Ok(name)
}

fn workspace_root(start: &Path) -> &Path {
    let manifest = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
    let is_workspace = |text: String| text.lines().any(|line| line.trim_start().starts_with("[workspace"));
    let workspace = start.ancestors().find(|folder| manifest(folder).is_some_and(is_workspace));
    workspace.or_else(|| start.ancestors().find(|folder| manifest(folder).is_some())).unwrap_or(start)
}
