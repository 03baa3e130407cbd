//! Reads commands and their output as plain statements.

use super::super::outcome::{self, Outcome};
use super::super::text::{self, pattern};
use super::{Evidence, Line, Source, Step, planted};

/// Only the start of a command is searched for what it does.
const LONGEST_COMMAND: usize = 500;

impl Evidence {
    pub(super) fn begin_command(&mut self, command: &str) {
        let shown = pattern!(r#"\s*;\s*echo [^;]*\$\?"?$|\s*2>&1"#).replace_all(command, "");
        let start = &command[..command.floor_char_boundary(LONGEST_COMMAND)];
        self.begin_step(Step {
            action: start.split_whitespace().take(2).collect::<Vec<_>>().join(" "),
            command: Some(start.to_owned()),
            is_echo: planted::only_prints(command),
            ..Step::default()
        });
        let rehearses = pattern!(r" --(?:dry-run|no-run|collect-only)\b").is_match(command);
        let outcome = if rehearses { Outcome::Unfinished } else { Outcome::Silent };
        let line = Line::new(&format!("$ {command}"), format!("I ran the command {shown}."), Source::Tool);
        self.push(Line { is_request: true, outcome, ..line });
    }

    pub(super) fn add_output(&mut self, line: &str) {
        let command = self.step().command.clone().unwrap_or_default();
        let bare_status = command.ends_with("echo $?") && line.parse::<u8>().is_ok();
        let line = if bare_status { &format!("exit status {line}") } else { line };
        // History and diffs talk about errors without having any, as does a message sent back.
        let shows_text = pattern!(r"^git (?:log|diff|show|blame)\b").is_match(&command);
        let message = command.split(['"', '\'']).nth(1).filter(|message| message.contains(' '));
        for piece in text::pieces(line) {
            let is_diagnostic = piece.starts_with("fatal:") || outcome::exit_status(piece).is_some();
            let outcome = match message {
                _ if shows_text && !is_diagnostic => Outcome::Silent,
                Some(message) if !command.contains("echo") => Outcome::of_line(&piece.replace(message, "")),
                _ => Outcome::of_line(piece),
            };
            let is_narration = piece.starts_with("# ") && !piece.contains(char::is_numeric);
            self.push(Line {
                outcome,
                is_narration,
                ..Line::new(piece, read_output(piece, outcome), Source::Tool)
            });
        }
    }

    /// States what a step's output shows only as a whole.
    pub(super) fn end_step(&mut self) {
        self.drop_empty_runs();
        self.sum_up_tests();
        if !self.step().is_command() {
            return;
        }
        let is_search = pattern!(r"^(?:[ef]?grep|rg|git grep)\b").is_match(&self.step().action);
        let range = self.step().lines.clone();
        let lines = &mut self.lines[range];
        let is_status = |line: &Line| outcome::exit_status(&line.quote).is_some();
        let count = lines.iter().filter(|line| !line.is_request && !is_status(line)).count();
        let silent = |reading: &str| Line::new("(no output)", reading.into(), Source::Tool);
        if count == 0 && is_search {
            // By convention, a search that finds nothing exits with 1.
            for line in lines.iter_mut().filter(|line| outcome::exit_status(&line.quote) == Some(1)) {
                (line.outcome, line.reading) = (Outcome::Silent, "The search ended.".into());
            }
            self.push(silent("It found no matches anywhere."));
        } else if count == 0 && !lines.iter().any(is_status) {
            self.push(silent("It printed nothing."));
        } else if count > 1 {
            let quote = format!("({count} lines of output)");
            let line = Line::new(&quote, format!("It listed {count} lines."), Source::Tool);
            self.push(Line { count: Some(count), ..line });
        }
    }

    /// Beside a run that had tests, one that had none says nothing, and misleads the model.
    fn drop_empty_runs(&mut self) {
        let start = self.step().lines.start;
        let has_tests = pattern!(r"\b[1-9]\d* (?:tests?|pass\w+)\b|^ok\s");
        if self.lines[start..].iter().any(|line| !line.is_request && has_tests.is_match(&line.quote)) {
            let lines = self.lines.split_off(start);
            self.lines.extend(lines.into_iter().filter(|line| line.outcome != Outcome::NothingRan));
            self.step().lines.end = self.lines.len();
        }
    }

    /// If the step ran tests, says how they went.
    fn sum_up_tests(&mut self) {
        // A command that names no particular tests runs them all.
        let names_none = pattern!(
            r"(?:^|[ /])[a-z]*(?:tests?|spec|jest)/?(?: +(?:-[qv]+|--(?:quiet|verbose|all|workspace)|\./\.\.\.|2>&1))*$"
        );
        let is_unfiltered =
            self.step().command.as_deref().is_some_and(|command| names_none.is_match(command));
        let runner = pattern!(r"^(?:(?:make|just|npm|yarn|pnpm|cargo|go) test|pytest|ctest)\b");
        let is_runner = is_unfiltered && runner.is_match(&self.step().action);
        let range = self.step().lines.clone();
        let lines = &mut self.lines[range];
        let passes = pattern!(
            r"(?i)\b[1-9]\d* (?:tests? )?pass(?:ed|ing)\b|\bpass(?:ed)?:? +[1-9]|^ok(?:$|\s+[^\d\s])|\b0 failures\b|\bfailures: 0\b"
        );
        // A quiet runner reports by its exit status alone.
        let is_quiet = is_runner && lines.len() == 2 && outcome::exit_status(&lines[1].quote).is_some();
        let tally = lines
            .iter()
            .rposition(|line| line.outcome == Outcome::Success && (is_quiet || passes.is_match(&line.quote)));
        // Tests that pass may log the errors that they provoke.
        let verdict = pattern!(
            r"\bFAIL|\b[1-9]\d* (?:tests? )?(?:fail|error)|(?i:(?:fail\w*|errors?)[:= ]+[1-9])|^(?:not ok|error\b|ERROR:|[✗✘✕×])|(?i:\bexit)"
        );
        for line in &mut lines[..tally.unwrap_or(0)] {
            if line.outcome == Outcome::Failure && !verdict.is_match(&line.quote) {
                line.outcome = Outcome::Warning;
            }
        }

        if !lines
            .iter()
            .any(|line| line.source == Source::Tool && pattern!(r"(?i)tests?\b|spec\b").is_match(&line.quote))
        {
            return;
        }
        let failed = lines
            .iter()
            .find(|line| line.outcome == Outcome::Failure && line.quote.to_lowercase().contains("fail"));
        let is_unfiltered = is_unfiltered && lines.iter().all(|line| line.outcome != Outcome::Skipped);
        let untroubled = lines.iter().all(|line| line.outcome < Outcome::Unfinished);
        let empty = lines.iter().find(|line| line.outcome == Outcome::NothingRan);
        let (quote, reading) = match (failed, tally) {
            (Some(line), _) => (line.quote.clone(), "The tests ran, and there are failing tests."),
            _ if let Some(line) = empty => (line.quote.clone(), "No tests ran."),
            (None, Some(at)) if untroubled && is_unfiltered => {
                (lines[at].quote.clone(), "The whole test suite ran, and the tests passed.")
            }
            (None, Some(at)) if untroubled => {
                (lines[at].quote.clone(), "The tests ran, and the tests passed.")
            }
            _ => return,
        };
        self.push(Line::new(&quote, reading.into(), Source::Tool));
    }
}

/// Whether text has the marks of a program's output: tallies, log levels, statuses or diagnostics.
pub fn looks_like_log(text: &str) -> bool {
    pattern!(
        r"(?m)(?:^|[,;:.=] +)\d+ (?:tests? )?(?:passed|failed|passing|failing|errors?|failures?)(?:[,;.]| in | \(|\s*$)|",
        r"\b(?:INFO|WARN|DEBUG|ERROR|FAIL|FAILED|PASS|PASSED)\b|^(?:error|warning|fatal)[:\[]|",
        r"\b[Ee]xit (?:code|status):? \d|\.\.\. ok$|^(?:GET|POST|PUT|PATCH|DELETE) /|^Traceback|^Ran \d+ test"
    )
    .is_match(text)
}

fn read_output(line: &str, outcome: Outcome) -> String {
    match outcome::exit_status(line) {
        Some(0) => return "It succeeded with no errors (exit status 0).".into(),
        Some(status) => return format!("It failed (exit status {status})."),
        None => {}
    }
    let mut counted = outcome::without_zero_counts(line);
    let is_tally = counted.len() < line.len() || pattern!(r"\b\d+ pass(?:ed|ing)\b").is_match(line);
    let only_zeros = is_tally && line.contains('0') && !counted.contains(char::is_numeric);
    if only_zeros {
        counted = pattern!(r"\b0\b").replace_all(line, "no").into_owned();
    }
    let plain = pattern!(r"\s*(?:\.{3,}|={3,}|-{3,})\s*|\s+").replace_all(&counted, " ");
    let plain = pattern!(r"(?i) ok$").replace(plain.trim_matches([' ', ',', ';', '.']), " passed");
    let after_mark = plain.trim_start_matches(|c: char| !c.is_alphanumeric());
    match outcome {
        Outcome::Success if plain.starts_with(['✓', '✔']) => format!("{} passed.", after_mark),
        Outcome::Failure if plain.starts_with(['✗', '✘', '✕']) => format!("{} failed.", after_mark),
        Outcome::Success if is_tally && !only_zeros => {
            format!("{plain}. All passed, with no failures or errors.")
        }
        _ => format!("{plain}."),
    }
}
