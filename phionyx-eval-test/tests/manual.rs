//! The code in the README and the manual compiles, and its configuration loads.

use std::path::PathBuf;

use phionyx_eval_test::phionyx_eval::{Config, Rubric};
use testkit::{Sandbox, run};

/// What the examples take for the reader's own code.
const READERS_CODE: &str = r#"
#![allow(dead_code, unused_imports)]
use phionyx_eval_test::phionyx_eval;
struct Run { reply: String, tool_log: String, summary: String, test_log: String }
fn support_agent(_: &str) -> Run { unimplemented!() }
async fn coding_agent(_: &str) -> std::io::Result<Run> { unimplemented!() }
async fn my_sdk(_: &str) -> std::io::Result<String> { unimplemented!() }
fn my_model(_: &str) -> String { unimplemented!() }
"#;

fn blocks(language: &str) -> Vec<String> {
    let pages = std::fs::read_dir("../docs").unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let texts =
        pages.chain([PathBuf::from("../README.md")]).map(|page| std::fs::read_to_string(page).unwrap());
    let of_page = |text: String| -> Vec<String> {
        let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        fenced.filter(|(tag, _)| tag.starts_with(language)).map(|(_, code)| code.to_owned()).collect()
    };
    texts.flat_map(of_page).collect()
}

#[test]
fn every_rust_block_compiles() {
    let (sandbox, blocks) = (Sandbox::with_crate("manual"), blocks("rust"));
    let module = |(at, code): (usize, &String)| match code.contains("\nfn ") || code.contains("\nasync fn ") {
        true => format!("mod block_{at} {{ use super::*; {code} }}\n"),
        false => format!("fn block_{at}() -> Result<(), Box<dyn std::error::Error>> {{ {code} Ok(()) }}\n"),
    };
    sandbox.write(
        "tests/it.rs",
        &(READERS_CODE.to_owned() + &blocks.iter().enumerate().map(module).collect::<String>()),
    );
    run(&mut sandbox.cargo("test --no-run")).exits(0).never_says("warning");
    assert!(blocks.len() > 5);
}

#[test]
fn every_configuration_and_rubric_block_loads() {
    let (sandbox, mut loaded) = (Sandbox::new(), 0);
    for block in
        blocks("toml").iter().filter(|block| !block.contains("[profile") && !block.contains("dependencies"))
    {
        let path = sandbox.write("phionyx-eval.toml", block).path("phionyx-eval.toml");
        let result = match block.contains("description") {
            true => Rubric::from_file(&path).map(drop),
            false => Config::for_package(&sandbox.path("")).map(drop),
        };
        result.unwrap_or_else(|error| panic!("{error}\n{block}"));
        loaded += 1;
    }
    assert!(loaded > 3);
}
