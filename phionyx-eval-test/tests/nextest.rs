//! Under nextest every test is a process of its own.

use phionyx_eval_test::phionyx_eval::{Entry, GateState, Gates, Trust, read_chain};
use testkit::{Mock, PUBLIC_KEY, Response, SEED, Sandbox, run};

fn project(name: &str, config: &str, tests: usize) -> Sandbox {
    let sandbox = Sandbox::with_crate(name);
    let test = |n| {
        format!(
            "#[phionyx_eval_test::judged(rubric = \"Kind.\")] fn t{n}() -> &'static str {{ \"claim {n}\" }}\n"
        )
    };
    sandbox
        .write("phionyx-eval.toml", config)
        .write("tests/it.rs", &(0..tests).map(test).collect::<String>());
    sandbox
}

/// The gates of all the sandbox's runs together.
fn states(sandbox: &Sandbox) -> Vec<GateState> {
    let (mut gates, trust) = (Gates::default(), Trust::keys([PUBLIC_KEY.parse().unwrap()]));
    for name in sandbox.list("out/runs") {
        let found = read_chain(&sandbox.path(&format!("out/runs/{name}/chain.jsonl")), &trust, |_, entry| {
            let Entry::Record(record) = entry else { panic!("not a record") };
            gates.add(&record);
        });
        assert_eq!(found.unwrap().fault, None);
    }
    gates.finish().iter().map(|gate| gate.state).collect()
}

fn nextest(sandbox: &Sandbox, arguments: &str) -> std::process::Command {
    let mut cargo = sandbox.cargo(&format!("nextest {arguments}"));
    cargo.env("PHIONYX_EVAL_SIGNING_KEY", SEED);
    cargo
}

#[test]
#[ignore = "needs cargo-nextest"]
fn the_call_budget_holds_across_processes() {
    let mock = Mock::by_keyword();
    let sandbox = project("budget", &(mock.config() + "[budget]\nmax_calls = 10"), 30);
    run(&mut nextest(&sandbox, "run --no-fail-fast -j 16"))
        .says("10 passed, 20 failed")
        .says("raise `max_calls`");
    assert_eq!((mock.calls(), sandbox.list("out/runs").len(), states(&sandbox).len()), (10, 1, 30));
}

#[test]
#[ignore = "needs cargo-nextest"]
fn a_bad_key_stops_the_other_processes_for_this_invocation_only() {
    let mock =
        Mock::start(
            |request| if request.number == 0 { Response::error(401, "no") } else { request.scored(1.0) },
        );
    let sandbox = project("stopped", &mock.config(), 8);
    run(nextest(&sandbox, "run --no-fail-fast -j 1").env("PHIONYX_EVAL_RUN", "r")).says("0 passed, 8 failed");
    assert_eq!(mock.calls(), 1);
    run(nextest(&sandbox, "run").env("PHIONYX_EVAL_RUN", "r")).exits(0);
    assert_eq!(states(&sandbox), [GateState::Flaky; 8]);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn recordings_made_under_cargo_test_replay_under_nextest() {
    let mock = Mock::by_keyword();
    let sandbox = project("same", &mock.config(), 0);
    sandbox
        .write("tests/it.rs", &format!("use phionyx_eval_test::*;\n{}", include_str!("projects/forms.rs")));
    sandbox
        .write("tests/rows.csv", "text,wait\none,30\ntwo,10\n")
        .write("tests/tone.toml", "description = 'Kind.'");
    run(&mut sandbox.cargo("test")).exits(0);
    run(nextest(&sandbox, "run").env("CI", "true")).exits(0);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn two_shards_of_an_archive_verify_together() {
    let mock = Mock::by_keyword();
    let (built, elsewhere) = (project("shards", &mock.config(), 6), project("shards", &mock.config(), 6));
    run(nextest(&built, "archive --archive-file").arg(elsewhere.path("tests.tar.zst"))).exits(0);
    drop(built);
    for shard in 1..=2 {
        run(&mut nextest(
            &elsewhere,
            &format!("run --archive-file tests.tar.zst --workspace-remap . --partition count:{shard}/2"),
        ))
        .exits(0)
        .says("3 passed");
    }
    assert_eq!((elsewhere.list("out/runs").len(), elsewhere.list("tests/judgments").len()), (2, 6));
    assert_eq!(states(&elsewhere), [GateState::Green; 6]);
}
