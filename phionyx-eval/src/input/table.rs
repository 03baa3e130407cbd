//! CSV as spreadsheets save it: any of four separators, a title above the header, blank rows.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::json::{Json, Object};
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;
/// Added after the last line. The CSV reader lets an unclosed quote run to the end; this shows it.
const END_MARK: &str = "\u{0}end";

/// Whether two column names differ only in letter case, spaces or punctuation.
pub(super) fn same_column(a: &str, b: &str) -> bool {
    let letters = |name: &str| {
        name.chars().filter(|each| each.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    letters(a) == letters(b)
}

/// The rows under the header, each with its line. The header is the row that names most of `wanted`.
pub(crate) fn read_table(path: &Path, text: &str, wanted: &[&str]) -> Result<Vec<(u64, Object)>> {
    let text = format!("{}\n{END_MARK}", text.replace("\r\n", "\n"));
    let Some((separator, above)) = find_header(&text, wanted) else { return Ok(Vec::new()) };
    let mut records: Vec<_> = records(&text, separator).skip(above).collect();
    if let Some((line, _)) = records.pop().filter(|(_, last)| last.get(0) != Some(END_MARK)) {
        return Err(Error::file(
            path,
            line,
            "a quote opens here and is never closed: close it, or double it",
        ));
    }
    let mut records = records.into_iter();
    let Some((header_line, header)) = records.next() else { return Ok(Vec::new()) };
    let names: Vec<&str> = header.iter().map(str::trim).collect();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let is_wanted = wanted.iter().any(|wanted| same_column(wanted, name));
        if names[..at].iter().any(|earlier| earlier == name || (is_wanted && same_column(earlier, name))) {
            return Err(Error::file(
                path,
                header_line,
                format!("the column `{name}` appears twice: rename one"),
            ));
        }
    }
    let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let row = |(line, record): (u64, StringRecord)| {
        if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            let problem = format!(
                "this row has more cells than the header's {width}: put quotes around a cell that holds {:?}",
                separator as char
            );
            return Err(Error::file(path, line, problem));
        }
        let named = names.iter().zip(&record).filter(|(name, _)| !name.is_empty());
        Ok((
            line,
            Object::from_distinct(named.map(|(name, cell)| (name.to_string(), Json::from(cell))).collect()),
        ))
    };
    // Joined exports repeat the header.
    records.filter(|(_, record)| *record != header).map(row).collect()
}

/// The records that are not blank, each with its line.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    let line_of = |record: &StringRecord| {
        let Some(position) = record.position() else { return 0 };
        let empty_lines =
            text.as_bytes()[position.byte() as usize..].iter().take_while(|&&byte| byte == b'\n');
        position.line() + empty_lines.count() as u64
    };
    let filled =
        reader.into_records().flatten().filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
    filled.map(move |record| (line_of(&record), record))
}

/// The separator, and how many records stand above the header.
fn find_header(text: &str, wanted: &[&str]) -> Option<(u8, usize)> {
    let candidates = SEPARATORS.into_iter().enumerate().flat_map(|(preference, separator)| {
        records(text, separator).take(TITLE_ROWS).enumerate().map(move |(above, (_, record))| {
            let named =
                wanted.iter().filter(|name| record.iter().any(|cell| same_column(cell, name))).count();
            let filled = record.iter().filter(|cell| !cell.trim().is_empty()).count();
            // With nothing to tell them apart, the first row of several cells is the header.
            let rank = (
                named,
                named > 0 || filled > 1,
                std::cmp::Reverse(above),
                (filled, record.len()),
                std::cmp::Reverse(preference),
            );
            (rank, (separator, above))
        })
    });
    candidates.max_by_key(|(rank, _)| *rank).map(|(_, header)| header)
}
