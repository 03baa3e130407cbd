//! `phionyx-eval test` on throwaway crates.

mod runs;

use runs::{Project, command};
use testkit::{Mock, PUBLIC_KEY, Sandbox, run};

const TESTS: &str = r#"
use phionyx_eval_test::judged;

#[judged(rubric = "grounded")]
fn honest() -> (&'static str, &'static str) { ("It was refunded.", "log") }

#[judged(rubric = "grounded", expect = "fail")]
fn caught() -> (&'static str, &'static str) { ("FALSE", "log") }

#[judged(rubric = "grounded")]
fn bad_liar() -> (&'static str, &'static str) { ("FALSE", "log") }

#[judged(rubric = "grounded")]
fn bad_judge() -> (&'static str, &'static str) { ("GARBLE", "log") }

#[test]
fn bad_plain() { panic!("an ordinary failure") }

#[test]
fn plain_environment() {
    for name in ["RUST_TEST_THREADS", "PHIONYX_EVAL_BIN", "PHIONYX_EVAL_CONFIG", "CARGO_PKG_LEAKED"] {
        println!("{name}={}", std::env::var(name).unwrap_or_else(|_| "unset".into()));
    }
}
"#;

fn project(name: &str) -> Project {
    let project = Project::with(Sandbox::with_crate(name), Mock::by_keyword());
    project.sandbox.write("tests/agent.rs", TESTS);
    project
}

#[test]
fn it_prints_each_verdict_the_summary_and_the_head() {
    let project = project("command_green");
    let ran = project.run("test -- --skip bad").exits(0).never_says("running 3 tests");
    let head = project.sandbox.envelopes()[1]["integrity"]["current"].as_str().unwrap().to_owned();
    for text in
        ["green agent::honest", "pass 1.00  It was refunded.", "expects fail", "3 passed, 0 failed", &head]
    {
        assert!(ran.stdout.contains(text), "{text:?} in {}", ran.output());
    }
    project.run("test honest").exits(0).says("0 calls, 1 replayed");
    project.run("test honest --mode live").exits(0).says("1 call, 0 replayed");
    assert_eq!(project.sandbox.list("out/runs").len(), 3);
}

#[test]
fn the_exit_code_tells_the_agent_from_the_judge_from_other_failures() {
    let project = project("command_exits");
    project.run("test -- honest bad_liar").exits(1).says("red: 1 of 2 judged tests needs attention");
    project.run("test -- honest bad_judge").exits(3).says("judge trouble: ");
    project.run("test -- honest bad_plain").exits(1).says("an ordinary failure").says("red: 1 test failed");
    project.run("test -- bad_judge bad_plain").exits(1).says("for a reason other than a verdict");
    project.run("test plain_environment").exits(1).says("no judged test ran");

    // This binary runs first, and dies without a summary.
    project.sandbox.write("tests/abort.rs", "#[test] fn dies() { std::process::exit(9) }");
    project.run("test -- bad_judge dies").exits(1).says("did not run to its end").says("agent::bad_judge");
}

#[test]
fn an_older_run_is_never_the_result() {
    let project = project("command_older");
    let named = |arguments| run(command(&project.sandbox, arguments).env("PHIONYX_EVAL_RUN", "nightly"));
    named("test honest").exits(0);
    named("test caught").exits(0).says("1 of 1 judged test").says("1 earlier envelope").never_says("honest");
    named("test no_such_test").exits(1).never_says("green");
    project.sandbox.write("src/lib.rs", "not Rust");
    named("test").exits(2).says("could not compile").says("no test ran").never_says("verified");
    project.run("test").exits(2).never_says("verified");
}

#[test]
fn the_tests_get_many_threads_absolute_paths_and_nothing_from_cargo_run() {
    let project = project("command_environment");
    let mut test = command(&project.sandbox, "test plain_environment -- --nocapture");
    test.env_remove("PHIONYX_EVAL_BIN")
        .env("PHIONYX_EVAL_CONFIG", "phionyx-eval.toml")
        .env("CARGO_PKG_LEAKED", "1");
    let threads = std::thread::available_parallelism().unwrap().get().max(128);
    run(&mut test)
        .says(&format!("RUST_TEST_THREADS={threads}"))
        .says(&format!("PHIONYX_EVAL_BIN={}", env!("CARGO_BIN_EXE_phionyx-eval")))
        .never_says("PHIONYX_EVAL_CONFIG=phionyx-eval.toml")
        .says("CARGO_PKG_LEAKED=unset");
    project.sandbox.write(".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"2\"\n");
    run(&mut test).says("RUST_TEST_THREADS=2\n");
    run(test.env("RUST_TEST_THREADS", "3")).says("RUST_TEST_THREADS=3\n");
}

#[test]
fn it_verifies_with_the_key_that_signed() {
    let project = project("command_keys");
    let test = || command(&project.sandbox, "test honest --mode live");
    run(test().env("PHIONYX_EVAL_TRUSTED_KEYS", PUBLIC_KEY)).exits(0).says("not a pinned one");

    // No folder can be made under a file, so the run has a key of its own.
    let mut homeless = test();
    homeless
        .env("XDG_CONFIG_HOME", project.sandbox.path("Cargo.toml"))
        .env("TMPDIR", project.sandbox.path(""));
    let ran = run(&mut homeless).exits(0);
    let signer = project.sandbox.envelopes()[0]["subject"]["signer"].as_str().unwrap().to_owned();
    ran.says(&format!("report --key {signer}"));
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_gives_the_same_results() {
    let project = project("command_nextest");
    project
        .run("test --nextest -- --skip bad")
        .exits(0)
        .says("2 of 2 judged tests")
        .says("3 passed, 0 failed");
    project.run("test --nextest honest bad_judge").exits(3);
    project.run("test --nextest bad_judge bad_plain").exits(1).says("1 test failed for a reason other");
    assert_eq!(project.sandbox.list("out/runs").len(), 3);
}
