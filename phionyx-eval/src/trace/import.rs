//! The stages of an import in order: split, build the trees, map, seal.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::mapping::Mapped;
use super::report::{ImportSummary, ImportWarning, MappingReport};
use super::shapes::{Holds, Kind, Vendor};
use super::split::{Pieces, Source};
use super::tree::{self, Node};
use crate::envelope::{Envelope, GENESIS_HASH, Link, Placed};
use crate::signing::Signer;
use crate::threads::map_ordered;
use crate::{Error, Result};

/// How much source text one thread maps at a time.
const BATCH_BYTES: usize = 1 << 19;

/// How the [`MappingReport`] names a record.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    ByKind,
    ByPosition,
}

/// Exports that have been read and ordered, and are ready to be signed.
pub(crate) struct Import<'a> {
    pieces: Pieces<'a>,
    nodes: Vec<Node>,
    naming: Naming,
    summary: ImportSummary,
}

impl<'a> Import<'a> {
    /// The import of files, whose content says what they are.
    pub fn of_files(sources: &'a [Source]) -> Result<Self> {
        Self::plan(sources, None)
    }

    /// The import of values that the caller says are records of this `kind`.
    pub(super) fn of_records(sources: &'a [Source], kind: Kind) -> Result<Self> {
        Ok(Self { naming: Naming::ByPosition, ..Self::plan(sources, Some(kind))? })
    }

    fn plan(sources: &'a [Source], expected: Option<Kind>) -> Result<Self> {
        let mut pieces = Pieces::default();
        for source in sources {
            pieces.read(source, expected.map_or(Holds::Anything, Holds::Likely))?;
        }
        let vendor = sole_vendor(&pieces, sources, expected)?;
        let traces = tree::build(&pieces.rows, &pieces.asides)?;
        let empty = sources.iter().filter(|source| source.text.trim_start().is_empty());
        let empty = empty.map(|source| ImportWarning::EmptyFile { file: source.name.display().to_string() });
        let warnings = empty.chain(pieces.pages.warnings()).chain(tree::gaps(&traces)).collect();

        let (trace_count, nodes) = (traces.len() as u64, traces.into_iter().flatten().collect::<Vec<_>>());
        let total = |of: fn(&Node) -> usize| nodes.iter().map(of).sum::<usize>() as u64;
        let summary = ImportSummary {
            vendor,
            rows: pieces.rows.len() as u64,
            merged_rows: total(|node| node.rows.len().saturating_sub(1)),
            traces: trace_count,
            steps: total(|node| node.is_step().into()),
            added_roots: total(|node| node.rows.is_empty().into()),
            envelopes: 0,
            head: GENESIS_HASH.into(),
            warnings,
        };
        Ok(Self { pieces, nodes, naming: Naming::ByKind, summary })
    }

    /// Gives `each` the envelopes in order. Records are parsed and laid out on other threads, a few
    /// batches ahead; this one hashes and signs.
    pub fn seal(
        self,
        signer: &dyn Signer,
        mut each: impl FnMut(Envelope) -> Result<()>,
    ) -> Result<(ImportSummary, MappingReport)> {
        let (mut summary, mut seen, mut conflicts) =
            (self.summary.clone(), FieldsSeen::default(), Vec::new());
        map_ordered(
            self.batches().map(Ok),
            |places| self.map_batch(places, signer),
            |batch| {
                let batch = batch?;
                seen.extend(batch.seen);
                conflicts.extend(batch.conflicts);
                for placed in batch.placed {
                    let node = &self.nodes[summary.envelopes as usize];
                    let envelope =
                        placed.seal(&summary.head, signer).map_err(|error| self.locate(error, node))?;
                    envelope.hash().clone_into(&mut summary.head);
                    summary.envelopes += 1;
                    each(envelope)?;
                }
                Ok(())
            },
        )?;
        summary
            .warnings
            .extend((!conflicts.is_empty()).then_some(ImportWarning::Conflicts { records: conflicts }));
        Ok((summary, seen.into_report()))
    }

    /// Ranges of nodes of about [`BATCH_BYTES`] each.
    fn batches(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let (start, mut bytes) = (end, 0);
            while bytes < BATCH_BYTES
                && let Some(node) = self.nodes.get(end)
            {
                // However short a record, its envelope takes room.
                bytes +=
                    node.rows.iter().map(|&at| self.pieces.rows[at].piece.size()).sum::<usize>().max(1024);
                end += 1;
            }
            (start < end).then_some(start..end)
        })
    }

    fn map_batch(&self, places: std::ops::Range<usize>, signer: &dyn Signer) -> Result<Batch> {
        let (mut batch, mut link) = (Batch::default(), Link::new(GENESIS_HASH, 0));
        for (node, at) in self.nodes[places.clone()].iter().zip(places) {
            let mapped = Mapped::of(node, &self.pieces)?;
            let (mapped_name, extras_name) = self.names(node.facts.kind, at);
            batch.seen.note(&mapped, mapped_name, extras_name);
            batch.conflicts.extend(mapped.conflict.then(|| node.facts.id.clone()));
            link.turn_index = at as u64;
            batch.placed.push(mapped.into_draft().place(&link, signer));
        }
        Ok(batch)
    }

    /// The name of the record at `place` among the mapped fields, and among the extras.
    fn names(&self, kind: Kind, place: usize) -> (String, String) {
        let name = match (self.naming, kind, place.checked_sub(1)) {
            (Naming::ByKind, ..) | (_, Kind::Trace, _) => kind.name().to_owned(),
            (_, _, None) => "root".to_owned(),
            (_, Kind::Run, Some(at)) => format!("descendant[{at}]"),
            (_, Kind::Observation, Some(at)) => {
                return (kind.name().to_owned(), format!("observation[{at}]"));
            }
        };
        (name.clone(), name)
    }

    /// Says which record made too large an envelope.
    fn locate(&self, error: Error, node: &Node) -> Error {
        match (&error, node.rows.first()) {
            (Error::Invalid(problem), Some(&row)) => self.pieces.rows[row].piece.error(problem),
            _ => error,
        }
    }
}

/// A chain holds one schema, so an import holds one vendor's records.
fn sole_vendor(pieces: &Pieces, sources: &[Source], expected: Option<Kind>) -> Result<Vendor> {
    let Some(first) = pieces.rows.first() else {
        let problem = "no traces, observations or runs to import: check the filters of the export";
        return Err(match sources {
            [only] => Error::file(&only.name, None, problem),
            _ => Error::Invalid(problem.into()),
        });
    };
    let vendor = expected.unwrap_or(first.facts.kind).vendor();
    match pieces.rows.iter().find(|row| row.facts.kind.vendor() != vendor) {
        Some(row) => Err(row.piece.error(format!(
            "this is a {} {}, in an import from {vendor}: import each tool's traces into a chain of their own",
            row.facts.kind.vendor(),
            row.facts.kind.name()
        ))),
        None => Ok(vendor),
    }
}

#[derive(Default)]
struct Batch {
    placed: Vec<Placed>,
    seen: FieldsSeen,
    conflicts: Vec<String>,
}

/// The fields met so far. Most records have no new ones, and cost only look-ups.
#[derive(Default)]
struct FieldsSeen {
    mapped: BTreeMap<String, String>,
    extras: Vec<String>,
    known_mapped: HashMap<String, HashSet<&'static str>>,
    known_extras: HashMap<String, HashSet<String>>,
}

impl FieldsSeen {
    fn note(&mut self, record: &Mapped, mapped_name: String, extras_name: String) {
        let known = self.known_mapped.entry(mapped_name.clone()).or_default();
        for (key, target) in record.placed.iter().filter(|(key, _)| known.insert(key)) {
            self.mapped.insert(format!("{mapped_name}.{key}"), target.to_string());
        }
        let known = self.known_extras.entry(extras_name.clone()).or_default();
        for (key, _) in record.extras.iter() {
            if !known.contains(key) {
                known.insert(key.to_owned());
                self.extras.push(format!("{extras_name}.{key}"));
            }
        }
    }

    fn extend(&mut self, later: Self) {
        self.mapped.extend(later.mapped);
        self.extras.extend(later.extras);
    }

    fn into_report(mut self) -> MappingReport {
        let mut listed = HashSet::new();
        self.extras.retain(|field| listed.insert(field.clone()));
        MappingReport {
            mapped_fields: self.mapped,
            preserved_extras: self.extras,
            dropped_fields: Vec::new(),
        }
    }
}
