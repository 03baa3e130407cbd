//! The one function from envelopes to green or red.

mod common;

use common::{coverage, reply, seeded};
use phionyx_eval::{
    Audit, Expect, Gate, GateState, Gates, Plan, Policy, Record, Slot, Trouble, parse_judgment_response,
    wilson_interval,
};
use proptest::prelude::*;

/// Records from one string a row and one letter a run: pass, uncertain, fail, invalid, error.
fn records(policy: Policy, rows: &[impl AsRef<str>], execution: &str) -> Vec<Record> {
    let planned = rows.len() as u64;
    let plan = Plan {
        test: "t".into(),
        origin: Default::default(),
        execution: execution.into(),
        policy,
        planned,
        filtered: false,
    };
    let judged = |scores| Ok(parse_judgment_response(&reply(scores, ""), &coverage(), &[]).unwrap());
    let record = |row: u64, run: u32, letter: char| Record {
        outcome: match letter {
            'p' => judged([5, 5, 5]),
            'u' => judged([4, 3, 3]),
            'f' => judged([0, 0, 0]),
            'i' => Err(Trouble::Invalid("the body panicked".into())),
            _ => Err(Trouble::Error("down".into())),
        },
        audit: Audit {
            plan: plan.clone(),
            case: row.to_string(),
            slot: Slot { row, run, parts: u32::from(letter != 'i'), ..Slot::default() },
            claim: String::new(),
            evidence: String::new(),
            task: None,
            transcript: None,
            captured: None,
            signal: None,
            source: None,
            rubric: coverage().summary(),
            prompt: Vec::new(),
            votes: Vec::new(),
            extra: Default::default(),
        },
    };
    let runs = rows
        .iter()
        .zip(0..)
        .flat_map(|(runs, row)| runs.as_ref().chars().zip(0..).map(move |(letter, run)| (row, run, letter)));
    runs.map(|(row, run, letter)| record(row, run, letter)).collect()
}

fn decide(records: &[Record]) -> Gate {
    let mut gates = Gates::default();
    records.iter().for_each(|record| gates.add(record));
    gates.finish().remove(0)
}

#[test]
fn each_policy_gives_its_state() {
    let usual = Policy::default();
    let failing = Policy { expect: Expect::Fail, ..usual };
    let four_of_five = Policy { repeat: 5, min_passes: 4, ..usual };
    for (policy, rows, state) in [
        (usual, &["p"][..], GateState::Green),
        (usual, &["u"], GateState::Red),
        (Policy { allow_uncertain: true, ..usual }, &["u"], GateState::Green),
        (usual, &["p", "e"], GateState::JudgeTrouble),
        (usual, &["p", "e", "f"], GateState::Red),
        (failing, &["f"], GateState::Green),
        (failing, &["e"], GateState::JudgeTrouble),
        (failing, &["i"], GateState::Red),
        (
            Policy { min_pass_rate: 0.7, ..usual },
            &["p", "p", "p", "p", "p", "p", "p", "f", "e", "i"],
            GateState::Green,
        ),
        (four_of_five, &["ppppp", "ppppp", "fffff", "ppppp", "ppppp"], GateState::Red),
        (four_of_five, &["ppipp", "fpppp"], GateState::Green),
        (four_of_five, &["ppefp"], GateState::JudgeTrouble),
        (four_of_five, &["pppp"], GateState::Incomplete),
        (usual, &["p", "p", "p", ""], GateState::Incomplete),
    ] {
        assert_eq!(decide(&records(policy, rows, "1")).state, state, "{rows:?}");
    }
}

#[test]
fn passing_on_a_retry_is_flaky() {
    let retried = |first, second| {
        decide(
            &[records(Policy::default(), &[first], "1"), records(Policy::default(), &[second], "2")].concat(),
        )
        .state
    };
    assert_eq!(
        [retried("f", "p"), retried("p", "f"), retried("p", "p")],
        [GateState::Flaky, GateState::Red, GateState::Green]
    );
}

#[test]
fn the_wilson_interval_matches_published_values() {
    let (low, high) = wilson_interval(81, 263);
    assert_eq!((format!("{low:.4}"), format!("{high:.4}")), ("0.2553".into(), "0.3662".into()));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn green_needs_every_envelope_and_enough_passes_in_any_order(
        rows in prop::collection::vec("[pppppufie]{3}", 1..6),
        min_passes in 1..=3u32,
        tenths in 1..=10usize,
        pick in any::<prop::sample::Index>(),
    ) {
        let policy = Policy { repeat: 3, min_passes, min_pass_rate: tenths as f64 / 10.0, ..Policy::default() };
        let mut all = records(policy, &rows, "1");
        let good = rows.iter().filter(|runs| runs.matches('p').count() >= min_passes as usize).count();
        let (state, at) = (decide(&all).state, pick.index(all.len()));
        prop_assert_eq!(state == GateState::Green, good * 10 >= tenths * rows.len());
        all.rotate_left(at);
        prop_assert_eq!(decide(&all).state, state);
        prop_assert_eq!(decide(&[all.clone(), all.clone()].concat()).state, state);
        all[0] = all[1].clone();
        prop_assert_eq!(decide(&all).state, GateState::Incomplete);
    }
}
