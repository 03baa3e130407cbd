//! DeBERTa's disentangled self-attention (He et al., arXiv:2006.03654).
//!
//! A score has three terms: query × key, query × the key's relative position,
//! and key × the query's relative position.

use std::io;

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_tensor::prelude::*;
use rten_vecmath::Softmax;

use super::layers::{Dense, Rounded};
use super::weights::Weights;

const HEAD_WIDTH: usize = 64;
/// Rows of the position table on each side of distance zero.
const BUCKETS: usize = 256;
/// The distance that falls in the last bucket.
const FARTHEST: f32 = 511.0;

pub struct Attention {
    query: Dense,
    key: Dense,
    value: Dense,
    /// The position table as queries and as keys. Neither depends on the input.
    position_queries: Vec<f32>,
    position_keys: Vec<f32>,
}

/// The rows of the position table that a sequence uses.
pub struct Distances {
    first_row: usize,
    rows: usize,
    /// Offsets from `first_row`, for query − key from `tokens − 1` down to `1 − tokens`.
    offsets: Vec<usize>,
}

impl Distances {
    pub fn new(tokens: usize) -> Self {
        let reach = tokens as isize - 1;
        let first_row = table_row(-reach);
        Self {
            first_row,
            rows: table_row(reach) - first_row + 1,
            offsets: (-reach..=reach).rev().map(|distance| table_row(distance) - first_row).collect(),
        }
    }
}

/// Near distances have a row each; far ones share rows on a logarithmic scale.
fn table_row(distance: isize) -> usize {
    let near = (BUCKETS / 2) as f32;
    let mut bucket = distance.abs() as f32;
    if bucket > near {
        bucket = ((bucket / near).ln() / (FARTHEST / near).ln() * (near - 1.0)).ceil() + near;
    }
    BUCKETS.saturating_add_signed(bucket as isize * distance.signum()).min(2 * BUCKETS - 1)
}

impl Attention {
    pub fn load(weights: &Weights, name: &str, positions: &Rounded) -> io::Result<Self> {
        let query = Dense::load(weights, &format!("{name}.query_proj"))?;
        let key = Dense::load(weights, &format!("{name}.key_proj"))?;
        Ok(Self {
            value: Dense::load(weights, &format!("{name}.value_proj"))?,
            position_queries: query.apply(positions),
            position_keys: key.apply(positions),
            query,
            key,
        })
    }

    /// What each of the first `wanted` tokens gathers from the whole sequence.
    pub fn apply(&self, states: &[f32], wanted: usize, distances: &Distances) -> Vec<f32> {
        let width = self.query.outputs();
        let input = Rounded::new(states, width);
        let queries = if wanted * width == states.len() {
            self.query.apply(&input)
        } else {
            self.query.apply(&Rounded::new(&states[..wanted * width], width))
        };
        let (keys, values) = (self.key.apply(&input), self.value.apply(&input));
        let used = distances.first_row * width..(distances.first_row + distances.rows) * width;

        let heads: Vec<Vec<f32>> = (0..width / HEAD_WIDTH)
            .into_par_iter()
            .map(|head| {
                let part = |rows| head_columns(rows, width, head);
                let (queries, keys) = (part(&queries), part(&keys));
                let mut scores = multiply(queries, keys.transposed());
                let by_query = multiply(queries, part(&self.position_keys[used.clone()]).transposed());
                let by_key = multiply(keys, part(&self.position_queries[used.clone()]).transposed());
                weigh(&mut scores, &by_query, &by_key, distances);
                let scores = Matrix::from_data([wanted, keys.size(0)], scores.as_slice());
                multiply(scores, part(&values))
            })
            .collect();

        let mut gathered = Vec::with_capacity(wanted * width);
        for token in 0..wanted {
            for head in &heads {
                gathered.extend_from_slice(&head[token * HEAD_WIDTH..][..HEAD_WIDTH]);
            }
        }
        gathered
    }
}

/// Adds both position terms to the content scores and turns each row into weights.
fn weigh(scores: &mut [f32], by_query: &[f32], by_key: &[f32], distances: &Distances) {
    let scale = (3.0 * HEAD_WIDTH as f32).sqrt().recip();
    let tokens = by_key.len() / distances.rows;
    let rows = scores.chunks_exact_mut(tokens).zip(by_query.chunks_exact(distances.rows));
    for (query, (row, of_query)) in rows.enumerate() {
        let offsets = &distances.offsets[tokens - 1 - query..];
        let of_keys = by_key.chunks_exact(distances.rows);
        for ((score, &offset), of_key) in row.iter_mut().zip(offsets).zip(of_keys) {
            *score = (*score + of_query[offset] + of_key[offset]) * scale;
        }
        Softmax::new_mut(row).dispatch();
    }
}

fn head_columns(rows: &[f32], width: usize, head: usize) -> Matrix<'_> {
    Matrix::from_data([rows.len() / width, width], rows)
        .slice((.., head * HEAD_WIDTH..(head + 1) * HEAD_WIDTH))
}

fn multiply(left: Matrix, right: Matrix) -> Vec<f32> {
    let mut product = vec![0.0; left.size(0) * right.size(1)];
    GemmExecutor::<f32>::new()
        .gemm(&mut product, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), GemmOptions::default())
        .expect("queries, keys and values have one width");
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_distances_are_exact_and_far_ones_share_rows() {
        assert_eq!([-128, -1, 0, 1, 128].map(table_row), [128, 255, 256, 257, 384]);
        assert_eq!([-511, -256, 256, 511].map(table_row), [1, 64, 448, 511]);
    }
}
