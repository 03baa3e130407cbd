//! The statistics of `diff` and `calibrate`, in closed form.

use phionyx_eval::wilson_interval;
use serde::Serialize;

/// The two-sided exact McNemar test: the chance of a split at least this uneven, if each case that
/// changed was as likely to go one way as the other.
pub fn mcnemar(one_way: u64, other_way: u64) -> f64 {
    let (changed, fewer) = ((one_way + other_way) as f64, one_way.min(other_way));
    // Binomial terms as logarithms, since 2^-n underflows past a thousand cases.
    let mut log_term = -changed * std::f64::consts::LN_2;
    let mut tail = log_term.exp();
    for taken in (0..fewer).map(|taken| taken as f64) {
        log_term += ((changed - taken) / (taken + 1.0)).ln();
        tail += log_term.exp();
    }
    (2.0 * tail).min(1.0)
}

/// A share with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// `part` of `whole`, with Wilson's interval. `None` of nothing.
    pub fn share(part: u64, whole: u64) -> Option<Self> {
        let (low, high) = wilson_interval(part, whole);
        (whole > 0).then(|| Self { value: part as f64 / whole as f64, low, high })
    }

    /// The mean of two independent shares, with Newcombe's square-and-add interval.
    fn mean(self, other: Self) -> Self {
        let value = (self.value + other.value) / 2.0;
        let below = (self.value - self.low).hypot(other.value - other.low) / 2.0;
        let above = (self.high - self.value).hypot(other.high - other.value) / 2.0;
        Self { value, low: value - below, high: value + above }
    }
}

/// One row with a verdict.
#[derive(Clone, Copy, Debug)]
pub struct Scored {
    /// Whether it is labelled pass.
    pub holds: bool,
    pub passed: bool,
    pub score: f64,
}

/// Labels against verdicts. A true claim is one that is labelled pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Confusion {
    pub true_passed: u64,
    pub true_rejected: u64,
    pub false_passed: u64,
    pub false_rejected: u64,
}

impl Confusion {
    /// Counts `rows`, of which those that `passes` accepts have passed.
    pub fn of(rows: &[Scored], passes: impl Fn(&Scored) -> bool) -> Self {
        let cell = |holds, passed| {
            rows.iter().filter(|row| (row.holds, passes(row)) == (holds, passed)).count() as u64
        };
        Self {
            true_passed: cell(true, true),
            true_rejected: cell(true, false),
            false_passed: cell(false, true),
            false_rejected: cell(false, false),
        }
    }

    pub fn true_claims(self) -> u64 {
        self.true_passed + self.true_rejected
    }

    pub fn false_claims(self) -> u64 {
        self.false_passed + self.false_rejected
    }

    /// The mean of the two labels' accuracies. `None` without rows of both.
    pub fn balanced_accuracy(self) -> Option<Estimate> {
        let on_true = Estimate::share(self.true_passed, self.true_claims())?;
        Some(on_true.mean(Estimate::share(self.false_rejected, self.false_claims())?))
    }

    /// Cohen's kappa. `None` where chance alone gives full agreement.
    pub fn kappa(self) -> Option<f64> {
        let [a, b, c, d] =
            [self.true_passed, self.true_rejected, self.false_passed, self.false_rejected].map(|n| n as f64);
        let room = (a + b) * (b + d) + (a + c) * (c + d);
        (room > 0.0).then(|| 2.0 * (a * d - b * c) / room)
    }
}

/// The threshold with the highest balanced accuracy on these very rows, and what it would give.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BestThreshold {
    pub threshold: f64,
    pub balanced_accuracy: f64,
    pub confusion: Confusion,
}

/// Scores are rounded floats, and verdicts are not: this close, a score meets a threshold.
const ROUNDING: f64 = 1e-9;

impl BestThreshold {
    /// Of thresholds that do equally well, the nearest to `current`. `None` without rows of both labels.
    pub fn find(rows: &[Scored], current: f64) -> Option<Self> {
        let mut rows = rows.to_vec();
        rows.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut confusion = Confusion::of(&rows, |_| true);
        let (mut candidates, mut below) = (Vec::new(), -1.0);
        for alike in rows.chunk_by(|a, b| b.score - a.score < ROUNDING) {
            candidates.push((threshold_between(below, alike[0].score, current), confusion));
            let holding = alike.iter().filter(|row| row.holds).count() as u64;
            let others = alike.len() as u64 - holding;
            confusion.true_passed -= holding;
            confusion.true_rejected += holding;
            confusion.false_passed -= others;
            confusion.false_rejected += others;
            below = alike[0].score;
        }
        candidates.extend((below < 1.0).then(|| (threshold_between(below, 1.0, current), confusion)));

        // Balanced accuracy times a constant, so that ties are exact.
        let merit =
            |at: &Confusion| at.true_passed * at.false_claims() + at.false_rejected * at.true_claims();
        let (threshold, confusion) = candidates.into_iter().max_by(|(a, at_a), (b, at_b)| {
            merit(at_a).cmp(&merit(at_b)).then((b - current).abs().total_cmp(&(a - current).abs()))
        })?;
        Some(Self { threshold, balanced_accuracy: confusion.balanced_accuracy()?.value, confusion })
    }
}

/// A threshold that passes `score` and not `below`: `current` if it does, else a short decimal.
fn threshold_between(below: f64, score: f64, current: f64) -> f64 {
    let floors =
        (1..=9).map(|digits| 10f64.powi(digits)).map(|unit| ((score + ROUNDING) * unit).floor() / unit);
    let separates = |threshold: &f64| *threshold > below + ROUNDING && *threshold <= score + ROUNDING;
    [current].into_iter().chain(floors).find(separates).unwrap_or(score)
}
