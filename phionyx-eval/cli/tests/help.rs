//! What the command says about itself: help and shell completions.

mod runs;

use runs::Project;

#[test]
fn every_command_has_an_example_and_a_completion() {
    let project = Project::new();
    let help = project.run("--help").exits(0).says("Examples:").stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(names.contains(&"calibrate"), "{help}");
    for name in &names {
        project.run(&format!("{name} --help")).exits(0).says("Example").says(&format!("phionyx-eval {name}"));
    }
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = project.run(&format!("completions {shell}")).exits(0).says("min-pass-rate").stdout;
        assert!(names.iter().all(|name| script.contains(name)), "{shell}");
    }
    project.run("completions bash").never_says("worker");
}
