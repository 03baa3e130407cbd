//! `phionyx-eval verify` and `key`, on chains that `judge` wrote.

use std::process::{Command, Stdio};
use std::time::Duration;

use testkit::{Mock, PUBLIC_KEY, SEED, Sandbox, run};

fn cli(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_phionyx-eval"));
    command.args(arguments.split(' '));
    command
}

/// Judges one case for each claim, into the run `name`.
fn judge(sandbox: &Sandbox, mock: &Mock, name: &str, claims: &[&str]) -> Command {
    let rows: String = claims.iter().map(|claim| format!("{claim};log\n")).collect();
    sandbox
        .write("phionyx-eval.toml", &(mock.config() + "concurrency = 1"))
        .write(&format!("{name}.csv"), &format!("Answer;Evidence\n{rows}"));
    let mut command =
        cli(sandbox, &format!("judge --rubric grounded --claim-field answer --cases {name}.csv"));
    command.env("PHIONYX_EVAL_RUN", name);
    command
}

#[test]
fn exit_codes_tell_a_failed_gate_from_judge_trouble_and_bad_input() {
    let (sandbox, mock) = (Sandbox::new(), Mock::by_keyword());
    run(&mut cli(&sandbox, "verify")).exits(2).says("there is no run");
    run(&mut judge(&sandbox, &mock, "none", &[])).exits(2).says("no cases");
    for (name, claims, code) in
        [("green", &["ok"][..], 0), ("red", &["ok", "GARBLE", "FALSE"], 1), ("trouble", &["ok", "GARBLE"], 3)]
    {
        run(&mut judge(&sandbox, &mock, name, claims)).exits(code);
        run(&mut cli(&sandbox, "verify")).exits(0).says(name).says("ago");
        run(&mut cli(&sandbox, "verify --require-pass")).exits(code);
    }
    run(&mut cli(&sandbox, "verify green trouble red --require-pass")).exits(1).says("1 of 3 gates");
    run(&mut cli(&sandbox, "verify missing.jsonl")).exits(2);
    run(&mut cli(sandbox.write("empty.jsonl", ""), "verify empty.jsonl")).exits(1).says("no envelopes");
}

#[test]
fn deleting_the_last_failing_envelope_fails() {
    let (sandbox, mock) = (Sandbox::new(), Mock::by_keyword());
    run(&mut judge(&sandbox, &mock, "r", &["ok", "FALSE"])).exits(1);
    let text = sandbox.read("out/runs/r/chain.jsonl");
    sandbox.write("out/runs/r/chain.jsonl", text.split_inclusive('\n').next().unwrap());
    run(&mut cli(&sandbox, "verify")).exits(1).says("the tail was cut");
    sandbox.write("out/runs/r/chain.jsonl", &text.replace("FALSE", "false"));
    run(&mut cli(&sandbox, "verify")).exits(1).says("chain.jsonl:2: the envelope was changed");
    let found = &run(&mut cli(&sandbox, "verify --json")).exits(1).json_lines()[0];
    assert_eq!((&found["ok"], &found["chains"][0]["fault"]["line"]), (&false.into(), &2.into()));
}

#[test]
fn a_killed_run_verifies_but_does_not_pass() {
    let mock = Mock::start(|request| {
        std::thread::sleep(Duration::from_secs(if request.number < 3 { 0 } else { 600 }));
        request.scored(1.0)
    });
    let sandbox = Sandbox::new();
    let mut child = judge(&sandbox, &mock, "r", &["ok"; 10]).stdout(Stdio::null()).spawn().unwrap();
    let attested = || {
        std::fs::read_to_string(sandbox.path("out/runs/r/chain.head"))
            .is_ok_and(|head| head.contains("\"length\":3"))
    };
    while !attested() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    run(&mut cli(&sandbox, "verify")).exits(0).says("3 envelopes");
    run(&mut cli(&sandbox, "verify --require-pass")).exits(1).says("incomplete");
}

#[test]
fn trust_comes_from_the_flag_else_the_pins_else_this_machine() {
    let (sandbox, mock) = (Sandbox::new(), Mock::by_keyword());
    run(judge(&sandbox, &mock, "r", &["ok"]).env("PHIONYX_EVAL_SIGNING_KEY", SEED)).exits(0);
    let own = run(&mut cli(&sandbox, "key")).exits(0).stdout;
    run(&mut cli(&sandbox, "verify")).exits(1).says("not a trusted key");
    sandbox.write("phionyx-eval.toml", &format!("[trust]\nkeys = ['{PUBLIC_KEY}']"));
    run(&mut cli(&sandbox, "verify")).exits(0);
    run(cli(&sandbox, "verify").env("PHIONYX_EVAL_TRUSTED_KEYS", &own)).exits(1);
    run(cli(&sandbox, &format!("verify --key {PUBLIC_KEY}")).env("PHIONYX_EVAL_TRUSTED_KEYS", &own)).exits(0);

    let head = sandbox.envelopes()[0]["integrity"]["current"].as_str().unwrap().to_owned();
    run(&mut cli(&sandbox, &format!("verify --expect-head {head}"))).exits(0);
    run(&mut cli(&sandbox, "verify --expect-head sha256:00")).exits(1).says("not at the expected head");
    run(&mut cli(&sandbox, &format!("verify --expect-head {head} --expect-head sha256:00")))
        .exits(1)
        .says("no chain ends at");
}

#[test]
fn a_python_chain_needs_its_secret_and_has_no_gates() {
    let sandbox = Sandbox::new();
    sandbox.write("c.jsonl", &std::fs::read("../tests/vectors/python-hmac.jsonl").unwrap());
    run(&mut cli(&sandbox, "verify c.jsonl")).exits(1).says("--hmac-secret-env");
    run(&mut cli(&sandbox, "verify c.jsonl --hmac-secret-env S")).exits(2).says("S is not set");
    run(cli(&sandbox, "verify c.jsonl --hmac-secret-env S").env("S", "example-secret"))
        .exits(0)
        .says("not attested");
    run(cli(&sandbox, "verify c.jsonl --hmac-secret-env S --require-pass").env("S", "example-secret"))
        .exits(1)
        .says("no gates");
}

/// Files that the first release wrote. Every later release must open them; never write them again.
#[test]
fn format_1_chains_heads_and_keys_open() {
    let sandbox = Sandbox::new();
    let stored = std::path::absolute("../tests/format-1").unwrap();
    let mut verify = cli(&sandbox, "verify --require-pass");
    run(verify.arg(&stored).env("PHIONYX_EVAL_SIGNING_KEY", stored.join("signing.key")))
        .exits(0)
        .says("2 of 2 gates");
}

#[test]
fn processes_that_race_for_the_first_key_get_the_same_one() {
    let sandbox = Sandbox::new();
    let racers: Vec<_> = (0..16)
        .map(|_| cli(&sandbox, "key show").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
        .collect();
    let mut keys: Vec<_> = racers.into_iter().map(|racer| racer.wait_with_output().unwrap().stdout).collect();
    keys.dedup();
    assert_eq!(
        (keys.len(), keys[0].len(), sandbox.list("config/phionyx-eval")),
        (1, 65, vec!["signing.key".to_owned()])
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &sandbox.path("config/phionyx-eval/signing.key").metadata().unwrap()
        ) & 0o777,
        0o600
    );
}

#[test]
fn generated_keys_load_in_each_form_and_replace_nothing() {
    let sandbox = Sandbox::new();
    let show = |value: &str| run(cli(&sandbox, "key show").env("PHIONYX_EVAL_SIGNING_KEY", value));
    for (file, form) in [("a.key", ""), ("a.pem", " --pem")] {
        let public = run(&mut cli(&sandbox, &format!("key generate --out {file}{form}"))).exits(0).stdout;
        run(&mut cli(&sandbox, &format!("key generate --out {file}"))).exits(2);
        assert_eq!([show(file).stdout, show(&sandbox.read(file)).stdout], [public.clone(), public]);
    }
    show(&SEED[1..]).exits(2).says("not an Ed25519 private key").never_says(&SEED[1..]);
}

#[test]
fn where_no_key_can_be_kept_a_run_has_one_of_its_own() {
    let (sandbox, mock) = (Sandbox::new(), Mock::by_keyword());
    sandbox.write("config", "a file, so that no folder can be made here").write("tmp/keep", "");
    for _ in 0..2 {
        run(judge(&sandbox, &mock, "r", &["ok"]).env("TMPDIR", sandbox.path("tmp"))).exits(0);
    }
    let signer = sandbox.envelopes()[1]["subject"]["signer"].as_str().unwrap().to_owned();
    run(&mut cli(&sandbox, &format!("verify --key {signer}"))).exits(0).says("2 envelopes");
}

#[test]
#[ignore = "needs OpenSSL"]
fn openssl_reads_our_keys_and_we_read_its() {
    let sandbox = Sandbox::new();
    let openssl =
        |arguments: &str| run(sandbox.command("openssl").args(arguments.split(' '))).exits(0).stdout;
    run(&mut cli(&sandbox, "key generate --pem --out ours.pem")).exits(0);
    openssl("genpkey -algorithm ed25519 -out theirs.pem");
    for file in ["ours.pem", "theirs.pem"] {
        let shown = run(cli(&sandbox, "key show --pem").env("PHIONYX_EVAL_SIGNING_KEY", file)).stdout;
        assert_eq!(shown, openssl(&format!("pkey -in {file} -pubout")));
    }
}
