//! The embedded judge: scores `grounded` on this machine, with an entailment model.
//!
//! `claim` splits the claim into statements, and `evidence` the evidence into
//! lines. `reasoning` weighs each statement against them, asking the model
//! (`tokenizer`, `network`), and `assessment` words the result.
//!
//! A change that can alter a score or a rationale, a new adapter included, needs a new
//! logic version in the library's `client/embedded.rs`, or recordings would outlive it.

mod assessment;
mod claim;
mod download;
mod error;
mod evidence;
mod network;
mod outcome;
pub mod reasoning;
mod slots;
mod text;
mod tokenizer;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub use assessment::Assessment;
use download::Source;
pub use error::Error;
use network::Network;
use reasoning::{Finding, Logits};
use slots::Turns;
use tokenizer::{SEPARATOR, START, Tokenizer};

/// The loaded model. Any number of threads may share it.
pub struct Model {
    tokenizer: Tokenizer,
    network: Network,
    weights_path: PathBuf,
    turns: Turns,
    _copy_slot: Option<File>,
}

impl Model {
    /// Loads the model from `folder`, or else from the Hugging Face cache, downloading it once.
    ///
    /// Waits while too many other processes have a copy loaded.
    pub fn load(folder: Option<&Path>) -> Result<Self, Error> {
        let source = Source::new(folder)?;
        let vocabulary = source.open(&download::VOCABULARY)?;
        let weights = source.open(&download::WEIGHTS)?;
        let copy_slot = slots::reserve_copy()?;
        let (tokenizer, network) =
            rayon::join(|| read_tokenizer(vocabulary.file), || Network::load(weights.file));
        Ok(Self {
            tokenizer: tokenizer.map_err(Error::file(vocabulary.path))?,
            network: network.map_err(Error::file(&weights.path))?,
            weights_path: weights.path,
            turns: Turns::new(rayon::current_num_threads()),
            _copy_slot: copy_slot,
        })
    }

    /// Scores how well `evidence` shows all that `claim` says.
    pub fn assess(&self, claim: &str, evidence: &str) -> Result<Assessment, Error> {
        Ok(Assessment::of(&self.examine(claim, evidence)?))
    }

    /// The findings behind [`Self::assess`], to which the calibration is fitted.
    pub fn examine(&self, claim: &str, evidence: &str) -> Result<Vec<Finding>, Error> {
        let _turn = self.turns.wait();
        reasoning::examine(claim, evidence, &|premise: &str, hypothesis: &str| {
            self.infer(premise, hypothesis)
        })
    }

    fn infer(&self, premise: &str, hypothesis: &str) -> Result<Logits, Error> {
        let (premise, hypothesis) = (self.tokenizer.encode(premise), self.tokenizer.encode(hypothesis));
        let tokens = [&[START], &*premise, &[SEPARATOR], &*hypothesis, &[SEPARATOR]].concat();
        // Entering the thread pool once is cheaper than entering it for each product.
        let logits =
            rayon::scope(|_| self.network.classify(&tokens)).map_err(Error::file(&self.weights_path))?;
        Ok(logits.try_into().expect("the pinned model has three classes"))
    }
}

fn read_tokenizer(mut file: File) -> io::Result<Tokenizer> {
    let mut json = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut json)?;
    Ok(Tokenizer::from_json(&json)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "downloads the embedded model (370 MB)"]
    fn the_forward_pass_agrees_with_pytorch() {
        let model = Model::load(None).unwrap();
        // The logits are the stock class's, with the adapter added to its weights.
        // The long premise reaches the positions that share rows of the table.
        let long =
            format!("The café sells 12 kinds of tea. {}", "It rained on the quay all day. ".repeat(40));
        for (premise, hypothesis, expected) in [
            ("14 passed; 0 failed", "All tests pass.", [1.19, 0.35, -1.73]),
            (&*long, "The café sells tea.", [5.29, -2.71, -2.35]),
        ] {
            let logits = model.infer(premise, hypothesis).unwrap();
            let close =
                logits.iter().zip(expected).all(|(ours, theirs): (_, f32)| (ours - theirs).abs() < 0.3);
            assert!(close, "{logits:?} is not {expected:?}");
        }
    }
}
