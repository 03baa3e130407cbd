//! Langfuse and LangSmith exports to envelopes, and back. `docs/traces.md` is the manual.
//!
//! `split` takes an export apart by the tables in `shapes`, `tree` orders the steps, `mapping` makes each
//! an envelope, and `import` runs the three. `export` undoes them; `cases` reads the result for a judge.

mod skim;

mod shapes;

mod report;

mod facts;
mod pages;

mod split;

mod merge;
mod tree;

mod mapping;

mod export;
mod import;

mod view;

mod cases;

pub(crate) use cases::{TraceRow, TraceRows};
pub use export::Export;
pub(crate) use import::Import;
pub use report::{ImportSummary, ImportWarning, MappingReport};
use shapes::Kind;
pub(crate) use shapes::OTLP;
pub use shapes::Vendor;
pub(crate) use split::Source;

use crate::Result;
use crate::envelope::Envelope;
use crate::json::Json;
use crate::signing::Signer;

/// The schema of an envelope that holds a Langfuse trace or observation.
pub const LANGFUSE_SCHEMA: &str = "phionyx.imported_langfuse_envelope.v1";
/// The schema of an envelope that holds a LangSmith run.
pub const LANGSMITH_SCHEMA: &str = "phionyx.imported_langsmith_envelope.v1";

/// An imported trace.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImportResult {
    /// The envelopes, linked from [`GENESIS_HASH`](crate::GENESIS_HASH).
    pub envelopes: Vec<Envelope>,
    /// Where each field went.
    pub mapping_report: MappingReport,
    /// The counts, and any warnings.
    pub summary: ImportSummary,
}

/// Signs a Langfuse trace into a `trace_root` envelope, then one for each observation in the original
/// order. `trace` may also be a download or an API page.
///
/// ```
/// use phionyx_eval::{Json, SigningKey, import_langfuse_trace};
///
/// let trace = Json::parse(r#"{"id": "t-1", "observations": [{"id": "o-1", "latency": 1.25}]}"#)?;
/// let imported = import_langfuse_trace(&trace, &SigningKey::generate()?)?;
/// assert_eq!(imported.envelopes.len(), 2);
/// assert_eq!(imported.mapping_report.preserved_extras, ["observation[0].latency"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn import_langfuse_trace(trace: &Json, signer: &dyn Signer) -> Result<ImportResult> {
    import_records(&[source("trace", [trace])], Kind::Trace, signer)
}

/// Signs a LangSmith run and its descendants, one envelope each, in depth-first pre-order. The
/// descendants may be given in any order, or nested under `child_runs`.
pub fn import_langsmith_run(run: &Json, descendants: &[Json], signer: &dyn Signer) -> Result<ImportResult> {
    let mut sources = vec![source("run", [run])];
    sources.extend((!descendants.is_empty()).then(|| source("descendants", descendants)));
    import_records(&sources, Kind::Run, signer)
}

/// `values` one to a line, so that an error's line number says which is at fault.
fn source<'a>(name: &str, values: impl IntoIterator<Item = &'a Json>) -> Source {
    Source { name: name.into(), text: values.into_iter().map(|value| format!("{value}\n")).collect() }
}

fn import_records(sources: &[Source], kind: Kind, signer: &dyn Signer) -> Result<ImportResult> {
    let mut envelopes = Vec::new();
    let (summary, mapping_report) = Import::of_records(sources, kind)?.seal(signer, |envelope| {
        envelopes.push(envelope);
        Ok(())
    })?;
    Ok(ImportResult { envelopes, mapping_report, summary })
}
