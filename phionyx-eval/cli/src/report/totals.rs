//! What a run adds up to: statuses, replays, calls, tokens and cost.

use std::collections::{BTreeMap, BTreeSet};

use phionyx_eval::text::count;
use phionyx_eval::{Status, Usage, Vote};
use serde::Serialize;

/// Statuses and replays are those of each test's last execution. What was spent covers retries too.
#[derive(Default, Serialize)]
pub struct Totals {
    statuses: BTreeMap<Status, u64>,
    replayed: u64,
    judges: BTreeSet<String>,
    calls: u64,
    /// `None` if no provider counted any.
    tokens: Option<Usage>,
    /// By currency.
    cost: BTreeMap<String, f64>,
    /// Calls whose cost is not known, and so is not in `cost`.
    unpriced_calls: u64,
}

impl Totals {
    pub fn add_result(&mut self, status: Status, replayed: bool) {
        *self.statuses.entry(status).or_default() += 1;
        self.replayed += u64::from(replayed);
    }

    pub fn add_votes(&mut self, votes: &[Vote]) {
        for vote in votes {
            self.judges.insert(format!("{} ({})", vote.provider, vote.model));
            if vote.replayed {
                continue;
            }
            self.calls += u64::from(vote.calls);
            if let Some(usage) = vote.usage {
                *self.tokens.get_or_insert_default() += usage;
            }
            match vote.cost {
                Some(cost) => {
                    *self.cost.entry(vote.currency.clone().unwrap_or_default()).or_default() += cost
                }
                None => self.unpriced_calls += u64::from(vote.calls),
            }
        }
    }

    /// A label and a line for each total. The line is empty where there is nothing to say.
    pub fn facts(&self) -> [(&'static str, String); 5] {
        let statuses: Vec<_> = self.statuses.iter().map(|(status, n)| format!("{n} {status}")).collect();
        let judges: Vec<_> = self.judges.iter().map(String::as_str).collect();
        let calls = format!("{}, {} replayed", count(self.calls, "call"), self.replayed);
        let tokens = self.tokens.map(|used| format!("{} in, {} out", used.input_tokens, used.output_tokens));
        [
            ("statuses", statuses.join(", ")),
            ("judge", judges.join(", ")),
            ("asked", if judges.is_empty() { String::new() } else { calls }),
            ("tokens", tokens.unwrap_or_default()),
            ("cost", self.cost_line()),
        ]
    }

    fn cost_line(&self) -> String {
        let amount = |(currency, cost): (&String, &f64)| match cost {
            ..0.0001 if *cost > 0.0 => format!("under 0.0001 {currency}"),
            _ => format!("{cost:.4} {currency}"),
        };
        let known = self.cost.iter().map(amount).collect::<Vec<_>>().join(" + ");
        match (self.unpriced_calls, known.is_empty()) {
            (0, _) => known,
            // A judge that counts no tokens, such as the embedded one, has no price to set.
            (_, true) if self.tokens.is_none() => known,
            (_, true) => "unknown: the judge has no input_price and output_price".into(),
            (calls, false) => format!("{known}, and {} of unknown cost", count(calls, "call")),
        }
    }
}
