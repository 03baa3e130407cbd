use std::rc::Rc;
use std::time::Duration;

#[judged(rubric = "grounded")]
fn pair() -> (String, String) {
    ("claim".into(), "evidence".into())
}

#[judged(rubric = "correctness", threshold = 1)]
fn early_return() -> Result<(&'static str, Vec<u8>), std::num::ParseIntError> {
    if "1".parse::<u8>()? == 1 {
        return Ok(("claim", vec![1, 2]));
    }
    Ok(("FALSE", vec![]))
}

#[judged(rubric = "completeness", expect = "fail")]
fn list() -> Vec<Case> {
    vec![Case::new("FALSE", "a").id("a"), Case::new("FALSE", "b").rubric(Rubric::built_in("grounded").unwrap())]
}

#[judged(rubric = "The reply is kind.")]
fn free_text() -> String {
    "Thank you.".into()
}

#[judged(rubric = "tests/tone.toml", include_transcript)]
fn rubric_file() -> Case {
    Case::new("claim", "").transcript(["the whole conversation"])
}

#[judged(rubric = Rubric::new("own", "Good?", ["a", "b"], 1..=3, 0.5), samples = 3)]
fn rubric_expression() -> Case {
    Case::new("claim", "evidence").transcript("the whole conversation").metadata("build", 7)
}

#[judged(rubric = "Kind.", allow_uncertain, client = client::Scripted::new([r#"{"score": 0.46}"#]))]
fn near_miss() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.", live, judge = ["default"])]
fn always_live() -> String {
    format!("{:?}", std::time::SystemTime::now())
}

#[judged(rubric = "grounded")]
fn scrubbed() -> Case {
    Case::new("claim", format!("took {}ms", std::process::id())).scrub(scrub::DURATIONS, "<time>")
}

#[judged(rubric = "Kind.")]
#[test]
fn with_test() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.")]
async fn own_runtime() -> Result<String, Box<dyn std::error::Error>> {
    Ok(tokio::spawn(async { "claim".to_owned() }).await?)
}

#[derive(serde::Deserialize)]
struct Row {
    text: String,
    wait: u64,
}

#[judged(rubric = "Kind.", cases = "tests/rows.csv")]
#[tokio::test(start_paused = true)]
async fn paused_clock(row: Row) -> String {
    let not_send = Rc::new(row.text);
    tokio::time::sleep(Duration::from_secs(row.wait * 3600)).await;
    not_send.to_string()
}

/// Neither body can finish unless both run at once.
#[judged(rubric = "Kind.", cases = "tests/rows.csv")]
fn bodies_overlap(Row { text, .. }: Row) -> String {
    static BOTH: std::sync::Barrier = std::sync::Barrier::new(2);
    BOTH.wait();
    text
}

#[judged(rubric = "Kind.", repeat = 3, min_passes = 2, concurrency = 1)]
async fn one_run_may_panic() -> &'static str {
    static RUNS: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
    tokio::task::yield_now().await;
    assert!(RUNS.fetch_add(1, std::sync::atomic::Ordering::SeqCst) != 1);
    "claim"
}

#[judged(rubric = "Kind.")]
#[rstest::rstest]
#[case("one".into())]
#[case::late("two".into())]
fn with_rstest(#[case] text: String) -> String {
    text
}

#[judged(rubric = "Kind.", cases = "tests/rows.csv")]
#[rstest::rstest]
#[timeout(Duration::from_secs(600))]
fn rows_with_rstest(#[values("a", "b")] mut prefix: &str, row: Row) -> String {
    prefix = prefix.trim();
    format!("{prefix} {}", row.text)
}

#[judged(rubric = "Kind.")]
#[rstest::rstest]
#[case("one")]
#[tokio::test]
async fn async_rstest(#[case] text: &str) -> String {
    text.into()
}

#[judged(rubric = "Kind.")]
#[test_case::test_case("one" ; "first")]
#[test_case::test_case("two" ; "second")]
fn with_test_case(text: &str) -> String {
    text.into()
}

#[judged(rubric = "Kind.")]
fn refund() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.")]
fn test_refund() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.")]
#[allow(non_snake_case)]
fn Refund() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.")]
#[test]
fn case_1() -> &'static str {
    "claim"
}

mod renamed {
    use phionyx_eval_test as harness;

    #[harness::judged(rubric = "Kind.", crate = "harness")]
    fn refund() -> impl harness::IntoCases {
        "claim"
    }
}
