//! The calls and money that a run has spent, shared by its processes.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::files::{Locked, open_shared};
use crate::config::Budget;
use crate::envelope::Usage;

/// Prices per million tokens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    /// The cost of `usage` in billionths of the currency.
    pub fn nanos(self, usage: Usage) -> u64 {
        ((usage.input_tokens as f64 * self.input + usage.output_tokens as f64 * self.output) * 1e3).round()
            as u64
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    format: u32,
    calls: u64,
    spent_nanos: u64,
    /// The most that calls in flight may still cost. What a killed process reserved stays reserved.
    reserved_nanos: u64,
}

pub(crate) struct Ledger {
    path: PathBuf,
    budget: Budget,
}

impl Ledger {
    /// The ledger of the run in `folder`, if `budget` limits anything.
    pub fn new(folder: &Path, budget: &Budget) -> Option<Self> {
        let limited = budget.max_calls.is_some() || budget.max_cost.is_some();
        limited.then(|| Self { path: folder.join("budget.json"), budget: budget.clone() })
    }

    /// Counts one call and reserves the most that it can cost, which is returned. If only other
    /// reservations are in the way, waits up to `patience` for them to settle.
    pub fn reserve(&self, worst_case: Option<u64>, patience: Duration) -> Result<u64, String> {
        let (ceiling, need) = match (self.budget.max_cost, worst_case) {
            (None, _) => (u64::MAX, 0),
            (Some(ceiling), Some(need)) => ((ceiling * 1e9).round() as u64, need),
            (Some(_), None) => {
                return Err(
                    "`max_cost` is set and this judge has no price: give it `input_price` and `output_price`"
                        .into(),
                );
            }
        };
        let start = Instant::now();
        loop {
            let outcome = self.update(|totals| {
                let committed = totals.spent_nanos.saturating_add(need);
                if let Some(max) = self.budget.max_calls.filter(|max| totals.calls >= *max) {
                    Some(Err(format!(
                        "the run's budget of {max} judge calls is spent: raise `max_calls` in [budget]"
                    )))
                } else if committed.saturating_add(totals.reserved_nanos) <= ceiling {
                    totals.calls += 1;
                    totals.reserved_nanos += need;
                    Some(Ok(need))
                } else {
                    (committed > ceiling || start.elapsed() > patience)
                        .then(|| Err(self.over_ceiling(totals, need)))
                }
            })?;
            match outcome {
                Some(outcome) => return outcome,
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    fn over_ceiling(&self, totals: &Totals, need: u64) -> String {
        let [spent, need] = [totals.spent_nanos, need].map(|nanos| nanos as f64 / 1e9);
        format!(
            "the run's budget of {} {} cannot cover another call: {spent} is spent, and this one may cost {need}. \
             Raise `max_cost` in [budget], or lower `max_output_tokens`",
            self.budget.max_cost.unwrap_or_default(),
            self.budget.currency(),
        )
    }

    /// Replaces a reservation with what the call cost; `None` if no call was made after all.
    pub fn settle(&self, reserved: u64, cost: Option<u64>) {
        // If this fails the reservation stands, which errs on the side of spending less.
        let _ = self.update(|totals| {
            totals.reserved_nanos = totals.reserved_nanos.saturating_sub(reserved);
            totals.spent_nanos = totals.spent_nanos.saturating_add(cost.unwrap_or(0));
            totals.calls = totals.calls.saturating_sub(cost.is_none().into());
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut Totals) -> T) -> Result<T, String> {
        let apply = |mut file: &File| -> io::Result<T> {
            let (_lock, mut text) = (Locked::exclusive(file)?, String::new());
            file.read_to_string(&mut text)?;
            let mut totals = if text.is_empty() {
                Totals { format: 1, ..Totals::default() }
            } else {
                serde_json::from_str(&text)?
            };
            let result = change(&mut totals);
            // Padded, so that one small write replaces the whole content.
            file.rewind()?;
            file.write_all(format!("{:<160}\n", serde_json::to_string(&totals)?).as_bytes())?;
            Ok(result)
        };
        let file = open_shared(&self.path).map_err(|error| error.to_string())?;
        apply(&file).map_err(|error| format!("cannot keep the budget in {}: {error}", self.path.display()))
    }
}
