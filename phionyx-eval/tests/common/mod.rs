//! Helpers for the library's tests.
#![allow(dead_code)]

use phionyx_eval::{Json, Rubric};
use proptest::test_runner::{Config, RngSeed};

/// The rows of a file in `tests/vectors/`.
pub fn vectors(name: &str) -> Vec<Json> {
    let text = std::fs::read_to_string(format!("tests/vectors/{name}.jsonl")).unwrap();
    text.lines().map(|line| Json::parse(line).unwrap()).collect()
}

/// The same few hundred cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

pub fn coverage() -> Rubric {
    Rubric::built_in("evidence_coverage").unwrap()
}

/// A reply under `evidence_coverage` with these scores.
pub fn reply(scores: [u32; 3], rationale: &str) -> String {
    let rationale = Json::from(rationale);
    let entry = |(criterion, score): (&phionyx_eval::Criterion, u32)| {
        format!(r#""{}": {{"rationale": {rationale}, "score": {score}}}"#, criterion.name)
    };
    let entries: Vec<String> = coverage().criteria().iter().zip(scores).map(entry).collect();
    format!(r#"{{"scores": {{{}}}, "rationale": {rationale}}}"#, entries.join(", "))
}
