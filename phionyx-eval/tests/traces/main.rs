//! Importing traces, exporting them again, and reading them as cases.

mod cases;
mod properties;
mod reference;
mod shapes;
mod trees;

use std::path::PathBuf;

use phionyx_eval::{
    Export, IfExists, ImportSummary, ImportWarning, Json, Result, SigningKey, Trust, import_files,
    verify_chain,
};
use testkit::Sandbox;

fn key() -> SigningKey {
    SigningKey::from_seed([7; 32])
}

#[track_caller]
fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

/// A chain that was imported from files, and verified.
struct Imported {
    sandbox: Sandbox,
    summary: ImportSummary,
    envelopes: Vec<Json>,
}

fn try_import(files: &[impl AsRef<[u8]>]) -> Result<Imported> {
    let sandbox = Sandbox::new();
    let write = |(file, at)| sandbox.write(&format!("file-{at}"), file).path(&format!("file-{at}"));
    let paths: Vec<_> = files.iter().zip(1..).map(write).collect();
    let chain = sandbox.path("chain.jsonl");
    let (summary, report) = import_files(&paths, &chain, &key(), IfExists::Refuse)
        .inspect_err(|_| assert_eq!(sandbox.list("").len(), files.len(), "a failed import left a file"))?;
    let found = verify_chain(&chain, &Trust::keys([key().public()]))?;
    assert_eq!((found.fault, found.envelopes, &found.head), (None, summary.envelopes, &summary.head));
    assert_eq!(summary.envelopes, summary.rows - summary.merged_rows + summary.added_roots);
    assert!(report.dropped_fields.is_empty());
    let envelopes = sandbox.read("chain.jsonl").lines().map(json).collect();
    Ok(Imported { sandbox, summary, envelopes })
}

#[track_caller]
fn import(files: &[impl AsRef<[u8]>]) -> Imported {
    try_import(files).unwrap()
}

#[track_caller]
fn refusal(files: &[impl AsRef<[u8]>]) -> String {
    try_import(files).err().expect("the import should fail").to_string()
}

impl Imported {
    fn chain(&self) -> PathBuf {
        self.sandbox.path("chain.jsonl")
    }

    /// The id of each envelope's record, joined by spaces.
    fn order(&self) -> String {
        let id = |envelope: &Json| match &envelope["record"]["observation_id"] {
            Json::Null => envelope["subject"]["foreign_trace_id"].clone().into_text(),
            id => id.clone().into_text(),
        };
        self.envelopes.iter().map(id).collect::<Vec<_>>().join(" ")
    }

    fn counts(&self) -> (u64, u64) {
        (self.summary.traces, self.summary.steps)
    }

    fn warns(&self, wanted: impl Fn(&ImportWarning) -> bool) -> Option<&ImportWarning> {
        self.summary.warnings.iter().find(|warning| wanted(warning))
    }

    fn export(&self) -> String {
        let mut export = Export::default();
        self.envelopes.iter().for_each(|envelope| export.add(envelope.clone()).unwrap());
        export.to_string()
    }

    /// `pretty` sorts the keys and keeps each number's digits.
    #[track_caller]
    fn assert_exports(&self, expected: &str) {
        assert_eq!(json(&self.export()).pretty(), json(expected).pretty());
    }
}
