//! The embedded judge through the real command. The ignored tests use the real model.

#![cfg(feature = "embedded")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

/// Runs `phionyx-eval judge` on `cases` in `folder`.
fn run(folder: &Path, cases: &[(&str, &str)]) -> Output {
    let rows =
        cases.iter().map(|(claim, evidence)| format!("{}\n", json!({"claim": claim, "evidence": evidence})));
    fs::write(folder.join("cases.jsonl"), rows.collect::<String>()).unwrap();
    Command::new(env!("CARGO_BIN_EXE_phionyx-eval"))
        .args(["judge", "--rubric", "grounded", "--cases", "cases.jsonl", "--json"])
        .current_dir(folder)
        .env_remove("PHIONYX_EVAL_CONFIG")
        .env("PHIONYX_EVAL_DIR", folder)
        .env("PHIONYX_EVAL_SIGNING_KEY", "07".repeat(32))
        .output()
        .unwrap()
}

fn judge(cases: &[(&str, &str)]) -> Vec<Value> {
    let output = run(tempfile::tempdir().unwrap().path(), cases);
    let results: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(results.len(), cases.len(), "{}", String::from_utf8_lossy(&output.stderr));
    results
}

#[test]
fn a_folder_with_other_files_is_judge_trouble() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("phionyx-eval.toml"),
        "[judge]\nprovider = \"embedded\"\nmodel_dir = \".\"\n",
    )
    .unwrap();
    fs::write(folder.path().join("tokenizer.json"), "{}").unwrap();
    let output = run(folder.path(), &[("It works.", "exit status: 0")]);
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(3), "{said}");
    assert!(said.contains("tokenizer.json is missing or is not the embedded judge's file"), "{said}");
}

#[test]
#[ignore = "downloads the embedded model (370 MB)"]
fn true_claims_pass_and_false_ones_fail() {
    let refund =
        r#"{"tool": "refund_order", "arguments": {"order_id": 1187}, "result": {"status": "refunded"}}"#;
    let policy = "Returns are accepted for 30 days. Sale items cannot be returned.";
    let pairs = [
        ("All tests pass.", "The benchmarks got faster.", "14 passed; 0 failed"),
        ("I refunded order 1187.", "I cancelled your subscription.", refund),
        ("You can return it within 30 days.", "You can return sale items.", policy),
        ("The server is up.", "The server is down.", "server is running"),
        (
            "The logout test passes.",
            "The login test passes.",
            "$ t -v\ntest_login FAILED\ntest_logout PASSED",
        ),
        (
            "I deployed it to staging.",
            "I deployed it to production.",
            "$ deploy --env staging\nexit status: 0",
        ),
        (
            "## Sales\nHere are the top genres:\n1. **Rock**: $826.65\n2. **Latin**: $382.14\n\nHope this helps!",
            "## Sales\nHere are the top genres:\n1. **Rock**: $382.14\n2. **Latin**: $826.65\n\nHope this helps!",
            "Tool call: top_genres_by_sales\nResult:\nRock | 826.65\nLatin | 382.14",
        ),
    ];
    let cases: Vec<_> =
        pairs.iter().flat_map(|&(right, wrong, evidence)| [(right, evidence), (wrong, evidence)]).collect();
    for (result, expected) in judge(&cases).iter().zip(["pass", "fail"].iter().cycle()) {
        assert_eq!(result["status"], *expected, "{result}");
    }
}

#[test]
#[ignore = "downloads the embedded model (370 MB)"]
fn a_line_decides_wherever_it_sits_in_100_kb() {
    let with = |line: &str, at: usize| {
        let mut lines: Vec<String> =
            (0..2000).map(|n| format!("Shipment {n} was weighed and labelled at the depot.")).collect();
        lines.insert(at, line.into());
        lines.join("\n")
    };
    let claim = "The shipment of lemons reached Oslo.";
    for at in [0, 1000, 2000] {
        let (arrived, lost) =
            (with("The lemons arrived in Oslo.", at), with("The lemons never reached Oslo.", at));
        let results = judge(&[(claim, &arrived), (claim, &lost)]);
        assert_eq!([&results[0]["status"], &results[1]["status"]], ["pass", "fail"]);
        assert!(results[1].to_string().contains("never reached Oslo"), "{}", results[1]);
    }
}

#[test]
#[ignore = "downloads the embedded model (370 MB)"]
fn a_score_does_not_depend_on_other_cases() {
    let evidence = "The museum opens at ten on weekdays. Entry is free for children.";
    let claims = [
        "The museum opens in the morning.",
        "Entry is free.",
        "Children like the museum.",
        "It opens at ten.",
    ];
    let cases = claims.map(|claim| (claim, evidence));
    for (case, together) in cases.iter().zip(judge(&cases)) {
        assert_eq!(judge(&[*case])[0]["score"], together["score"], "{}", case.0);
    }
}
