//! The tables that describe the vendors' exports: how a record is recognised, where records are found,
//! and where each field goes. A new shape is a new line here.

use serde::Serialize;

use super::skim::Fields;
use super::{LANGFUSE_SCHEMA, LANGSMITH_SCHEMA};

/// Whose traces a chain holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Vendor {
    /// Langfuse: traces and observations.
    Langfuse,
    /// LangSmith: runs.
    LangSmith,
}

impl Vendor {
    /// The schema of its envelopes.
    pub fn schema(self) -> &'static str {
        match self {
            Self::Langfuse => LANGFUSE_SCHEMA,
            Self::LangSmith => LANGSMITH_SCHEMA,
        }
    }

    pub(crate) fn of_schema(schema: &str) -> Option<Self> {
        [Self::Langfuse, Self::LangSmith].into_iter().find(|vendor| vendor.schema() == schema)
    }

    pub(super) fn runtime(self) -> &'static str {
        match self {
            Self::Langfuse => "phionyx-eval-importer-langfuse",
            Self::LangSmith => "phionyx-eval-importer-langsmith",
        }
    }
}

impl std::fmt::Display for Vendor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Langfuse => "Langfuse",
            Self::LangSmith => "LangSmith",
        })
    }
}

/// The records that become envelopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Trace,
    Observation,
    Run,
}

/// What an object in an export is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Record(Kind),
    /// A Langfuse score, which is kept with its trace.
    Score,
    Refused(&'static str),
}

const TRACE: Shape = Shape::Record(Kind::Trace);
const OBSERVATION: Shape = Shape::Record(Kind::Observation);
const RUN: Shape = Shape::Record(Kind::Run);
pub(crate) const OTLP: &str = "OTLP (OpenTelemetry) traces are not supported: send them to Langfuse or \
                               LangSmith, and import that tool's export";

/// The first line with a set of keys that an object has in full decides its shape.
const SHAPES: &[(Shape, &[&[&str]])] = &[
    (
        Shape::Refused(OTLP),
        &[&["resourceSpans"], &["resource_spans"], &["scopeSpans"], &["batches"], &["startTimeUnixNano"]],
    ),
    (
        Shape::Refused("this is a chain already: give the export that it was made from"),
        &[&["schema", "subject", "integrity"]],
    ),
    (TRACE, &[&["id", "observations"]]),
    (RUN, &[&["run_type"], &["dotted_order"], &["parent_run_id"], &["parent_run_ids"], &["child_runs"]]),
    (OBSERVATION, &[&["parentObservationId"], &["parent_observation_id"], &["startTime"]]),
    (Shape::Score, &[&["dataType"], &["data_type"], &["traceId", "value"], &["trace_id", "value"]]),
    (OBSERVATION, &[&["traceId"], &["type", "trace_id"], &["type", "start_time"]]),
    (RUN, &[&["inputs"], &["outputs"], &["child_run_ids"], &["start_time"], &["trace_id"]]),
    (TRACE, &[&["name", "timestamp"], &["name", "createdAt"], &["name", "input"], &["htmlPath"]]),
];

pub(super) fn recognise(fields: &Fields) -> Option<Shape> {
    let fits = |keys: &&[&str]| keys.iter().all(|key| fields.has(key));
    SHAPES.iter().find(|(_, key_sets)| key_sets.iter().any(fits)).map(|(shape, _)| *shape)
}

/// What the place of an object says about its kind.
#[derive(Clone, Copy, Debug)]
pub(super) enum Holds {
    Anything,
    /// This kind, unless the content says otherwise.
    Likely(Kind),
    Only(Kind),
}

/// The keys under which a page, a download or an upload holds its records.
pub(super) const WRAPPER_KEYS: &[(&str, Holds)] = &[
    ("data", Holds::Anything),
    ("trace", Holds::Likely(Kind::Trace)),
    ("traces", Holds::Likely(Kind::Trace)),
    ("observations", Holds::Only(Kind::Observation)),
    ("items", Holds::Likely(Kind::Run)),
    ("runs", Holds::Only(Kind::Run)),
    ("run", Holds::Only(Kind::Run)),
    ("root_run", Holds::Only(Kind::Run)),
    ("descendants", Holds::Only(Kind::Run)),
    ("post", Holds::Only(Kind::Run)),
    ("patch", Holds::Only(Kind::Run)),
];

/// Where a field goes in an envelope.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Record(&'static str),
    /// Takes only a string. Any other value stays among the extras.
    Subject(&'static str),
}

/// A field's spellings, the usual one first, and its place.
pub(super) type Mapping = (&'static [&'static str], Target);

pub(super) const TRACE_ROOT: &str = "trace_root";
pub(super) const ID: &[&str] = &["id", "run_id"];
pub(super) const TRACE_ID: &[&str] = &["traceId", "trace_id"];
pub(super) const START: &[&str] = &["startTime", "start_time"];
pub(super) const END: &[&str] = &["endTime", "end_time"];
pub(super) const UPDATED: &[&str] = &["updatedAt", "updated_at"];
pub(super) const PARENT_OBSERVATION: &[&str] = &["parentObservationId", "parent_observation_id"];
const CREATED: &[&str] = &["createdAt", "created_at"];

const TRACE_FIELDS: &[Mapping] = &[
    (&["id"], Target::Subject("foreign_trace_id")),
    (&["name"], Target::Record("trace_name")),
    (&["userId", "user_id"], Target::Record("user_id")),
    (&["sessionId", "session_id"], Target::Record("session_id")),
    (&["release"], Target::Record("release")),
    (&["version"], Target::Record("version")),
    (&["input"], Target::Record("input")),
    (&["output"], Target::Record("output")),
    (&["metadata"], Target::Record("metadata")),
    (&["tags"], Target::Record("tags")),
    (&["public"], Target::Record("public")),
    (CREATED, Target::Record("created_at")),
    (UPDATED, Target::Record("updated_at")),
];

const OBSERVATION_FIELDS: &[Mapping] = &[
    (&["id"], Target::Record("observation_id")),
    (&["type"], Target::Subject("event_type")),
    (&["name"], Target::Record("observation_name")),
    (START, Target::Record("start_time")),
    (END, Target::Record("end_time")),
    (&["input"], Target::Record("input")),
    (&["output"], Target::Record("output")),
    (&["level"], Target::Record("level")),
    (&["statusMessage", "status_message"], Target::Record("status_message")),
    (&["model", "providedModelName", "provided_model_name"], Target::Record("model")),
    (&["modelParameters", "model_parameters"], Target::Record("model_parameters")),
    (&["usage"], Target::Record("usage")),
    (PARENT_OBSERVATION, Target::Record("parent_observation_id")),
];

const RUN_FIELDS: &[Mapping] = &[
    (ID, Target::Subject("foreign_trace_id")),
    (&["name"], Target::Record("run_name")),
    (&["run_type"], Target::Subject("event_type")),
    (&["inputs"], Target::Record("inputs")),
    (&["outputs"], Target::Record("outputs")),
    (&["start_time"], Target::Record("start_time")),
    (&["end_time"], Target::Record("end_time")),
    (&["error"], Target::Record("error")),
    (&["extra"], Target::Record("extra")),
    (&["parent_run_id"], Target::Record("parent_run_id")),
    (&["child_run_ids"], Target::Record("child_run_ids")),
    (&["events"], Target::Record("events")),
    (&["feedback"], Target::Record("feedback")),
];

impl Kind {
    pub fn vendor(self) -> Vendor {
        if self == Self::Run { Vendor::LangSmith } else { Vendor::Langfuse }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Trace => "trace",
            Self::Observation => "observation",
            Self::Run => "run",
        }
    }

    pub fn mappings(self) -> &'static [Mapping] {
        match self {
            Self::Trace => TRACE_FIELDS,
            Self::Observation => OBSERVATION_FIELDS,
            Self::Run => RUN_FIELDS,
        }
    }

    /// The keys under which a record of this kind holds others.
    pub fn nesting_keys(self) -> &'static [(&'static str, Holds)] {
        match self {
            Self::Trace => &[("observations", Holds::Only(Self::Observation))],
            Self::Observation => &[("children", Holds::Only(Self::Observation))],
            Self::Run => &[("child_runs", Holds::Only(Self::Run)), ("children", Holds::Only(Self::Run))],
        }
    }

    /// The fields that may give an envelope its time, best first.
    pub fn time_keys(self) -> &'static [&'static [&'static str]] {
        if self == Self::Trace { &[UPDATED, CREATED, &["timestamp"]] } else { &[END, START] }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Record(key) => write!(f, "record.{key}"),
            Self::Subject(key) => write!(f, "subject.{key}"),
        }
    }
}
