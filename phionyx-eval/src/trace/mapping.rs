//! A foreign record as the parts of an envelope, and back.
//!
//! Beside `imported_extras`, an envelope's `subject.metadata.import` holds what the way back needs.
//! `docs/traces.md` lists its fields.

use super::facts::time_in;
use super::merge::merge;
use super::shapes::{Kind, TRACE_ROOT, Target, Vendor};
use super::split::Pieces;
use super::tree::Node;
use crate::Result;
use crate::envelope::Draft;
use crate::json::{Json, Object};

/// One node, ready to be an envelope.
pub(super) struct Mapped {
    kind: Kind,
    subject: Object,
    record: Object,
    import: Object,
    /// The fields that have a place, as the source spells them.
    pub placed: Vec<(&'static str, Target)>,
    pub extras: Object,
    pub conflict: bool,
}

impl Mapped {
    pub fn of(node: &Node, pieces: &Pieces) -> Result<Self> {
        let kind = node.facts.kind;
        let merged = merge(&node.rows.iter().map(|&at| &pieces.rows[at]).collect::<Vec<_>>())?;
        let subject = Object::new()
            .with("runtime", kind.vendor().runtime())
            .with("event_type", if node.is_step() { kind.name() } else { TRACE_ROOT })
            .with("foreign_trace_id", if kind == Kind::Run { &node.facts.id } else { node.trace() })
            .with("timestamp_utc", timestamp(node, &merged.fields));
        let record =
            if node.is_step() { Object::new() } else { Object::new().with("trace_id", node.trace()) };
        let import = links(node, pieces)?.with("rows", merged.rows);
        let (extras, conflict) = (merged.fields, merged.conflict);
        let mut mapped = Self { kind, subject, record, import, placed: Vec::new(), extras, conflict };
        mapped.place_fields();
        Ok(mapped)
    }

    /// Moves each field that has a place out of the extras, noting any unusual spelling.
    fn place_fields(&mut self) {
        let mut spellings = Object::new();
        for &(names, target) in self.kind.mappings() {
            let fits = |value: &Json| matches!(target, Target::Record(_)) || value.as_str().is_some();
            let found = names.iter().copied().find(|name| self.extras.get(name).is_some_and(fits));
            match (found.and_then(|name| self.extras.remove(name)), target) {
                (None, Target::Record(_)) => continue,
                (None, Target::Subject(_)) => {}
                (Some(value), Target::Record(key)) => self.record.insert(key, value),
                (Some(value), Target::Subject(key)) => self.subject.insert(key, value),
            }
            if found != Some(names[0]) {
                spellings.insert(names[0], found);
            }
            self.placed.extend(found.map(|name| (name, target)));
        }
        if !spellings.is_empty() {
            self.import.insert("spellings", spellings);
        }
    }

    pub fn into_draft(self) -> Draft {
        let metadata = Object::new().with("imported_extras", self.extras).with("import", self.import);
        Draft::imported(self.kind.vendor().schema(), self.subject.with("metadata", metadata), &self.record)
    }
}

/// The node's trace and parent, however the source gave them, and the pieces that are kept with it.
fn links(node: &Node, pieces: &Pieces) -> Result<Object> {
    let mut import = Object::new().with("trace", node.trace());
    if let Some(parent) = &node.facts.parent {
        import.insert(if node.is_orphan { "absent_parent" } else { "parent" }, parent.as_str());
    }
    if !node.asides.is_empty() {
        let asides = node.asides.iter().map(|&at| &pieces.asides[at].piece);
        let asides = asides.map(|piece| Ok(piece.place.to_json().with("fields", piece.parse()?)));
        import.insert("asides", asides.collect::<Result<Vec<_>>>()?);
    }
    Ok(import)
}

/// The record's own time as it is written, else the start of 1970. Never the clock's: the same input
/// must give the same chain.
fn timestamp(node: &Node, fields: &Object) -> String {
    let values = node.facts.kind.time_keys().iter().copied().flatten().filter_map(|key| fields.get(key));
    match values.filter_map(|value| Some((value, time_in(value)?))).next() {
        Some((Json::String(written), _)) => written.clone(),
        Some((_, time)) => time.to_string(),
        None => node.facts.started.unwrap_or(jiff::Timestamp::UNIX_EPOCH).to_string(),
    }
}

/// The kind of record in `envelope`, if it is an imported one.
pub(super) fn kind_of(envelope: &Json) -> Option<Kind> {
    let is_root = envelope["subject"]["event_type"].as_str() == Some(TRACE_ROOT);
    Some(match Vendor::of_schema(envelope["schema"].as_str()?)? {
        Vendor::Langfuse if is_root && envelope["record"]["observation_id"].is_null() => Kind::Trace,
        Vendor::Langfuse => Kind::Observation,
        Vendor::LangSmith => Kind::Run,
    })
}

/// The foreign record in `envelope`, and its `subject.metadata.import`.
pub(super) fn unmap(kind: Kind, mut envelope: Json) -> (Object, Json) {
    let mut subject = envelope.take("subject");
    let mut record = envelope.take("record").into_object().unwrap_or_default();
    let mut metadata = subject.take("metadata");
    let import = metadata.take("import");
    let mut fields = Vec::new();
    for &(names, target) in kind.mappings() {
        let spelling = import["spellings"].as_object().and_then(|spellings| spellings.get(names[0]));
        let value = match target {
            Target::Record(key) => record.remove(key),
            Target::Subject(key) => Some(subject.take(key)),
        };
        fields.extend(spelling.map_or(Some(names[0]), Json::as_str).map(str::to_owned).zip(value));
    }
    let extras = metadata.take("imported_extras").into_object().unwrap_or_default();
    fields.retain(|(name, _)| extras.get(name).is_none());
    fields.extend(extras);
    (Object::from_distinct(fields), import)
}
