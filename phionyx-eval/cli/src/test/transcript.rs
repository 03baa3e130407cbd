//! Reading what Cargo and the test harnesses print: which lines are worth showing, and how many tests
//! failed. A line that is not recognised is shown, and a failure that cannot be counted fails the run.

use std::fmt;

use phionyx_eval::text::count;

#[derive(Debug, Default)]
pub struct Transcript {
    /// Whether Cargo exited with success.
    pub succeeded: bool,
    /// Tests seen to end so far, for progress.
    pub finished: u64,
    passed: u64,
    failed: u64,
    ignored: u64,
    /// The harnesses' closing lines, and how many of them tell of a failure.
    summaries: u64,
    failed_summaries: u64,
    /// Test binaries that Cargo says failed. One without a closing line has crashed.
    failed_binaries: u64,
    /// Whether the harness is printing the output of failed tests, which may look like anything.
    in_failures: bool,
    last_was_shown: bool,
}

impl Transcript {
    /// Takes one line, without colour codes, and says whether to show it.
    pub fn take(&mut self, line: &str) -> bool {
        self.last_was_shown = self.is_news(line.trim_end());
        self.last_was_shown
    }

    fn is_news(&mut self, line: &str) -> bool {
        let indented = line.trim_start();
        if let Some(counts) = line.strip_prefix("test result: ") {
            let failed = number_before(counts, "failed");
            self.add_summary(number_before(counts, "passed"), failed, number_before(counts, "ignored"));
            return std::mem::take(&mut self.in_failures) && failed == 0;
        }
        if self.in_failures || line == "failures:" {
            self.in_failures = true;
            return true;
        }
        if let Some(counts) = indented.strip_prefix("Summary [").and_then(|rest| rest.split_once(']')) {
            // Nextest. What ran and did not pass has failed, timed out or crashed.
            let ran = number_before(counts.1, "tests").max(number_before(counts.1, "test"));
            let passed = number_before(counts.1, "passed");
            self.add_summary(passed, ran.saturating_sub(passed), number_before(counts.1, "skipped"));
            return ran > passed;
        }
        if line.starts_with("error: test failed") || line.starts_with("error: doctest failed") {
            self.failed_binaries += 1;
        }
        let ending = line.strip_prefix("test ").and_then(|rest| Some(rest.split_once(" ... ")?.1));
        let passed = ending == Some("ok") || indented.starts_with("PASS [");
        self.finished += u64::from(passed || ending == Some("FAILED"));
        let routine = passed
            || ending.is_some_and(|ending| ending.starts_with("ignored"))
            || (line.starts_with("running ") && (line.ends_with(" tests") || line.ends_with(" test")))
            || (line.starts_with("     Running ") || line.starts_with("   Doc-tests "))
            || (line.is_empty() && !self.last_was_shown);
        !routine
    }

    fn add_summary(&mut self, passed: u64, failed: u64, ignored: u64) {
        self.passed += passed;
        self.failed += failed;
        self.ignored += ignored;
        self.summaries += 1;
        self.failed_summaries += u64::from(failed > 0);
    }

    pub fn any_ran(&self) -> bool {
        self.summaries + self.failed_binaries + self.finished > 0
    }

    /// What went wrong beyond the failure of this many judged tests, if anything did.
    pub fn unexplained_failure(&self, failed_gates: u64) -> Option<String> {
        let problem = match self.failed.saturating_sub(failed_gates) {
            _ if self.succeeded => return None,
            0 if self.failed_binaries > self.failed_summaries => {
                "a test binary did not run to its end".into()
            }
            0 if self.failed == 0 => "cargo failed".into(),
            0 => return None,
            others => format!("{} failed for a reason other than a verdict", count(others, "test")),
        };
        Some(problem + ": see the output above")
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} ignored", self.passed, self.failed, self.ignored)
    }
}

/// The 3 in `ok. 3 passed; 0 failed`, for `passed`. Nextest writes `2/3 tests` when it stops early.
fn number_before(text: &str, word: &str) -> u64 {
    let words: Vec<&str> = text.split([' ', ';', ',']).filter(|word| !word.is_empty()).collect();
    let number = |pair: &[&str]| pair[0].split('/').next()?.parse().ok().filter(|_| pair[1] == word);
    words.windows(2).find_map(number).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Transcript, Vec<&str>) {
        let mut transcript = Transcript::default();
        let shown = text.lines().filter(|line| transcript.take(line)).collect();
        (transcript, shown)
    }

    #[test]
    fn routine_lines_are_hidden_unless_a_failed_test_printed_them() {
        let (transcript, shown) = read(
            "     Running tests/a.rs (a)\n\nrunning 3 tests\ntest a ... ok\ntest b ... ignored, slow\n\
             test c ... FAILED\nfailures:\ntest inner ... ok\ntest result: FAILED. 1 passed; 1 failed; 1 ignored\n\n\
             error: test failed, to rerun",
        );
        assert_eq!(
            shown,
            ["test c ... FAILED", "failures:", "test inner ... ok", "error: test failed, to rerun"]
        );
        assert_eq!(transcript.to_string(), "1 passed, 1 failed, 1 ignored");
        assert_eq!(transcript.unexplained_failure(1), None);
        assert!(transcript.unexplained_failure(0).unwrap().starts_with("1 test failed"));
    }

    #[test]
    fn a_crash_is_never_put_down_to_a_gate() {
        let (transcript, _) =
            read("test result: FAILED. 0 passed; 1 failed\nerror: test failed\nerror: test failed");
        assert!(transcript.unexplained_failure(1).unwrap().contains("did not run to its end"));
    }

    #[test]
    fn nextest_counts_a_timeout_as_a_failure() {
        let (transcript, _) =
            read("  Summary [  1.2s] 4 tests run: 2 passed (1 slow), 1 failed, 1 timed out, 3 skipped");
        assert_eq!(transcript.to_string(), "2 passed, 2 failed, 3 ignored");
    }
}
