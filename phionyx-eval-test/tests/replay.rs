//! Recordings and snapshots, through real runs of a throwaway crate.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use phionyx_eval_test::phionyx_eval::{Json, json::digest};
use testkit::{Mock, PUBLIC_KEY, Response, SEED, Sandbox, run};

const RECORDING: &str = "tests/judgments/it.gate.jsonl";
const DOWN: u8 = u8::MAX;

/// A crate with one gate over `tests/rows.jsonl`, and a judge whose mark out of ten can be changed.
struct Project {
    sandbox: Sandbox,
    mock: Mock,
    mark: Arc<AtomicU8>,
}

impl Project {
    fn new(name: &str, arguments: &str) -> Self {
        let mark = Arc::new(AtomicU8::new(10));
        let given = mark.clone();
        let mock = Mock::start(move |request| match given.load(SeqCst) {
            DOWN => Response::error(503, "down"),
            _ if request.prompt().contains("HANG") => loop {
                std::thread::park();
            },
            mark => request.scored(f64::from(mark) / 10.0),
        });
        let project = Self { sandbox: Sandbox::with_crate(name), mock, mark };
        let test = format!(
            "use phionyx_eval_test::*;\n#[judged(rubric = \"tests/r.toml\", cases = \"tests/rows.jsonl\", {arguments})]\nfn gate(case: Case) -> Case {{ case }}"
        );
        project
            .sandbox
            .write("tests/it.rs", &test)
            .write("tests/r.toml", "description = 'Shown?'\ncriteria = ['shown']\n");
        project.configure("").rows(&["a", "b", "c"]);
        project
    }

    fn configure(&self, more: &str) -> &Self {
        self.sandbox.write("phionyx-eval.toml", &format!("{}max_retries = 0\n{more}", self.mock.config()));
        self
    }

    /// One row for each claim, named by the claim's first letter.
    fn rows(&self, claims: &[&str]) -> &Self {
        let row = |claim: &&str| {
            format!(
                "{{\"id\": \"{}\", \"claim\": \"{claim}\", \"evidence\": {{\"log\": {{\"lines\": 1}}}}}}\n",
                &claim[..1]
            )
        };
        self.sandbox.write("tests/rows.jsonl", &claims.iter().map(row).collect::<String>());
        self
    }

    fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.sandbox.read(file);
        assert!(text.contains(from), "{text}");
        self.sandbox.write(file, &text.replacen(from, to, 1));
        self
    }

    fn test(&self, variables: &[(&str, &str)]) -> Command {
        let mut cargo = self.sandbox.cargo("test --test it");
        cargo.envs(variables.iter().copied());
        cargo
    }

    /// Runs the gate, asserts its exit code, and gives how many calls it made.
    #[track_caller]
    fn calls(&self, variables: &[(&str, &str)], code: i32) -> usize {
        let before = self.mock.calls();
        run(&mut self.test(variables)).exits(code);
        self.mock.calls() - before
    }

    fn entries(&self) -> Vec<Json> {
        self.sandbox
            .read(RECORDING)
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| Json::parse(line).unwrap())
            .collect()
    }
}

const CI: (&str, &str) = ("CI", "true");
const REFRESH: (&str, &str) = ("PHIONYX_EVAL_MODE", "refresh");

#[test]
fn only_a_changed_request_calls_the_judge_and_a_miss_says_what_changed() {
    let project = Project::new("changes", "");
    run(&mut project.test(&[CI])).exits(101).says("there is no recording");
    assert_eq!(
        [project.calls(&[("CI", "false")], 0), project.calls(&[], 0), project.calls(&[CI], 0)],
        [3, 0, 0]
    );
    assert!(!project.sandbox.read(RECORDING).contains("lines"));
    for (file, from, to, changed, calls) in [
        ("tests/rows.jsonl", "\"lines\": 1", "\"lines\": 2", "evidence", 1),
        ("tests/r.toml", "Shown?", "Proved?", "rubric", 3),
        ("tests/r.toml", "\n", "\nscale_max = 10\n", "rubric", 3),
        ("tests/r.toml", "\n", "\nversion = 2\n", "rubric", 3),
        ("phionyx-eval.toml", "mock", "other", "judge", 3),
        ("phionyx-eval.toml", "\n", "\ntemperature = 0.5\n", "judge", 3),
    ] {
        run(&mut project.edit(file, from, to).test(&[CI]))
            .exits(101)
            .says(&format!("the {changed} changed since the recording"));
        assert_eq!((project.calls(&[], 0), project.entries().len()), (calls, 3));
    }
    // What does not reach the judge does not ask it again.
    project.edit("tests/r.toml", "\n", "\nthreshold = 0.9\n").edit(
        "phionyx-eval.toml",
        "\n",
        "\nconcurrency = 2\n",
    );
    assert_eq!(project.edit("tests/rows.jsonl", "\"id\": \"a\"", "\"id\": \"renamed\"").calls(&[CI], 0), 0);
}

#[test]
fn trouble_is_not_recorded_but_an_unlucky_reply_is_until_refreshed() {
    let project = Project::new("modes", "samples = 3");
    project.rows(&["a"]).mark.store(DOWN, SeqCst);
    assert_eq!((project.calls(&[], 101), project.sandbox.list("tests/judgments")), (3, vec![]));
    project.mark.store(0, SeqCst);
    assert_eq!(project.calls(&[], 101), 3);
    let unlucky = project.sandbox.read(RECORDING);

    project.mark.store(10, SeqCst);
    assert_eq!([project.calls(&[], 101), project.calls(&[("PHIONYX_EVAL_MODE", "live")], 0)], [0, 3]);
    assert_eq!(project.sandbox.read(RECORDING), unlucky);
    assert_eq!([project.calls(&[REFRESH], 0), project.calls(&[], 0)], [3, 0]);
    assert!(project.entries().iter().map(|entry| entry["verdict"].as_str()).eq([Some("pass"); 3]));
}

#[test]
fn an_edited_recording_is_red() {
    let project = Project::new("edited", "");
    project.rows(&["a"]).mark.store(0, SeqCst);
    let signed = ("PHIONYX_EVAL_SIGNING_KEY", SEED);
    project.calls(&[signed], 101);
    project.mark.store(10, SeqCst);
    project.edit(RECORDING, "\\\"score\\\":0", "\\\"score\\\":5");
    run(&mut project.test(&[])).exits(101).says("it.gate.jsonl:1 cannot be used: it was edited");

    // With the hash recomputed too, only pinned keys can tell.
    let mut entry = project.entries().remove(0);
    let (_, signature) = (entry.take("hash"), entry.take("signature"));
    let forged = entry
        .clone()
        .into_object()
        .unwrap()
        .with("hash", digest(&entry.canonical()))
        .with("signature", signature);
    project
        .configure(&format!("[trust]\nkeys = ['{PUBLIC_KEY}']"))
        .sandbox
        .write(RECORDING, &forged.to_string());
    for variables in [&[CI][..], &[signed]] {
        run(&mut project.test(variables)).exits(101).says("not made by a trusted key");
    }
    project.calls(&[REFRESH], 0);
    run(&mut project.test(&[CI])).exits(101).says("which is not a trusted key");
    assert_eq!([project.calls(&[REFRESH, signed], 0), project.calls(&[CI], 0)], [1, 0]);
}

#[test]
fn a_deleted_run_is_not_answered_by_another() {
    let project = Project::new("deleted", "repeat = 3");
    assert_eq!([project.rows(&["a"]).calls(&[], 0), project.calls(&[CI], 0)], [3, 0]);
    let kept: Vec<String> = project.entries().iter().step_by(2).map(Json::to_string).collect();
    project.sandbox.write(RECORDING, &kept.join("\n"));
    run(&mut project.test(&[CI])).exits(101).says("fewer votes or runs");
}

#[test]
fn stale_entries_go_only_after_a_whole_clean_run() {
    let project = Project::new("stale", "");
    project.calls(&[], 0);
    let written = || project.sandbox.path(RECORDING).metadata().unwrap().modified().unwrap();
    let first = written();
    project.calls(&[REFRESH], 0);
    project.rows(&["a", "b"]).calls(&[("PHIONYX_EVAL_CASE", "a")], 0);
    project.calls(&[CI], 0);
    project.rows(&["a", "d"]).mark.store(DOWN, SeqCst);
    project.calls(&[], 101);
    assert_eq!((written(), project.entries().len()), (first, 3));
    project.rows(&["a"]).calls(&[], 0);
    assert_eq!(project.entries().len(), 1);
}

#[test]
fn branches_that_change_neighbouring_rows_merge_and_replay_under_crlf() {
    let project = Project::new("merged", "");
    let git = |arguments: &str| {
        let identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"];
        run(project.sandbox.command("git").args(identity).args(arguments.split(' '))).exits(0)
    };
    let commit = |claims: &[&str]| {
        project.rows(claims).calls(&[], 0);
        git("add tests/judgments");
        git("commit -m change");
    };
    git("init -b main");
    commit(&["a", "b", "c"]);
    git("checkout -b other");
    commit(&["a2", "b", "c"]);
    git("checkout main");
    commit(&["a", "b2", "c"]);
    git("merge --no-edit other");
    let crlf = project.sandbox.read(RECORDING).replace('\n', "\r\n");
    project.sandbox.write(RECORDING, &crlf);
    assert_eq!((project.rows(&["a2", "b2", "c"]).calls(&[], 0), project.sandbox.read(RECORDING)), (0, crlf));
}

#[test]
fn parallel_and_killed_processes_leave_a_sound_recording() {
    let project = Project::new("parallel", "");
    let built = run(&mut project.sandbox.cargo("test --test it --no-run")).exits(0);
    let binary = built.stderr.rsplit_once('(').unwrap().1.trim_end().trim_end_matches(')');
    let start = |row: &str| {
        project
            .sandbox
            .command(binary)
            .env("PHIONYX_EVAL_CASE", row)
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(["a", "b", "c"].map(start).iter_mut().all(|child| child.wait().unwrap().success()));

    project.rows(&["a", "b", "HANG"]);
    let mut stuck = start("");
    while project.mock.calls() < 4 && stuck.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    stuck.kill().and_then(|()| stuck.wait()).unwrap();
    assert_eq!(project.rows(&["a", "b", "c"]).calls(&[CI], 0), 0);
}

#[test]
fn two_test_binaries_with_one_test_name_have_two_recordings() {
    let project = Project::new("twins", "");
    project.sandbox.write("tests/other.rs", &project.sandbox.read("tests/it.rs"));
    run(&mut project.sandbox.cargo("test")).exits(0);
    assert_eq!(project.sandbox.list("tests/judgments"), ["it.gate.jsonl", "other.gate.jsonl"]);
}

/// A file that the first release wrote. Every later release must replay it; never write it again.
#[test]
fn a_format_1_recording_replays() {
    let sandbox = Sandbox::with_crate("stored");
    let test = r#"use phionyx_eval_test::*;
        #[judged(rubric = "grounded", client = client::from_fn("stand-in", |_| "never asked"))]
        fn stored() -> Case { Case::new("Order 7 was refunded.", "refund(order=7) -> refunded").task("Refund order 7.") }"#;
    let recording = std::fs::read("../phionyx-eval/tests/format-1/recording.jsonl").unwrap();
    sandbox.write("tests/it.rs", test).write("tests/judgments/it.stored.jsonl", &recording);
    run(sandbox.cargo("test --test it").envs([CI, ("PHIONYX_EVAL_TRUSTED_KEYS", PUBLIC_KEY)]))
        .exits(0)
        .says("1 passed");
}

const SNAPSHOT: &str = "tests/snapshots/it__gate.snap";

#[test]
fn accepting_a_snapshot_never_turns_a_wrong_verdict_green() {
    let project = Project::new("snapshots", "snapshot");
    let accept = ("INSTA_UPDATE", "always");
    run(&mut project.rows(&["a"]).test(&[])).exits(101).says("cargo insta review");
    assert_eq!([project.calls(&[accept], 0), project.calls(&[CI], 0)], [0, 0]);
    let text = project.sandbox.read(SNAPSHOT);
    assert!(
        text.contains("case a: pass\n  claim       a\n  score       1.00 (r, threshold 0.7)\n"),
        "{text}"
    );

    project.mark.store(0, SeqCst);
    project.calls(&[REFRESH, accept], 101);
    assert!(project.sandbox.read(SNAPSHOT).contains("case a: fail"));
    run(&mut project.test(&[])).exits(101).says("the claim did not pass");
}

#[test]
#[ignore = "needs cargo-insta"]
fn cargo_insta_accepts_snapshots_and_keeps_skipped_ones() {
    let project = Project::new("reviewed", "snapshot = \"verdict\"");
    run(&mut project.sandbox.cargo("insta test"));
    run(&mut project.sandbox.cargo("insta pending-snapshots")).says("it__gate.snap");
    run(&mut project.sandbox.cargo("insta accept")).exits(0);
    assert!(project.sandbox.read(SNAPSHOT).ends_with("---\ncase a: pass\ncase b: pass\ncase c: pass\n"));
    project.sandbox.write("tests/snapshots/it__gone.snap", &project.sandbox.read(SNAPSHOT));
    for row in ["", "a"] {
        run(project.sandbox.cargo("insta test --unreferenced delete").env("PHIONYX_EVAL_CASE", row)).exits(0);
        assert_eq!(project.sandbox.list("tests/snapshots"), ["it__gate.snap"]);
    }
}
