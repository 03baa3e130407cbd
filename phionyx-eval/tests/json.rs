//! Parsing, canonical form and hashing.

mod common;

use common::{seeded, vectors};
use phionyx_eval::json::Object;
use phionyx_eval::{GENESIS_HASH, Json, Signer, SigningKey, envelope_hash};
use proptest::prelude::*;

#[test]
fn every_canonical_vector_holds() {
    for row in vectors("canonical") {
        let text = row["json"].as_str().unwrap();
        assert_eq!(Json::parse(text).unwrap().canonical(), row["canonical"].as_str().unwrap(), "{text}");
    }
}

#[test]
fn the_published_hash_and_signature_hold() {
    let payload =
        Json::parse(r#"{"schema":"x","subject":{"turn_index":0},"record":{"t":"é","n":1.0}}"#).unwrap();
    let hash = envelope_hash(&payload, GENESIS_HASH);
    assert_eq!(hash, "sha256:dc85c9c98b2d9d298f4bd12fcff6832a86f14ecb33d0b55e7f5162e9dce0a911");
    let key: SigningKey = testkit::SEED.parse().unwrap();
    assert_eq!(key.public().to_string(), testkit::PUBLIC_KEY);
    assert!(
        key.sign(&hash).unwrap().starts_with("ed25519:44aa77516613e78afa3aa3f04cc660f2b4eefc5dbb9a6c1798a6")
    );
    assert!(!format!("{key:?}").contains(testkit::SEED));
}

#[test]
fn what_two_readers_could_read_differently_is_refused() {
    let many_keys: String = (0..100).map(|key| format!("\"{}\":1,", key % 99)).collect();
    for (text, problem) in [
        (r#"{"a":1,"\u0061":2}"#, "duplicate JSON key"),
        (&format!("{{{many_keys}\"z\":1}}"), "duplicate JSON key"),
        (r#""\ud83d""#, "lone surrogate"),
        (r#""\ud83d\u0041""#, "lone surrogate"),
        ("1e400", "too large"),
        ("NaN", "NaN and Infinity are not JSON"),
        ("[1,]", "expected a value"),
        ("01", "more text"),
        ("\"a\nb\"", "line break"),
        (&"[".repeat(100_000), "limit of 256"),
    ] {
        let error = Json::parse(text).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    assert!(Json::parse(&("[".repeat(256) + &"]".repeat(256))).is_ok());
}

fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        prop::collection::vec(any::<char>(), 0..8).prop_map(|text| Json::from(String::from_iter(text))),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        let object = |fields: Vec<(String, Json)>| {
            fields.into_iter().fold(Object::new(), |all, (key, value)| all.with(&key, value)).into()
        };
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
            prop::collection::vec((any::<String>(), inner), 0..5).prop_map(object),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_layout_reads_back_to_one_canonical_form(value in any_json()) {
        prop_assert_eq!(&Json::parse(&value.to_string()).unwrap(), &value);
        let canonical = value.canonical();
        prop_assert!(canonical.is_ascii());
        for text in [value.pretty(), canonical.clone()] {
            prop_assert_eq!(&Json::parse(&text).unwrap().canonical(), &canonical);
        }
    }

    #[test]
    fn floats_keep_their_value(value in any::<f64>().prop_filter("finite", |value| value.is_finite())) {
        prop_assert_eq!(Json::from(value).canonical().parse::<f64>().unwrap().to_bits(), value.to_bits());
    }

    #[test]
    fn nothing_is_accepted_that_serde_json_refuses(text in r#"[\[\]{}",:0-9eE.+\\untrl -]{0,12}"#) {
        if Json::parse(&text).is_ok() {
            prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        }
    }
}

/// Run it with serde_json's optional features on as well as off.
#[test]
#[ignore = "needs Python"]
fn canonical_form_agrees_with_python_on_100_000_documents() {
    let ran = testkit::run(std::process::Command::new("python3").arg("tests/random_json.py").arg("100000"))
        .exits(0);
    let lines: Vec<&str> = ran.stdout.split_terminator('\n').collect();
    assert_eq!(lines.len(), 200_000);
    for pair in lines.chunks(2) {
        assert_eq!(Json::parse(pair[0]).unwrap().canonical(), pair[1]);
    }
}
