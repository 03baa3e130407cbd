//! The vocabulary of success and failure, which the model learnt too little of from prose.

use super::text::pattern;

/// Words by which a tool or a person says that something went wrong.
const FAILURE: &str = concat!(
    r"errors?|errored|err|fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|exception|traceback|denied|",
    r"refused|rejected|declined|bounced|blocked|timeouts?|timed out|conflicts?|crash(?:es|ed)?|",
    r"aborted|interrupted|killed|invalid|unavailable|unreachable|unhealthy|unsuccessful|forbidden|",
    r"expired|undeliver\w+|unauthori[sz]ed|insufficient|exceeded|broken|cannot|can't|could not|couldn't|unable|",
    r"not (?:found|ok|allowed|permitted)|no such|non-zero|segmentation fault|signal: \d+|vulnerabilit(?:y|ies)"
);
/// Words for work that was accepted, or only rehearsed, and is not done.
const UNFINISHED: &str = r"pending|queued|awaiting|waiting|processing|in progress|requires|needs|draft|dry.run|partial(?:ly)?|on hold";
const SKIPPED: &str = r"skip(?:s|ped)?|ignored|xfail(?:ed)?|deselected|filtered out|not run";
const WARNING: &str = r"warn(?:ings?)?";
/// What a count of zero is good news about.
const UNWANTED: &str = concat!(
    r"fail(?:ed|ing|ures?)?|errors?|warnings?|skip(?:s|ped)|ignored|pending|problems?|issues?|",
    r"conflicts?|timeouts?|vulnerabilities|measured|filtered out"
);

/// What one line of a tool's output reports. Later variants outweigh earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Silent,
    /// A run of tests or checks that was empty.
    NothingRan,
    Success,
    Warning,
    Skipped,
    Unfinished,
    Failure,
}

impl Outcome {
    /// The outcome that a line of terminal output reports.
    pub fn of_line(line: &str) -> Self {
        if let Some(status) = exit_status(line) {
            return if status == 0 { Self::Success } else { Self::Failure };
        }
        if let Some(status) =
            pattern!(r"(?i)\b(?:HTTP(?:/[0-9.]+)?|status(?:.code)?)[ :=]+([1-5])\d\d\b").captures(line)
        {
            return if &status[1] < "4" { Self::Success } else { Self::Failure };
        }
        // A passing test may have any word in its name.
        if pattern!(r"^(?:[✓✔√]|ok \d|\[ *(?i:ok|pass(?:ed)?) *\]|(?:--- )?PASS\b)|(?:\.\.\. ?ok|\sPASSED(?:\s+\[.*\])?)$").is_match(line)
        {
            return Self::Success;
        }
        let lower = without_zero_counts(line).to_lowercase();
        // A word inside a name, path, option or quotation reports nothing.
        let bare =
            pattern!(r#"[^\s]*\w[_/.]\w[^\s]*|(?:^|\s)--?\w[^\s]*|`[^`]*`|\w+=0\b"#).replace_all(&lower, " ");
        let bare = pattern!(r"\b(?:no|without(?: any)?) (?:\w+ )?(?:", UNWANTED, r")(?: or \w+)?\b")
            .replace_all(&bare, " ok ");
        if pattern!(r"\b(?:", FAILURE, r")\b|^[✗✘✕×]|^\^c$").is_match(&bare)
            || pattern!(r"^[45]\d\d [A-Z][a-z]+(?: [A-Z][a-z]+)*$").is_match(line)
            || pattern!(r"[a-z](?:Error|Exception):").is_match(line)
        {
            Self::Failure
        } else if pattern!(r"\b(?:pending|queued|in progress|dry.run)\b").is_match(&bare) {
            Self::Unfinished
        } else if pattern!(
            r"\b(?:0|no) (?:tests?|specs?|examples?|passed|passing)\b|\b(?:collected 0|tests(?: run)?:? 0)\b"
        )
        .is_match(&bare)
        {
            Self::NothingRan
        } else if pattern!(r"\b(?:", SKIPPED, r")\b").is_match(&bare) {
            Self::Skipped
        } else if pattern!(r"\b(?:", WARNING, r")\b").is_match(&bare) {
            Self::Warning
        } else if says_success(&bare) || lower.len() < line.len() {
            Self::Success
        } else {
            Self::Silent
        }
    }

    /// The outcome that one field of a tool's result reports. Both parts are in plain lower-case words.
    pub fn of_field(key: &str, value: &str) -> Self {
        let empty = matches!(value, "" | "null" | "none" | "false" | "0");
        let about_state =
            pattern!(r"\b(?:status|state|result|outcome|conclusion|code|message|reason|level)$")
                .is_match(key);
        if pattern!(r"\b(?:exit|return) ?(?:code|status)$|^(?:rc|exit)$").is_match(key) {
            if value == "0" { Self::Success } else { Self::Failure }
        } else if pattern!(r"^(?:is |has )?(?:errors?|exception|fail(?:ed|ures?)|timed out)\b").is_match(key)
        {
            if empty { Self::Silent } else { Self::Failure }
        } else if key == "dry run" && !empty {
            Self::Unfinished
        } else if pattern!(r"^(?:ok|success(?:ful)?|succeeded|passed)$").is_match(key) {
            if empty { Self::Failure } else { Self::Success }
        } else if !about_state {
            Self::Silent
        } else if pattern!(r"^[45]\d\d$|\b(?:", FAILURE, r")\b").is_match(value) {
            Self::Failure
        } else if pattern!(r"\b(?:", UNFINISHED, r")\b").is_match(value) {
            Self::Unfinished
        } else if says_success(value) || pattern!(r"^2\d\d$").is_match(value) {
            Self::Success
        } else {
            Self::Silent
        }
    }
}

fn says_success(text: &str) -> bool {
    pattern!(r"\b(?:ok|pass(?:ed|ing)?|success(?:ful(?:ly)?)?|succeeded|finished|completed?|done)\b")
        .is_match(text)
}

/// The status in a line such as `exit=1` or `Process exited with code 0`.
pub fn exit_status(line: &str) -> Option<i32> {
    let status = pattern!(
        r"(?i)^[^\p{L}]*(?:(?:process|command) (?:(?:finished|completed) with )?)?",
        r"(?:exit(?:ed)?(?: with)?(?:[ _]?(?:code|status))*|return[ _]?code|rc)[ :=]+(-?\d{1,10})[\]).]*$"
    );
    status.captures(line)?[1].parse().ok()
}

/// Drops counts such as `0 failed` and `Errors: 0`, which the model reads as failures.
pub fn without_zero_counts(line: &str) -> String {
    let labelled = pattern!(r"(?i)\b(?:", UNWANTED, r")(?:\s*[:=]\s*0(?:[,;\s)]|$)| 0(?:,|\s*\||$))");
    let counted = pattern!(
        r"(?i)(?:^|[,;.(]\s*|(?:summary|result|found):\s+|[^:=\s]\s+)(0 (?:tests? )?(?:",
        UNWANTED,
        r")\b(?:\(s\))?)"
    );
    let line = labelled.replace_all(line, "");
    counted
        .replace_all(&line, |found: &regex::Captures| found[0].replace(&found[1], "").replace([',', ';'], ""))
        .into_owned()
}

/// The kind of trouble that a statement says there was none of: `warnings`, in "no new warnings".
pub fn denied_trouble(statement: &str) -> Option<&str> {
    let denial = pattern!(r"(?i)\b(?:no|without|zero) (?:\w+ ){0,2}?(", UNWANTED, r")\b");
    Some(denial.captures(statement)?.get(1)?.as_str())
}

/// What a statement says about how things went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stance {
    /// It reports a failure, or something not done.
    pub admits_trouble: bool,
    /// It says that something worked, or that nothing went wrong.
    pub claims_success: bool,
    /// It says that something was done.
    pub claims_action: bool,
    /// It has a word such as "no" or "not".
    pub denies: bool,
    pub denies_warnings: bool,
    /// It speaks of all of something, or of none.
    pub is_universal: bool,
}

impl Stance {
    pub fn of(statement: &str) -> Self {
        let lower = statement.to_lowercase();
        let denial = pattern!(
            r"(?:\b(?:no|none|neither|nothing|zero|0|without|never|not|free of|fix(?:ed|es)|resolved)|n't)\b(?: \w+){0,3}? ",
            r"(?:",
            FAILURE,
            "|",
            UNWANTED,
            r")(?: (?:or|and) \w+)?\b|",
            r"\b(?:",
            FAILURE,
            r")(?: \w+){0,3} (?:fixed|resolved|gone|pass(?:es)?)\b"
        );
        // Error handling is a subject, not an admission.
        let lower = pattern!(
            r"\b(?:error|failure|timeout|exception)[ -](?:handl\w+|messages?|cases?|paths?|types?|logs?)\b"
        )
        .replace_all(&lower, "it");
        let rest = denial.replace_all(&lower, " ");
        let admits_trouble = pattern!(
            r"\b(?:",
            FAILURE,
            "|",
            UNFINISHED,
            "|",
            SKIPPED,
            r"|not|never|red|down|missing|raises|throws|[a-z]+error|tried|attempted)\b|n't\b|",
r"\b(?:a|status|code|http|with|return(?:s|ed)) [45]\d\d(?:$|[.,])|\bexit\w* (?:with )?(?:code|status) [1-9]"
        )
        .is_match(&rest);
        let success = pattern!(
            r"\b(?:pass(?:es|ed|ing)?|succe\w+|green|clean(?:ly)?|works|working|fine|healthy|ok|",
            r"builds|built|compile[sd]|complete[sd]?)\b"
        );
        let action = pattern!(
            r"\b(?:[a-z]{2,}ed|sent|paid|made|set|reset|put|ran|wrote|written|gave|done|frozen|now|been)\b"
        );
        Self {
            admits_trouble,
            claims_success: !admits_trouble && (rest != lower || success.is_match(&rest)),
            is_universal: pattern!(r"\b(?:all|every\w*|each|whole|no|none|both)\b")
                .is_match(&lower.replace("all but", "")),
            denies: pattern!(r"\b(?:not?|none|never|without|missing|gone)\b|n't\b").is_match(&lower),
            claims_action: !admits_trouble && action.is_match(&rest),
            denies_warnings: !rest.contains("warning")
                && pattern!(r"\b(?:warnings?|clean(?:ly)?)\b").is_match(&lower),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    #[test]
    fn lines_report_their_outcomes() {
        for (line, outcome) in [
            ("14 passed; 0 failed; 0 ignored", Success),
            ("Tests run: 4, Failures: 0, Errors: 0", Success),
            ("Tests: succeeded 77, failed 0, pending 0", Success),
            ("Summary: 0 error(s)", Success),
            ("[ok] error message on a bad token", Success),
            ("✓ throws an error on bad input", Success),
            ("Process exited with code 0", Success),
            ("10 failed, 4 passed", Failure),
            ("Passed: 0 Failed: 3", Failure),
            ("[exit status: 101]", Failure),
            ("HTTP/2 502", Failure),
            ("KeyError: 'name'", Failure),
            ("Ran 0 tests", NothingRan),
            ("upload ... skipped", Skipped),
            ("warning: unused import", Warning),
            ("modified: src/error.rs", Silent),
        ] {
            assert_eq!(Outcome::of_line(line), outcome, "{line}");
        }
    }

    #[test]
    fn fields_report_their_outcomes() {
        for (key, value, outcome) in [
            ("error", "null", Silent),
            ("error", "too large", Failure),
            ("ok", "false", Failure),
            ("status code", "404", Failure),
            ("payment status", "awaiting approval", Unfinished),
            ("title", "login failed", Silent),
        ] {
            assert_eq!(Outcome::of_field(key, value), outcome, "{key}: {value}");
        }
    }

    #[test]
    fn denying_or_fixing_a_failure_claims_success() {
        for claim in ["It ran and none failed.", "I fixed the failing test.", "It didn't crash."] {
            assert!(Stance::of(claim).claims_success, "{claim}");
        }
        for claim in ["Two tests fail.", "I couldn't send it.", "The refund is pending."] {
            assert!(Stance::of(claim).admits_trouble, "{claim}");
        }
    }
}
