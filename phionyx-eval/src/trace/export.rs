//! Putting imported records back together as the JSON that they came in.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use super::mapping::{kind_of, unmap};
use super::merge::unmerge;
use super::split::Place;
use crate::json::Json;
use crate::{Error, Result};

/// The foreign records of an imported chain. `Display` writes them as JSON.
///
/// Every row is where it was read: a trace holds its observations, a page its rows, and a post and its
/// patch are two rows again. One JSON document comes back as that document, and several (JSONL, CSV, or
/// many files) as an array. Values are unchanged; the order of a record's own keys is not kept.
#[derive(Clone, Debug, Default)]
pub struct Export {
    /// Each piece's place and text, by its number.
    pieces: BTreeMap<u64, (Place, String)>,
}

impl Export {
    /// Adds the records in the next envelope of one chain. The envelope is not verified here.
    pub fn add(&mut self, envelope: Json) -> Result<()> {
        let foreign = || Error::Invalid("this envelope was not imported from Langfuse or LangSmith".into());
        let (record, import) = unmap(kind_of(&envelope).ok_or_else(foreign)?, envelope);
        // The Python package notes no places, so its records come back as a list.
        let Some(rows) = import["rows"].as_array() else {
            let place = Place { number: self.pieces.len() as u64, within: None, listed: true };
            return self.keep(Some(place), record.to_string());
        };
        for (row, record) in rows.iter().zip(std::iter::repeat_n(record, rows.len())) {
            self.keep(Place::from_json(row), unmerge(record, row).to_string())?;
        }
        for aside in import["asides"].as_array().unwrap_or_default() {
            let fields = aside["fields"].as_object();
            self.keep(fields.and(Place::from_json(aside)), aside["fields"].to_string())?;
        }
        Ok(())
    }

    fn keep(&mut self, place: Option<Place>, text: String) -> Result<()> {
        match place {
            Some(place) if !self.pieces.contains_key(&place.number) => {
                self.pieces.insert(place.number, (place, text));
                Ok(())
            }
            _ => {
                Err(Error::Invalid("this envelope's rows have no place: export one import at a time".into()))
            }
        }
    }
}

/// What is left to write. Runs may nest too deep for recursion.
enum Task<'a> {
    Text(&'a str),
    Key(&'a str),
    Piece(&'a Place, &'a str),
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held: HashMap<Option<u64>, Vec<_>> = HashMap::new();
        for piece @ (place, _) in self.pieces.values() {
            let holder = place.within.as_ref().map(|(holder, _)| *holder);
            let present = holder.filter(|holder| *holder < place.number && self.pieces.contains_key(holder));
            held.entry(present).or_default().push(piece);
        }
        let mut stack = Vec::new();
        push_value(&mut stack, &held.remove(&None).unwrap_or_default());
        while let Some(task) = stack.pop() {
            match task {
                Task::Text(text) => f.write_str(text)?,
                Task::Key(key) => write!(f, "{}:", Json::from(key))?,
                Task::Piece(place, text) => {
                    f.write_str(text.strip_suffix('}').unwrap_or(text))?;
                    stack.push(Task::Text("}"));
                    let inside = held.remove(&Some(place.number)).unwrap_or_default();
                    let mut values = inside.chunk_by(|a, b| a.0.within == b.0.within).rev().peekable();
                    while let Some(value) = values.next() {
                        push_value(&mut stack, value);
                        stack.extend(value[0].0.within.as_ref().map(|(_, key)| Task::Key(key)));
                        stack.extend((values.peek().is_some() || text != "{}").then_some(Task::Text(",")));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Queues `pieces` as one value: a lone object, or an array with an item on each line.
fn push_value<'a>(stack: &mut Vec<Task<'a>>, pieces: &[&'a (Place, String)]) {
    if let [(place @ Place { listed: false, .. }, text)] = pieces {
        return stack.push(Task::Piece(place, text));
    }
    stack.push(Task::Text("\n]"));
    for (at, (place, text)) in pieces.iter().enumerate().rev() {
        stack.extend([Task::Piece(place, text), Task::Text(if at == 0 { "\n" } else { ",\n" })]);
    }
    stack.push(Task::Text("["));
}
