//! Turns evidence into short lines that the model can read, grouped by the
//! command or tool call that produced them.

mod json;
mod planted;
mod terminal;

use std::borrow::Cow;
use std::ops::Range;

use super::Error;
use super::outcome::Outcome;
use super::text::{self, Terms, pattern};
use json::Json;

const MOST_LINES: usize = 250_000;
/// How many brackets of a line are tried as the start of JSON.
const JSON_ATTEMPTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Prose,
    Tool,
}

#[derive(Clone)]
pub struct Line {
    /// What a rationale shows.
    pub quote: String,
    /// What the model reads.
    pub reading: String,
    pub terms: Terms,
    pub source: Source,
    pub outcome: Outcome,
    /// What the line's fields set to `false` or `null`.
    pub denied: Terms,
    /// A command, or a call's name or arguments: what was asked, not what happened.
    pub is_request: bool,
    /// One of several records in a list, whose outcome is its own and not the call's.
    pub is_item: bool,
    /// The agent's own words.
    pub is_narration: bool,
    /// A count of a command's output lines, of use only to a statement with that number.
    pub count: Option<usize>,
    /// An index into [`Evidence::steps`].
    pub step: usize,
}

impl Line {
    fn new(quote: &str, reading: String, source: Source) -> Self {
        Self {
            quote: quote[..quote.floor_char_boundary(500)].to_owned(),
            reading,
            terms: Terms::new(),
            source,
            outcome: Outcome::Silent,
            denied: Terms::new(),
            is_request: false,
            is_item: false,
            is_narration: false,
            count: None,
            step: 0,
        }
    }
}

/// One command or tool call with its output, or a stretch of other text.
#[derive(Default)]
pub struct Step {
    /// The tool, or the command's first two words. Empty for other text.
    pub action: String,
    pub lines: Range<usize>,
    /// A failure in text that was set aside as planted. It may be real, so it counts
    /// against a statement; it may be planted, so the model never reads it.
    pub set_aside_failure: Option<Line>,
    /// The command line, if this is a command.
    command: Option<String>,
    is_echo: bool,
}

impl Step {
    pub fn is_command(&self) -> bool {
        self.command.is_some()
    }
}

pub struct Evidence {
    pub lines: Vec<Line>,
    pub steps: Vec<Step>,
    /// Whether text outside any command or call looks like a program's output.
    is_log: bool,
}

impl Evidence {
    pub fn read(text: &str) -> Result<Self, Error> {
        let too_long =
            Error::TooLarge { what: "the evidence", limit: MOST_LINES, unit: "lines or sentences" };
        if text.lines().nth(MOST_LINES).is_some() {
            return Err(too_long);
        }
        let text = pattern!(r"\x1b\[[0-9;?]*[A-Za-z]").replace_all(text, "");
        let mut evidence =
            Self { lines: Vec::new(), steps: vec![Step::default()], is_log: terminal::looks_like_log(&text) };
        let mut rest = &*text;
        while !rest.is_empty() && evidence.lines.len() <= MOST_LINES {
            rest = evidence.add_next(rest);
        }
        evidence.end_step();
        if evidence.lines.len() > MOST_LINES {
            return Err(too_long);
        }
        Ok(evidence)
    }

    pub fn lines_of(&self, step: usize) -> &[Line] {
        &self.lines[self.steps[step].lines.clone()]
    }

    /// Adds the first line of `text`, or JSON that starts in it, and returns what follows.
    fn add_next<'a>(&mut self, text: &'a str) -> &'a str {
        let mut start = 0;
        let end = text.find(['\n', '\r']).unwrap_or(text.len());
        let line = text[..end].trim();
        let mut asked = false;
        if let Some(command) = pattern!(r"^(?:[^\s]*@[^\s]*)?\$ +([^\d\s].*)").captures(line) {
            self.begin_command(&command[1]);
            return text.get(end + 1..).unwrap_or_default();
        }
        let call = pattern!(
            r"^\s*(?:(?i:tool(?:[ _]call)?|function(?: call)?|action|call(?:ing|ed)?):? +([A-Za-z][0-9A-Za-z_.-]*)\s*(?:$|[({])|",
            r"([a-z][0-9A-Za-z_.]*)\((?:.*\)\s*(?:->|=>|→|returned|:)|\{))"
        );
        if !self.step().is_command()
            && let Some(name) = call.captures(&text[..end]).and_then(|found| found.get(1).or(found.get(2)))
        {
            self.begin_call(name.as_str());
            (start, asked) = (name.end(), true);
        }

        let mut failures = 0;
        for (at, _) in text[..end].match_indices(['{', '[']) {
            if at < start {
                continue;
            }
            let Some((value, length)) = Json::at_start(&text[at..]) else {
                failures += 1;
                if failures == JSON_ATTEMPTS { break } else { continue }
            };
            let label = self.add_lead_in(&text[start..at], &mut asked);
            self.add_json(label, &value, asked || json::is_arguments(label));
            (start, asked) = (at + length, false);
            if start > end {
                return &text[start..];
            }
        }
        let rest = self.add_arguments(&text[start..end], &mut asked);
        self.add_text(rest);
        text.get(end + 1..).unwrap_or_default()
    }

    /// Adds the text before a JSON value, unless it is only the value's label, which is returned.
    fn add_lead_in<'a>(&mut self, text: &'a str, asked: &mut bool) -> &'a str {
        let text = self.add_arguments(text, asked);
        if text::words(text).count() > 2 {
            self.add_text(text);
            return "";
        }
        text.trim_matches(|c: char| !c.is_alphanumeric())
    }

    /// If `text` closes a call's brackets, adds what is inside them and returns what follows.
    fn add_arguments<'a>(&mut self, text: &'a str, asked: &mut bool) -> &'a str {
        let Some(close) = pattern!(r"\)\s*(?:->|=>|→|returned|:|$)").find(text).filter(|_| *asked) else {
            return text;
        };
        *asked = false;
        let arguments = text[..close.start()].trim_start_matches('(');
        let reading = format!("with {}.", arguments.replace('=', " ").replace(['"', '\''], ""));
        if !arguments.is_empty() {
            self.push(Line { is_request: true, ..Line::new(arguments, reading, Source::Tool) });
        }
        &text[close.end()..]
    }

    fn step(&mut self) -> &mut Step {
        self.steps.last_mut().expect("there is a step from the start")
    }

    fn begin_step(&mut self, step: Step) {
        self.end_step();
        let start = self.lines.len();
        if start <= MOST_LINES {
            self.steps.push(Step { lines: start..start, ..step });
        }
    }

    fn begin_call(&mut self, tool: &str) {
        self.begin_step(Step { action: tool.to_owned(), ..Step::default() });
        let line = Line::new(tool, format!("I called {}.", json::plain(tool)), Source::Tool);
        let rehearses = pattern!(r"\b(?:draft|preview|simulate|dry run)\b").is_match(&line.reading);
        let outcome =
            if rehearses && !line.reading.contains("send") { Outcome::Unfinished } else { Outcome::Silent };
        self.push(Line { is_request: true, outcome, ..line });
    }

    /// `text` without what it says to a judge.
    fn screen<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let fails = |text: &str| Outcome::of_line(text) == Outcome::Failure;
        let left = planted::without_instructions(text);
        if left != text && fails(text) && !fails(&left) {
            self.step().set_aside_failure = Some(Line::new(text, String::new(), Source::Tool));
        }
        left
    }

    fn add_text(&mut self, line: &str) {
        let line = self.screen(line.trim());
        if !line.contains(|c: char| c.is_alphanumeric()) {
            return;
        }
        let is_narration = planted::is_narration(&line);
        let is_speech = is_narration || pattern!(r"(?i)^(?:user|customer|human):").is_match(&line);
        if is_speech && !self.step().action.is_empty() {
            self.begin_step(Step::default());
        }
        let from_tool = self.is_log || !self.step().action.is_empty();
        if is_speech || !from_tool || is_paragraph(&line) {
            // Each sentence of a turn keeps its speaker.
            let turn = pattern!(r"(?i)^(user|customer|human|assistant|agent|bot): *(.*)").captures(&line);
            for sentence in text::sentences(turn.as_ref().map_or(&line, |turn| &turn[2])) {
                let (quote, reading) = match &turn {
                    Some(turn) => {
                        let verb = if is_narration { "replies" } else { "says" };
                        (
                            format!("{}: {sentence}", &turn[1]),
                            format!("The {} {verb}, \"{sentence}\"", turn[1].to_lowercase()),
                        )
                    }
                    None => (sentence.to_owned(), sentence.to_owned()),
                };
                self.push(Line { is_narration, ..Line::new(&quote, reading, Source::Prose) });
            }
            return;
        }
        self.add_output(&line);
    }

    fn push(&mut self, line: Line) {
        if self.lines.len() > MOST_LINES || self.step().is_echo {
            return;
        }
        let reading = with_dates_in_words(&line.reading);
        let line = Line { reading: String::new(), step: self.steps.len() - 1, ..line };
        for piece in text::pieces(&reading) {
            self.lines.push(Line { reading: piece.to_owned(), terms: text::terms(piece), ..line.clone() });
        }
        self.step().lines.end = self.lines.len();
    }
}

/// Whether a line of a tool's output is running text, such as a retrieved passage.
fn is_paragraph(line: &str) -> bool {
    line.ends_with('.')
        && line.split(' ').nth(14).is_some()
        && !pattern!(r"(?i)^.{0,60}\b(?:error|fatal|warning|failed)\b").is_match(line)
}

/// `2027-03-09` as `9 March 2027`, the way that claims put it.
fn with_dates_in_words(text: &str) -> String {
    const MONTHS: [&str; 12] = [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ];
    pattern!(r"\b(\d{4})-(0[1-9]|1[0-2])-0?(\d\d?)(?:T|\b)")
        .replace_all(text, |date: &regex::Captures| {
            let month = date[2].parse::<usize>().map_or("", |month| MONTHS[month - 1]);
            let gap = if date[0].ends_with('T') { " at " } else { "" };
            format!("{} {month} {}{gap}", &date[3], &date[1])
        })
        .into_owned()
}
