//! Verification, free of I/O. [`check_line`] does all that one line allows, on any thread;
//! [`ChainCheck`] then takes the lines in order.

use serde::Serialize;

use super::record::AUDIT_FORMAT;
use super::{Audit, EVALUATOR_ERROR_SCHEMA, GENESIS_HASH, Head, JUDGMENT_SCHEMA, Record, envelope_hash};
use crate::json::Json;
use crate::judgment::{Judgment, deciding_vote};
use crate::rubric::{Rubric, Scale, Verdict};
use crate::signing::{SignatureFault, SignedBy, Statement, Trust};
use crate::text::{count, one_line};

/// What is wrong with a chain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fault {
    /// The line at fault, from 1, unless it is the chain as a whole.
    pub line: Option<u64>,
    /// The kind, for programs.
    pub kind: FaultKind,
    /// The fault in words.
    pub problem: String,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A line is not an envelope.
    Malformed,
    /// An envelope's content does not match its hash.
    Hash,
    /// Envelopes were dropped, repeated or moved.
    Order,
    /// A signature is missing or wrong, or signers are mixed.
    Signature,
    /// The signer is not one that the caller trusts.
    Untrusted,
    /// A verdict does not follow from its scores.
    Verdict,
    /// The head is missing, wrong, or not the expected one.
    Head,
    /// There are no envelopes.
    Empty,
}

impl FaultKind {
    pub(crate) fn because(self, problem: impl ToString) -> Fault {
        Fault { line: None, kind: self, problem: problem.to_string() }
    }
}

impl From<SignatureFault> for Fault {
    fn from(fault: SignatureFault) -> Self {
        match fault {
            SignatureFault::Untrusted(_) | SignatureFault::NoSecret => FaultKind::Untrusted.because(fault),
            SignatureFault::Unsigned | SignatureFault::Invalid => FaultKind::Signature.because(fault),
        }
    }
}

/// What checking a chain found.
#[derive(Clone, Debug, PartialEq)]
pub struct Verification {
    /// The first fault. With one, nothing else here can be relied on.
    pub fault: Option<Fault>,
    /// How many envelopes were read.
    pub envelopes: u64,
    /// The last envelope's hash.
    pub head: String,
    /// Who signed them all.
    pub signer: Option<SignedBy>,
    /// Whether a signed head vouches for the length. A chain made in Python has none.
    pub length_attested: bool,
    /// Whether the last write was interrupted. Every envelope acknowledged before it is there.
    pub interrupted: bool,
    /// Verdicts that could not be derived again, because their envelopes do not hold the rubric.
    pub unchecked_verdicts: u64,
}

impl Verification {
    /// Whether no fault was found.
    pub fn is_sound(&self) -> bool {
        self.fault.is_none()
    }
}

/// What one envelope holds.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A case from a test or from the `judge` command.
    Record(Box<Record>),
    /// A judgment with no test behind it, such as one made in Python.
    Judgment(Judgment),
    /// Any other envelope, such as a step of an imported trace, whole.
    Other(Json),
}

/// An envelope whose form has been checked, but not yet its signature or place.
pub(crate) struct Sealed {
    pub previous: String,
    pub current: String,
    pub signature: String,
    pub turn_index: Option<u64>,
    pub timestamp: Option<String>,
    pub signer: Option<String>,
}

impl Sealed {
    /// Reads the seal, leaving `envelope` as it was, and checks the hash.
    pub fn of(envelope: &mut Json) -> Result<Self, Fault> {
        let integrity = envelope.take("integrity");
        let text = |value: &Json| value.as_str().map(str::to_owned);
        let exact = integrity.as_object().is_some_and(|fields| fields.iter().len() == 4)
            && integrity["canonical_json"] == Json::Bool(true);
        let (true, Some(previous), Some(current), Some(signature)) =
            (exact, text(&integrity["previous"]), text(&integrity["current"]), text(&integrity["signature"]))
        else {
            let problem =
                "`integrity` must hold exactly previous, current, signature and canonical_json: true";
            return Err(FaultKind::Malformed.because(problem));
        };
        let intact = envelope_hash(envelope, &previous) == current;
        if let Json::Object(fields) = envelope {
            fields.insert("integrity", integrity);
        }
        if !intact {
            return Err(
                FaultKind::Hash.because("the envelope was changed: its hash does not match its content")
            );
        }
        let subject = &envelope["subject"];
        let (timestamp, signer) = (text(&subject["timestamp_utc"]), text(&subject["signer"]));
        Ok(Self {
            previous,
            current,
            signature,
            turn_index: subject["turn_index"].as_u64(),
            timestamp,
            signer,
        })
    }
}

/// All that one line says by itself.
pub(crate) struct CheckedLine {
    /// Its content, if readable: a report can show a broken chain.
    pub entry: Option<Entry>,
    seal: Result<(Sealed, SignedBy), Fault>,
    unchecked_verdict: bool,
}

pub(crate) fn check_line(line: Result<&str, String>, trust: &Trust) -> CheckedLine {
    let mut envelope = match line.and_then(|line| Json::parse(line).map_err(|error| error.to_string())) {
        Ok(envelope) => envelope,
        Err(problem) => {
            let seal = Err(FaultKind::Malformed.because(format!("not an envelope: {problem}")));
            return CheckedLine { entry: None, seal, unchecked_verdict: false };
        }
    };
    let seal = Sealed::of(&mut envelope).and_then(|sealed| {
        let signer = trust.check(&sealed.current, &sealed.signature, sealed.signer.as_deref())?;
        Ok((sealed, signer))
    });
    let stated = envelope["subject"]["verdict"].as_str().map(str::to_owned);
    let entry = read_entry(envelope);
    let derived =
        entry.as_ref().map_err(Fault::clone).and_then(|entry| check_verdict(entry, stated.as_deref()));
    CheckedLine {
        unchecked_verdict: derived == Ok(false),
        seal: seal.and_then(|seal| derived.map(|_| seal)),
        entry: entry.ok(),
    }
}

fn read_entry(mut envelope: Json) -> Result<Entry, Fault> {
    let has_verdict = match envelope["schema"].as_str() {
        Some(JUDGMENT_SCHEMA) => true,
        Some(EVALUATOR_ERROR_SCHEMA) => false,
        _ => return Ok(Entry::Other(envelope)),
    };
    let malformed = |error| FaultKind::Malformed.because(format!("its `judgment` cannot be read: {error}"));
    let mut body = envelope.take("judgment");
    let metadata = body.take("metadata");
    match metadata["format"].as_str().filter(|format| format.starts_with("phionyx.audit.")) {
        Some(AUDIT_FORMAT) => {
            let outcome = if has_verdict { body.decode().map(Ok) } else { body.decode().map(Err) };
            let (outcome, audit) =
                (outcome.map_err(malformed)?, Audit::from_metadata(metadata).map_err(malformed)?);
            Ok(Entry::Record(Box::new(Record { outcome, audit })))
        }
        Some(newer) => {
            Err(FaultKind::Malformed.because(format!("{} needs a newer phionyx-eval", one_line(newer, 40))))
        }
        None => {
            let metadata = metadata.into_object().unwrap_or_default();
            Ok(Entry::Judgment(Judgment { metadata, ..body.decode().map_err(malformed)? }))
        }
    }
}

/// Derives the verdict again. `false` if the rubric is not known.
fn check_verdict(entry: &Entry, stated: Option<&str>) -> Result<bool, Fault> {
    let (judgment, follows) = match entry {
        Entry::Record(record) => match &record.outcome {
            Ok(judgment) => (judgment, Some(follows_from_votes(judgment, &record.audit))),
            Err(_) => return Ok(true),
        },
        Entry::Judgment(judgment) => (judgment, follows_from_built_in(judgment)),
        Entry::Other(_) => return Ok(true),
    };
    if follows == Some(false) || stated != Some(&judgment.verdict.to_string()) {
        let problem =
            format!("the verdict `{}` does not follow from the scores", one_line(stated.unwrap_or(""), 20));
        return Err(FaultKind::Verdict.because(problem));
    }
    Ok(follows.is_some())
}

/// The scores, if they are on `scale` and give the stated aggregate.
fn consistent_scores(judgment: &Judgment, scale: Scale) -> Option<Vec<f64>> {
    let scores: Vec<f64> = judgment.scores.iter().map(|each| each.score).collect();
    let on_scale = scores.iter().all(|score| scale.holds(*score));
    (on_scale && (scale.aggregate(&scores) - judgment.aggregate_score).abs() < 1e-12).then_some(scores)
}

fn follows_from_votes(judgment: &Judgment, audit: &Audit) -> bool {
    let rubric = &audit.rubric;
    let votes: Vec<f64> =
        audit.votes.iter().map(|vote| vote.score).collect::<Option<_>>().unwrap_or_default();
    deciding_vote(&votes, audit.plan.policy.expect).is_some_and(|at| votes[at] == judgment.aggregate_score)
        && judgment.scores.iter().map(|each| &each.criterion).eq(&rubric.criteria)
        && consistent_scores(judgment, rubric.scale)
            .is_some_and(|scores| rubric.scale.verdict(&scores, rubric.threshold) == judgment.verdict)
}

/// The Python package stores only the rubric's name, and compares rounded floats.
fn follows_from_built_in(judgment: &Judgment) -> Option<bool> {
    let rubric = Rubric::built_in(&judgment.rubric_name)?;
    let scored = |name: &str| judgment.scores.iter().filter(|each| each.criterion == name).count();
    let own: usize = rubric.criteria().iter().map(|criterion| scored(&criterion.name)).sum();
    if own == 0 {
        return None;
    }
    let (aggregate, threshold) = (judgment.aggregate_score, rubric.threshold());
    let rounded = match aggregate {
        _ if aggregate >= threshold => Verdict::Pass,
        _ if aggregate >= threshold - 0.05 => Verdict::Uncertain,
        _ => Verdict::Fail,
    };
    let each_once =
        own == judgment.scores.len() && rubric.criteria().iter().all(|each| scored(&each.name) == 1);
    let scores = consistent_scores(judgment, rubric.scale()).filter(|_| each_once);
    Some(scores.is_some_and(|scores| {
        [rounded, rubric.scale().verdict(&scores, threshold)].contains(&judgment.verdict)
    }))
}

/// The checks that need order: links, one signer throughout, and the head.
pub(crate) struct ChainCheck {
    head: Option<Result<Statement<Head>, String>>,
    found: Verification,
    needs_head: bool,
    /// The hash of the envelope that the head should name.
    attested_hash: String,
    /// The time that all envelopes past the head share, if one write made them.
    unattested_time: Option<String>,
}

impl ChainCheck {
    /// Starts with the text of the head file, if there is one.
    pub fn new(head: Option<&str>) -> Self {
        let found = Verification {
            fault: None,
            envelopes: 0,
            head: GENESIS_HASH.into(),
            signer: None,
            length_attested: false,
            interrupted: false,
            unchecked_verdicts: 0,
        };
        let attested_hash = GENESIS_HASH.into();
        Self { head: head.map(Head::open), found, needs_head: false, attested_hash, unattested_time: None }
    }

    fn attested_length(&self) -> Option<u64> {
        Some(self.head.as_ref()?.as_ref().ok()?.content.length)
    }

    /// Takes the next line and gives back its content. `terminated` says whether a line break ends it.
    pub fn push(&mut self, number: u64, line: CheckedLine, terminated: bool) -> Option<Entry> {
        let past_head = self.attested_length().is_some_and(|length| self.found.envelopes >= length);
        self.found.interrupted |= past_head;
        if past_head && !terminated {
            return None;
        }
        if self.found.fault.is_none() {
            let linked = match line.seal {
                _ if !terminated && self.head.is_some() => {
                    Err(FaultKind::Head.because("the file was cut short"))
                }
                seal => seal.and_then(|(sealed, signer)| self.link(sealed, signer, past_head)),
            };
            self.found.fault = linked.err().map(|fault| Fault { line: Some(number), ..fault });
        }
        self.found.envelopes += 1;
        self.found.unchecked_verdicts += u64::from(line.unchecked_verdict);
        line.entry
    }

    fn link(&mut self, sealed: Sealed, signer: SignedBy, past_head: bool) -> Result<(), Fault> {
        let place = self.found.envelopes;
        if sealed.previous != self.found.head || sealed.turn_index != Some(place) {
            return Err(FaultKind::Order.because(format!(
                "this is not envelope {place} of the chain: a line was dropped, repeated or moved"
            )));
        }
        let first = *self.found.signer.get_or_insert(signer);
        if first != signer {
            return Err(FaultKind::Signature.because(format!("signers are mixed: {signer} follows {first}")));
        }
        if past_head {
            let time = sealed.timestamp.unwrap_or_default();
            if *self.unattested_time.get_or_insert_with(|| time.clone()) != time {
                let problem = "the head is older than the chain, by more than one interrupted write";
                return Err(FaultKind::Head.because(problem));
            }
        } else {
            self.attested_hash.clone_from(&sealed.current);
        }
        self.needs_head |= sealed.signer.is_some();
        self.found.head = sealed.current;
        Ok(())
    }

    pub fn finish(mut self, trust: &Trust) -> Verification {
        if self.found.fault.is_none() {
            self.found.fault = self.check_head(trust).err();
        }
        let sound = self.found.is_sound();
        self.found.length_attested = sound && self.head.is_some();
        self.found.interrupted &= sound;
        self.found
    }

    fn check_head(&self, trust: &Trust) -> Result<(), Fault> {
        let fault = |problem: String| FaultKind::Head.because(problem);
        let (envelopes, attested) = (self.found.envelopes, self.attested_length());
        if attested.unwrap_or(envelopes) == 0 {
            return Err(FaultKind::Empty.because("there are no envelopes to check"));
        }
        let head = match &self.head {
            None if self.needs_head => {
                return Err(fault("its head file is missing, so a cut tail would not show".into()));
            }
            None => return Ok(()),
            Some(head) => {
                head.as_ref().map_err(|problem| fault(format!("its head cannot be read: {problem}")))?
            }
        };
        let signer =
            head.check(trust).map_err(|problem| fault(format!("its head does not count: {problem}")))?;
        if envelopes < head.content.length {
            let attested = count(head.content.length, "envelope");
            return Err(fault(format!(
                "the tail was cut: its head attests {attested}, and the file holds {envelopes}"
            )));
        }
        if head.content.last != self.attested_hash || Some(signer) != self.found.signer {
            return Err(fault("its head belongs to another chain".into()));
        }
        Ok(())
    }
}
