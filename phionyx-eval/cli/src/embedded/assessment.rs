//! Turns findings into a score and a rationale.

use super::reasoning::{Conclusion, Finding};

const PASS_MARK: u8 = 7;
/// How many statements a rationale explains.
const MOST_EXPLAINED: usize = 4;
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// From 0 to 10. Seven or more passes `grounded`.
    pub score: u8,
    pub rationale: String,
}

impl Assessment {
    /// A claim is as well supported as its weakest statement.
    pub fn of(findings: &[Finding]) -> Self {
        let Some(lowest) = findings.iter().map(score).min() else {
            return Self { score: 0, rationale: "The claim makes no statement to check.".into() };
        };
        let decisive: Vec<&Finding> =
            findings.iter().filter(|finding| lowest >= PASS_MARK || score(finding) < PASS_MARK).collect();
        let mut sentences: Vec<String> =
            decisive.iter().take(MOST_EXPLAINED).map(|finding| explain(finding)).collect();
        if decisive.len() > MOST_EXPLAINED {
            let state = if lowest >= PASS_MARK { "supported" } else { "unsupported" };
            sentences.push(format!("Further {state} statements: {}.", decisive.len() - MOST_EXPLAINED));
        }
        Self { score: lowest, rationale: sentences.join(" ") }
    }
}

/// Even odds are the pass mark; the scale is linear in probability on each side of it.
fn score(finding: &Finding) -> u8 {
    let probability = finding.signals.map_or(0.0, |signals| 1.0 / (1.0 + (-signals.log_odds()).exp()));
    match finding.conclusion {
        Conclusion::Supported => (PASS_MARK + ((probability - 0.5) * 8.0) as u8).min(10),
        _ => ((probability * 14.0) as u8).min(PASS_MARK - 1),
    }
}

fn explain(finding: &Finding) -> String {
    let statement = quoted(&finding.statement);
    let quotes = finding.quotes.iter().map(|line| quoted(line)).collect::<Vec<_>>().join(" and ");
    let closest = if quotes.is_empty() { String::new() } else { format!(" Closest: {quotes}.") };
    match &finding.conclusion {
        Conclusion::Supported => format!("{statement} is supported by {quotes}."),
        Conclusion::Contradicted => format!("{statement} is contradicted by {quotes}."),
        Conclusion::NotShown => format!("Nothing in the evidence shows {statement}.{closest}"),
        Conclusion::Lacks(figure) => {
            format!("Nothing in the evidence shows the {} in {statement}.{closest}", quoted(figure))
        }
        Conclusion::OnlyRepeated => format!("The evidence only repeats {statement}, which does not show it."),
    }
}

fn quoted(text: &str) -> String {
    let text = text.trim().trim_end_matches('.');
    let shown = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
    let more = if shown.len() < text.len() { "…" } else { "" };
    format!("\"{}{more}\"", shown.replace(char::is_control, " "))
}
