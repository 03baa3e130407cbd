//! Whether the API pages that were given are all there are.

use std::collections::BTreeMap;
use std::path::Path;

use super::report::ImportWarning;
use super::skim::Fields;

#[derive(Default)]
pub(super) struct Pages {
    /// The last file with a cursor to a further page.
    continued: Option<String>,
    /// Whether a page says that it is the last.
    ended: bool,
    /// Listings that state their size, told apart by that size and by the trace that they name.
    listings: BTreeMap<(u64, String), Listing>,
}

#[derive(Default)]
struct Listing {
    file: String,
    rows_by_page: BTreeMap<Option<u64>, u64>,
}

impl Pages {
    /// Notes a wrapper in `file` that holds `rows` records.
    pub fn note(&mut self, file: &Path, wrapper: &Fields, rows: u64) {
        let (meta, file) = (wrapper.get(&["meta"]), file.display().to_string());
        let totals =
            [&meta["totalItems"], &meta["total_items"], &wrapper.get(&["run_count"])].map(|n| n.as_u64());
        if let Some(total) = totals.into_iter().flatten().next() {
            let listing = self.listings.entry((total, wrapper.get(&["trace_id"]).into_text())).or_default();
            listing.rows_by_page.insert(meta["page"].as_u64(), rows);
            listing.file = file;
            return;
        }
        let cursors =
            [meta["cursor"].clone(), wrapper.get(&["cursors"]).take("next"), wrapper.get(&["next_cursor"])];
        let numbered = meta["page"].as_u64().zip(meta["totalPages"].as_u64());
        if cursors.iter().any(|cursor| cursor.as_str().is_some_and(|cursor| !cursor.is_empty()))
            || numbered.is_some_and(|(page, pages)| page < pages)
        {
            self.continued = Some(file);
        } else {
            self.ended |= ["meta", "cursors", "items"].iter().any(|key| wrapper.has(key));
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = ImportWarning> {
        let short = self.listings.iter().filter_map(|(&(total, _), listing)| {
            let rows = listing.rows_by_page.values().sum();
            (rows < total).then(|| ImportWarning::MissingRows { file: listing.file.clone(), rows, total })
        });
        short.chain(
            self.continued.clone().filter(|_| !self.ended).map(|file| ImportWarning::FurtherPages { file }),
        )
    }
}
