//! What holds for any export.

use phionyx_eval::Json;
use phionyx_eval::json::Object;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::{import, json, try_import};

type Fields = Vec<(&'static str, Json)>;

fn value() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        select(&["null", "true", "{}", "[]", "-0", "1.50", "1e-7", "98765432109876543210987654321"][..])
            .prop_map(json),
        "[\\]\\[{}\",:\\\\ \na-cé😀]{0,8}".prop_map(Json::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
            inner.prop_map(|value| Object::new().with("id", value).into()),
        ]
    })
}

/// Rows of a forest of runs. An id may have several rows, which agree on its parent.
fn runs() -> impl Strategy<Value = Vec<Json>> {
    let keys =
        select(&["name", "inputs", "outputs", "error", "run_type", "data", "runs", "end_time", "é"][..]);
    let rows = prop::collection::vec(prop::collection::vec((keys, value()), 0..4), 1..3);
    prop::collection::vec((any::<Option<Index>>(), rows), 1..8).prop_map(|steps| {
        let rows_of = |(at, (parent, rows)): (usize, (Option<Index>, Vec<Fields>))| {
            let parent = parent.filter(|_| at > 0).map(|parent| format!("r{}", parent.index(at)));
            let run = Object::new().with("id", format!("r{at}")).with("parent_run_id", parent);
            rows.into_iter().map(move |fields| {
                fields.into_iter().fold(run.clone(), |run, (key, value)| run.with(key, value)).into()
            })
        };
        steps.into_iter().enumerate().flat_map(rows_of).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn export_gives_back_what_was_imported(rows in runs()) {
        let text = Json::from(rows).pretty();
        import(&[&text]).assert_exports(&text);
    }

    #[test]
    fn the_order_of_rows_and_files_does_not_change_the_tree(
        (rows, shuffled) in runs().prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle()))
    ) {
        let whole = import(&[Json::from(rows).to_string()]);
        let scattered = import(&shuffled.iter().map(Json::to_string).collect::<Vec<_>>());
        prop_assert_eq!((whole.order(), whole.counts()), (scattered.order(), scattered.counts()));
    }

    #[test]
    fn damaged_text_is_imported_only_if_it_is_still_json(
        rows in runs(), at: Index, byte in select(&b"{}[]\",:\\ x1\n"[..])
    ) {
        let mut text = Object::new().with("runs", rows).canonical().into_bytes();
        let at = 1 + at.index(text.len() - 1);
        text[at] = byte;
        if let Ok(imported) = try_import(&[&text]) {
            imported.assert_exports(str::from_utf8(&text).unwrap());
        }
    }
}
