//! `phionyx-eval init`.

mod manifest;
mod source;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use manifest::{Manifest, TEST_CRATE};
use phionyx_eval::{CONFIG_FILE, Config};
use source::SourceArgs;

use crate::cargo;
use crate::chains::shown;
use crate::exit::{Error, Exit, Result};
use crate::ui::{self, BOLD, DIM, GOOD, WARN};

const FIRST_TEST: &str = "tests/judged.rs";

/// Set the package in this folder up: configuration, dev-dependency and a first test. Nothing is overwritten
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  phionyx-eval init
  phionyx-eval init --provider ollama --model qwen3
  phionyx-eval init --provider openai --model local --base-url http://127.0.0.1:8080/v1")]
pub struct Args {
    /// Who judges [default: embedded, which needs no key]
    #[arg(long, value_parser = ["embedded", "openai", "anthropic", "ollama"])]
    provider: Option<String>,
    /// The provider's model
    #[arg(long, requires = "provider", required_if_eq_any = [("provider", "openai"), ("provider", "anthropic"), ("provider", "ollama")])]
    model: Option<String>,
    /// Another server that speaks the provider's protocol
    #[arg(long, value_name = "URL", requires = "provider")]
    base_url: Option<String>,
    /// The name of the variable that holds the key
    #[arg(long, value_name = "VAR", requires = "provider")]
    api_key_env: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
}

/// What was done about one thing.
enum Step {
    Created(PathBuf),
    Added(PathBuf, String),
    Kept(PathBuf, &'static str),
}

pub fn run(args: Args) -> Result {
    // All that can be refused is checked before anything is written.
    let settings = configuration(&args)?;
    let (package_path, root_path) = (locate_manifest(&[])?, locate_manifest(&["--workspace"])?);
    let folder = package_path.parent().unwrap_or(&package_path);
    let (mut package, mut root) = (Manifest::read(&package_path)?, Manifest::read(&root_path)?);
    if package.package_name().is_none() {
        let problem = "is a workspace with no package of its own: run this in the member that has the agent";
        return Err(Error::Usage(format!("{} {problem}", shown(&package_path))));
    }
    let existing = Config::for_package(folder)?.path;
    let listed = ["dev-dependencies", "dependencies"].iter().any(|table| package.lists_test_crate(&[table]));
    if !listed {
        package.add_dev_dependency(match root.lists_test_crate(&["workspace", "dependencies"]) {
            true => toml_edit::InlineTable::from_iter([("workspace", true)]).into(),
            false => args.source.dependency(folder)?,
        })?;
    }
    let own_root = package_path == root_path;
    let optimised = if own_root { package.add_profile()? } else { root.add_profile()? };

    let mut steps = vec![match &existing {
        Some(path) => Step::Kept(path.clone(), ""),
        None => create(&folder.join(CONFIG_FILE), &settings)?,
    }];
    steps.push(create(&folder.join(FIRST_TEST), include_str!("templates/judged.rs.txt"))?);
    if !listed {
        package.save()?;
    }
    steps.push(match listed {
        true => Step::Kept(package_path.clone(), ", which has the dependency"),
        false => Step::Added(package_path.clone(), format!("the dev-dependency {TEST_CRATE}")),
    });
    if !optimised.is_empty() {
        if own_root { &package } else { &root }.save()?;
        steps.push(Step::Added(root_path, format!("opt-level 3 for {}", optimised.join(", "))));
    }

    let notes = [
        (existing.is_some() && args.provider.is_some()).then(|| {
            "the configuration was kept, so --provider had no effect: edit its [judge] table".into()
        }),
        (!package.finds_tests()).then(|| {
            format!("autotests is off: add [[test]] with name = \"judged\" and path = \"{FIRST_TEST}\"")
        }),
    ];
    write_steps(&steps, notes.into_iter().flatten())?;
    Ok(Exit::Fine)
}

/// The text of `phionyx-eval.toml`. Settings that were not given are there as comments.
fn configuration(args: &Args) -> Result<String> {
    let provider = args.provider.as_deref().unwrap_or("embedded");
    let line = |key: &str, value: Option<&str>, example: &str| match value {
        Some(value) => format!("{key} = {}", toml_edit::Value::from(value)),
        None => format!("# {key} = {example}"),
    };
    let judge = [
        line("provider", Some(provider), ""),
        line("model", args.model.as_deref(), "\"...\""),
        line("base_url", args.base_url.as_deref(), "\"http://127.0.0.1:8080/v1\""),
        line(
            "api_key_env",
            args.api_key_env.as_deref(),
            "\"MY_KEY\"      # with a base_url, no key is sent without this",
        ),
    ];
    let text = include_str!("templates/config.toml.txt").replace("{judge}", &judge.join("\n"));
    match Config::check(Path::new(CONFIG_FILE), &text) {
        Err(phionyx_eval::Error::File { problem, .. }) => {
            Err(Error::Usage(format!("nothing was written: {problem}")))
        }
        checked => Ok(checked.map(|()| text)?),
    }
}

/// The manifest that Cargo finds from the current folder.
fn locate_manifest(options: &[&str]) -> Result<PathBuf> {
    let mut locate = cargo::command();
    locate.args(["locate-project", "--message-format=plain", "--color=never"]).args(options);
    let output = locate.output().map_err(cargo::cannot_start)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.trim().trim_start_matches("error: ");
        return Err(Error::Usage(format!("{said}\nRun this inside a Cargo package; `cargo new` makes one.")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

/// Writes a file unless there is one.
fn create(path: &Path, content: &str) -> Result<Step> {
    let failed = phionyx_eval::Error::io("create", path);
    std::fs::create_dir_all(path.parent().unwrap_or(path)).map_err(failed)?;
    let mut file = match std::fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(Step::Kept(path.to_owned(), "")),
        opened => opened.map_err(failed)?,
    };
    // Half a file would be kept by the next attempt.
    file.write_all(content.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path))).map_err(failed)?;
    Ok(Step::Created(path.to_owned()))
}

fn write_steps(steps: &[Step], notes: impl Iterator<Item = String>) -> std::io::Result<()> {
    let mut out = ui::stdout();
    for step in steps {
        match step {
            Step::Created(path) => writeln!(out, "{GOOD}created{GOOD:#} {}", shown(path)),
            Step::Added(path, what) => writeln!(out, "{GOOD}  added{GOOD:#} {what} to {}", shown(path)),
            Step::Kept(path, why) => writeln!(out, "{DIM}   kept{DIM:#} {}{why}", shown(path)),
        }?;
    }
    notes.into_iter().try_for_each(|note| writeln!(out, "{WARN}   note{WARN:#} {note}"))?;
    writeln!(out, "\nNext: {BOLD}phionyx-eval test{BOLD:#}")?;
    out.flush()
}
