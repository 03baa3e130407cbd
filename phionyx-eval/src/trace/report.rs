//! What an import tells its caller.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::shapes::Vendor;
use crate::text::{count, one_line};

/// Where the fields of the foreign records went.
///
/// Fields are named as the Python package names them: `trace.name`, `observation[0].latency`, `root.id`,
/// `descendant[2].tags`. An import of files, which may hold many traces, names each field once, as
/// `trace.name`, `observation.latency` or `run.tags`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MappingReport {
    /// Each field that has a place of its own, and that place, such as `record.trace_name`.
    pub mapped_fields: BTreeMap<String, String>,
    /// The fields that are kept under `subject.metadata.imported_extras`.
    pub preserved_extras: Vec<String>,
    /// The fields that were left out. The importers keep every field, so this is empty.
    pub dropped_fields: Vec<String>,
}

/// What an import read and wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportSummary {
    /// Whose export it was.
    pub vendor: Vendor,
    /// The traces, observations and runs that were read, repeats included.
    pub rows: u64,
    /// The rows that repeated or patched another, and share its envelope.
    pub merged_rows: u64,
    /// How many traces there are.
    pub traces: u64,
    /// How many observations or runs there are, each counted once.
    pub steps: u64,
    /// The `trace_root` envelopes that were added for Langfuse traces without a record of their own.
    pub added_roots: u64,
    /// How many envelopes were made: `rows - merged_rows + added_roots`.
    pub envelopes: u64,
    /// The last envelope's hash.
    pub head: String,
    /// What the export lacks or contradicts.
    pub warnings: Vec<ImportWarning>,
}

/// Something that did not stop an import, but may make a judgment of it wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ImportWarning {
    /// Steps name a parent that is not in the export. They are kept, as extra roots.
    Orphans {
        /// Their ids.
        steps: Vec<String>,
    },
    /// Steps have a time that is not in ISO 8601, so they may be taken in the wrong order.
    UnreadableTimes {
        /// Their ids.
        steps: Vec<String>,
    },
    /// Steps are listed by id, but are not in the export.
    MissingSteps {
        /// Their ids.
        steps: Vec<String>,
    },
    /// Rows with the same id disagree. The record holds the latest values, and the others are kept beside it.
    Conflicts {
        /// The ids.
        records: Vec<String>,
    },
    /// Traces have no steps.
    NoSteps {
        /// Their ids.
        traces: Vec<String>,
    },
    /// In these traces no step has an input.
    NoInputs {
        /// Their ids.
        traces: Vec<String>,
    },
    /// In these traces no step has an output.
    NoOutputs {
        /// Their ids.
        traces: Vec<String>,
    },
    /// A page points to a further one, and no last page was given.
    FurtherPages {
        /// The file with that page.
        file: String,
    },
    /// The pages that were given hold fewer rows than they count.
    MissingRows {
        /// A file with one of the pages.
        file: String,
        /// The rows that they hold.
        rows: u64,
        /// The rows that they count.
        total: u64,
    },
    /// A file is empty.
    EmptyFile {
        /// The file.
        file: String,
    },
}

impl ImportWarning {
    /// The ids of the steps or traces that it is about.
    pub fn ids(&self) -> &[String] {
        match self {
            Self::Orphans { steps } | Self::UnreadableTimes { steps } | Self::MissingSteps { steps } => steps,
            Self::Conflicts { records } => records,
            Self::NoSteps { traces } | Self::NoInputs { traces } | Self::NoOutputs { traces } => traces,
            Self::FurtherPages { .. } | Self::MissingRows { .. } | Self::EmptyFile { .. } => &[],
        }
    }
}

/// One line, safe for a terminal.
impl fmt::Display for ImportWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 3;
        const ASK_FOR_IO: &str = "If the export left them out, ask for them: `fields` with `io` in Langfuse's \
                                  API, `selects` in LangSmith's, or `--full` in its command";
        let ids = self.ids();
        let some = |noun| {
            let shown: Vec<_> = ids.iter().take(SHOWN).map(|id| one_line(id, 40)).collect();
            let more = if ids.len() > SHOWN { ", …" } else { "" };
            format!("{} ({}{more})", count(ids.len() as u64, noun), shown.join(", "))
        };
        let name = |file| one_line(file, 200);
        match self {
            Self::Orphans { .. } => {
                write!(f, "{} kept without a parent, which is not in the export", some("orphan step"))
            }
            Self::UnreadableTimes { .. } => write!(
                f,
                "the times of {} are not in ISO 8601, so their order is not known: import the export as \
                 it was downloaded",
                some("step")
            ),
            Self::MissingSteps { .. } => {
                write!(f, "{} listed by id only: export the steps too, and import both files", some("step"))
            }
            Self::Conflicts { .. } => write!(
                f,
                "conflicting rows for {}: the latest values are used, and the others are kept",
                some("id")
            ),
            Self::NoSteps { .. } => write!(f, "no steps in {}, so no evidence to judge by", some("trace")),
            Self::NoInputs { .. } => write!(f, "no inputs in {}. {ASK_FOR_IO}", some("trace")),
            Self::NoOutputs { .. } => write!(f, "no outputs in {}. {ASK_FOR_IO}", some("trace")),
            Self::FurtherPages { file } => {
                write!(f, "further pages follow {}: fetch them, and import all together", name(file))
            }
            Self::MissingRows { file, rows, total } => write!(
                f,
                "{} counts {total} rows, and the pages given hold {rows}: fetch the further pages, and \
                 import all together",
                name(file)
            ),
            Self::EmptyFile { file } => write!(f, "{} is empty", name(file)),
        }
    }
}
