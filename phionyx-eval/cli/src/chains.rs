//! The arguments that name chains and whom to trust, shared by every command that reads one.

use std::io::Write;
use std::path::{Path, PathBuf};

use phionyx_eval::text::{count, one_line};
use phionyx_eval::{Config, FaultKind, Gate, HmacSigner, Home, KeyStore, PublicKey, Trust, Verification};

use crate::exit::{Error, Result};
use crate::ui::{BAD, DIM, GOOD};

#[derive(clap::Args, Default)]
pub struct TrustArgs {
    /// A public key to trust, in hex or as a file; may be repeated [default: the pinned keys, else this machine's key]
    #[arg(long = "key", value_name = "HEX", value_delimiter = ',', value_parser = public_key)]
    keys: Vec<PublicKey>,
    /// The variable that holds the secret of a chain signed with HMAC
    #[arg(long, value_name = "VAR")]
    hmac_secret_env: Option<String>,
}

fn public_key(argument: &str) -> phionyx_eval::Result<PublicKey> {
    std::fs::read_to_string(argument).as_deref().unwrap_or(argument).parse()
}

impl TrustArgs {
    pub fn resolve(&self, config: &Config) -> Result<Trust> {
        let secret = |name: &String| {
            let unset = |_| Error::Usage(format!("{name} is not set: export the chain's HMAC secret in it"));
            HmacSigner::new(std::env::var_os(name).unwrap_or_default().as_encoded_bytes()).map_err(unset)
        };
        Ok(match (self.keys.as_slice(), self.hmac_secret_env.as_ref().map(secret).transpose()?) {
            ([], None) => KeyStore::new(config).default_trust()?,
            (keys, hmac) => hmac.into_iter().fold(Trust::keys(keys.to_vec()), Trust::with_hmac),
        })
    }
}

/// The chain files that `arguments` name. With none, the latest run's, whose age is printed.
pub fn locate_all(arguments: &[PathBuf], config: &Config) -> Result<Vec<PathBuf>> {
    if !arguments.is_empty() {
        return Ok(arguments.iter().map(|argument| locate(argument, config)).collect());
    }
    let latest = Home::for_command(config).latest_chain()?;
    let age = latest.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    anstream::eprintln!(
        "{DIM}The latest run was written {} ago.{DIM:#}",
        rough_time(age.unwrap_or_default().as_secs())
    );
    Ok(vec![latest])
}

/// The chain file for a file, a run's folder or a run's name.
pub fn locate(argument: &Path, config: &Config) -> PathBuf {
    if argument.is_dir() {
        return argument.join("chain.jsonl");
    }
    let named =
        || Some(Home::for_command(config).chain_of(argument.to_str()?)).filter(|chain| chain.exists());
    if argument.exists() { argument.to_owned() } else { named().unwrap_or_else(|| argument.to_owned()) }
}

fn rough_time(seconds: u64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count(seconds / length, unit)
}

/// `path` from the current folder if it is inside it, safe for a terminal.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    one_line(&path.strip_prefix(here).unwrap_or(path).to_string_lossy(), 4096)
}

/// What verifying the chain at `path` found: the fault, or what is attested. Notes follow on more lines.
pub fn describe(path: &Path, found: &Verification) -> String {
    if let Some(fault) = &found.fault {
        let line = fault.line.map(|line| format!(":{line}")).unwrap_or_default();
        let advice = match fault.kind {
            FaultKind::Untrusted => "\n  If you trust that signer, pass --key, or pin the key under [trust].",
            _ => "",
        };
        return format!("{}{line}: {}{advice}", shown(path), fault.problem);
    }
    let signer = found.signer.map(|signer| signer.to_string()).unwrap_or_default();
    let envelopes = count(found.envelopes, "envelope");
    let notes: String = notes(found).iter().flat_map(|note| ["\n  note   ", note]).collect();
    format!("{}: {envelopes}\n  signer {signer}\n  head   {}{notes}", shown(path), found.head)
}

/// What a sound chain's verification leaves open.
pub fn notes(found: &Verification) -> Vec<String> {
    let mut notes = Vec::new();
    if !found.length_attested {
        notes.push("It has no head file, so its length is not attested: a cut tail would not show.".into());
    }
    if found.interrupted {
        notes.push(
            "Its last write was interrupted, which is not tampering. No acknowledged envelope is missing."
                .into(),
        );
    }
    if found.unchecked_verdicts > 0 {
        let verdicts = count(found.unchecked_verdicts, "verdict");
        notes.push(format!("{verdicts} could not be derived again, as the chain does not hold the rubric."));
    }
    notes
}

/// Says of each chain whether it verified, with what [`describe`] gives.
pub fn write_verifications(out: &mut dyn Write, checked: &[(PathBuf, Verification)]) -> std::io::Result<()> {
    checked.iter().try_for_each(|(path, found)| {
        let (style, word) = if found.is_sound() { (GOOD, "verified") } else { (BAD, "FAILED") };
        writeln!(out, "{style}{word}{style:#} {}", describe(path, found))
    })
}

/// What verifying the chain at `path` found, for programs.
pub fn to_json(path: &Path, found: &Verification) -> serde_json::Value {
    serde_json::json!({
        "file": path.to_string_lossy(),
        "ok": found.is_sound(),
        "fault": found.fault,
        "envelopes": found.envelopes,
        "head": found.is_sound().then_some(&found.head),
        "signer": found.signer.map(|signer| signer.to_string()),
        "length_attested": found.length_attested,
        "interrupted": found.interrupted,
        "unchecked_verdicts": found.unchecked_verdicts,
    })
}

/// What keeps sound chains from passing, apart from the states of their `gates`.
pub fn obstacles_to_passing(
    checked: &[(PathBuf, Verification)],
    gates: &[Gate],
    ungated_misses: u64,
) -> Vec<String> {
    let interrupted = checked.iter().filter(|(_, found)| found.interrupted);
    let mut problems: Vec<String> = interrupted
        .map(|(path, _)| format!("{} was interrupted, so its run is incomplete", shown(path)))
        .collect();
    if gates.is_empty() {
        problems
            .push("there are no gates to pass: only judged tests and `phionyx-eval judge` write them".into());
    } else if ungated_misses > 0 {
        problems.push(format!("{} outside any gate did not pass", count(ungated_misses, "judgment")));
    }
    problems
}
