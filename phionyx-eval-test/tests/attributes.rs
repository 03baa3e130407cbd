//! `#[judged]` in real throwaway crates: return forms, other attributes, gates and failure messages.

use testkit::{Mock, Sandbox, run};

/// A crate whose `tests/it.rs` holds `tests`, judged by `mock`.
fn project(name: &str, mock: &Mock, tests: &str) -> Sandbox {
    let sandbox = Sandbox::with_crate(name);
    let source = format!("#![deny(warnings)]\n#[allow(unused_imports)]\nuse phionyx_eval_test::*;\n{tests}");
    sandbox.write("phionyx-eval.toml", &(mock.config() + "max_retries = 0\n")).write("tests/it.rs", &source);
    sandbox
}

#[test]
fn every_return_form_and_test_attribute_is_judged() {
    let mock = Mock::by_keyword();
    let sandbox = project("forms", &mock, include_str!("projects/forms.rs"));
    sandbox
        .write("tests/rows.csv", "id,text,wait\nfirst,one,30\nsecond,two,10\n")
        .write("tests/tone.toml", "description = 'Kind.'");
    sandbox.write("src/lib.rs", "#[cfg(test)] mod unit { #[phionyx_eval_test::judged(rubric = \"Kind.\")] fn it() -> &'static str { \"Hi\" } }");
    run(&mut sandbox.cargo("test")).exits(0).says("26 passed");
    // One run for both binaries, and a recording for each test but the live one.
    assert_eq!((sandbox.list("out/runs").len(), sandbox.envelopes().len()), (1, 34));
    assert_eq!(
        (sandbox.list("tests/judgments").len(), sandbox.list("src/judgments")),
        (25, vec!["forms.unit.it.jsonl".to_owned()])
    );
    assert!(sandbox.list("tests/judgments").contains(&"it.with_rstest.case_2_late.jsonl".to_owned()));
    assert_eq!(
        mock.received().iter().filter(|request| request.prompt().contains("whole conversation")).count(),
        1
    );

    let calls = mock.calls();
    run(sandbox.cargo("test -- --test-threads=1").env("CI", "true")).exits(0);
    assert_eq!(mock.calls(), calls + 1);
}

#[test]
fn no_order_of_attributes_passes_unjudged() {
    let mock = Mock::by_keyword();
    let below_test = "#[test]\n#[judged(rubric = \"Kind.\")]\nfn twice() -> &'static str { \"ok\" }";
    let sandbox = project("order", &mock, below_test);
    run(&mut sandbox.cargo("test")).exits(101).says("make `#[judged]` its first attribute");
    for (tests, problem) in [
        (
            "#[rstest::rstest] #[judged(rubric = \"Kind.\")] #[case(\"ok\")] #[case(\"FALSE\")] fn f(#[case] text: &'static str) -> &'static str { text }",
            "move it above `#[rstest]`",
        ),
        (
            "#[test_case::test_case(\"FALSE\")] #[judged(rubric = \"Kind.\")] fn f(text: &'static str) -> &'static str { text }",
            "its first attribute",
        ),
        (
            "#[judged(rubric = \"Kind.\")] #[test_case::test_case(1 => panics)] fn f(_: u8) -> &'static str { \"ok\" }",
            "expect = \"fail\"",
        ),
        (
            "#[should_panic] #[judged(rubric = \"Kind.\")] fn f() -> &'static str { \"FALSE\" }",
            "expect = \"fail\"",
        ),
        (
            "#[tokio::test] #[judged(rubric = \"Kind.\")] async fn f() -> &'static str { \"FALSE\" }",
            "the claim did not pass",
        ),
        ("#[judged(rubric = \"Kind.\")] fn f() -> u32 { 1 }", "a judged test cannot return `u32`"),
    ] {
        sandbox.write("tests/it.rs", &format!("use phionyx_eval_test::judged;\n{tests}"));
        run(&mut sandbox.cargo("test")).exits(101).says(problem);
    }
}

#[test]
fn red_tests_say_why_and_whose_problem_it_is() {
    let mock = Mock::start(|request| match request.prompt() {
        prompt if prompt.contains("DOWN") => testkit::Response::error(503, "overloaded"),
        prompt => request.scored(if prompt.contains("FALSE") { 0.2 } else { 1.0 }),
    });
    let sandbox = project("red", &mock, include_str!("projects/red.rs"));
    sandbox.write(
        "tests/rows.jsonl",
        &["ok", "FALSE", "PANIC", "DOWN", "fine"]
            .map(|text| format!("{{\"id\": \"{}\", \"text\": \"{text}\"}}\n", text.to_lowercase()))
            .concat(),
    );
    sandbox
        .write("tests/empty.csv", "text\n")
        .write("tests/bad.jsonl", "{\"text\": \"ok\"}\n{\"text\": 5}\n");
    let ran = run(&mut sandbox.cargo("test --test it"))
        .exits(101)
        .says("1 passed; 9 failed")
        .never_says("\u{1b}[2J");

    let message = |test: &str| {
        let start = ran.stdout.find(&format!("\n`{test}` (")).unwrap_or_else(|| panic!("{}", ran.output()));
        let lines = ran.stdout[start + 1..].lines().take_while(|line| {
            !["----", "note: run with", "failures:"].iter().any(|end| line.starts_with(end))
        });
        lines
            .map(|line| if line.starts_with("  envelope") { "  envelope    <chain>" } else { line })
            .collect::<Vec<_>>()
            .join("\n")
            .trim_end()
            .to_owned()
    };
    let tests = [
        "false_claim",
        "judge_down",
        "gate",
        "one_case_always_fails",
        "no_rows",
        "bad_row",
        "same_ids",
        "returns_err",
        "unknown_judge",
    ];
    let all = tests.map(message).join("\n\n").replace(&sandbox.path("").display().to_string(), "");
    insta::assert_snapshot!("messages", all);
    assert!(ran.stdout.contains("panicked at tests/it.rs:"));
    assert!(!sandbox.list("tests/judgments").iter().any(|name| name.contains("judge_down")));

    run(sandbox.cargo("test --test it -- --exact gate").env("PHIONYX_EVAL_CASE", "fine")).exits(0);
    assert_eq!(
        (sandbox.envelopes().len(), &sandbox.envelopes()[0]["judgment"]["metadata"]["plan"]["filtered"]),
        (1, &true.into())
    );
    run(sandbox.cargo("test --test it -- --exact gate").env("PHIONYX_EVAL_CASE", "typo"))
        .exits(101)
        .says("no row has that id");
}

#[test]
fn a_test_whose_envelope_cannot_be_written_is_red() {
    let mock = Mock::by_keyword();
    let sandbox =
        project("unwritable", &mock, "#[judged(rubric = \"Kind.\")] fn f() -> &'static str { \"ok\" }");
    run(sandbox.cargo("test").env("PHIONYX_EVAL_RUN", "r")).exits(0);
    sandbox.write("out/runs/r/chain.jsonl", "");
    run(sandbox.cargo("test").env("PHIONYX_EVAL_RUN", "r")).exits(101).says("does not count as passed");
}

#[test]
fn with_no_command_installed_the_default_judge_says_what_to_install() {
    let sandbox = Sandbox::with_crate("uninstalled");
    sandbox.write("tests/it.rs", "#[phionyx_eval_test::judged(rubric = \"grounded\", expect = \"fail\")] fn f() -> (&'static str, u8) { (\"c\", 1) }");
    run(&mut sandbox.cargo("test")).exits(101).says("judge trouble").says("cargo install");
}

#[test]
fn a_workspace_member_writes_under_the_real_target_folder() {
    let (sandbox, mock) = (Sandbox::with_crate("member"), Mock::by_keyword());
    sandbox.write("Cargo.toml", &Sandbox::WORKSPACE.replacen('\n', "\nmembers = ['crates/member']\n", 1));
    sandbox
        .write("crates/member/Cargo.toml", &Sandbox::manifest("member"))
        .write("phionyx-eval.toml", &mock.config());
    sandbox.write("crates/member/rows.json", r#"["Hi"]"#);
    sandbox.write("crates/member/src/lib.rs", "#[cfg(test)] #[phionyx_eval_test::judged(rubric = \"Kind.\", cases = \"rows.json\")] fn f(row: String) -> String { row }");
    let mut cargo = sandbox.cargo("test");
    let target = std::path::PathBuf::from(
        cargo.get_envs().find(|(name, _)| *name == "CARGO_TARGET_DIR").unwrap().1.unwrap(),
    );
    let name = format!("member-{}", std::process::id());
    run(cargo.env_remove("PHIONYX_EVAL_DIR").env("PHIONYX_EVAL_RUN", &name)).exits(0);
    std::fs::remove_dir_all(target.join("phionyx-eval/runs").join(name))
        .expect("the run is under the target folder");
    assert_eq!(sandbox.list("crates/member/src/judgments"), ["member.f.jsonl"]);
}

#[test]
fn the_median_vote_decides_and_a_missing_vote_leaves_no_verdict() {
    let mock = Mock::by_keyword();
    let sandbox = project("votes", &mock, include_str!("projects/votes.rs"));
    let judges = mock.config().replace("[judge]", "[judges.a]")
        + &mock.config().replace("[judge]", "[judges.b]").replace("mock", "other");
    run(&mut sandbox.write("phionyx-eval.toml", &judges).cargo("test")).exits(101);
    let status = |envelope: &testkit::Value| {
        let (subject, test) = (&envelope["subject"], &envelope["judgment"]["metadata"]["plan"]["test"]);
        format!(
            "{} {}",
            test.as_str().unwrap(),
            subject["verdict"].as_str().or(subject["status"].as_str()).unwrap()
        )
    };
    let mut statuses: Vec<String> = sandbox.envelopes().iter().map(status).collect();
    statuses.sort();
    let expected = [
        "it::each_vote_fails fail",
        "it::majority pass",
        "it::missing_vote error",
        "it::panel pass",
        "it::tie fail",
        "it::tie_expecting_fail pass",
    ];
    assert_eq!((statuses, mock.calls()), (expected.map(String::from).into(), 4));
}

#[test]
fn a_key_in_a_panic_is_not_printed() {
    let (mock, key) = (Mock::by_keyword(), "sk-test-0123456789abcdef");
    let test = "#[judged(rubric = \"Kind.\")] fn f() -> String { panic!(\"401 for {:?}\", std::env::var(\"OPENAI_API_KEY\")) }";
    let sandbox = project("leaky", &mock, test);
    run(sandbox.cargo("test").env("OPENAI_API_KEY", key)).exits(101).says("401 for").never_says(key);
    assert!(!sandbox.envelopes()[0].to_string().contains(key));
}
