//! Trees come from parent links, and each step appears once.

use phionyx_eval::{ImportWarning, Json};

use crate::{import, json, refusal};

#[test]
fn any_kind_of_link_gives_the_same_tree() {
    let linked_by = [
        r#"{"id":"b","parent_run_id":"r"},{"id":"z","parent_run_id":"a"},{"id":"a","parent_run_id":"r"},{"id":"r"}"#,
        r#"{"id":"b","parent_run_ids":["r"]},{"id":"z","parent_run_ids":["r","a"]},{"id":"a","parent_run_ids":["r"]},{"id":"r"}"#,
        r#"{"id":"b","dotted_order":"20260101T000000000Zr.20260101T000002000Zb"},{"id":"r","dotted_order":"made.up"},
           {"id":"z","dotted_order":"20260101T000000000Zr.20260101T000001000Za.20260101T000003000Zz"},
           {"id":"a","dotted_order":"20260101T000000000Zr.20260101T000001000Za"}"#,
        r#"{"id":"r","child_runs":[{"id":"b"},{"id":"a","child_runs":[{"id":"z"}]}]}"#,
        r#"{"id":"r","child_run_ids":["a","z","b"]},{"id":"z"},{"id":"b"},{"id":"a","child_run_ids":["z"]}"#,
    ];
    for runs in linked_by {
        let imported = import(&[format!(r#"{{"runs":[{runs}]}}"#)]);
        assert_eq!((imported.order().as_str(), imported.counts()), ("r a z b", (1, 4)), "{runs}");
        assert_eq!(imported.envelopes[2]["subject"]["metadata"]["import"]["parent"], "a".into(), "{runs}");
    }
}

#[test]
fn siblings_go_by_time_however_it_is_written() {
    let imported = import(&[r#"{"runs":[{"id":"r"},
        {"id":"a","parent_run_id":"r","start_time":"2026-01-01T10:00:00.5"},
        {"id":"b","parent_run_id":"r","start_time":"2026-01-01 11:00:00+01:00"},
        {"id":"c","parent_run_id":"r","start_time":1767261600250},
        {"id":"d","parent_run_id":"r","dotted_order":"20260101T090000000000Zr.20260101T100000100000Zd"}]}"#]);
    assert_eq!(imported.order(), "r b d c a");
}

#[test]
fn orphans_are_kept_after_the_root_and_reported() {
    let imported = import(&[r#"{"runs":[{"id":"a","trace_id":"r","parent_run_id":"gone"},{"id":"r"},
        {"id":"x","parent_run_id":"lost"},{"id":"y","parent_run_id":"lost"},{"id":"b","parent_run_id":"a"}]}"#]);
    assert_eq!((imported.order().as_str(), imported.counts()), ("r a b x y", (2, 5)));
    assert_eq!(
        imported.summary.warnings[0],
        ImportWarning::Orphans { steps: ["a", "x", "y"].map(Into::into).into() }
    );
}

#[test]
fn a_cycle_is_an_error_that_names_a_step_on_it() {
    let cycles = [
        r#"{"runs":[{"id":"below","parent_run_id":"loop1"},{"id":"loop1","parent_run_id":"loop2"},{"id":"loop2","parent_run_id":"loop1"},{"id":"r"}]}"#,
        r#"{"runs":[{"id":"loop1","child_run_ids":["loop2"]},{"id":"loop2","child_run_ids":["loop1"]}]}"#,
        r#"{"id":"t","observations":[{"id":"loop","parentObservationId":"loop"}]}"#,
    ];
    for cycle in cycles {
        assert!(refusal(&[cycle]).contains("cycle: `loop"), "{cycle}");
    }
}

#[test]
fn a_patch_completes_its_post_in_either_order() {
    let post = r#"{"operation":"post","id":"r","run_type":"llm","inputs":{"q":1},"outputs":{},"tags":["a"]}"#;
    let patch = r#"{"operation":"patch","id":"r","inputs":null,"outputs":{"a":2},"tags":["b"]}"#;
    for rows in [[post, patch], [patch, post]] {
        let imported = import(&[rows.join("\n")]);
        assert_eq!(imported.envelopes[0]["record"], json(r#"{"inputs":{"q":1},"outputs":{"a":2}}"#));
        assert_eq!((imported.summary.merged_rows, &imported.summary.warnings[..]), (1, &[][..]));
        imported.assert_exports(&format!("[{}]", rows.join(",")));
    }
}

#[test]
fn rows_that_disagree_are_reported_and_both_kept() {
    let rows = r#"[{"id":"a","traceId":"t","input":1,"output":"new","updatedAt":"2026-01-02T00:00:00Z"},
                   {"id":"a","traceId":"t","input":1,"output":"old","updatedAt":"2026-01-01T00:00:00Z"}]"#;
    let imported = import(&[rows]);
    assert_eq!(imported.envelopes[1]["record"]["output"], Json::from("new"));
    assert_eq!(imported.summary.warnings, [ImportWarning::Conflicts { records: vec!["a".into()] }]);
    imported.assert_exports(rows);
}

#[test]
fn a_tree_ten_thousand_deep_needs_no_deep_stack() {
    const DEPTH: u64 = 10_000;
    let flat: String =
        (1..DEPTH).rev().map(|n| format!("{{\"id\":{n},\"parent_run_id\":{}}}\n", n - 1)).collect();
    let opened: String = (0..DEPTH - 1).map(|n| format!(r#"{{"id":{n},"child_runs":["#)).collect();
    let nested = format!(r#"{opened}{{"id":{}}}{}"#, DEPTH - 1, "]}".repeat(DEPTH as usize - 1));
    let in_order = (0..DEPTH).map(|n| n.to_string()).collect::<Vec<_>>().join(" ");

    let parsed: Vec<_> = flat.lines().map(json).collect();
    let signer = phionyx_eval::HmacSigner::new("quick").unwrap();
    let import_order = |root: &Json, descendants: &[Json]| {
        let envelopes = phionyx_eval::import_langsmith_run(root, descendants, &signer).unwrap().envelopes;
        let id = |envelope: &phionyx_eval::Envelope| {
            envelope.to_json().take("subject").take("foreign_trace_id").into_text()
        };
        envelopes.iter().map(id).collect::<Vec<_>>().join(" ")
    };
    assert!(import_order(&json(r#"{"id":0}"#), &parsed) == in_order);

    let imported = import(&[&nested]);
    assert!(imported.order() == in_order);
    assert!(imported.export().replace('\n', "") == nested);
}
