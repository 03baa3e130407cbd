//! The Cargo command that runs the tests, and its environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use phionyx_eval::{Config, Mode};

use super::Args;
use crate::exit::{Error, Result};

/// Judged tests wait on a judge, not on a core. With twice the threads of a judge's usual limit, the next
/// request is ready when one ends.
const TEST_THREADS: usize = 128;
/// Under nextest each test is a process with a limit of its own, so this is the limit on requests.
const TEST_PROCESSES: usize = 64;

/// What `cargo run` tells a program about its own package. Passed on, these make Cargo rerun build
/// scripts that watch them, and with that rebuild half of the tests' dependencies.
const LEAKED_BY_CARGO_RUN: [&str; 6] =
    ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_CRATE_NAME", "CARGO_BIN_", "CARGO_PRIMARY_PACKAGE", "OUT_DIR"];

#[derive(Debug, PartialEq)]
pub struct Invocation {
    mode: Option<String>,
    nextest: bool,
    /// Cargo's, then after any `--` the test binaries'.
    arguments: Vec<OsString>,
}

impl Invocation {
    /// Our own options count wherever they stand among Cargo's.
    pub fn new(Args { mut mode, mut nextest, cargo, harness }: Args) -> Result<Self> {
        let (mut words, mut arguments) = (cargo.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.to_str().unwrap_or_default() {
                "--" => arguments.extend([word].into_iter().chain(&mut words)),
                "--nextest" => nextest = true,
                "--mode" => mode = Some(words.next().unwrap_or_default().to_string_lossy().into_owned()),
                text if text.starts_with("--mode=") => mode = Some(text["--mode=".len()..].into()),
                _ => arguments.push(word),
            }
        }
        if !harness.is_empty() {
            arguments.extend(["--".into()].into_iter().chain(harness));
        }
        let checked = mode.as_deref().map(str::parse::<Mode>).transpose();
        checked.map_err(|error| Error::Usage(format!("--mode: {error}")))?;
        Ok(Self { mode, nextest, arguments })
    }

    fn has(&self, options: &[&str]) -> bool {
        let names = self.arguments.iter().filter_map(|word| word.to_str()?.split('=').next());
        names.into_iter().any(|name| options.contains(&name))
    }

    /// Whether the user asked to see what Cargo or the tests print.
    pub fn is_verbose(&self) -> bool {
        self.has(&["-v", "-vv", "--verbose", "--nocapture", "--no-capture", "--show-output", "--list"])
    }

    /// The command that runs the tests into the run called `run`, in the folder `home`.
    pub fn command(&self, config: &Config, home: &Path, run: &str) -> Command {
        let mut cargo = crate::cargo::command();
        cargo.args(if self.nextest { &["nextest", "run"][..] } else { &["test"] });
        if !self.has(&["--no-fail-fast", "--fail-fast", "--max-fail", "--no-run"]) {
            cargo.arg("--no-fail-fast");
        }
        cargo.args(&self.arguments);

        for (name, _) in std::env::vars_os() {
            if LEAKED_BY_CARGO_RUN.iter().any(|leaked| name.to_string_lossy().starts_with(leaked)) {
                cargo.env_remove(name);
            }
        }
        // Each package's tests run in a folder of their own, so every path goes on as an absolute one.
        cargo.env("PHIONYX_EVAL_RUN", run).env("PHIONYX_EVAL_DIR", home);
        for name in ["PHIONYX_EVAL_CONFIG", "PHIONYX_EVAL_SIGNING_KEY"] {
            let file = variable(name).map(PathBuf::from).filter(|file| file.exists());
            cargo.envs(file.and_then(|file| std::path::absolute(file).ok()).map(|file| (name, file)));
        }
        let own = std::env::current_exe().ok().filter(|_| variable("PHIONYX_EVAL_BIN").is_none());
        cargo.env("PHIONYX_EVAL_BIN", own.as_ref().unwrap_or(&config.worker));
        cargo.envs(self.mode.iter().map(|mode| ("PHIONYX_EVAL_MODE", mode)));
        cargo.envs(self.threads(&config.root));
        let coloured = anstream::stderr().current_choice() != anstream::ColorChoice::Never;
        if coloured && variable("CARGO_TERM_COLOR").is_none() {
            cargo.env("CARGO_TERM_COLOR", "always");
        }
        cargo
    }

    /// The variable that asks for many test threads, unless the user chose a number in a variable or a
    /// file. A number in an argument overrides it.
    fn threads(&self, root: &Path) -> Option<(&'static str, String)> {
        let (name, file, key, wanted) = match self.nextest {
            true => ("NEXTEST_TEST_THREADS", ".config/nextest.toml", "test-threads", TEST_PROCESSES),
            false => ("RUST_TEST_THREADS", ".cargo/config.toml", "RUST_TEST_THREADS", TEST_THREADS),
        };
        let here = std::env::current_dir().unwrap_or_else(|_| root.to_owned());
        let mut files = here.ancestors().filter_map(|folder| std::fs::read_to_string(folder.join(file)).ok());
        let in_file = files.any(|text| text.lines().any(|line| line.trim_start().starts_with(key)));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        (variable(name).is_none() && !in_file).then(|| (name, cores.max(wanted).to_string()))
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn parse(line: &str) -> Result<Invocation> {
        match crate::Cli::parse_from(format!("phionyx-eval test {line}").split_whitespace()).command {
            crate::Command::Test(args) => Invocation::new(args),
            _ => unreachable!(),
        }
    }

    #[test]
    fn our_options_are_taken_out_and_the_rest_keeps_its_order() {
        for (line, mode, nextest, passed_on) in [
            ("--mode live -p a", Some("live"), false, "-p a"),
            ("-p a --mode=replay --nextest b", Some("replay"), true, "-p a b"),
            ("refund --mode live -- --mode x", Some("live"), false, "refund -- --mode x"),
            ("-- --ignored", None, false, "-- --ignored"),
            ("--release -- --exact a", None, false, "--release -- --exact a"),
        ] {
            let arguments = passed_on.split(' ').map(OsString::from).collect();
            assert_eq!(parse(line).unwrap(), Invocation { mode: mode.map(String::from), nextest, arguments });
        }
        assert!(parse("-p a --mode lvie").unwrap_err().to_string().contains("use auto, replay"));
    }
}
