//! The report for a pull request or a step summary.

use std::io::{self, Write};

use phionyx_eval::text::{count, shorten};
use phionyx_eval::{Gate, GateState};

use super::markup::{markdown, xml};
use super::model::{Report, Standing, location};
use super::text::explanation;
use crate::chains;

/// The room for the table of tests, and for the explanations. A GitHub comment holds 65,536 characters.
const TABLE_BYTES: usize = 20_000;
const EXPLANATION_BYTES: usize = 36_000;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "## {}: {}\n", badge(report.standing()), markdown(&report.headline(), 300))?;
    for (path, found) in &report.chains {
        let file = markdown(&chains::shown(path), 300);
        match &found.fault {
            Some(_) => {
                writeln!(out, "- **Verification FAILED:** {}", markdown(&chains::describe(path, found), 600))?
            }
            None => {
                let (envelopes, head) = (count(found.envelopes, "envelope"), &found.head);
                let signer = found.signer.map(|signer| signer.to_string()).unwrap_or_default();
                writeln!(out, "- **Verified** {file}: {envelopes}, signed by `{signer}`, head `{head}`")?;
                chains::notes(found).iter().try_for_each(|note| writeln!(out, "  - {note}"))?;
            }
        }
    }
    for problem in &report.problems {
        writeln!(out, "- **FAILED:** {}", markdown(problem, 400))?;
    }
    if !report.is_sound() {
        return Ok(());
    }
    for (label, line) in report.facts() {
        writeln!(out, "- {label}: {}", markdown(&line, 400))?;
    }
    if !report.gates.is_empty() {
        writeln!(out, "\n| Gate | Test | As expected | Needed | Where |\n|---|---|--:|--:|---|")?;
    }
    write_within(out, TABLE_BYTES, &report.gates, |gate| row(report, gate))?;
    let missed = &report.gates[..report.gates.partition_point(|gate| gate.state != GateState::Green)];
    write_within(out, EXPLANATION_BYTES, missed, |gate| section(report, gate))
}

/// Writes a piece for as many `gates` as fit in `bytes`, and says how many did not.
fn write_within(
    out: &mut dyn Write,
    mut bytes: usize,
    gates: &[Gate],
    piece: impl Fn(&Gate) -> String,
) -> io::Result<()> {
    for (written, piece) in gates.iter().map(piece).enumerate() {
        let Some(left) = bytes.checked_sub(piece.len()) else {
            let more = count((gates.len() - written) as u64, "more test");
            return writeln!(out, "\n… and {more}. `phionyx-eval report --out report.html` shows all.");
        };
        bytes = left;
        out.write_all(piece.as_bytes())?;
    }
    Ok(())
}

fn row(report: &Report, gate: &Gate) -> String {
    format!(
        "| {} | {} | {} of {} | {} | {} |\n",
        badge(report.standing_of(gate)),
        markdown(&gate.plan.test, 200),
        gate.expected,
        gate.cases.len(),
        phionyx_eval::report::percent(gate.plan.policy.min_pass_rate),
        markdown(&location(gate), 200),
    )
}

fn section(report: &Report, gate: &Gate) -> String {
    let (badge, name) = (badge(report.standing_of(gate)), markdown(&gate.plan.test, 200));
    let heading = format!("\n### {badge}: {name}\n\nResult: {}.\n", report.headline_of(gate));
    match explanation(report, gate) {
        text if text.is_empty() => heading,
        text => format!("{heading}\n<pre>\n{}</pre>\n", xml(&shorten(&text, 7000))),
    }
}

fn badge(standing: Standing) -> String {
    let sign = match standing {
        Standing::GREEN => '✅',
        Standing::Verified(GateState::JudgeTrouble) => '🔌',
        Standing::Verified(_) => '❌',
        Standing::Unverified => '⛔',
    };
    format!("{sign} {standing}")
}
