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

/// The reference values are those of SciPy (`binomtest`, and its Wilson `proportion_ci`) and scikit-learn
/// (`balanced_accuracy_score`, `cohen_kappa_score`, `roc_curve`).
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_close(found: f64, reference: f64) {
        assert!((found - reference).abs() <= 1e-8 * reference.abs(), "{found} is not {reference}");
    }

    fn confusion([true_passed, true_rejected, false_passed, false_rejected]: [u64; 4]) -> Confusion {
        Confusion { true_passed, true_rejected, false_passed, false_rejected }
    }

    #[test]
    fn mcnemar_matches_scipy() {
        for (one_way, other_way, p) in [
            (0, 0, 1.0),
            (0, 1, 1.0),
            (0, 5, 0.0625),
            (6, 0, 0.03125),
            (2, 10, 0.03857421875),
            (7, 7, 1.0),
            (40, 25, 0.08168153394154003),
            (900, 1000, 0.023108845108901193),
            (49_500, 50_500, 0.0015823598788515154),
            (3, 1200, 0.0),
        ] {
            assert_close(mcnemar(one_way, other_way), p);
        }
    }

    #[test]
    fn agreement_matches_scikit_learn() {
        for (cells, [accuracy, low, high, kappa, most_passed]) in [
            ([45, 5, 12, 38], [0.83, 0.7421144289567839, 0.8861450142941293, 0.66, 0.3741268375794292]),
            ([170, 30, 3, 7], [0.775, 0.6208201182318, 0.8734651269489, 0.2409638554217, 0.6032218525389]),
            ([1, 9, 8, 2], [0.15, 0.0674101669584075, 0.36708669514955694, -0.7, 0.9433178485456248]),
        ] {
            let matrix = confusion(cells);
            let found = matrix.balanced_accuracy().unwrap();
            assert_close(found.value, accuracy);
            assert_close(found.low, low);
            assert_close(found.high, high);
            assert_close(matrix.kappa().unwrap(), kappa);
            assert_close(
                Estimate::share(matrix.false_passed, matrix.false_claims()).unwrap().high,
                most_passed,
            );
        }
    }

    #[test]
    fn one_label_alone_gives_no_figure() {
        assert!(confusion([9, 1, 0, 0]).balanced_accuracy().is_none());
        assert!(confusion([9, 0, 0, 0]).kappa().is_none());
        assert!(BestThreshold::find(&[Scored { holds: true, passed: true, score: 0.9 }], 0.7).is_none());
    }

    #[test]
    fn the_best_threshold_matches_the_roc_curve() {
        let row = |at: u32| {
            let holds = at * 7 % 10 < 4;
            Scored { holds, passed: false, score: f64::from(at * 37 % 11 + 4 * u32::from(holds)) / 15.0 }
        };
        let rows: Vec<Scored> = (0..200).map(row).collect();
        let best = BestThreshold::find(&rows, 0.7).unwrap();
        assert_close(best.balanced_accuracy, 0.68125);
        // scikit-learn cuts at the score 5/15. The score below is 4/15, so 0.3 makes the same cut.
        assert_eq!(best.threshold, 0.3);
        assert_eq!(best.confusion, Confusion::of(&rows, |row| row.score >= 0.3));
        assert_eq!(BestThreshold::find(&rows, 0.28).unwrap().threshold, 0.28);
    }
}
