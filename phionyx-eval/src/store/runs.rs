//! Where runs are kept, and which run this process belongs to.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::config::{Config, variable};
use crate::json::{Json, short_digest};
use crate::{Error, Result};

/// The folder that holds all runs: `target/phionyx-eval`, or `PHIONYX_EVAL_DIR`.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home for a test binary, in the target folder that it was built into.
    pub fn for_test(config: &Config) -> Self {
        Self::or_in_target(config, || {
            let binary = std::env::current_exe().unwrap_or_default();
            let marked = binary.ancestors().find(|folder| folder.join(".rustc_info.json").exists());
            // The usual layouts need no call to Cargo, which takes longer than a replayed test.
            let usual = [Some(config.root.join("target")), variable("CARGO_TARGET_DIR").map(PathBuf::from)];
            if let Some(target) = usual.into_iter().flatten().find(|target| binary.starts_with(target)) {
                return Some(
                    marked.filter(|folder| folder.starts_with(&target)).map_or(target, Path::to_owned),
                );
            }
            let metadata = cargo_metadata(&config.root).unwrap_or_default();
            let built_there =
                metadata["build_directory"].as_str().is_some_and(|build| binary.starts_with(build));
            let reported = metadata["target_directory"].as_str().map(PathBuf::from);
            marked.filter(|_| !built_there).map(Path::to_owned).or(reported)
        })
    }

    /// The home for a program run inside a workspace, or outside any.
    pub fn for_command(config: &Config) -> Self {
        Self::or_in_target(config, || {
            let reported = || Some(cargo_metadata(&config.base)?["target_directory"].as_str()?.into());
            let named = variable("CARGO_TARGET_DIR").map(|target| config.base.join(target));
            let usual = config.base == config.root && !may_move_target(&config.root);
            named.or_else(|| (!usual && config.root.join("Cargo.toml").exists()).then(reported)?)
        })
    }

    fn or_in_target(config: &Config, target: impl FnOnce() -> Option<PathBuf>) -> Self {
        let in_target = || target().unwrap_or_else(|| config.root.join("target")).join("phionyx-eval");
        Self(config.dir.clone().unwrap_or_else(in_target))
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The chain file of the run with this name.
    pub fn chain_of(&self, run: &str) -> PathBuf {
        self.0.join("runs").join(run).join("chain.jsonl")
    }

    /// The chain that was written to last.
    pub fn latest_chain(&self) -> Result<PathBuf> {
        let runs = self.0.join("runs");
        let chains = std::fs::read_dir(&runs).into_iter().flatten().flatten().filter_map(|run| {
            let chain = self.chain_of(run.file_name().to_str()?);
            Some((chain.metadata().ok()?.modified().ok()?, chain))
        });
        let none = || {
            Error::Invalid(format!(
                "there is no run in {}: run the tests first, or name a chain file",
                runs.display()
            ))
        };
        chains.max().map(|(_, chain)| chain).ok_or_else(none)
    }
}

/// Whether Cargo's own configuration might put the target folder elsewhere.
fn may_move_target(root: &Path) -> bool {
    let home =
        variable("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders = root.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let files = folders.flat_map(|folder| [folder.join("config.toml"), folder.join("config")]);
    let mut texts = files.filter_map(|file| std::fs::read_to_string(file).ok());
    variable("CARGO_BUILD_TARGET_DIR").is_some()
        || texts.any(|text| text.contains("target-dir") || text.contains("include"))
}

fn cargo_metadata(folder: &Path) -> Option<Json> {
    let mut cargo = Command::new(variable("CARGO").as_deref().unwrap_or("cargo"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(folder);
    Json::parse(str::from_utf8(&cargo.stderr(Stdio::null()).output().ok()?.stdout).ok()?).ok()
}

/// Which run a process belongs to. It is a label: nothing relies on it for integrity.
#[derive(Clone, Debug)]
pub struct RunId {
    /// The run folder's name.
    pub name: String,
    /// Differs between two invocations even when the user gives both one name.
    pub(crate) invocation: String,
}

impl RunId {
    /// The run of this test process: one for each `cargo test` or nextest invocation.
    pub fn for_test(config: &Config) -> Self {
        let nextest = variable("NEXTEST_RUN_ID").map(|id| format!("nextest-{}", short_digest(&id, 12)));
        let cargo = || parent_cargo().map(|parent| format!("cargo-{}", short_digest(&parent, 12)));
        Self::named(config, nextest.or_else(cargo).unwrap_or_else(timed_name))
    }

    /// A new run, unless `PHIONYX_EVAL_RUN` names one.
    pub fn fresh(config: &Config) -> Self {
        Self::named(config, timed_name())
    }

    fn named(config: &Config, invocation: String) -> Self {
        Self { name: config.run_name.clone().unwrap_or_else(|| invocation.clone()), invocation }
    }
}

fn timed_name() -> String {
    format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), &unique_id()[..6])
}

/// Sixteen hex digits that no other call, in any process, gives.
pub(crate) fn unique_id() -> String {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let parts = (
        getrandom::u64().ok(),
        std::process::id(),
        std::time::SystemTime::now(),
        CALLS.fetch_add(1, Ordering::Relaxed),
    );
    short_digest(&format!("{parts:?}"), 16)
}

/// The parent's id and start time, if the parent is Cargo.
#[cfg(target_os = "linux")]
fn parent_cargo() -> Option<String> {
    let parent = std::os::unix::process::parent_id();
    let status = std::fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = status.split_once("(cargo) ")?.1.split(' ').nth(19)?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(format!("{boot} {parent} {started}"))
}

#[cfg(all(unix, not(target_os = "linux")))]
fn parent_cargo() -> Option<String> {
    let parent = std::os::unix::process::parent_id().to_string();
    let listing = Command::new("ps").args(["-o", "pid=,lstart=,comm=", "-p", &parent]).output().ok()?;
    String::from_utf8(listing.stdout).ok().filter(|line| line.trim_end().ends_with("cargo"))
}

/// Windows does not tell a process its parent, so there each test binary is a run unless one is named.
#[cfg(not(unix))]
fn parent_cargo() -> Option<String> {
    None
}
