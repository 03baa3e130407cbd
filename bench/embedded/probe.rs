//! Runs the embedded judge on a JSONL file of cases, for the scripts beside this file.
//!
//! Prints the seconds spent, then each case's assessment and findings, as JSON lines.
//! With `--no-model`, a stand-in believes everything: that gives the premises to train on, and
//! shows what the exact checks do alone.

#[expect(dead_code, reason = "the command calls what the probe does not")]
#[path = "../../phionyx-eval/cli/src/embedded/mod.rs"]
mod embedded;

use std::error::Error;
use std::time::Instant;

use embedded::{Assessment, Model, reasoning};
use serde::Deserialize;
use serde_json::{Value, json};

const IN_FLIGHT: usize = 256;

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
    let model =
        if std::env::args().any(|flag| flag == "--no-model") { None } else { Some(Model::load(None)?) };
    let loaded = Instant::now();
    let judge = |case: &Case| -> Result<Value, embedded::Error> {
        let findings = match &model {
            Some(model) => model.examine(&case.claim, &case.evidence)?,
            None => reasoning::examine(&case.claim, &case.evidence, &|_: &str, _: &str| Ok([9.0, 0.0, 0.0]))?,
        };
        let Assessment { score, rationale } = Assessment::of(&findings);
        Ok(json!({"score": score, "rationale": rationale, "findings": findings}))
    };
    let mut results = Vec::new();
    for batch in cases.chunks(IN_FLIGHT) {
        std::thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|case| scope.spawn(|| judge(case))).collect();
            results.extend(threads.into_iter().map(|thread| thread.join().expect("judging does not panic")));
        });
    }
    let results = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (loading, judging) = (loaded - start, loaded.elapsed());
    println!("{}", json!({"loading": loading.as_secs_f64(), "judging": judging.as_secs_f64()}));
    results.iter().for_each(|result| println!("{result}"));
    Ok(())
}
