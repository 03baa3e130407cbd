//! From imported envelopes to cases: one for a whole trace, or one for a single envelope.

use std::collections::HashSet;

use jiff::Timestamp;

use super::facts::{id_in, time_in};
use super::mapping::kind_of;
use super::merge::is_blank;
use super::shapes::Kind;
use super::view::{answer_text, decoded, full_text, task_text};
use crate::case::Case;
use crate::envelope::{Entry, Sealed};
use crate::json::{Json, Object};
use crate::{Error, Result};

impl Case {
    /// The case in one envelope, which it names as its source. The envelope's hash is checked, but not
    /// its signature or its place in a chain.
    ///
    /// From an envelope with a `record`, such as an imported step, the output is the claim and the whole
    /// input is the evidence. From a judgment's envelope come the claim, evidence and task that were judged.
    pub fn from_envelope(envelope: &Json) -> Result<Self> {
        let mut envelope = envelope.clone();
        let sealed = Sealed::of(&mut envelope).map_err(|fault| Error::Invalid(fault.problem))?;
        let (mut record, mut judged) = (envelope.take("record"), envelope.take("judgment").take("metadata"));
        let mut case = Self::default().source(sealed.current);
        if record.as_object().is_some() {
            let (input, output) = take_input_and_output(&mut record);
            (case.texts.claim, case.texts.evidence) = (answer_text(&output), full_text(&input));
        } else if let Json::String(claim) = judged.take("claim") {
            (case.texts.claim, case.texts.evidence) = (claim, judged.take("evidence").into_text());
            case.texts.task = judged["task"].as_str().map(str::to_owned);
            case.signal = judged["assessment_signal"].as_str().map(str::to_owned);
        } else {
            return Err(Error::Invalid("the envelope holds no record and no claim to make a case of".into()));
        }
        Ok(case)
    }
}

fn take_input_and_output(record: &mut Json) -> (Json, Json) {
    let mut take =
        |keys: [&str; 2]| keys.map(|key| record.take(key)).into_iter().find(|value| !value.is_null());
    (take(["input", "inputs"]).unwrap_or_default(), take(["output", "outputs"]).unwrap_or_default())
}

/// A trace as a row of a case file.
pub(crate) struct TraceRow {
    /// The line of the trace's first envelope.
    pub line: u64,
    /// That envelope's hash.
    pub source: String,
    /// `id`, `name`, `task`, `claim`, `evidence`, `input` and `output`.
    pub fields: Object,
}

/// Turns the envelopes of a chain, in order, into one row for each trace.
#[derive(Default)]
pub(crate) struct TraceRows {
    rows: Vec<TraceRow>,
    current: Option<Trace>,
}

impl TraceRows {
    /// Takes the envelope on `line`. `false` if it was not made by an import.
    pub fn add(&mut self, line: u64, entry: Entry) -> bool {
        let Entry::Other(envelope) = entry else { return false };
        let trace_id = envelope["subject"]["metadata"]["import"]["trace"].as_str();
        let (Some(kind), Some(id)) = (kind_of(&envelope), trace_id) else { return false };
        self.rows.extend(self.current.take_if(|trace| trace.id != id).map(Trace::into_row));
        let trace = self.current.get_or_insert_with(|| {
            let source = envelope["integrity"]["current"].as_str().unwrap_or_default().to_owned();
            Trace { id: id.to_owned(), line, source, steps: Vec::new() }
        });
        trace.steps.push(Step::of(kind, envelope));
        true
    }

    pub fn finish(mut self) -> Vec<TraceRow> {
        self.rows.extend(self.current.map(Trace::into_row));
        self.rows
    }
}

struct Trace {
    id: String,
    line: u64,
    source: String,
    steps: Vec<Step>,
}

/// How near a step is to speaking for its whole trace, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    TraceRecord,
    Root,
    Orphan,
    Child,
}

struct Step {
    id: String,
    parent: Option<String>,
    rank: Rank,
    /// Its type, in lower case.
    kind: String,
    name: String,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
    input: Json,
    output: Json,
    error: String,
}

impl Step {
    fn of(kind: Kind, mut envelope: Json) -> Self {
        let mut record = envelope.take("record");
        let (input, output) = take_input_and_output(&mut record);
        let (subject, text) = (&envelope["subject"], |value: &Json| value.clone().into_text());
        let import = &subject["metadata"]["import"];
        let id = id_in(&record["observation_id"]).unwrap_or_else(|| text(&subject["foreign_trace_id"]));
        let parent = id_in(&import["parent"]);
        // Langfuse 4 shows an older trace's own record as an observation with this id.
        let stand_in = format!("t-{}", text(&import["trace"]));
        let rank = match &parent {
            _ if kind == Kind::Trace || id == stand_in => Rank::TraceRecord,
            Some(parent) if *parent != stand_in => Rank::Child,
            None if !import["absent_parent"].is_null() => Rank::Orphan,
            _ => Rank::Root,
        };
        let error = match record["level"].as_str() {
            Some("ERROR") if is_blank(&record["status_message"]) => "the step failed".to_owned(),
            Some("ERROR") => text(&record["status_message"]),
            _ => text(&record["error"]),
        };
        let started = time_in(&record["start_time"]);
        Self {
            id,
            parent,
            rank,
            kind: text(&subject["event_type"]).to_lowercase(),
            name: ["trace_name", "observation_name", "run_name"].map(|key| text(&record[key])).concat(),
            started,
            ended: time_in(&record["end_time"]).or(started),
            input: decoded(input),
            output: decoded(output),
            error,
        }
    }

    fn is_tool(&self) -> bool {
        matches!(self.kind.as_str(), "tool" | "retriever")
    }

    fn has_result(&self) -> bool {
        !full_text(&self.output).is_empty() || !self.error.is_empty()
    }

    /// The step as evidence. A call that failed or gave nothing is evidence too.
    fn describe(&self) -> String {
        let mut text = format!("{} {}", self.kind, self.name);
        // A plain span is often handed the whole conversation, the model's own words included.
        let input = if self.is_tool() { full_text(&self.input) } else { String::new() };
        let parts = [("input", input), ("output", full_text(&self.output)), ("error", self.error.clone())];
        for (label, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
            text += &format!("\n{label}: {part}");
        }
        if !self.has_result() {
            text += "\nno output was recorded";
        }
        text
    }
}

impl Trace {
    fn into_row(mut self) -> TraceRow {
        self.steps.sort_by(|a, b| (a.started, &a.id).cmp(&(b.started, &b.id)));
        // Orphans speak for a trace only if its root is absent. A tool never does: its output would be
        // both the claim and the evidence.
        let lowest =
            if self.steps.iter().any(|step| step.rank == Rank::Root) { Rank::Root } else { Rank::Orphan };
        let outer = || self.steps.iter().filter(|step| step.rank <= lowest && !step.is_tool());
        let asked = outer().filter(|step| !is_blank(&step.input)).min_by_key(|step| step.rank);
        let answered = (outer().filter(|step| !is_blank(&step.output)))
            .max_by_key(|step| (std::cmp::Reverse(step.rank), step.ended));
        let named = outer().filter(|step| !step.name.is_empty()).min_by_key(|step| step.rank);

        let input = asked.map(|step| step.input.clone()).unwrap_or_default();
        let output = answered.map(|step| step.output.clone()).unwrap_or_default();
        let claim = answer_text(&output);
        let evidence: Vec<_> = self.evidence_steps(&claim).into_iter().map(Step::describe).collect();
        let fields = Object::new()
            .with("id", self.id.as_str())
            .with("name", named.map_or("", |step| &step.name))
            .with("task", task_text(&input))
            .with("claim", claim)
            .with("evidence", evidence.join("\n\n"))
            .with("input", input)
            .with("output", output);
        TraceRow { line: self.line, source: self.source, fields }
    }

    /// The tool and retriever steps. Older Langfuse SDKs log those as plain spans, so a trace without any
    /// gives its innermost spans. A step that only passes the claim on, as a `final_answer` tool does, is
    /// left out.
    fn evidence_steps(&self, claim: &str) -> Vec<&Step> {
        let escaped = Json::from(claim).to_string();
        let holds_claim = |value: &Json| {
            let text = full_text(value);
            !claim.is_empty() && (text.contains(claim) || text.contains(&escaped[1..escaped.len() - 1]))
        };
        if self.steps.iter().any(Step::is_tool) {
            let echoes = |step: &Step| holds_claim(&step.input) && answer_text(&step.output) == claim;
            return self.steps.iter().filter(|step| step.is_tool() && !echoes(step)).collect();
        }
        let parents: HashSet<_> = self.steps.iter().filter_map(|step| step.parent.as_ref()).collect();
        let is_innermost_span = |step: &&Step| {
            step.kind == "span" && step.rank != Rank::TraceRecord && !parents.contains(&step.id)
        };
        let spans = self.steps.iter().filter(is_innermost_span);
        spans.filter(|step| step.has_result() && !holds_claim(&step.output)).collect()
    }
}
