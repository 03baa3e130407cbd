//! The forward pass of a DeBERTa-v3 sequence classifier.
//!
//! Sequences are never padded or batched together, so a result depends on its
//! own tokens alone.

mod attention;
mod layers;
mod weights;

use std::fs::File;
use std::io;

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use attention::{Attention, Distances};
use layers::{Dense, LayerNorm, Rounded};
use weights::Weights;

const WORD_TABLE: &str = "deberta.embeddings.word_embeddings.weight";

pub struct Network {
    weights: Weights,
    word_norm: LayerNorm,
    blocks: Vec<Block>,
    pooler: Dense,
    classifier: Dense,
}

impl Network {
    pub fn load(file: File) -> io::Result<Self> {
        let weights = Weights::open(file)?;
        let word_norm = LayerNorm::load(&weights, "deberta.embeddings")?;
        let mut positions = weights.model.tensor("deberta.encoder.rel_embeddings.weight")?;
        LayerNorm::load(&weights, "deberta.encoder")?.apply(&mut positions);
        let positions = Rounded::new(&positions, word_norm.width());
        let names: Vec<String> = (0..)
            .map(|index| format!("deberta.encoder.layer.{index}"))
            .take_while(|name| weights.model.contains(&format!("{name}.output.dense.bias")))
            .collect();
        Ok(Self {
            blocks: names
                .par_iter()
                .map(|name| Block::load(&weights, name, &positions))
                .collect::<io::Result<_>>()?,
            pooler: Dense::load(&weights, "pooler.dense")?,
            classifier: Dense::load(&weights, "classifier")?,
            word_norm,
            weights,
        })
    }

    /// One logit for each class. `tokens` starts with the classification token.
    pub fn classify(&self, tokens: &[u32]) -> io::Result<Vec<f32>> {
        let width = self.word_norm.width();
        let mut states = Vec::with_capacity(tokens.len() * width);
        for &token in tokens {
            let start = token as usize * width;
            states.extend(self.weights.model.elements(WORD_TABLE, start..start + width)?);
        }
        self.word_norm.apply(&mut states);

        let distances = Distances::new(tokens.len());
        for (index, block) in self.blocks.iter().enumerate() {
            // The classifier reads only the first token of the last block.
            let wanted = if index + 1 == self.blocks.len() { 1 } else { tokens.len() };
            states = block.apply(&states, wanted, &distances);
        }
        let mut pooled = self.pooler.apply(&Rounded::new(&states, width));
        Gelu {}.map_mut(&mut pooled);
        Ok(self.classifier.apply(&Rounded::new(&pooled, width)))
    }
}

struct Block {
    attention: Attention,
    merge: Dense,
    merge_norm: LayerNorm,
    expand: Dense,
    contract: Dense,
    contract_norm: LayerNorm,
}

impl Block {
    fn load(weights: &Weights, name: &str, positions: &Rounded) -> io::Result<Self> {
        Ok(Self {
            attention: Attention::load(weights, &format!("{name}.attention.self"), positions)?,
            merge: Dense::load(weights, &format!("{name}.attention.output.dense"))?,
            merge_norm: LayerNorm::load(weights, &format!("{name}.attention.output"))?,
            expand: Dense::load(weights, &format!("{name}.intermediate.dense"))?,
            contract: Dense::load(weights, &format!("{name}.output.dense"))?,
            contract_norm: LayerNorm::load(weights, &format!("{name}.output"))?,
        })
    }

    /// The next states of the first `wanted` tokens.
    fn apply(&self, states: &[f32], wanted: usize, distances: &Distances) -> Vec<f32> {
        let width = self.merge.outputs();
        let gathered = self.attention.apply(states, wanted, distances);
        let mut merged = self.merge.apply(&Rounded::new(&gathered, width));
        self.merge_norm.apply_to_sum(&mut merged, states);

        let mut expanded = self.expand.apply(&Rounded::new(&merged, width));
        Gelu {}.map_mut(&mut expanded);
        let mut next = self.contract.apply(&Rounded::new(&expanded, self.expand.outputs()));
        self.contract_norm.apply_to_sum(&mut next, &merged);
        next
    }
}
