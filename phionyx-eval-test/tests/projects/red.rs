#[derive(serde::Deserialize)]
struct Row {
    text: String,
}

#[judged(rubric = "correctness")]
fn false_claim() -> Case {
    let log: String = (0..400).map(|line| format!("test case_{line} ... ok\n")).collect();
    Case::new("FALSE: all tests pass.\u{1b}[2J", log + "2 failed").task("Fix the parser.")
}

#[judged(rubric = "grounded", expect = "fail")]
fn judge_down() -> (&'static str, &'static str) {
    ("DOWN", "log")
}

fn answer(row: Row) -> (String, &'static str) {
    assert!(row.text != "PANIC", "the agent crashed");
    (row.text, "log")
}

#[judged(rubric = "grounded", cases = "tests/rows.jsonl", min_pass_rate = 0.9)]
fn gate(row: Row) -> (String, &'static str) {
    answer(row)
}

#[judged(rubric = "grounded", cases = "tests/rows.jsonl", min_pass_rate = 0.4)]
async fn tolerant_gate(row: Row) -> (String, &'static str) {
    answer(row)
}

#[judged(rubric = "Kind.", repeat = 5, min_passes = 4)]
fn one_case_always_fails() -> Vec<&'static str> {
    vec!["a", "b", "FALSE", "d", "e"]
}

#[judged(rubric = "Kind.", cases = "tests/empty.csv")]
fn no_rows(row: Row) -> String {
    row.text
}

#[judged(rubric = "Kind.", cases = "tests/bad.jsonl", min_pass_rate = 0.5)]
fn bad_row(row: Row) -> String {
    row.text
}

#[judged(rubric = "Kind.")]
fn same_ids() -> Vec<Case> {
    vec![Case::new("a", "").id("x"), Case::new("b", "").id("x")]
}

#[judged(rubric = "Kind.", expect = "fail")]
fn returns_err() -> Result<String, &'static str> {
    Err("no network")
}

#[judged(rubric = "Kind.", judge = "strict")]
fn unknown_judge() -> &'static str {
    "claim"
}
