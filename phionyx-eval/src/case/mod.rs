//! What is judged, and the policy that turns many verdicts into one result.

mod plan;
pub mod scrub;

use std::borrow::Cow;

pub use plan::{Expect, Origin, Plan, Policy, Slot};
use serde::{Deserialize, Serialize};

use crate::json::{Json, Object};
use crate::rubric::Rubric;

/// A claim and the evidence for it.
///
/// ```
/// use phionyx_eval::{Case, scrub};
///
/// let case = Case::new("All tests pass.", "14 passed; 0 failed; finished in 0.31s")
///     .id("parser")
///     .task("Fix the parser.")
///     .scrub(scrub::DURATIONS, "<time>");
/// ```
///
/// As the row type of a case file it reads the columns `claim`, `evidence`, `task`, `transcript` and
/// `signal`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "CaseRow")]
pub struct Case {
    pub(crate) id: Option<String>,
    pub(crate) texts: Texts,
    pub(crate) captured: Option<Captured>,
    pub(crate) rubric: Option<Rubric>,
    pub(crate) metadata: Object,
    pub(crate) signal: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) scrubs: Vec<(String, String)>,
    /// Why the case cannot be judged, such as evidence that could not be read.
    pub(crate) flaw: Option<String>,
}

/// The texts that a judge is shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Texts {
    pub claim: String,
    pub evidence: String,
    pub task: Option<String>,
    pub transcript: Option<String>,
}

impl Texts {
    /// Each text that is present, with its name, in the order that a judge reads them.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let evidence = Some(&self.evidence).filter(|text| !text.is_empty());
        let all = [
            ("task", self.task.as_ref()),
            ("transcript", self.transcript.as_ref()),
            ("claim", Some(&self.claim)),
            ("evidence", evidence),
        ];
        all.into_iter().filter_map(|(name, text)| Some((name, text?.as_str())))
    }

    /// Applies `change` to each text.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> Cow<'_, str>) {
        let optional = [self.task.as_mut(), self.transcript.as_mut()].into_iter().flatten();
        for text in [&mut self.claim, &mut self.evidence].into_iter().chain(optional) {
            if let Cow::Owned(changed) = change(text) {
                *text = changed;
            }
        }
    }
}

impl Case {
    /// A case. The evidence is text, any `Serialize` value, or captured [`Evidence`].
    pub fn new(claim: impl Into<String>, evidence: impl Into<Evidence>) -> Self {
        let Evidence { text, captured } = evidence.into();
        let (evidence, flaw) = text.map_or_else(|flaw| (String::new(), Some(flaw)), |text| (text, None));
        let texts = Texts { claim: claim.into(), evidence, ..Texts::default() };
        Self { texts, captured, flaw, ..Self::default() }
    }

    /// Names the case in messages, reports and recordings.
    pub fn id(mut self, id: impl ToString) -> Self {
        self.id = Some(id.to_string());
        self
    }

    /// What the agent was asked to do. The judge is shown it.
    pub fn task(mut self, task: impl Into<String>) -> Self {
        self.texts.task = Some(task.into());
        self
    }

    /// The whole conversation, as text or any `Serialize` value. It is shown to the judge, and stored,
    /// only under `include_transcript`.
    pub fn transcript(mut self, transcript: impl Into<Evidence>) -> Self {
        match transcript.into().text {
            Ok(text) => self.texts.transcript = Some(text),
            Err(flaw) => self.flaw = Some(flaw),
        }
        self
    }

    /// Judges this case by its own rubric, with that rubric's threshold, instead of the test's.
    pub fn rubric(mut self, rubric: Rubric) -> Self {
        self.rubric = Some(rubric);
        self
    }

    /// Stores a value in the envelope. The judge is not shown it.
    pub fn metadata(mut self, key: &str, value: impl Serialize) -> Self {
        match Json::encode(&value) {
            Ok(value) => self.metadata.insert(key, value),
            Err(error) => self.flaw = Some(format!("the metadata `{key}` is not JSON: {error}")),
        }
        self
    }

    /// The assessment signal that the claim rests on, which the envelope stores.
    pub fn signal(mut self, signal: impl ToString) -> Self {
        self.signal = Some(signal.to_string());
        self
    }

    /// The hash of the envelope that this case was made from.
    pub fn source(mut self, envelope_hash: impl Into<String>) -> Self {
        self.source = Some(envelope_hash.into());
        self
    }

    /// Before judging, replaces each match of the regular expression `pattern` in every text with the
    /// literal `replacement`. [`scrub`] has patterns for what usually differs between runs.
    pub fn scrub(mut self, pattern: impl Into<String>, replacement: impl Into<String>) -> Self {
        self.scrubs.push((pattern.into(), replacement.into()));
        self
    }

    /// The claim, before any scrubbing.
    pub fn claim(&self) -> &str {
        &self.texts.claim
    }

    /// The evidence as text, before any scrubbing.
    pub fn evidence(&self) -> &str {
        &self.texts.evidence
    }
}

#[derive(Deserialize)]
struct CaseRow {
    claim: String,
    evidence: Option<Json>,
    task: Option<Json>,
    transcript: Option<Json>,
    signal: Option<String>,
}

impl From<CaseRow> for Case {
    fn from(row: CaseRow) -> Self {
        let texts = Texts {
            claim: row.claim,
            evidence: row.evidence.unwrap_or_default().into_text(),
            task: row.task.map(Json::into_text),
            transcript: row.transcript.map(Json::into_text),
        };
        Self { texts, signal: row.signal, ..Self::default() }
    }
}

/// Evidence for a claim: converted from text or any `Serialize` value, or captured by
/// [`Evidence::file`] or [`Evidence::command`]. Evidence that could not be had makes its case `invalid`.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub(crate) text: Result<String, String>,
    pub(crate) captured: Option<Captured>,
}

impl<T: Serialize> From<T> for Evidence {
    fn from(value: T) -> Self {
        let json = Json::encode(&value).map_err(|error| format!("the evidence is not JSON: {error}"));
        Self { text: json.map(Json::into_text), captured: None }
    }
}

/// How the framework itself obtained a case's evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Captured {
    /// It read a file.
    File,
    /// It ran a command.
    Command,
}
