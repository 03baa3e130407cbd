//! Trace exports on disk. The content decides how a file is read, never its name.

use std::path::Path;

use super::table::{read_table, same_column};
use crate::json::{Json, Object};
use crate::signing::Signer;
use crate::store::{IfExists, NewChain, check_vacant, head_path};
use crate::text::decode_text;
use crate::trace::{Import, ImportSummary, MappingReport, OTLP, Source};
use crate::{Error, Result};

/// How files that cannot be imported start, and what to do about each.
const UNSUPPORTED: &[(&[u8], &str)] = &[
    (b"PAR1", "Parquet is not supported: convert the file to JSONL, or export as JSON, JSONL or CSV"),
    (b"\x1f\x8b", "gzip is not supported: unpack the file first"),
    (b"PK\x03\x04", "ZIP archives and Excel workbooks are not supported: unpack it, or export as CSV"),
];

/// The columns of Langfuse's table exports that an import depends on.
const COLUMNS: &[&str] = &[
    "id",
    "traceId",
    "parentObservationId",
    "type",
    "name",
    "timestamp",
    "startTime",
    "endTime",
    "input",
    "output",
];

/// Imports Langfuse or LangSmith exports into a new chain at `chain`, with its head. The same files and
/// key give the same bytes. After an error, no file has been made or changed.
pub fn import_files(
    files: &[impl AsRef<Path>],
    chain: &Path,
    signer: &dyn Signer,
    if_exists: IfExists,
) -> Result<(ImportSummary, MappingReport)> {
    let outputs: Vec<_> =
        [chain, &head_path(chain)].iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_output = |file: &&Path| file.canonicalize().is_ok_and(|file| outputs.contains(&file));
    if let Some(file) = files.iter().map(AsRef::as_ref).find(is_output) {
        return Err(Error::file(
            file,
            None,
            "the chain would replace this input: give the chain another name",
        ));
    }
    check_vacant(chain, if_exists)?;
    let sources = files.iter().map(|file| read_export(file.as_ref())).collect::<Result<Vec<_>>>()?;
    let import = Import::of_files(&sources)?;
    let mut new = NewChain::start(chain)?;
    let outcome = import.seal(signer, |envelope| new.push(&envelope))?;
    new.finish(signer, if_exists)?;
    Ok(outcome)
}

/// The export at `path` as JSON text.
fn read_export(path: &Path) -> Result<Source> {
    if path.is_dir() {
        return Err(Error::file(path, None, "this is a folder: name the files in it"));
    }
    let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
    let unsupported =
        UNSUPPORTED.iter().find(|(start, _)| bytes.starts_with(start)).map(|(_, advice)| *advice);
    if let Some(advice) = unsupported.or_else(|| is_otlp_protobuf(&bytes).then_some(OTLP)) {
        return Err(Error::file(path, None, advice));
    }
    let text = decode_text(path, bytes)?;
    let is_json = text.trim_start().chars().next().is_none_or(|first| matches!(first, '{' | '['));
    Ok(Source { name: path.to_owned(), text: if is_json { text } else { table_as_json_lines(path, &text)? } })
}

/// Binary OTLP opens with the tag of its first field, and soon has this attribute with its length.
fn is_otlp_protobuf(bytes: &[u8]) -> bool {
    const SERVICE_NAME: &[u8] = b"\x0a\x0cservice.name\x12";
    bytes.starts_with(b"\x0a")
        && bytes.windows(SERVICE_NAME.len()).take(4096).any(|each| each == SERVICE_NAME)
}

/// Each row of a CSV file as an object, on the line where the row starts, so that errors name that line.
fn table_as_json_lines(path: &Path, text: &str) -> Result<String> {
    let rows = read_table(path, text, COLUMNS)?;
    let is_id = |(name, _): (&str, _)| same_column(name, "id") || name == "run_id";
    if !rows.first().is_some_and(|(_, cells)| cells.iter().any(is_id)) {
        let problem = "this is neither JSON nor a CSV table with an `id` column and rows: give a Langfuse or \
                       LangSmith export";
        return Err(Error::file(path, None, problem));
    }
    let (mut lines, mut reached) = (String::with_capacity(text.len()), 1);
    for (line, cells) in rows {
        lines.extend((reached..line).map(|_| '\n'));
        lines += &decode_cells(with_usual_names(cells)).to_string();
        reached = line;
    }
    Ok(lines)
}

/// Reads a heading that was retyped in a spreadsheet, such as `Trace ID`, as the column that it was.
/// Exports in snake_case keep their own names.
fn with_usual_names(mut cells: Object) -> Object {
    for usual in COLUMNS {
        let is_retyped = |name: &&str| {
            (name.contains(' ') || name.starts_with(char::is_uppercase)) && same_column(name, usual)
        };
        // `read_table` has refused a table that spells one of these columns in two ways.
        let retyped = cells.iter().map(|(name, _)| name).find(is_retyped).map(str::to_owned);
        if let Some(cell) = retyped.and_then(|name| cells.remove(&name)) {
            cells.insert(*usual, cell);
        }
    }
    cells
}

/// Some Langfuse versions write every cell as JSON, which shows as quotes around the id.
fn decode_cells(cells: Object) -> Object {
    if !cells.get("id").and_then(Json::as_str).is_some_and(|id| id.starts_with('"')) {
        return cells;
    }
    let decode = |cell: Json| cell.as_str().and_then(|text| Json::parse(text).ok()).unwrap_or(cell);
    Object::from_distinct(cells.into_iter().map(|(name, cell)| (name, decode(cell))).collect())
}
