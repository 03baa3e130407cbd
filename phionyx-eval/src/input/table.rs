//! CSV as spreadsheets save it: any of four separators, a title above the header, blank rows.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::json::{Json, Object};
use crate::text::line_of;
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;

/// Whether two column names differ only in letter case, spaces or punctuation.
pub(super) fn same_column(a: &str, b: &str) -> bool {
    let letters = |name: &str| {
        name.chars().filter(|each| each.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    letters(a) == letters(b)
}

/// The rows under the header, each with its line. The header is the first row to name `wanted` columns.
pub(crate) fn read_table(path: &Path, text: &str, wanted: &[&str]) -> Result<Vec<(u64, Object)>> {
    let text = text.replace("\r\n", "\n");
    let Some((separator, start)) = find_header(&text, wanted) else { return Ok(Vec::new()) };
    if let Some(quote) = stray_quote(&text.as_bytes()[start..], separator) {
        let problem = "a quote opens here and does not close at the end of a cell: close it, and double any quote inside";
        return Err(Error::file(path, line_of(&text, start + quote), problem));
    }
    let mut records = records(&text, separator).skip_while(|(_, record)| offset(record) < start);
    let Some((header_line, header)) = records.next() else { return Ok(Vec::new()) };
    let (names, mut seen): (Vec<&str>, _) = (header.iter().map(str::trim).collect(), HashSet::new());
    for name in names.iter().filter(|name| !name.is_empty()) {
        if !seen.insert(wanted.iter().find(|wanted| same_column(wanted, name)).unwrap_or(name)) {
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
                "this row has more cells than the header's {width}: put quotes, with no space before them, around a cell that holds {:?}",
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
    let first_line = |record: &StringRecord| {
        let Some(position) = record.position() else { return 0 };
        let empty_lines =
            text.as_bytes()[position.byte() as usize..].iter().take_while(|&&byte| byte == b'\n');
        position.line() + empty_lines.count() as u64
    };
    let filled =
        reader.into_records().flatten().filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
    filled.map(move |record| (first_line(&record), record))
}

fn offset(record: &StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

/// Where a quoted cell opens that does not close properly. The CSV reader would let it swallow later rows.
fn stray_quote(text: &[u8], separator: u8) -> Option<usize> {
    let ends_cell = |byte: Option<&u8>| byte.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
    let next_quote =
        |from: usize| text[from..].iter().position(|&byte| byte == b'"').map(|found| from + found);
    let mut at = 0;
    loop {
        let opening = next_quote(at)?;
        at = opening + 1;
        if !ends_cell(text[..opening].last()) {
            continue;
        }
        loop {
            let Some(quote) = next_quote(at) else { return Some(opening) };
            let doubled = text.get(quote + 1) == Some(&b'"');
            at = quote + 1 + usize::from(doubled);
            if !doubled {
                break;
            }
        }
        if !ends_cell(text[at..].iter().find(|&&byte| byte != b' ')) {
            return Some(opening);
        }
    }
}

/// The separator, and the byte at which the header starts.
fn find_header(text: &str, wanted: &[&str]) -> Option<(u8, usize)> {
    let candidates = SEPARATORS.into_iter().enumerate().flat_map(|(preference, separator)| {
        records(text, separator).take(TITLE_ROWS).map(move |(line, record)| {
            let named =
                wanted.iter().filter(|name| record.iter().any(|cell| same_column(cell, name))).count();
            let filled = record.iter().filter(|cell| !cell.trim().is_empty()).count();
            // Under the wrong separator, a table inside a quoted cell can look like a header.
            let unquoted = named == 0 || text[..offset(&record)].matches('"').count().is_multiple_of(2);
            // Failing any wanted name, the first row of several cells is the header.
            let likely = (named > 0, unquoted, named > 1, named > 0 || filled > 1);
            (
                (likely, Reverse(line), named, filled, record.len(), Reverse(preference)),
                (separator, offset(&record)),
            )
        })
    });
    candidates.max_by_key(|(rank, _)| *rank).map(|(_, header)| header)
}
