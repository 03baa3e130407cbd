use phionyx_eval_test::judged;

#[judged(rubric = "grounded", treshold = 0.5)]
fn t0() -> String {
    String::new()
}

#[judged(rubric = "grounded", threshold = 70)]
fn t1() -> String {
    String::new()
}

#[judged(rubric = "grounded", threshold = "0.7")]
fn t2() -> String {
    String::new()
}

#[judged(rubric = "grounded", min_pass_rate = 0)]
fn t3() -> String {
    String::new()
}

#[judged(rubric = "grounded", expect = "error")]
fn t4() -> String {
    String::new()
}

#[judged(rubric = "grounded", samples = 0)]
fn t5() -> String {
    String::new()
}

#[judged(rubric = "grounded", repeat = -2)]
fn t6() -> String {
    String::new()
}

#[judged(rubric = "grounded", live = "yes")]
fn t7() -> String {
    String::new()
}

#[judged(rubric = "grounded", snapshot = "all")]
fn t8() -> String {
    String::new()
}

#[judged(rubric = "grounded", judge = [])]
fn t9() -> String {
    String::new()
}

#[judged(rubric = "grounded", client = "openai")]
fn t10() -> String {
    String::new()
}

#[judged(rubric = "grounded", cases)]
fn t11() -> String {
    String::new()
}

#[judged(rubric = "grounded", live, live)]
fn t12() -> String {
    String::new()
}

#[judged(rubric = "grounded", crate = 1)]
fn t13() -> String {
    String::new()
}

#[judged(rubric = "grounded", live snapshot)]
fn t14() -> String {
    String::new()
}

fn main() {}
