//! The report as one page. Users' text travels as JSON, and the page's script sets it only as text.

use std::collections::HashMap;
use std::io::{self, Write};

use phionyx_eval::{Captured, JudgmentScore, PromptPart, Record, Vote};
use serde::Serialize;

use super::json::Document;
use super::markup::xml;
use super::model::Report;
use super::text;
use crate::chains;

const STYLE: &str = include_str!("page/style.css");
const BODY: &str = include_str!("page/body.html");
const SCRIPTS: [&str; 4] = [
    include_str!("page/elements.js"),
    include_str!("page/plot.js"),
    include_str!("page/detail.js"),
    include_str!("page/main.js"),
];
/// The browser itself refuses any request.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// What only the page shows of each record.
#[derive(Default)]
pub struct Details {
    /// JSON objects, each followed by a comma.
    records: Vec<u8>,
    /// The paragraphs that prompts share, each with its number.
    paragraphs: HashMap<String, usize>,
}

#[derive(Serialize)]
struct Detail<'a> {
    rubric: &'a str,
    scale: (f64, f64),
    scores: &'a [JudgmentScore],
    evidence: &'a str,
    captured: Option<Captured>,
    task: Option<&'a str>,
    transcript: Option<&'a str>,
    metadata: Option<String>,
    prompt: Vec<Piece<'a>>,
    votes: &'a [Vote],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Piece<'a> {
    Paragraph(usize),
    Words(&'a str),
    Field { field: &'a str },
}

impl Details {
    pub fn add(&mut self, record: &Record) {
        let (audit, mut prompt) = (&record.audit, Vec::new());
        for part in &audit.prompt {
            match part {
                PromptPart::Field(field) => prompt.push(Piece::Field { field }),
                PromptPart::Text(text) => {
                    prompt.extend(text.split_inclusive("\n\n").map(|text| self.piece(text)))
                }
            }
        }
        let detail = Detail {
            rubric: &audit.rubric.name,
            scale: audit.rubric.scale.bounds(),
            scores: record.outcome.as_ref().map_or(&[], |judgment| &judgment.scores),
            evidence: &audit.evidence,
            captured: audit.captured,
            task: audit.task.as_deref(),
            transcript: audit.transcript.as_deref(),
            metadata: (!audit.extra.is_empty())
                .then(|| phionyx_eval::Json::from(audit.extra.clone()).pretty()),
            prompt,
            votes: &audit.votes,
        };
        // Plain data cannot fail to serialise into memory.
        let _ = serde_json::to_writer(&mut self.records, &detail);
        self.records.push(b',');
    }

    /// Delimiters differ from case to case. The rest of a prompt is stored once.
    fn piece<'a>(&mut self, text: &'a str) -> Piece<'a> {
        if text.trim_start().starts_with('<') {
            return Piece::Words(text);
        }
        let (known, next) = (self.paragraphs.get(text).copied(), self.paragraphs.len());
        Piece::Paragraph(known.unwrap_or_else(|| *self.paragraphs.entry(text.to_owned()).or_insert(next)))
    }
}

pub fn write(out: &mut dyn Write, report: &Report, details: &Details) -> io::Result<()> {
    let title = xml(&format!("{}: {}", report.standing(), report.headline()));
    let mut plain = anstream::StripStream::new(Vec::new());
    text::write(&mut plain, report)?;
    let plain = xml(&String::from_utf8_lossy(&plain.into_inner()));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
</head>
<body>
<noscript><pre>{plain}</pre></noscript>
{BODY}"#
    )?;

    let mut paragraphs: Vec<&String> = details.paragraphs.keys().collect();
    paragraphs.sort_by_key(|text| details.paragraphs[*text]);
    let chain = |(path, found): &(std::path::PathBuf, _)| (chains::shown(path), chains::notes(found));
    let extras = serde_json::json!({
        "facts": report.facts(),
        "chains": report.chains.iter().map(chain).collect::<Vec<_>>(),
        "paragraphs": paragraphs,
    });
    let records = details.records.strip_suffix(b",").unwrap_or_default();
    write_data(out, "report", &[&serde_json::to_vec(&Document::of(report))?])?;
    write_data(out, "details", &[b"[", records, b"]"])?;
    write_data(out, "extras", &[&serde_json::to_vec(&extras)?])?;
    writeln!(out, "<script>\n\"use strict\";\n{}</script>\n</body>\n</html>", SCRIPTS.concat())
}

/// Writes JSON into the page. With every `<` escaped, nothing in it can end its element.
fn write_data(out: &mut dyn Write, name: &str, json: &[&[u8]]) -> io::Result<()> {
    write!(out, r#"<script type="application/json" id="{name}-data">"#)?;
    for piece in json.iter().flat_map(|part| part.split_inclusive(|byte| *byte == b'<')) {
        match piece.strip_suffix(b"<") {
            Some(before) => out.write_all(before).and_then(|()| out.write_all(br"\u003c"))?,
            None => out.write_all(piece)?,
        }
    }
    writeln!(out, "</script>")
}
