//! Taking exports apart into records and the rest, noting where each piece was so that it can be put back.

use std::borrow::Cow;
use std::path::PathBuf;

use super::facts::{Facts, id_in};
use super::pages::Pages;
use super::shapes::{Holds, ID, Kind, Shape, TRACE_ID, WRAPPER_KEYS, recognise};
use super::skim::{Fields, Flaw, Outline, Span};
use crate::json::{Json, Object};
use crate::text::{line_of, one_line};
use crate::{Error, Result};

/// How far down an envelope may hold a piece. It counts against the limit on nesting.
const ENVELOPE_DEPTH: usize = 6;

/// JSON or JSONL to import.
pub(crate) struct Source {
    /// Its name in messages.
    pub name: PathBuf,
    pub text: String,
}

impl Source {
    fn error(&self, offset: usize, problem: impl ToString) -> Error {
        Error::file(&self.name, line_of(&self.text, offset), problem)
    }
}

/// Where a piece was.
#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    /// Its number in reading order, over all the sources. A holder comes before what it holds.
    pub number: u64,
    /// The number of the piece that held it, and the key that it was under.
    pub within: Option<(u64, String)>,
    /// Whether it was an item of an array.
    pub listed: bool,
}

impl Place {
    pub fn to_json(&self) -> Object {
        let place = Object::new().with("number", self.number).with("listed", self.listed);
        match &self.within {
            Some((holder, key)) => place.with("within", *holder).with("under", key.as_str()),
            None => place,
        }
    }

    pub fn from_json(place: &Json) -> Option<Self> {
        let within = place["within"].as_u64().zip(place["under"].as_str().map(str::to_owned));
        Some(Self { number: place["number"].as_u64()?, within, listed: place["listed"] == Json::Bool(true) })
    }
}

/// One object of an export, without the pieces that it held.
pub(super) struct Piece<'a> {
    pub place: Place,
    source: &'a Source,
    offset: usize,
    text: Cow<'a, str>,
}

impl Piece<'_> {
    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn parse(&self) -> Result<Object> {
        let parsed = Json::parse_within(&self.text, ENVELOPE_DEPTH).map_err(|error| {
            let inside = if matches!(self.text, Cow::Borrowed(_)) { error.offset } else { 0 };
            self.source.error(self.offset + inside, error)
        })?;
        Ok(parsed.into_object().unwrap_or_default())
    }

    /// An error that names this piece's file and line.
    pub fn error(&self, problem: impl ToString) -> Error {
        self.source.error(self.offset, problem)
    }
}

/// A trace, an observation or a run, as one row tells it.
pub(super) struct Row<'a> {
    pub piece: Piece<'a>,
    pub facts: Facts,
}

/// A piece that gets no envelope of its own: a wrapper or a score.
pub(super) struct Aside<'a> {
    pub piece: Piece<'a>,
    /// The trace that it names.
    pub trace: Option<String>,
    /// The index of the first row read after it.
    pub next_row: usize,
}

/// All that has been read.
#[derive(Default)]
pub(super) struct Pieces<'a> {
    pub rows: Vec<Row<'a>>,
    pub asides: Vec<Aside<'a>>,
    pub pages: Pages,
}

/// A value that is yet to be read, with what its surroundings say of it.
#[derive(Clone)]
struct Pending {
    span: Span,
    holds: Holds,
    within: Option<(u64, &'static str)>,
    listed: bool,
    trace: Option<String>,
    parent: Option<String>,
}

impl<'a> Pieces<'a> {
    /// Reads `source`, whose top-level objects are what `holds` says.
    pub fn read(&mut self, source: &'a Source, holds: Holds) -> Result<()> {
        self.read_all(source, holds).map_err(|flaw| source.error(flaw.offset, flaw.problem))
    }

    /// Keeps its own stack, since runs nest as deep as an agent recursed.
    fn read_all(&mut self, source: &'a Source, holds: Holds) -> Result<(), Flaw> {
        let outline = Outline::of(&source.text)?;
        let top = Pending { span: 0..0, holds, within: None, listed: false, trace: None, parent: None };
        let mut stack: Vec<_> = outline
            .documents
            .iter()
            .rev()
            .map(|span| Pending { span: span.clone(), ..top.clone() })
            .collect();
        let mut log_view_trace = None;
        while let Some(mut next) = stack.pop() {
            if outline.is_array(&next.span) {
                let items = outline.members(&next.span)?.into_iter().rev();
                stack.extend(items.map(|item| Pending { span: item.value, listed: true, ..next.clone() }));
            } else if outline.is_object(&next.span) {
                let fields = outline.fields(&next.span)?;
                // Langfuse's log view lists one trace, and gives depths in place of any link.
                if fields.has("depth") && fields.has("startTime") && fields.filled(TRACE_ID).is_none() {
                    log_view_trace = log_view_trace.or_else(|| id_in(&fields.get(ID)));
                    next.trace = next.trace.or_else(|| log_view_trace.clone());
                }
                stack.extend(self.read_object(source, &outline, &fields, next)?.into_iter().rev());
            } else {
                let found = one_line(&source.text[next.span.clone()], 40);
                let problem = format!("expected a trace, an observation or a run, and found {found}");
                return Err(Flaw { offset: next.span.start, problem });
            }
        }
        Ok(())
    }

    /// Keeps one object, and gives back the values in it that hold more.
    fn read_object(
        &mut self,
        source: &'a Source,
        outline: &Outline,
        fields: &Fields,
        object: Pending,
    ) -> Result<Vec<Pending>, Flaw> {
        let flaw = |problem| Flaw { offset: object.span.start, problem };
        let role = role_of(fields, &object).map_err(flaw)?;
        let number = (self.rows.len() + self.asides.len()) as u64;
        let (keys, trace, parent) = match &role {
            Role::Record(Facts { kind: Kind::Trace, id, .. }) => {
                (Kind::Trace.nesting_keys(), Some(id.clone()), None)
            }
            Role::Record(facts) => (facts.kind.nesting_keys(), facts.trace.clone(), Some(facts.id.clone())),
            Role::Score => (&[][..], None, None),
            Role::Wrapper => (WRAPPER_KEYS, downloaded_trace(outline, fields)?, None),
        };

        let (mut held, mut taken, mut count) = (Vec::new(), Vec::new(), 0);
        for member in &fields.members {
            let Some(&(key, holds)) = keys.iter().find(|(key, _)| member.key == *key) else { continue };
            if fields.members.iter().filter(|other| other.key == key).count() > 1 {
                return Err(flaw(format!("duplicate JSON key {key:?}")));
            }
            let objects = match role {
                Role::Wrapper if outline.is_object(&member.value) => 1,
                _ if !outline.is_array(&member.value) => 0,
                _ => outline
                    .members(&member.value)?
                    .iter()
                    .filter(|item| outline.is_object(&item.value))
                    .count(),
            };
            if objects > 0 {
                let (span, trace, parent) = (member.value.clone(), trace.clone(), parent.clone());
                held.push(Pending { span, holds, within: Some((number, key)), listed: false, trace, parent });
                taken.push(key);
                count += objects as u64;
            }
        }

        let text = match taken.as_slice() {
            [] => Cow::Borrowed(&source.text[object.span.clone()]),
            taken => Cow::Owned(fields.text_without(taken)),
        };
        let within = object.within.map(|(holder, key)| (holder, key.to_owned()));
        let place = Place { number, within, listed: object.listed };
        let piece = Piece { place, source, offset: object.span.start, text };
        if let Role::Wrapper = role {
            self.pages.note(&source.name, fields, count);
        }
        match role {
            Role::Record(facts) => self.rows.push(Row { piece, facts }),
            Role::Score | Role::Wrapper => {
                self.asides.push(Aside {
                    piece,
                    trace: id_in(&fields.get(TRACE_ID)),
                    next_row: self.rows.len(),
                });
            }
        }
        Ok(held)
    }
}

enum Role {
    Record(Facts),
    Score,
    Wrapper,
}

fn role_of(fields: &Fields, object: &Pending) -> Result<Role, String> {
    let wraps = || WRAPPER_KEYS.iter().any(|(key, _)| fields.has(key));
    let shape = match (object.holds, recognise(fields)) {
        (Holds::Only(kind), _) => Some(Shape::Record(kind)),
        (Holds::Likely(kind), None) if !wraps() => Some(Shape::Record(kind)),
        (_, shape) => shape,
    };
    let id = id_in(&fields.get(if shape == Some(Shape::Record(Kind::Run)) { ID } else { &["id"] }));
    let keys = || one_line(&fields.members.iter().map(|each| &*each.key).collect::<Vec<_>>().join(", "), 200);
    match (shape, id) {
        (Some(Shape::Refused(reason)), _) => Err(reason.into()),
        (Some(Shape::Record(kind)), Some(id)) => {
            let mut facts = Facts::read(kind, id, fields);
            if kind != Kind::Trace {
                facts.trace = object.trace.clone().or(facts.trace);
                facts.parent = facts.parent.or_else(|| object.parent.clone());
            }
            facts.is_patch |= object.within.is_some_and(|(_, key)| key == "patch");
            Ok(Role::Record(facts))
        }
        (Some(Shape::Score), _) => Ok(Role::Score),
        _ if wraps() => Ok(Role::Wrapper),
        (Some(Shape::Record(kind)), None) => {
            Err(format!("this {} has no `id`: export it again with ids. It has: {}", kind.name(), keys()))
        }
        (None, _) => Err(format!(
            "this is not a Langfuse trace or observation, nor a LangSmith run: give the tool's own export. \
             It has: {}",
            keys()
        )),
    }
}

/// The id of the trace in a `{trace, observations}` download.
fn downloaded_trace(outline: &Outline, wrapper: &Fields) -> Result<Option<String>, Flaw> {
    match wrapper.find("trace").filter(|span| outline.is_object(span) && wrapper.has("observations")) {
        Some(span) => Ok(id_in(&outline.fields(span)?.get(&["id"]))),
        None => Ok(None),
    }
}
