//! The library calls, against what the Python package gives.

use phionyx_eval::{
    Export, HmacSigner, IfExists, ImportResult, Json, Trust, import_langfuse_trace, import_langsmith_run,
    verify_chain,
};
use testkit::Sandbox;

use crate::{json, key};

const LANGFUSE: &str = include_str!("../vectors/import-langfuse.json");
const LANGSMITH: &str = include_str!("../vectors/import-langsmith.json");

/// Ours without what is bound to differ, or what we add.
fn comparable(mut envelope: Json) -> String {
    envelope.take("integrity");
    let mut subject = envelope.take("subject");
    let mut metadata = subject.take("metadata");
    metadata.take("import");
    subject.take("version");
    Json::from(vec![envelope, subject, metadata]).pretty()
}

#[track_caller]
fn assert_matches(vector: &Json, imported: &ImportResult) {
    let ours: Vec<_> = imported.envelopes.iter().map(|envelope| comparable(envelope.to_json())).collect();
    let theirs: Vec<_> = vector["envelopes"].as_array().unwrap().iter().cloned().map(comparable).collect();
    assert_eq!(ours, theirs);
    assert_eq!(Json::encode(&imported.mapping_report).unwrap().pretty(), vector["mapping_report"].pretty());
}

#[test]
fn a_langfuse_trace_matches_the_vector() {
    let (vector, signer) = (json(LANGFUSE), HmacSigner::new("example-secret").unwrap());
    assert_matches(&vector, &import_langfuse_trace(&vector["input"], &signer).unwrap());
}

#[test]
fn a_langsmith_run_matches_the_vector() {
    let (vector, signer) = (json(LANGSMITH), HmacSigner::new("example-secret").unwrap());
    let (run, descendants) = (&vector["input"]["run"], vector["input"]["descendants"].as_array().unwrap());
    assert_matches(&vector, &import_langsmith_run(run, descendants, &signer).unwrap());
}

#[test]
fn the_python_packages_envelopes_export_as_a_list() {
    let (vector, mut export) = (json(LANGFUSE), Export::default());
    vector["envelopes"].as_array().unwrap().iter().for_each(|each| export.add(each.clone()).unwrap());
    let mut trace = vector["input"].clone();
    let observations = trace.take("observations");
    let expected = vec![trace, observations[0].clone(), observations[1].clone()];
    assert_eq!(json(&export.to_string()).pretty(), Json::from(expected).pretty());
}

#[test]
fn an_id_is_enough_and_the_clock_is_never_used() {
    let bare = json(r#"{"id": "x"}"#);
    for imported in [import_langfuse_trace(&bare, &key()), import_langsmith_run(&bare, &[], &key())] {
        let subject = imported.unwrap().envelopes[0].to_json().take("subject");
        assert_eq!(subject["timestamp_utc"].as_str(), Some("1970-01-01T00:00:00Z"));
    }
}

#[test]
fn the_other_vendors_record_is_refused() {
    let error = import_langfuse_trace(&json(r#"{"id": "r", "run_type": "llm"}"#), &key()).unwrap_err();
    assert!(error.to_string().contains("a LangSmith run, in an import from Langfuse"), "{error}");
}

#[test]
fn a_saved_import_verifies_and_is_not_overwritten() {
    let (sandbox, imported) =
        (Sandbox::new(), import_langfuse_trace(&json(LANGFUSE)["input"], &key()).unwrap());
    let chain = sandbox.path("chain.jsonl");
    imported.save(&chain, &key(), IfExists::Refuse).unwrap();
    assert!(verify_chain(&chain, &Trust::keys([key().public()])).unwrap().length_attested);
    assert!(
        imported.save(&chain, &key(), IfExists::Refuse).unwrap_err().to_string().contains("already exists")
    );
}
