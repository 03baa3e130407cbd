//! Several rows of one step as one record, and each of those rows again from that record.

use super::split::Row;
use crate::Result;
use crate::json::{Json, Object};

pub(super) struct Merged {
    pub fields: Object,
    /// For each row, its place and how it differs from `fields`.
    pub rows: Vec<Object>,
    /// Whether two rows disagree, other than as a patch does with its post.
    pub conflict: bool,
}

/// Lays each row over those before it. An empty value never replaces another.
pub(super) fn merge(rows: &[&Row]) -> Result<Merged> {
    if let [only] = rows {
        return Ok(Merged {
            fields: only.piece.parse()?,
            rows: vec![only.piece.place.to_json()],
            conflict: false,
        });
    }
    let versions = rows.iter().map(|row| row.piece.parse()).collect::<Result<Vec<_>>>()?;
    let (mut fields, mut conflict) = (Object::new(), false);
    for (row, version) in rows.iter().zip(&versions) {
        for (key, value) in version.iter() {
            match fields.get(key) {
                Some(_) if is_blank(value) => continue,
                Some(old) if !row.facts.is_patch && !is_blank(old) && old != value => {
                    conflict |= old.canonical() != value.canonical();
                }
                _ => {}
            }
            fields.insert(key, value.clone());
        }
    }
    let rows = rows.iter().zip(versions).map(|(row, version)| describe(row, version, &fields)).collect();
    Ok(Merged { fields, rows, conflict })
}

fn describe(row: &Row, version: Object, merged: &Object) -> Object {
    let mut described = row.piece.place.to_json();
    let lacks: Vec<_> = merged.iter().map(|(key, _)| key).filter(|key| version.get(key).is_none()).collect();
    if !lacks.is_empty() {
        described.insert("lacks", lacks);
    }
    let differs: Vec<_> = version.into_iter().filter(|(key, value)| merged.get(key) != Some(value)).collect();
    if !differs.is_empty() {
        described.insert("differs", Object::from_distinct(differs));
    }
    described
}

/// The row that `described`, an item of [`Merged::rows`], stands for.
pub(super) fn unmerge(mut merged: Object, described: &Json) -> Object {
    for key in described["lacks"].as_array().unwrap_or_default().iter().filter_map(Json::as_str) {
        merged.remove(key);
    }
    for (key, value) in described["differs"].as_object().into_iter().flat_map(Object::iter) {
        merged.insert(key, value.clone());
    }
    merged
}

pub(super) fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}
