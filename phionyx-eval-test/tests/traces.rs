//! Imported traces and compliance-mapping rows as the `cases` of a judged test.

use phionyx_eval_test::phionyx_eval::{IfExists, Json, SigningKey, import_langsmith_run};
use testkit::{Mock, Sandbox, json, run};

const TESTS: &str = r#"
use phionyx_eval_test::phionyx_eval::ComplianceRow;
use phionyx_eval_test::{Case, judged};

#[judged(rubric = "grounded", cases = "tests/traces.jsonl")]
fn traces(trace: Case) -> Case {
    trace
}

#[judged(rubric = "evidence_coverage", cases = "tests/rows.jsonl")]
fn rows(row: ComplianceRow) -> Case {
    row.to_case()
}
"#;

#[test]
fn the_envelopes_name_the_trace_and_the_signal() {
    let (sandbox, mock) = (Sandbox::with_crate("imported"), Mock::by_keyword());
    let row = json!({
        "framework": "House rules 2", "clause": "Rule 4", "coverage": "Full", "coverage_scope": "Logging only.",
        "mechanisms": ["src/log.rs"], "evidence": ["tests/log.rs"], "deployer_responsibility": "Keep the files.",
        "last_verified": "2026-02-28", "authored_by": "ops", "assumptions": [], "assessment_signal": "phi_cognitive",
    });
    sandbox
        .write("phionyx-eval.toml", &mock.config())
        .write("tests/it.rs", TESTS)
        .write("tests/rows.jsonl", &row.to_string());
    let tool = json!({"id": "c", "run_type": "tool", "name": "refund", "outputs": {"output": "paid 42.50"}});
    let root = Json::from(json!({"id": "r", "outputs": {"output": "Refunded."}, "child_runs": [tool]}));
    let key = SigningKey::from_seed([7; 32]);
    let imported = import_langsmith_run(&root, &[], &key).unwrap();
    imported.save(&sandbox.path("tests/traces.jsonl"), &key, IfExists::Refuse).unwrap();

    run(&mut sandbox.cargo("test")).exits(0).says("2 passed");
    let envelopes = sandbox.envelopes();
    let audit = |rubric: &str| {
        &envelopes.iter().find(|each| each["subject"]["rubric_name"] == rubric).unwrap()["judgment"]["metadata"]
    };
    assert_eq!(audit("grounded")["source"], imported.envelopes[0].hash());
    assert_eq!(audit("grounded")["evidence"], "tool refund\noutput: paid 42.50");
    assert_eq!(audit("evidence_coverage")["assessment_signal"], "phi_cognitive");
    assert_eq!(audit("evidence_coverage")["extra"]["compliance_row"], row);
}
