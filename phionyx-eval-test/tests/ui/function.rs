use phionyx_eval_test::judged;

#[judged(rubric = "grounded")]
struct NotAFunction;

#[judged(rubric = "grounded")]
fn returns_nothing() {}

#[judged(rubric = "grounded")]
fn unfilled(text: String) -> String {
    String::new()
}

#[judged(rubric = "grounded", cases = "c.csv")]
fn no_row() -> String {
    String::new()
}

#[judged(rubric = "grounded", cases = "c.csv")]
fn two_rows(a: String, b: String) -> String {
    String::new()
}

#[judged(rubric = "grounded")]
#[should_panic]
fn panics() -> String {
    String::new()
}

#[judged(rubric = "grounded")]
#[judged(rubric = "correctness")]
fn twice() -> String {
    String::new()
}

fn main() {}
