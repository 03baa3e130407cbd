//! `phionyx-eval diff`.

mod runs;

use runs::{HOSTILE, Project};
use testkit::{Mock, Sandbox, json, run};

#[test]
fn each_kind_of_change_is_named_with_its_cause() {
    let project = Project::new();
    project.judge(
        "old",
        &[("same", "A"), ("worse", "B"), ("better", "FALSE"), ("gone", "C"), ("back", "GARBLE")],
    );
    let new = [("same", "A"), ("worse", "FALSE"), ("better", "D"), (HOSTILE, "E"), ("back", "F")];
    run(&mut project.judging("new", "renamed.jsonl", &new));
    project
        .run("diff old new")
        .exits(1)
        .says("regressed  worse: pass 1.00 → fail 0.00; the claim, evidence changed")
        .says("improved   better: fail 0.00 → pass 1.00")
        .says("vanished   gone")
        .says("1 regressed, 1 improved, 1 appeared, 1 vanished, 1 rejudged")
        .says("of 3 cases in both runs: 66.7% → 66.7%; could be noise")
        .never_says("same:")
        .never_says("\u{1b}");
    let document = &project.run("diff old --json").exits(1).json_lines()[0];
    let first = &document["tests"][0]["changes"][0];
    assert_eq!((&first["kind"], &first["changed"]), (&json!("regressed"), &json!(["claim", "evidence"])));
}

#[test]
fn a_judge_that_changes_its_mind_is_told_from_a_changed_input() {
    let project =
        Project::with(Sandbox::new(), Mock::start(|request| request.scored(f64::from(request.number < 6))));
    let cases: Vec<_> = (0..6).map(|id| (id.to_string(), "Same.")).collect();
    project.judge("old", &cases);
    project.judge("new", &cases);
    let diff = project.run("diff old new").exits(1).says("same input, only the judge's answer changed");
    diff.says("100% → 0%; more than noise (exact McNemar p = 0.031)");
    project.run("diff new old").exits(0).says("6 improved");
    project.run("diff old old").exits(0).says("no result changed");

    project.sandbox.write("phionyx-eval.toml", &project.mock.config().replace("\"mock\"", "\"other-mock\""));
    project.judge("other", &cases);
    project.run("diff old other").exits(1).says("; the judge changed");
}

#[test]
fn judge_trouble_is_not_a_regression() {
    let project = Project::new();
    project.judge("old", &[("a", "A"), ("b", "B")]);
    project.judge("new", &[("a", "A"), ("b", "GARBLE")]);
    project.run("diff old new").exits(3).says("0 regressed").says("unjudged   b: pass 1.00 → error");
}

#[test]
fn comparing_nothing_or_a_broken_chain_fails() {
    let project = Project::new();
    project.judge("old", &[("a", "A")]);
    project.judge("new", &[("b", "B")]);
    project.run("diff old new").exits(1).says("no judged case in common");
    project.run("diff old nowhere").exits(2).says("cannot read nowhere");
    project.judge("edited", &[("a", "A")]);
    project.edit_chain("edited", |chain| chain.replace("The log", "A log"));
    for runs in ["old edited", "edited old", "old edited --json"] {
        project.run(&format!("diff {runs}")).exits(1).says("nothing was compared").never_says("0 regressed");
    }
}
