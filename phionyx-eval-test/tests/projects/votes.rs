fn votes<const N: usize>(scores: [&str; N]) -> client::Scripted {
    client::Scripted::new(scores.map(|score| format!(r#"{{"score": {score}}}"#)))
}

#[judged(rubric = "Kind.", samples = 3, client = votes(["0", "0.9", "0.6"]))]
fn majority() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.", samples = 2, client = votes(["1", "0"]))]
fn tie() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.", samples = 2, client = votes(["1", "0"]), expect = "fail")]
fn tie_expecting_fail() -> &'static str {
    "claim"
}

#[judged(rubric = "Kind.", samples = 3, client = votes(["1", "1", "unreadable"]))]
fn missing_vote() -> &'static str {
    "claim"
}

fn scores([a, b, c]: [u8; 3]) -> String {
    format!(r#"{{"scores": {{"a": {{"score": {a}}}, "b": {{"score": {b}}}, "c": {{"score": {c}}}}}}}"#)
}

/// Each criterion's median is 4, which would pass.
#[judged(
    rubric = Rubric::new("abc", "Good?", ["a", "b", "c"], 0..=5, 0.7),
    samples = 3,
    client = client::Scripted::new([[4, 4, 0], [4, 0, 4], [0, 4, 4]].map(scores)),
)]
fn each_vote_fails() -> (&'static str, &'static str) {
    ("claim", "evidence")
}

#[judged(rubric = "Kind.", judge = ["a", "b"], samples = 2)]
fn panel() -> &'static str {
    "claim"
}
