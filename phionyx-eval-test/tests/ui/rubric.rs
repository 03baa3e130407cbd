use phionyx_eval_test::judged;

#[judged]
fn t0() -> String {
    String::new()
}

#[judged("grounded")]
fn t1() -> String {
    String::new()
}

#[judged(rubric = "gronded")]
fn t2() -> String {
    String::new()
}

#[judged(rubric = "Evidence coverage")]
fn t3() -> String {
    String::new()
}

#[judged(rubric = "politeness")]
fn t4() -> String {
    String::new()
}

#[judged(rubric = "")]
fn t5() -> String {
    String::new()
}

#[judged(rubric = 3)]
fn t6() -> String {
    String::new()
}

fn main() {}
