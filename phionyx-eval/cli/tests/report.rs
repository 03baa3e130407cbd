//! `phionyx-eval report` in each format.

mod runs;

use std::process::Stdio;
use std::time::{Duration, Instant};

use runs::{HOSTILE, Project, command};
use testkit::{Mock, PUBLIC_KEY, Sandbox, json, run};

const FORMATS: [&str; 5] = ["text", "markdown", "html", "junit", "json"];
const MIXED: [(&str, &str); 3] = [("good", "Fine."), ("odd", "GARBLE"), ("bad", "FALSE")];

#[test]
fn every_format_exits_as_verify_does() {
    let project = Project::new();
    for (name, cases, code) in
        [("green", &MIXED[..1], 0), ("trouble", &MIXED[..2], 3), ("red", &MIXED[..], 1)]
    {
        project.judge(name, cases);
        project.run(&format!("verify {name} --require-pass")).exits(code);
        for format in FORMATS {
            project.run(&format!("report {name} --format {format}")).exits(code);
        }
    }
}

#[test]
fn a_pass_an_unreadable_reply_and_a_fail_are_counted_apart() {
    let project = Project::new();
    project.judge("mixed", &MIXED);
    let text = project.run("report").says("1 pass, 1 fail, 1 error").says("The latest run was written");
    text.says("evidence    The log of FALSE").says("chain.jsonl:").says("If the judge is right");
    project.run("report --format markdown").says("| ❌ red | judge cases.jsonl (grounded) | 1 of 3 | 100% |");
    let junit = project.run("report --format junit").says(r#"tests="3" failures="1" errors="1" skipped="0""#);
    junit
        .says("name=\"odd\">\n      <error type=\"error\"")
        .says("name=\"bad\">\n      <failure type=\"fail\"");

    let document = &project.run("report --format json").json_lines()[0];
    assert_eq!(document["totals"]["statuses"], json!({"pass": 1, "fail": 1, "error": 1}));
    assert_eq!((&document["ok"], &document["state"]), (&json!(false), &json!("red")));
    let run = &document["tests"][0]["cases"][2]["runs"][0];
    assert_eq!(
        (&run["status"], &run["score"], &run["claim"]),
        (&json!("fail"), &json!(0.0), &json!("FALSE"))
    );
}

#[test]
fn a_miss_that_the_gate_allows_does_not_fail_junit() {
    let project = Project::new();
    run(project.judging("lenient", "cases.jsonl", &MIXED).args(["--min-pass-rate", "0.3"])).exits(0);
    project.run("report --format junit").exits(0).says(r#"tests="3" failures="0" errors="0" skipped="2""#);
}

#[test]
fn a_chain_that_fails_verification_is_never_shown_as_sound() {
    let project = Project::new();
    for name in ["sound", "edited", "cut", "headless"] {
        run(&mut project.judging(name, &format!("{name}.jsonl"), &[("a", "Fine."), ("b", "Fine.")])).exits(0);
    }
    project.edit_chain("edited", |chain| chain.replacen("The log", "A log", 1));
    project.edit_chain("cut", |chain| chain.split_inclusive('\n').next().unwrap().into());
    std::fs::remove_file(project.sandbox.path("out/runs/headless/chain.head")).unwrap();

    for chains in ["edited", "cut", "headless", &format!("sound --key {PUBLIC_KEY}"), "sound edited"] {
        let report = |format: &str| project.run(&format!("report {chains} --format {format}")).exits(1);
        for format in ["text", "markdown", "junit", "json"] {
            report(format).says("unverified").never_says("green").never_says("as expected").never_says("✅");
        }
        report("html").says("<title>unverified: ").never_says("\"expected\":true");
        report("junit").says("<error type=\"verification\"").never_says("/>");
    }
}

#[test]
fn hostile_text_stays_text() {
    let project = Project::new();
    project.judge("hostile", &[(HOSTILE, &format!("FALSE {HOSTILE}"))]);
    for format in FORMATS {
        let report =
            project.run(&format!("report --format {format}")).exits(1).never_says("\u{1b}").never_says("\0");
        if !matches!(format, "text" | "json") {
            report.never_says("<script>document").never_says("</pre></script>").never_says("<!--");
        }
    }
    project.run("report").says(r"\u{1b}[31m\u{0}]]>").never_says("\u{202e}");
    let document = &project.run("report --format json").json_lines()[0];
    assert_eq!(document["tests"][0]["cases"][0]["id"], HOSTILE);
}

#[test]
#[ignore = "needs Python with junitparser"]
fn an_independent_reader_parses_the_junit() {
    let project = Project::new();
    project.judge("hostile", &[MIXED[0], MIXED[1], (HOSTILE, &format!("FALSE {HOSTILE}"))]);
    project.run("report --out junit.xml").exits(1);
    let script = "from junitparser import JUnitXml\n\
        print([[type(r).__name__ for r in case.result] for suite in JUnitXml.fromfile('junit.xml') for case in suite])";
    run(project.sandbox.command("python3").args(["-c", script]))
        .exits(0)
        .says("[[], ['Error'], ['Failure']]");
}

#[test]
fn shards_add_up_and_a_retry_is_flaky() {
    let project = Project::new();
    run(&mut project.judging("one", "one.jsonl", &MIXED[..1]));
    run(&mut project.judging("two", "two.jsonl", &MIXED[..1]));
    project.run("report one two one").exits(0).says("2 of 2 judged tests as expected").says("2 calls");

    project.judge("retried", &[("a", "FALSE")]);
    project.judge("retried", &[("a", "Fine.")]);
    project.run("report retried").exits(1).says("flaky: it passed only on a retry");
    project.run("report retried --format junit").says("<failure type=\"flaky\"");
}

#[test]
fn a_killed_run_is_incomplete_although_all_its_verdicts_pass() {
    let mock = Mock::start(|request| {
        std::thread::sleep(Duration::from_secs(if request.prompt().contains("SLOW") { 60 } else { 0 }));
        request.scored(1.0)
    });
    let project = Project::with(Sandbox::new(), mock);
    let mut judge = project.judging("killed", "cases.jsonl", &[("a", "Fine."), ("b", "SLOW")]);
    let (mut child, started) = (judge.stdout(Stdio::null()).spawn().unwrap(), Instant::now());
    while project.run("verify killed").code != Some(0) && started.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    project.run("report").exits(1).says("incomplete: some of its cases have no envelope").says("2 rows");
    project.run("report --format junit").says("<failure type=\"incomplete\"");
    project.judge("whole", &[("a", "Fine."), ("b", "Fine.")]);
    project.run("diff whole killed").exits(1).says("is incomplete in the new run");
}

#[test]
fn tokens_and_cost_add_up_and_an_unknown_cost_is_not_zero() {
    let project = Project::with(Sandbox::new(), Mock::start(|request| request.scored(1.0).usage(1000, 100)));
    project.judge("unpriced", &MIXED);
    project.run("report").says("3000 in, 300 out").says("cost     unknown");
    project
        .sandbox
        .write("phionyx-eval.toml", &(project.mock.config() + "input_price = 2\noutput_price = 10\n"));
    project.judge("priced", &MIXED);
    project.run("report priced").says("cost     0.0090 USD\n");
}

#[test]
fn markdown_fits_in_a_comment() {
    let project = Project::new();
    let claim = format!("FALSE {}", "<&> ".repeat(400));
    for test in 0..12 {
        run(&mut project.judging("long", &format!("{test}.jsonl"), &[("a", claim.as_str())]));
    }
    assert!(project.run("report --format markdown").says("more tests").stdout.len() < 65_536);
}

#[test]
fn out_picks_the_format_and_spares_chains() {
    let project = Project::new();
    project.run("report").exits(2).says("there is no run");
    project.judge("run", &MIXED[..1]);
    project.run("report missing.jsonl --out new/page.html").exits(2).says("cannot read missing.jsonl");
    assert!(project.run("report --out new/page.html").exits(0).says("Wrote new").stdout.is_empty());
    assert!(project.sandbox.read("new/page.html").starts_with("<!doctype html>"));
    for file in ["chain.jsonl", "chain.head"] {
        project.run(&format!("report --out out/runs/run/{file}")).exits(2).says("would overwrite");
    }
    project.run("verify run").exits(0);
}

#[test]
fn colour_follows_no_color() {
    let project = Project::new();
    project.judge("run", &MIXED);
    let mut report = command(&project.sandbox, "report");
    run(report.env("CLICOLOR_FORCE", "1")).never_says("\u{1b}");
    run(report.env_remove("NO_COLOR")).says("\u{1b}[");
}

#[test]
fn judgments_with_no_test_are_listed_and_are_not_a_pass() {
    use phionyx_eval::{Chain, Rubric, SigningKey, parse_judgment_response};
    let project = Project::new();
    let rubric = Rubric::free_text("It is polite.").unwrap();
    let judgment =
        parse_judgment_response(r#"{"rationale": "It says please.", "score": 0.9}"#, &rubric, &[]).unwrap();
    let key = std::sync::Arc::new(testkit::SEED.parse::<SigningKey>().unwrap());
    Chain::open(project.sandbox.path("loose.jsonl"), key).unwrap().append(&judgment).unwrap();
    let report = project.run(&format!("report loose.jsonl --key {PUBLIC_KEY}")).exits(1);
    report.says("pass 0.90  line 1, free_text: It says please.").says("there are no gates");
}
