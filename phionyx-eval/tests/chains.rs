//! Writing and verifying chains: compatibility, tampering, and crashes.

mod common;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use common::{coverage, reply, vectors};
use phionyx_eval::json::Object;
use phionyx_eval::{
    Chain, Entry, FaultKind, GENESIS_HASH, HmacSigner, Json, Judgment, Link, PublicKey, Signer, SigningKey,
    Trust, Verification, build_judgment_envelope, envelope_hash, head_path, parse_judgment_response,
    read_chain, verify_chain,
};
use testkit::Sandbox;

fn key() -> SigningKey {
    testkit::SEED.parse().unwrap()
}

fn trust() -> Trust {
    Trust::keys([key().public()])
}

fn judgment(mark: u32) -> Judgment {
    let judgment = parse_judgment_response(&reply([mark % 6, 5, 4], "Seen."), &coverage(), &[]).unwrap();
    Judgment { metadata: Object::new().with("mark", u64::from(mark)), ..judgment }
}

/// A chain and its head, with their first contents.
struct Written {
    sandbox: Sandbox,
    path: PathBuf,
    text: String,
    head: String,
}

impl Written {
    fn of(marks: std::ops::Range<u32>) -> Self {
        let sandbox = Sandbox::new();
        let chain = Chain::open(sandbox.path("chain.jsonl"), Arc::new(key())).unwrap();
        for mark in marks {
            chain.append(&judgment(mark)).unwrap();
        }
        Self {
            path: chain.path().to_owned(),
            text: sandbox.read("chain.jsonl"),
            head: sandbox.read("chain.head"),
            sandbox,
        }
    }

    fn verify(&self, text: &str, head: &str) -> Verification {
        self.sandbox.write("chain.jsonl", text).write("chain.head", head);
        verify_chain(&self.path, &trust()).unwrap()
    }

    fn fault(&self, text: &str) -> (FaultKind, Option<u64>) {
        let fault = self.verify(text, &self.head).fault.unwrap_or_else(|| panic!("accepted:\n{text}"));
        (fault.kind, fault.line)
    }

    fn append(&self, signer: SigningKey) -> phionyx_eval::Result<u64> {
        Chain::open(&self.path, Arc::new(signer))?.append(&judgment(9))
    }

    fn envelopes(&self) -> Vec<Json> {
        self.text.lines().map(|line| Json::parse(line).unwrap()).collect()
    }
}

fn joined(lines: impl IntoIterator<Item = impl ToString>) -> String {
    lines.into_iter().map(|line| line.to_string() + "\n").collect()
}

/// Recomputes every link and hash, and every signature if there is a signer.
fn rehashed(envelopes: Vec<Json>, signer: impl Fn(usize) -> Option<Box<dyn Signer>>) -> String {
    let mut previous = GENESIS_HASH.to_owned();
    joined(envelopes.into_iter().enumerate().map(|(at, mut envelope)| {
        let mut integrity =
            envelope.take("integrity").into_object().unwrap().with("previous", previous.as_str());
        previous = envelope_hash(&envelope, &previous);
        integrity.insert("current", previous.as_str());
        if let Some(signer) = signer(at) {
            integrity.insert("signature", signer.sign(&previous).unwrap());
        }
        envelope.into_object().unwrap().with("integrity", integrity)
    }))
}

fn edited(envelopes: &[Json], from: &str, to: &str) -> Vec<Json> {
    envelopes.iter().map(|envelope| Json::parse(&envelope.to_string().replace(from, to)).unwrap()).collect()
}

#[test]
fn python_chains_verify_only_with_their_key_or_secret() {
    let hmac = |secret| Trust::default().with_hmac(HmacSigner::new(secret).unwrap());
    let check = |name: &str, trust: &Trust| {
        verify_chain(Path::new(&format!("tests/vectors/python-{name}.jsonl")), trust).unwrap()
    };
    for found in [check("ed25519", &trust()), check("hmac", &hmac("example-secret"))] {
        assert_eq!(
            (found.fault, found.envelopes, found.length_attested, found.unchecked_verdicts),
            (None, 8, false, 0)
        );
    }
    let stranger = Trust::keys([SigningKey::from_seed([7; 32]).public()]);
    assert!(
        ![check("ed25519", &stranger), check("hmac", &trust()), check("hmac", &hmac("other"))]
            .iter()
            .any(Verification::is_sound)
    );
    assert!(HmacSigner::new("").is_err());
}

#[test]
fn envelopes_have_the_hashes_and_signatures_that_python_gives() {
    let signer = HmacSigner::new("example-secret").unwrap();
    for theirs in vectors("python-hmac") {
        let metadata = theirs["judgment"]["metadata"].clone().into_object().unwrap();
        let judgment = Judgment { metadata, ..theirs["judgment"].clone().decode().unwrap() };
        let (subject, text) = (&theirs["subject"], |value: &Json| value.as_str().unwrap().to_owned());
        let link = Link {
            timestamp_utc: text(&subject["timestamp_utc"]),
            package_version: text(&subject["version"]),
            ..Link::new(text(&theirs["integrity"]["previous"]), subject["turn_index"].as_u64().unwrap())
        };
        assert_eq!(
            build_judgment_envelope(&judgment, &link, &signer).unwrap().to_json().canonical(),
            theirs.canonical()
        );
    }
}

/// Every value that differs from `value` in one place.
fn mutations(value: &Json) -> Vec<Json> {
    match value {
        Json::Object(fields) => {
            let changed = fields.iter().flat_map(|(key, inner)| {
                mutations(inner).into_iter().map(|new| fields.clone().with(key, new))
            });
            let without = |key| Some(fields.clone()).map(|mut rest| (rest.remove(key), rest).1).unwrap();
            changed
                .chain(fields.iter().map(|(key, _)| without(key)))
                .chain([fields.clone().with("new", true)])
                .map(Json::from)
                .collect()
        }
        Json::Array(items) => (0..items.len())
            .flat_map(|at| {
                mutations(&items[at])
                    .into_iter()
                    .map(move |new| [&items[..at], &[new], &items[at + 1..]].concat().into())
            })
            .collect(),
        Json::String(text) => vec![format!("{text}0").into(), format!("X{}", text.to_uppercase()).into()],
        Json::Number(number) => vec![(number.to_f64() + 1.0).into()],
        Json::Bool(value) => vec![(!value).into()],
        Json::Null => vec![true.into()],
    }
}

#[test]
fn a_change_to_any_field_is_caught_on_its_line() {
    let chain = Written::of(0..3);
    assert!(chain.verify(&chain.text, &chain.head).length_attested);
    for at in 0..3 {
        for changed in mutations(&chain.envelopes()[at]) {
            let mut envelopes = chain.envelopes();
            envelopes[at] = changed;
            assert_eq!(chain.fault(&joined(envelopes)).1, Some(at as u64 + 1));
        }
    }
    for head in mutations(&Json::parse(&chain.head).unwrap()) {
        assert!(!chain.verify(&chain.text, &joined([&head])).is_sound(), "{head}");
    }
    let twice = chain.text.replacen("\"verdict\":", "\"verdict\":\"pass\",\"verdict\":", 1);
    assert_eq!(chain.fault(&twice), (FaultKind::Malformed, Some(1)));
}

#[test]
fn a_line_dropped_repeated_or_moved_is_caught() {
    let chain = Written::of(0..3);
    let lines: Vec<&str> = chain.text.lines().collect();
    for order in [&[1, 2][..], &[0, 2], &[0, 1], &[0, 0, 1, 2], &[0, 1, 2, 2], &[1, 0, 2], &[0, 2, 1], &[]] {
        let (kind, _) = chain.fault(&joined(order.iter().map(|&at| lines[at])));
        assert!(matches!(kind, FaultKind::Order | FaultKind::Head), "{order:?}");
    }
}

#[test]
fn a_cut_at_any_byte_is_caught_and_never_signed_again() {
    let chain = Written::of(0..2);
    for length in 0..chain.text.len() {
        chain.fault(&chain.text[..length]);
        assert!(chain.append(key()).unwrap_err().to_string().contains("shorter than its head"));
    }
}

#[test]
fn a_head_removed_swapped_or_stale_is_caught() {
    let chain = Written::of(0..1);
    (1..4).for_each(|place| assert_eq!(chain.append(key()).unwrap(), place));
    let text = chain.sandbox.read("chain.jsonl");
    for head in [Written::of(1..5).head, chain.head.clone(), String::new()] {
        assert_eq!(chain.verify(&text, &head).fault.unwrap().kind, FaultKind::Head);
    }
    chain.verify(&text, &chain.head);
    assert!(chain.append(key()).is_err());
    std::fs::remove_file(head_path(&chain.path)).unwrap();
    assert!(
        verify_chain(&chain.path, &trust()).unwrap().fault.unwrap().problem.contains("head file is missing")
    );
    assert!(chain.append(key()).unwrap_err().to_string().contains("head is missing"));

    let mut older_copy = chain.verify(&chain.text, &chain.head);
    assert!(older_copy.is_sound());
    older_copy.expect_head(&[Json::parse(text.lines().last().unwrap()).unwrap()["integrity"]["current"]
        .as_str()
        .unwrap()]);
    assert!(!older_copy.is_sound());
}

#[test]
fn an_edit_with_every_hash_recomputed_is_caught() {
    let (chain, other) = (Written::of(0..3), SigningKey::from_seed([7; 32]));
    let forged = edited(&chain.envelopes(), "Seen.", "Fine.");
    let renamed = edited(&forged, testkit::PUBLIC_KEY, &other.public().to_string());
    let by = |key: &SigningKey| Some(Box::new(key.clone()) as Box<dyn Signer>);
    assert_eq!(chain.fault(&rehashed(forged.clone(), |_| None)).0, FaultKind::Signature);
    assert_eq!(chain.fault(&rehashed(forged, |_| by(&other))).0, FaultKind::Signature);
    assert_eq!(chain.fault(&rehashed(renamed, |_| by(&other))).0, FaultKind::Untrusted);
    // Even the key's holder cannot state a verdict that the scores do not give.
    let flattering = edited(&chain.envelopes(), "\"fail\"", "\"pass\"");
    assert_eq!(chain.fault(&rehashed(flattering, |_| by(&key()))), (FaultKind::Verdict, Some(1)));
    assert!(chain.verify(&chain.text, &chain.head).is_sound() && chain.append(other).is_err());
}

#[test]
fn unsigned_and_mixed_chains_never_verify() {
    struct Unsigned;
    impl Signer for Unsigned {
        fn sign(&self, _: &str) -> phionyx_eval::Result<String> {
            Ok("unsigned".into())
        }
        fn public_key(&self) -> Option<PublicKey> {
            None
        }
    }
    let (sandbox, secret) = (Sandbox::new(), HmacSigner::new("s").unwrap());
    let both = trust().with_hmac(secret.clone());
    let unsigned = rehashed(vectors("python-ed25519"), |_| Some(Box::new(Unsigned)));
    let mixed = rehashed(vectors("python-ed25519"), |at| (at == 3).then(|| Box::new(secret.clone()) as _));
    for text in [unsigned, mixed] {
        let found = verify_chain(&sandbox.write("c.jsonl", &text).path("c.jsonl"), &both).unwrap();
        assert_eq!(found.fault.unwrap().kind, FaultKind::Signature);
    }
}

#[test]
fn a_write_interrupted_at_any_byte_is_told_from_tampering_and_carried_on() {
    let chain = Written::of(0..2);
    chain.append(key()).unwrap();
    let longer = chain.sandbox.read("chain.jsonl");
    for length in (chain.text.len() + 1..longer.len()).step_by(13).chain([longer.len() - 1, longer.len()]) {
        let found = chain.verify(&longer[..length], &chain.head);
        assert!(found.is_sound() && found.interrupted, "{found:?}");
        assert_eq!(chain.append(key()).unwrap(), if length == longer.len() { 3 } else { 2 });
        let found = verify_chain(&chain.path, &trust()).unwrap();
        assert!(found.is_sound() && !found.interrupted, "{found:?}");
    }
}

#[test]
fn a_checkout_with_crlf_still_verifies() {
    let chain = Written::of(0..2);
    assert!(chain.verify(&chain.text.replace('\n', "\r\n"), &chain.head.replace('\n', "\r\n")).is_sound());
}

const WRITER: &str = "CHAIN_TEST_WRITER";

/// This test binary again, running only `test`, which then acts as a writer to `chain`.
fn writer(mut command: Command, test: &str, chain: &Path) -> Command {
    command.args([test, "--exact", "--nocapture", "-q"]).env(WRITER, chain).stdout(Stdio::piped());
    command
}

/// In a writer process: appends from `threads` threads until an append fails or `enough` is reached,
/// printing each acknowledged envelope's place and mark.
fn act_as_writer(threads: u32, enough: u64) {
    let Some(path) = std::env::var_os(WRITER) else { return };
    let chain = Chain::open(path, Arc::new(key())).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let (chain, mark) = (&chain, std::process::id() * 4 + thread);
            scope.spawn(move || {
                while let Ok(place) = chain.append(&judgment(mark)) {
                    std::io::stdout().write_all(format!("\nack {place} {mark} .\n").as_bytes()).unwrap();
                    if place >= enough {
                        break;
                    }
                }
            });
        }
    });
    std::process::exit(0);
}

/// Asserts that the chain verifies and holds all that `output` acknowledges. Gives how many that is.
fn assert_acknowledged(path: &Path, output: &str) -> usize {
    let mut marks = Vec::new();
    let found = read_chain(path, &trust(), |_, entry| {
        let Entry::Judgment(judgment) = entry else { panic!("not a judgment") };
        marks.push(judgment.metadata.get("mark").unwrap().to_string());
    });
    assert_eq!(found.unwrap().fault, None);
    let acknowledged: Vec<_> = output
        .lines()
        .filter_map(|line| line.strip_prefix("ack ")?.strip_suffix(" .")?.split_once(' '))
        .collect();
    for (place, mark) in &acknowledged {
        assert_eq!(marks[place.parse::<usize>().unwrap()], *mark);
    }
    acknowledged.len()
}

#[test]
fn eight_processes_append_ten_thousand_envelopes_while_being_killed() {
    act_as_writer(4, 10_000);
    let sandbox = Sandbox::new();
    let (path, log) = (
        sandbox.path("chain.jsonl"),
        std::fs::File::options().append(true).create(true).open(sandbox.path("log")).unwrap(),
    );
    let start = || {
        let this = Command::new(std::env::current_exe().unwrap());
        let mut command =
            writer(this, "eight_processes_append_ten_thousand_envelopes_while_being_killed", &path);
        command.stdout(log.try_clone().unwrap()).spawn().unwrap()
    };
    let (mut writers, mut dice, mut kills): (Vec<_>, _, _) = ((0..8).map(|_| start()).collect(), 2027u64, 0);
    while kills < 20_000 && writers.iter_mut().all(|writer| writer.try_wait().unwrap().is_none()) {
        dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        std::thread::sleep(std::time::Duration::from_millis(5 + (dice >> 40) % 30));
        let mut victim = std::mem::replace(&mut writers[(dice >> 61) as usize], start());
        victim.kill().and_then(|()| victim.wait()).unwrap();
        kills += 1;
    }
    assert!(writers.iter_mut().all(|writer| writer.wait().unwrap().success()));
    let acknowledged = assert_acknowledged(&path, &sandbox.read("log"));
    println!("{kills} kills, {acknowledged} acknowledged envelopes");
    assert!(kills > 0 && verify_chain(&path, &trust()).unwrap().envelopes > 10_000);
}

#[test]
#[cfg(unix)]
fn a_full_disk_loses_nothing_acknowledged() {
    act_as_writer(1, 1000);
    let sandbox = Sandbox::new();
    let path = sandbox.path("chain.jsonl");
    // A limit on file size fails a write part of the way through, as a full disk does.
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 20; exec \"$0\" \"$@\""])
        .arg(std::env::current_exe().unwrap());
    let ran = testkit::run(&mut writer(limited, "a_full_disk_loses_nothing_acknowledged", &path)).exits(0);
    let acknowledged = assert_acknowledged(&path, &ran.stdout);
    assert!((1..100).contains(&acknowledged));
    assert_eq!(
        Chain::open(&path, Arc::new(key())).unwrap().append(&judgment(0)).unwrap(),
        acknowledged as u64
    );
}
