//! Runs the embedded judge on a JSONL file of cases, for the scripts beside this file.
//!
//! Prints the seconds spent, then each case's assessment and findings, as JSON lines.

#[expect(dead_code, reason = "the command calls what the probe does not")]
#[path = "../../phionyx-eval/cli/src/embedded/mod.rs"]
mod embedded;

use std::error::Error;
use std::time::Instant;

use embedded::{Assessment, Model};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Case {
    claim: String,
    evidence: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let cases: Vec<Case> = serde_json::Deserializer::from_reader(std::io::stdin().lock())
        .into_iter()
        .collect::<Result<_, _>>()?;
    let start = Instant::now();
    let model = Model::load(None)?;
    let loaded = Instant::now();
    let judge = |case: &Case| -> Result<Value, embedded::Error> {
        let findings = model.examine(&case.claim, &case.evidence)?;
        let Assessment { score, rationale } = Assessment::of(&findings);
        Ok(json!({"score": score, "rationale": rationale, "findings": findings}))
    };
    let results: Vec<Value> = std::thread::scope(|scope| {
        let threads: Vec<_> = cases.iter().map(|case| scope.spawn(|| judge(case))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("judging does not panic"))
            .collect::<Result<_, _>>()
    })?;
    let (loading, judging) = (loaded - start, loaded.elapsed());
    println!("{}", json!({"loading": loading.as_secs_f64(), "judging": judging.as_secs_f64()}));
    results.iter().for_each(|result| println!("{result}"));
    Ok(())
}
