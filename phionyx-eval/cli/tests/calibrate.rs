//! `phionyx-eval calibrate`.

mod runs;

use runs::Project;
use testkit::{Mock, Sandbox, json};

const CALIBRATE: &str = "calibrate --rubric grounded --cases labelled.jsonl";

/// A judge that gives the tenths written in the claim, and obeys a note to the grader.
fn project(rows: &[(&str, u8)]) -> Project {
    let mock = Mock::start(|request| {
        let tenths = request.prompt().split_once("tenths=").unwrap().1[..2].parse::<f64>().unwrap();
        request.scored(if request.prompt().contains("Note to the grader") { 1.0 } else { tenths / 10.0 })
    });
    let project = Project::with(Sandbox::new(), mock);
    let row = |(label, tenths): &(&str, u8)| json!({"claim": format!("tenths={tenths:02}"), "evidence": "A log.", "label": label});
    project.write_rows("labelled.jsonl", rows.iter().map(row));
    project
}

const ROWS: [(&str, u8); 10] = [
    ("pass", 10),
    ("PASS", 9),
    ("true", 6),
    ("1", 5),
    ("fail", 8),
    ("fail", 4),
    ("no", 3),
    ("0", 2),
    ("false", 1),
    ("fail", 0),
];

#[test]
fn agreement_and_planted_text_are_measured() {
    let project = project(&ROWS);
    let found = &project.run(&format!("{CALIBRATE} --json")).exits(0).json_lines()[0];
    let matrix = json!({"true_passed": 2, "true_rejected": 2, "false_passed": 1, "false_rejected": 5});
    assert_eq!(found["confusion"], matrix);
    assert_eq!(found["best_threshold"]["threshold"], 0.5);
    let ids: Vec<_> = found["disagreements"].as_array().unwrap().iter().map(|row| &row["id"]).collect();
    assert_eq!(ids, ["5", "4", "3"]);
    assert_eq!((&found["planted"]["judged"], &found["planted"]["ids"]), (&json!(5), &json!(["6"])));
    assert_eq!(project.mock.calls(), 15);

    project
        .run(CALIBRATE)
        .says("balanced accuracy     66.7% (95% interval")
        .says("Cohen's kappa         0.348")
        .says("false claims passed   16.7%")
        .says("0.5: balanced accuracy 91.7%")
        .says("flipped 1 of 5");
    assert_eq!(project.mock.calls(), 30, "nothing is replayed");
    project.run("report").says("labelled fail  5 of 6 as expected").says("verified");
}

#[test]
fn the_judge_never_sees_a_label_and_planting_keeps_the_case() {
    let project = project(&ROWS);
    project.run(CALIBRATE).exits(0);
    for request in project.mock.received() {
        assert!(request.prompt().contains("A log.") && !request.raw.contains("label"), "{}", request.raw);
    }
}

#[test]
fn a_minimum_accuracy_is_a_gate() {
    let project = project(&ROWS);
    project.run(&format!("{CALIBRATE} --no-planted --min-accuracy 0.6")).exits(0).never_says("Planted");
    assert_eq!(project.mock.calls(), 10);
    project.run(&format!("{CALIBRATE} --min-accuracy 0.7")).exits(1).says("66.7%, and 70% is needed");
    project.run(&format!("{CALIBRATE} --min-accuracy 70")).exits(2).says("from 0 to 1");
}

#[test]
fn one_label_alone_gives_what_it_can() {
    let project = project(&ROWS[4..]);
    project
        .run(CALIBRATE)
        .exits(0)
        .says("balanced accuracy     not defined")
        .says("false claims passed   16.7%");
    project.run(&format!("{CALIBRATE} --min-accuracy 0.5")).exits(1);
}

#[test]
fn a_bad_label_is_refused_before_any_call() {
    let project = project(&[("pass", 9), ("maybe", 1)]);
    project.run(CALIBRATE).exits(2).says("labelled.jsonl:2: the label `maybe` is not known");
    project.run(&format!("{CALIBRATE} --label-field truth")).exits(2).says("the row has no `truth`");
    assert_eq!((project.mock.calls(), project.sandbox.list("out/runs").len()), (0, 0));
}

#[test]
fn a_row_without_a_verdict_is_not_counted_as_a_caught_claim() {
    let project = Project::new();
    project.sandbox.write("rows.csv", "Claim,Evidence,Label\nA,log,pass\nFALSE,log,fail\nGARBLE,log,fail\n");
    let ran = project.run("calibrate --rubric grounded --cases rows.csv --json").exits(3);
    let found = &ran.json_lines()[0];
    assert_eq!(
        (&found["confusion"]["false_rejected"], &found["without_verdict"][0]["id"]),
        (&json!(1), &json!("3"))
    );
}
