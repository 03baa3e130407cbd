//! What a record says about its place in a tree and in time.

use jiff::Timestamp;

use super::shapes::{END, Kind, PARENT_OBSERVATION, START, TRACE_ID, UPDATED};
use super::skim::Fields;
use crate::json::Json;

#[derive(Clone, Debug)]
pub(super) struct Facts {
    pub kind: Kind,
    pub id: String,
    pub trace: Option<String>,
    pub parent: Option<String>,
    /// The steps that it lists by id: its children, or in some exports all its descendants.
    pub listed: Vec<String>,
    pub started: Option<Timestamp>,
    /// When it last changed, which decides between two versions of it.
    pub changed: Option<Timestamp>,
    /// Whether its start or end is written in a way that is not understood.
    pub has_odd_time: bool,
    pub is_patch: bool,
    pub has_input: bool,
    pub has_output: bool,
}

impl Facts {
    /// A record of which only the id is known.
    pub fn bare(kind: Kind, id: String) -> Self {
        Self {
            kind,
            id,
            trace: None,
            parent: None,
            listed: Vec::new(),
            started: None,
            changed: None,
            has_odd_time: false,
            is_patch: false,
            has_input: false,
            has_output: false,
        }
    }

    pub fn read(kind: Kind, id: String, fields: &Fields) -> Self {
        let (start, end) = (fields.get(START), fields.get(END));
        let (started, ended) = (time_in(&start), time_in(&end));
        let mut facts = Self {
            trace: id_in(&fields.get(TRACE_ID)),
            started,
            changed: time_in(&fields.get(UPDATED)).or(ended),
            has_odd_time: (started.is_none() && !start.is_null()) || (ended.is_none() && !end.is_null()),
            has_input: fields.filled(&["input", "inputs"]).is_some(),
            has_output: fields.filled(&["output", "outputs"]).is_some(),
            ..Self::bare(kind, id)
        };
        match kind {
            Kind::Trace => {
                facts.trace = Some(facts.id.clone());
                facts.listed = ids_under(fields, &["observations"]);
            }
            Kind::Observation => facts.parent = id_in(&fields.get(PARENT_OBSERVATION)),
            Kind::Run => facts.read_run_links(fields),
        }
        facts
    }

    fn read_run_links(&mut self, fields: &Fields) {
        let (ancestors, order) = (ids_under(fields, &["parent_run_ids"]), fields.get(&["dotted_order"]));
        let path = dotted_path(order.as_str().unwrap_or_default(), &self.id);
        let id_at = |segment: Option<&(&str, &str)>| segment.map(|(_, id)| id.to_string());
        self.parent = id_in(&fields.get(&["parent_run_id"]))
            .or_else(|| ancestors.last().cloned())
            .or_else(|| id_at(path.iter().nth_back(1)));
        self.trace = self.trace.take().or_else(|| ancestors.first().cloned()).or_else(|| id_at(path.first()));
        // The dotted order tells apart siblings that start in the same millisecond.
        self.started = path.last().and_then(|(time, _)| dotted_time(time)).or(self.started);
        self.listed = ids_under(fields, &["direct_child_run_ids", "child_run_ids"]);
        self.is_patch = fields.get(&["operation"]).as_str() == Some("patch");
    }

    /// Takes in what a later row says of the same step.
    pub fn update(&mut self, later: &Self) {
        self.trace = later.trace.clone().or(self.trace.take());
        self.parent = later.parent.clone().or(self.parent.take());
        self.started = later.started.or(self.started);
        if !later.listed.is_empty() {
            self.listed.clone_from(&later.listed);
        }
        self.has_odd_time |= later.has_odd_time;
        self.has_input |= later.has_input;
        self.has_output |= later.has_output;
    }
}

/// An id: a string that is not empty, or a number.
pub(super) fn id_in(value: &Json) -> Option<String> {
    match value {
        Json::String(id) if !id.is_empty() => Some(id.clone()),
        Json::Number(number) => Some(number.as_str().to_owned()),
        _ => None,
    }
}

/// The ids in a list of ids. A list of whole records is left unparsed.
fn ids_under(fields: &Fields, keys: &[&str]) -> Vec<String> {
    let holds_records = |list: &str| list.trim_start_matches('[').trim_start().starts_with('{');
    if fields.filled(keys).is_none_or(holds_records) {
        return Vec::new();
    }
    fields.get(keys).as_array().unwrap_or_default().iter().filter_map(id_in).collect()
}

/// A time in ISO 8601, read as UTC if it names no zone, or in milliseconds since 1970.
pub(super) fn time_in(value: &Json) -> Option<Timestamp> {
    match value {
        Json::String(text) => parse_time(text),
        other => Timestamp::from_millisecond(other.as_f64()? as i64).ok(),
    }
}

fn parse_time(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok())
}

/// The time and id of each run from the root down to `id`. Empty if `order` has another form.
fn dotted_path<'a>(order: &'a str, id: &str) -> Vec<(&'a str, &'a str)> {
    let path: Option<Vec<_>> = order.split('.').map(|segment| segment.split_once('Z')).collect();
    path.filter(|path| path.last().is_some_and(|(_, last)| *last == id)).unwrap_or_default()
}

/// Reads `YYYYMMDDTHHMMSS` followed by the digits of a fraction.
fn dotted_time(time: &str) -> Option<Timestamp> {
    let (seconds, fraction) = time.split_at_checked("YYYYMMDDTHHMMSS".len())?;
    parse_time(&format!("{seconds}.{fraction:0<1}Z"))
}
