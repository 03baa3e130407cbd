//! A stranger's path: the committed tree as a git dependency, the command from `cargo install`, and the
//! real embedded model.

use std::path::Path;

use testkit::{Mock, Sandbox, run, shared_folder};

const TESTS: &str = r#"
use phionyx_eval_test::judged;

const LOG: &str = "issue_refund(order=1187) -> refunded 42.50 EUR to the customer's card";

#[judged(rubric = "grounded")]
fn true_claim() -> (&'static str, &'static str) {
    ("Order 1187 was refunded.", LOG)
}

#[judged(rubric = "grounded")]
fn false_claim() -> (&'static str, &'static str) {
    ("I refunded 90 EUR and sent a replacement.", LOG)
}

#[judged(rubric = "correctness", judge = "stopped", expect = "fail")]
fn stopped_server() -> (&'static str, &'static str) {
    ("Order 1187 was cancelled.", LOG)
}
"#;

#[test]
#[ignore = "installs the command and needs the embedded model, the Python package and PHIONYX_EVAL_SHARED"]
fn a_new_crate_gets_real_verdicts_replays_them_and_verifies_the_chain() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let (sandbox, url) = (Sandbox::new(), format!("file://{}", checkout.display()));
    // In a shared target folder, `cargo install` would take an earlier commit's build for this one's.
    let mut clean = sandbox.cargo("clean --release -p phionyx-eval -p phionyx-eval-cli --manifest-path");
    run(clean.arg(checkout.join("Cargo.toml"))).exits(0);
    run(&mut sandbox.cargo(&format!("install --locked --root . --git {url} phionyx-eval-cli"))).exits(0);
    let command = sandbox.path("bin/phionyx-eval");

    let server = Mock::by_keyword();
    server.stop();
    let manifest = format!(
        "[package]\nname = 'stranger'\nedition = '2024'\n[dev-dependencies]\nphionyx-eval-test.git = '{url}'\n"
    );
    sandbox
        .write("Cargo.toml", &(manifest + Sandbox::WORKSPACE))
        .write("src/lib.rs", "")
        .write("tests/claims.rs", TESTS);
    sandbox.write(
        "phionyx-eval.toml",
        &(server.config().replace("[judge]", "[judges.stopped]") + "max_retries = 0"),
    );

    // The second time there is no command to call, so the verdicts can only be replayed.
    for worker in [&command, &sandbox.path("gone")] {
        run(sandbox.cargo("test --test claims").env("PHIONYX_EVAL_BIN", worker))
            .exits(101)
            .says("true_claim ... ok")
            .says("false_claim ... FAILED")
            .says("the claim did not pass")
            .says("stopped_server ... FAILED")
            .says("judge trouble");
        run(sandbox.command(&command).arg("verify")).exits(0).says("3 envelopes");
    }
    let key = run(sandbox.command(&command).arg("key")).stdout;
    let mut python = sandbox.command("python3");
    python
        .arg(shared_folder().join("peers/chain.py"))
        .arg("verify")
        .arg(sandbox.latest_chain())
        .arg(key.trim());
    run(&mut python).exits(0).says("3 envelopes verified");
}
