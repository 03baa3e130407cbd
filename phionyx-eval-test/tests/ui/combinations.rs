use phionyx_eval_test::judged;

#[judged(rubric = "grounded", judge = "a", client = make())]
fn t0() -> String {
    String::new()
}

#[judged(rubric = "grounded", min_passes = 2)]
fn t1() -> String {
    String::new()
}

#[judged(rubric = "grounded", repeat = 3, min_passes = 4)]
fn t2() -> String {
    String::new()
}

#[judged(rubric = "grounded", concurrency = 2)]
fn t3() -> String {
    String::new()
}

fn main() {}
