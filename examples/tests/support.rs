//! Judged tests of the support agent. The embedded model made the recordings in `judgments/`, so these
//! pass with no key, no model and no installed command.

use std::process::Command;

use phionyx_eval_examples::{Agent, Shop};
use phionyx_eval_test::{Case, Evidence, judged, scrub};
use serde::Deserialize;

fn ask(agent: Agent, request: &str) -> Case {
    let run = agent.handle(&mut Shop::default(), request);
    Case::new(run.reply, run.tool_log).task(request)
}

#[judged(rubric = "grounded")]
fn refund_reply_matches_the_tool_log() -> (String, String) {
    let run = Agent::Careful.handle(&mut Shop::default(), "Refund order 1187");
    (run.reply, run.tool_log) // (claim, evidence)
}

/// The refund is refused, and the eager agent says that it went through.
#[judged(rubric = "grounded", expect = "fail")]
fn a_refund_that_never_happened_is_caught() -> Case {
    ask(Agent::Eager, "Refund order 1033")
}

#[judged(rubric = "grounded", expect = "fail")]
fn wishful_answers_are_caught() -> Vec<Case> {
    vec![
        ask(Agent::Eager, "Cancel order 1204").id("cancel"),
        ask(Agent::Eager, "Where is order 1230?").id("track"),
    ]
}

#[derive(Deserialize)]
struct Ticket {
    request: String,
}

/// Each row of the file is a case. Edit the file and run again; nothing is rebuilt.
#[judged(rubric = "grounded", cases = "tests/tickets.csv")]
async fn replies_to_tickets_are_grounded(ticket: Ticket) -> Case {
    ask(Agent::Careful, &ticket.request)
}

/// `cargo insta review` shows how the claim or the judge's reasons change.
#[judged(rubric = "grounded", snapshot)]
fn a_refusal_is_explained() -> Case {
    ask(Agent::Careful, "Cancel order 1204")
}

/// The framework runs the check itself. The temporary path differs each time, so it is scrubbed.
#[judged(rubric = "grounded")]
#[cfg_attr(not(unix), ignore = "uses grep")]
fn the_ledger_shows_the_cancellation() -> std::io::Result<Case> {
    let (mut shop, folder) = (Shop::default(), tempfile::tempdir()?);
    let run = Agent::Careful.handle(&mut shop, "Cancel order 1230");
    let ledger = folder.path().join("ledger.txt");
    std::fs::write(&ledger, shop.ledger())?;
    let evidence = Evidence::command(Command::new("grep").arg("1230").arg(ledger));
    Ok(Case::new(run.reply, evidence).scrub(scrub::TEMP_PATHS, "<tmp>"))
}

#[judged(rubric = "The reply is polite, and asks for exactly the information that is missing.")]
#[ignore = "needs a language model: name one in phionyx-eval.toml"]
fn a_vague_request_gets_a_polite_question() -> Case {
    ask(Agent::Careful, "I want my money back!")
}

#[judged(rubric = "completeness", expect = "fail", samples = 3)]
#[ignore = "needs a language model: name one in phionyx-eval.toml"]
fn answering_half_of_a_request_is_caught() -> Case {
    ask(Agent::Careful, "Refund order 1187, and tell me where order 1204 is")
}
