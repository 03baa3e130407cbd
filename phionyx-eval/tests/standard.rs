//! The Evaluation Standard's signals and compliance-mapping rows.

use phionyx_eval::{AssessmentSignal, ComplianceFields, ComplianceRow, Coverage, Json};
use testkit::{Value, json, shared_folder};

fn full_row() -> Value {
    json!({
        "framework": "House rules 2",
        "clause": "Rule 4: keep logs",
        "coverage": "Full",
        "coverage_scope": "Writing the log only.",
        "mechanisms": ["src/log.rs"],
        "evidence": ["tests/log.rs"],
        "deployer_responsibility": "Keep the files.",
        "last_verified": "2026-02-28",
        "authored_by": "ops",
        "assumptions": ["One tenant"],
        "assessment_signal": "our.own_signal",
        "extensions": {"ticket": 7},
    })
}

fn read(row: &Value) -> Result<ComplianceRow, String> {
    Json::from(row.clone()).decode().map_err(|error| error.to_string())
}

#[test]
fn signals_are_an_open_set() {
    assert_eq!(AssessmentSignal::new("phi_cognitive").unwrap(), AssessmentSignal::PHI_COGNITIVE);
    assert!(AssessmentSignal::CAPABILITY_BUDGET.is_named_by_standard());
    assert!(!AssessmentSignal::new("our.own_signal").unwrap().is_named_by_standard());
    assert!(AssessmentSignal::new(" ").is_err());
}

#[test]
fn a_row_is_written_as_it_was_read() {
    assert_eq!(serde_json::to_value(read(&full_row()).unwrap()).unwrap(), full_row());
}

#[test]
fn each_broken_rule_is_named() {
    let changes = [
        ("deployer_responsibility", json!("")),
        ("coverage", json!("full")),
        ("mechanisms", json!([])),
        ("evidence", json!([])),
        ("assumptions", json!([""])),
        ("assessment_signal", json!("")),
        ("assessment_signal", json!(null)),
        ("last_verified", json!("2026-02-30")),
        ("last_verified", json!("20260228")),
        ("extensions", json!([])),
        ("_comment", json!("no other keys")),
    ];
    for (field, value) in changes {
        let mut row = full_row();
        row[field] = value;
        assert!(read(&row).unwrap_err().contains(field), "{row}");
    }
    for field in full_row().as_object().unwrap().keys() {
        let mut row = full_row();
        row.as_object_mut().unwrap().remove(field);
        assert_eq!(read(&row).is_ok(), ["assumptions", "extensions"].contains(&field.as_str()), "{field}");
    }
}

#[test]
fn less_coverage_needs_less_support() {
    let full = read(&full_row()).unwrap();
    let partial =
        ComplianceFields { coverage: Coverage::Partial, assessment_signal: None, ..(*full).clone() };
    assert!(ComplianceRow::new(partial.clone()).is_ok());
    let unsupported = ComplianceFields { mechanisms: Vec::new(), evidence: Vec::new(), ..partial };
    assert!(ComplianceRow::new(unsupported.clone()).is_err());
    assert!(ComplianceRow::new(ComplianceFields { coverage: Coverage::Gap, ..unsupported }).is_ok());
}

#[test]
fn a_row_claims_its_coverage_and_cites_its_support() {
    let case = read(&full_row()).unwrap().to_case();
    assert!(
        case.claim().contains("Rule 4: keep logs, is Full") && case.claim().contains("Writing the log only.")
    );
    assert!(case.evidence().contains("- src/log.rs") && case.evidence().contains("- tests/log.rs"));
}

#[test]
#[ignore = "reads the standard's own examples from PHIONYX_EVAL_SHARED"]
fn the_standards_examples_are_valid_rows() {
    let examples =
        [("10_gap", Coverage::Gap), ("12_full", Coverage::Full), ("14_partial", Coverage::Partial)];
    for (name, coverage) in examples {
        let path = shared_folder().join(format!("data/standard/eu_ai_act_article_{name}_row.json"));
        let written: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let row = read(&written).unwrap();
        assert_eq!((row.coverage, serde_json::to_value(&row).unwrap()), (coverage, written));
        assert!(row.assessment_signal.as_ref().is_none_or(AssessmentSignal::is_named_by_standard));
    }
}
