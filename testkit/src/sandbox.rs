//! A temporary folder in which real processes run with none of the developer's keys or settings.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The signing key of the published test vectors.
pub const SEED: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
/// The public half of [`SEED`].
pub const PUBLIC_KEY: &str = "03a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8";

/// The folder of outside data, for ignored tests that read it.
pub fn shared_folder() -> PathBuf {
    std::env::var_os("PHIONYX_EVAL_SHARED")
        .expect("set PHIONYX_EVAL_SHARED to the folder of outside data")
        .into()
}

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder, removed when dropped.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// An empty sandbox.
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A sandbox that is a crate called `name`, with `phionyx-eval-test`, serde, tokio, rstest and
    /// test-case as dev-dependencies. All such crates share a target folder, so each test needs its own name.
    pub fn with_crate(name: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("Cargo.toml", &(Self::manifest(name) + Self::WORKSPACE)).write("src/lib.rs", "");
        fs::copy(checkout().join("Cargo.lock"), sandbox.path("Cargo.lock")).unwrap();
        sandbox
    }

    /// The lines that make a manifest a workspace root with a quick build.
    pub const WORKSPACE: &str =
        "[workspace]\nresolver = \"3\"\n[profile.dev]\ndebug = false\nincremental = false\n";

    /// The manifest of a throwaway package.
    pub fn manifest(name: &str) -> String {
        format!(
            "[package]\nname = {name:?}\nversion = \"0.0.0\"\nedition = \"2024\"\n[lib]\ndoctest = false\n[dev-dependencies]\n\
             phionyx-eval-test = {{ path = {:?}, default-features = false }}\n\
             serde = {{ version = \"1\", features = [\"derive\"] }}\n\
             tokio = {{ version = \"1\", features = [\"macros\", \"rt\", \"time\", \"test-util\"] }}\n\
             rstest = {{ version = \"0.29\", default-features = false }}\ntest-case = \"3\"\n",
            checkout().join("phionyx-eval-test"),
        )
    }

    /// A path inside the sandbox.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Writes a file, making its folders.
    pub fn write(&self, relative: &str, content: &(impl AsRef<[u8]> + ?Sized)) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Reads a file.
    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// The names in a folder, sorted. None if there is no such folder.
    pub fn list(&self, relative: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(relative)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// A command that runs here, keeps its runs in `out/` and its key in `config/`, and sees no API key,
    /// no `CI`, and no installed `phionyx-eval`. Any Cargo that it starts builds in the shared target folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let prefixes = [
                "PHIONYX_",
                "NEXTEST",
                "INSTA_",
                "OPENAI_",
                "ANTHROPIC_",
                "RUST_",
                "CARGO_PKG_",
                "CARGO_MANIFEST_",
                "CARGO_TERM_",
            ];
            if text == "CI" || prefixes.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.0.path())
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("PHIONYX_EVAL_DIR", self.path("out"));
        command.env("PHIONYX_EVAL_BIN", self.path("not-installed")).env("NO_COLOR", "1");
        command.env("CARGO_TARGET_DIR", checkout().join("target").join("throwaway"));
        command
    }

    /// `cargo` with these space-separated arguments, as [`command`](Self::command) sets it up.
    pub fn cargo(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO"));
        command.args(arguments.split_whitespace());
        command
    }

    /// The chain of the run that was written to last.
    #[track_caller]
    pub fn latest_chain(&self) -> PathBuf {
        let chains =
            self.list("out/runs").into_iter().map(|run| self.path(&format!("out/runs/{run}/chain.jsonl")));
        chains.max_by_key(|chain| chain.metadata().unwrap().modified().unwrap()).expect("no run was written")
    }

    /// The envelopes of the latest run.
    #[track_caller]
    pub fn envelopes(&self) -> Vec<Value> {
        fs::read_to_string(self.latest_chain())
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// Runs `command` to its end.
pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// What a process did. Its assertions show all the output when they fail.
pub struct Ran {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Ran {
    /// Both streams.
    pub fn output(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.output());
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in:\n{}", self.output());
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "did not expect {text:?} in:\n{}", self.output());
        self
    }

    /// Standard output as JSON lines.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{}", self.output())))
            .collect()
    }
}
