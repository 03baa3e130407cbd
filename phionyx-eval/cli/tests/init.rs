//! `phionyx-eval init`.

mod runs;

use runs::command;
use testkit::{Mock, Ran, Sandbox, run};

const PACKAGE: &str =
    "# Ours.\n[package]\nname = \"shop\" # Keep this.\nversion = \"0.1.0\"\nedition = \"2024\"\n";

fn package(manifest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", manifest).write("src/lib.rs", "");
    sandbox
}

fn init(sandbox: &Sandbox, arguments: &str) -> Ran {
    run(&mut command(sandbox, &format!("init {arguments}")))
}

fn files(sandbox: &Sandbox) -> [String; 3] {
    ["Cargo.toml", "phionyx-eval.toml", "tests/judged.rs"].map(|file| sandbox.read(file))
}

#[test]
#[ignore = "slow: builds the test crate with TLS, as a user does"]
fn a_crate_gets_a_passing_judged_test() {
    let (sandbox, mock) = (Sandbox::with_crate("initialised"), Mock::by_keyword());
    sandbox.write("Cargo.toml", &format!("{PACKAGE}{}", Sandbox::WORKSPACE));
    init(&sandbox, &format!("--provider openai --model mock --base-url {}/v1", mock.url())).exits(0);
    run(&mut command(&sandbox, "test")).exits(0).says("green: 1 of 1").never_says("warning");
    run(sandbox.cargo("test").env("CI", "true")).exits(0);
    assert_eq!(mock.calls(), 1);
}

#[test]
fn the_first_test_compiles_and_is_judged() {
    let (sandbox, mock) = (Sandbox::with_crate("first_test"), Mock::by_keyword());
    init(&sandbox, &format!("--provider openai --model mock --base-url {}/v1", mock.url())).exits(0);
    // Without the new profile lines, this shares the other throwaway crates' build.
    sandbox.write("Cargo.toml", &(Sandbox::manifest("first_test") + Sandbox::WORKSPACE));
    run(&mut command(&sandbox, "test")).exits(0).says("green judged::the_reply_matches_the_tool_log");
}

#[test]
fn it_adds_to_the_manifest_and_a_second_run_changes_nothing() {
    let sandbox = package(PACKAGE);
    init(&sandbox, "").exits(0).says("created phionyx-eval.toml");
    let written = files(&sandbox);
    assert!(
        written[0].starts_with(PACKAGE) && written[0].contains("phionyx-eval-test = { path = "),
        "{}",
        written[0]
    );
    assert_eq!(written[0].matches("opt-level = 3").count(), 3);
    run(&mut sandbox.cargo("metadata --no-deps --offline --format-version=1")).exits(0);
    init(&sandbox, "--provider ollama --model m --git file:///elsewhere")
        .exits(0)
        .says("--provider had no effect");
    assert_eq!(files(&sandbox), written);
}

#[test]
fn the_users_files_and_settings_are_kept() {
    let own = "[profile.dev]\npackage = { sha2 = { opt-level = 1 } }\n";
    let sandbox = package(&format!("{PACKAGE}autotests = false\n{own}").replace('\n', "\r\n"));
    sandbox.write("tests/judged.rs", "// Mine.").write("phionyx-eval.toml", "# Mine.");
    init(&sandbox, "--git file:///repository --rev abc").exits(0).says("autotests is off");
    let [manifest, configuration, test] = files(&sandbox);
    assert_eq!((configuration.as_str(), test.as_str()), ("# Mine.", "// Mine."));
    for text in [
        "sha2 = { opt-level = 1 }",
        "regex-lite = { opt-level = 3 }",
        "{ git = \"file:///repository\", rev = \"abc\" }",
    ] {
        assert!(manifest.contains(text), "{manifest}");
    }
    assert_eq!(manifest.matches('\n').count(), manifest.matches("\r\n").count());
}

#[test]
fn in_a_workspace_the_profile_goes_to_the_root() {
    let root = "[workspace]\nmembers = [\"shop\"]\n[workspace.dependencies]\nphionyx-eval-test = \"0.1\"\n";
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", root).write("shop/Cargo.toml", PACKAGE).write("shop/src/lib.rs", "");
    init(&sandbox, "").exits(2).says("run this in the member");
    run(command(&sandbox, "init").current_dir(sandbox.path("shop/src"))).exits(0);
    let member = sandbox.read("shop/Cargo.toml");
    assert!(
        member.contains("phionyx-eval-test = { workspace = true }") && !member.contains("profile"),
        "{member}"
    );
    assert!(sandbox.read("Cargo.toml").contains("[profile.dev.package.sha2]"));
    assert_eq!(sandbox.list("shop"), ["Cargo.toml", "phionyx-eval.toml", "src", "tests"]);
}

#[test]
fn a_model_name_stays_a_string() {
    let (sandbox, model) = (package(PACKAGE), "a\"\n[budget]\\{judge}'''");
    run(command(&sandbox, "init --provider ollama --model").arg(model)).exits(0);
    let settings: toml_edit::DocumentMut = sandbox.read("phionyx-eval.toml").parse().unwrap();
    assert_eq!((settings["judge"]["model"].as_str(), settings.len()), (Some(model), 1));
}

#[test]
fn bad_input_writes_nothing() {
    init(&Sandbox::new(), "").exits(2).says("`cargo new` makes one");
    let sandbox = package(PACKAGE);
    init(&sandbox, "--provider openai").exits(2).says("--model");
    init(&sandbox, "--provider embedded --model big").exits(2).says("does not apply");
    init(&sandbox, "--provider openai --model m --api-key-env sk-123").exits(2).never_says("sk-123");
    init(&sandbox, "--path src").exits(2).says("does not hold phionyx-eval-test");
    assert_eq!(sandbox.list(""), ["Cargo.toml", "src"]);
    assert_eq!(sandbox.read("Cargo.toml"), PACKAGE);
}

/// Installs a tiny program that has this command's build script, and its place in the repository.
#[test]
#[ignore = "needs git"]
fn an_install_from_git_knows_its_url_and_revision() {
    let sandbox = Sandbox::new();
    let main = r#"fn main() { println!("{}#{}", env!("BUILT_FROM_GIT"), env!("BUILT_FROM_REV")) }"#;
    sandbox.write("repo/a/cli/Cargo.toml", PACKAGE).write("repo/a/cli/src/main.rs", main);
    sandbox.write("repo/a/cli/build.rs", include_str!("../build.rs"));
    let git = |arguments: &str| {
        run(sandbox.command("git").args(["-C", "repo"]).args(arguments.split(' '))).exits(0)
    };
    git("init -q");
    git("add .");
    git("-c user.name=Test -c user.email=test@example.invalid commit -qm Start");
    let (url, revision) =
        (format!("file://{}", sandbox.path("repo").display()), git("rev-parse HEAD").stdout);
    for with_program in ["false", "true"] {
        let mut install = sandbox.cargo("install --debug --force --root . --target-dir");
        install.arg(sandbox.path(with_program).join("target")).args(["--git", &url]);
        install
            .env("CARGO_HOME", sandbox.path(with_program))
            .env("CARGO_NET_GIT_FETCH_WITH_CLI", with_program);
        run(&mut install).exits(0);
        assert_eq!(run(&mut sandbox.command(sandbox.path("bin/shop"))).stdout, format!("{url}#{revision}"));
    }
}
