//! Case files: JSONL, JSON, CSV and imported chains, checked whole before any row is run.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::table::{read_table, same_column};
use crate::case::Case;
use crate::json::{Cells, Json, Object, field_names};
use crate::lines::Lines;
use crate::store::read_trace_rows;
use crate::text::{one_line, read_text};
use crate::trace::TraceRow;
use crate::{Error, Result};

/// One row of a case file.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its `id` column, else its number from 1. `None` for a test with no case file.
    pub id: Option<String>,
    /// Its columns. Those of a CSV file are all strings.
    pub fields: Json,
    /// The hash of the envelope that it came from, if the file is an imported chain.
    pub source: Option<String>,
    line: u64,
    cells: Cells,
}

impl Row {
    /// A row that is in no file.
    pub fn new(id: Option<String>, fields: Json) -> Self {
        Self { id, fields, source: None, line: 0, cells: Cells::Typed }
    }

    /// The row as a `T`. The error names the field.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        let (mut fields, known) = (self.fields.clone(), field_names::<T>());
        if !known.is_empty() && !known.contains(&"id") {
            fields.take("id");
        }
        fields.decode_cells(self.cells).map_err(|error| error.to_string())
    }

    /// The row as a case, from the named columns and, where present, `task`, `transcript` and `signal`.
    /// Without `evidence_column`, `evidence` is read if it is there.
    pub fn to_case(&self, claim_column: &str, evidence_column: Option<&str>) -> Result<Case, String> {
        let columns = self.fields.as_object().ok_or("the row is not an object")?;
        if let Some(missing) =
            [claim_column].into_iter().chain(evidence_column).find(|name| columns.get(name).is_none())
        {
            let names: Vec<_> = columns.iter().map(|(name, _)| name).collect();
            return Err(format!(
                "missing field `{missing}`; the row has: {}",
                one_line(&names.join(", "), 200)
            ));
        }
        let text = |name: &str| Some(self.fields[name].clone().into_text()).filter(|text| !text.is_empty());
        let mut case = Case { signal: text("signal"), ..Case::default() };
        case.texts.claim = text(claim_column).unwrap_or_default();
        case.texts.evidence = text(evidence_column.unwrap_or("evidence")).unwrap_or_default();
        (case.texts.task, case.texts.transcript) = (text("task"), text("transcript"));
        Ok(case)
    }
}

type RowStream = Box<dyn Iterator<Item = Result<Row>> + Send>;

/// The rows that a test will run.
pub struct Rows {
    pub(crate) stream: RowStream,
    pub(crate) count: u64,
    pub(crate) filtered: bool,
}

impl From<Vec<Row>> for Rows {
    fn from(rows: Vec<Row>) -> Self {
        Self { count: rows.len() as u64, stream: Box::new(rows.into_iter().map(Ok)), filtered: false }
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.stream.next()
    }
}

impl Rows {
    /// The one empty row of a test that has no case file.
    pub fn single() -> Self {
        vec![Row::new(None, Json::Null)].into()
    }

    /// The rows of a case file, each of which must be a `T`.
    pub fn open<T: DeserializeOwned>(path: &Path) -> Result<Self> {
        Self::open_checked(path, field_names::<T>(), &|row| row.decode::<T>().map(drop))
    }

    /// The rows of a case file, each of which must pass `check`. A column that differs from one of
    /// `columns` only in letter case or punctuation is given that name.
    pub fn open_checked(
        path: &Path,
        columns: &[&str],
        check: &dyn Fn(&Row) -> Result<(), String>,
    ) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let traces = read_trace_rows(path)?;
        // JSONL is read twice rather than held, unless it comes from a pipe.
        let streamed =
            traces.is_none() && !matches!(extension.as_str(), "csv" | "tsv" | "json") && path.is_file();
        let (mut kept, mut lines_by_id) = (Vec::new(), HashMap::new());
        for row in traces.map_or_else(|| read(path, &extension, columns), |traces| Ok(trace_rows(traces)))? {
            let row = row?;
            check(&row).map_err(|problem| Error::file(path, row.line, problem))?;
            if let Some(first) = lines_by_id.insert(row.id.clone(), row.line) {
                let id = one_line(row.id.as_deref().unwrap_or_default(), 80);
                return Err(Error::file(
                    path,
                    row.line,
                    format!("duplicate id `{id}`, first used on line {first}: rename one"),
                ));
            }
            kept.extend((!streamed).then_some(row));
        }
        match lines_by_id.len() as u64 {
            0 => Err(Error::file(path, None, "no cases: add at least one row")),
            count if streamed => {
                Ok(Self { stream: read(path, &extension, columns)?, count, filtered: false })
            }
            _ => Ok(kept.into()),
        }
    }

    /// How many rows there are.
    pub fn total(&self) -> u64 {
        self.count
    }

    /// Only the row with this id. A test so narrowed counts as incomplete.
    pub fn only(mut self, id: &str) -> Result<Self> {
        let found =
            self.find(|row| !row.as_ref().is_ok_and(|row| row.id.as_deref() != Some(id))).transpose()?;
        let problem = || {
            format!(
                "no cases: PHIONYX_EVAL_CASE is `{id}`, and no row has that id. Unset it, or name the test that has it"
            )
        };
        Ok(Self { filtered: true, ..vec![found.ok_or_else(|| Error::Invalid(problem()))?].into() })
    }
}

fn read(path: &Path, extension: &str, columns: &[&str]) -> Result<RowStream> {
    let columns: Vec<&str> = columns.iter().copied().filter(|name| *name != "id").chain(["id"]).collect();
    let row = |line, fields, cells| Row { line, cells, ..Row::new(None, fields) };
    let unnamed: RowStream = match extension {
        "csv" | "tsv" => {
            let table = read_table(path, &read_text(path)?, &columns)?;
            Box::new(table.into_iter().map(move |(line, fields)| Ok(row(line, fields.into(), Cells::Text))))
        }
        "json" => {
            let values = json_values(path, &read_text(path)?)?;
            Box::new(values.into_iter().map(move |(line, fields)| Ok(row(line, fields, Cells::Typed))))
        }
        "xlsx" | "xls" | "ods" | "parquet" | "yaml" | "yml" => {
            return Err(Error::file(
                path,
                None,
                format!(".{extension} is not read: save the cases as CSV, JSONL or JSON"),
            ));
        }
        _ => Box::new(
            json_lines(path)?.map(move |line| line.map(|(line, fields)| row(line, fields, Cells::Typed))),
        ),
    };
    let columns: Vec<String> = columns.into_iter().map(String::from).collect();
    Ok(Box::new(unnamed.zip(1u64..).map(move |(row, number)| {
        let mut row = row?;
        if let Json::Object(fields) = &mut row.fields {
            rename_columns(fields, &columns);
        }
        let id = row.fields["id"].clone().into_text().trim().to_owned();
        row.id = Some(if id.is_empty() { number.to_string() } else { id });
        Ok(row)
    })))
}

fn trace_rows(traces: Vec<TraceRow>) -> RowStream {
    Box::new(traces.into_iter().map(|TraceRow { line, source, fields }| {
        let id = fields.get("id").and_then(Json::as_str).map(str::to_owned);
        Ok(Row { line, source: Some(source), ..Row::new(id, fields.into()) })
    }))
}

fn rename_columns(fields: &mut Object, wanted: &[String]) {
    for name in wanted {
        if fields.get(name).is_some() {
            continue;
        }
        let is_alias = |key: &&str| !wanted.iter().any(|other| other == key) && same_column(key, name);
        let alias = fields.iter().map(|(key, _)| key).find(is_alias).map(str::to_owned);
        if let Some(alias) = alias {
            let value = fields.remove(&alias);
            fields.insert(name.as_str(), value);
        }
    }
}

fn json_lines(path: &Path) -> Result<impl Iterator<Item = Result<(u64, Json)>> + Send + use<>> {
    let (file, path) = (File::open(path).map_err(Error::io("read", path))?, path.to_owned());
    Ok(Lines::new(file).map(move |line| {
        let line = line.map_err(Error::io("read", &path))?;
        let at = |problem: String| Error::file(&path, line.number, problem);
        let advice = "write one JSON value a line, or name the file .json or .csv";
        let fields =
            Json::parse(line.text().map_err(at)?).map_err(|error| at(format!("{error}: {advice}")))?;
        Ok((line.number, fields))
    }))
}

/// The items of a top-level array, or each of a series of values, with the line on which it starts.
fn json_values(path: &Path, text: &str) -> Result<Vec<(u64, Json)>> {
    let invalid = |error: crate::json::ParseError| Error::file(path, error.line_in(text), error);
    let inside = text.trim_start().strip_prefix('[');
    if inside.is_some() {
        Json::parse(text).map_err(invalid)?;
    }
    let (mut values, mut line, mut counted) = (Vec::new(), 1, 0);
    let mut at = text.len() - inside.unwrap_or(text).len();
    loop {
        at = text.len() - text[at..].trim_start_matches([' ', '\t', '\r', '\n', ',']).len();
        if at == text.len() || (inside.is_some() && text[at..].starts_with(']')) {
            return Ok(values);
        }
        line += text[counted..at].matches('\n').count() as u64;
        let (value, end) = Json::parse_at(text, at).map_err(invalid)?;
        values.push((line, value));
        (counted, at) = (at, end);
    }
}
