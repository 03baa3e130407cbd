//! The chain reader never panics, and all that it accepts is the start of a genuine chain. An input is a
//! head on its first line, then a chain.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use phionyx_eval::{Trust, head_path, read_chain};

const KEY: &str = "03a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8";

/// The chain's entries, if it verifies.
fn accepted(path: &Path) -> Option<Vec<String>> {
    let (trust, mut entries) = (Trust::keys([KEY.parse().unwrap()]), Vec::new());
    let name = |entry| match entry {
        phionyx_eval::Entry::Record(record) => {
            format!("{:?} {}", record.outcome, record.audit.exact_prompt())
        }
        phionyx_eval::Entry::Judgment(judgment) => {
            format!("{:?} {}", judgment.scores, judgment.metadata.canonical())
        }
        phionyx_eval::Entry::Other(envelope) => envelope.canonical(),
    };
    read_chain(path, &trust, |_, entry| entries.push(name(entry))).unwrap().is_sound().then_some(entries)
}

static GENUINE: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../phionyx-eval/tests");
    ["format-1/chain.jsonl", "vectors/python-ed25519.jsonl"]
        .map(|chain| accepted(&tests.join(chain)).unwrap())
});

static PATH: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::temp_dir().join(format!("fuzz-{}.jsonl", std::process::id())));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (head, chain) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    for path in [&*PATH, &head_path(&PATH)] {
        let _ = std::fs::remove_file(path);
    }
    std::fs::write(&*PATH, chain).unwrap();
    if !head.is_empty() {
        std::fs::write(head_path(&PATH), head).unwrap();
    }
    if let Some(entries) = accepted(&PATH) {
        assert!(GENUINE.iter().any(|genuine| if head.is_empty() {
            genuine.starts_with(&entries)
        } else {
            *genuine == entries
        }));
    }
});
