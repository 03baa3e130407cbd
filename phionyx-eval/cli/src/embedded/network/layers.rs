//! Dense layers in 8-bit integers, and layer normalisation.

use std::io;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::Matrix;
use rten_vecmath::{MinMax, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::weights::Weights;

/// How many columns [`spread_outliers`] mixes together. A power of two.
const MIXED_COLUMNS: usize = 64;

/// `input × weightsᵀ + bias`, with each row of the weights rounded to 8 bits.
pub struct Dense {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

/// The input of a [`Dense`] layer, with each row rounded to 8 bits on its own
/// scale, so that no token affects how another is rounded.
pub struct Rounded {
    values: Vec<u8>,
    scales: Vec<f32>,
    width: usize,
}

/// The byte that stands for zero in a [`Rounded`] row.
const ZERO: u8 = 128;

impl Rounded {
    pub fn new(rows: &[f32], width: usize) -> Self {
        let (values, scales) = round_rows(rows, width, 127.0, |byte| byte.wrapping_add(ZERO));
        Self { values, scales, width }
    }
}

impl Dense {
    pub fn load(weights: &Weights, name: &str) -> io::Result<Self> {
        let bias = weights.model.tensor(&format!("{name}.bias"))?;
        Ok(Self::new(&weights.matrix(name, bias.len())?, bias))
    }

    fn new(matrix: &[f32], bias: Vec<f32>) -> Self {
        let gemm = GemmExecutor::<u8, i8, i32>::new();
        // Without VNNI, x86 adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
        let limit = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let width = matrix.len() / bias.len();
        let (values, scales) = round_rows(matrix, width, limit, u8::cast_signed);
        let matrix = Matrix::from_data([bias.len(), width], values.as_slice());
        Self { weights: gemm.prepack_b(matrix.transposed()), scales, bias }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, input: &Rounded) -> Vec<f32> {
        let rows = input.scales.len();
        let mut sums = vec![0; rows * self.outputs()];
        GemmExecutor::<u8, i8, i32>::new()
            .gemm(
                &mut sums,
                GemmInputA::Unpacked(Matrix::from_data([rows, input.width], input.values.as_slice())),
                GemmInputB::Packed(&self.weights),
                GemmOptions {
                    a_quant: Some(QuantParams { zero_point: &vec![ZERO; rows] }),
                    ..GemmOptions::default()
                },
            )
            .expect("the layers of the pinned model fit each other");
        vectorised(
            #[inline(always)]
            || {
                // Collecting in place reuses the buffer of sums.
                let mut output: Vec<f32> = sums.into_iter().map(|sum| sum as f32).collect();
                for (row, row_scale) in output.chunks_mut(self.outputs()).zip(&input.scales) {
                    for ((value, scale), bias) in row.iter_mut().zip(&self.scales).zip(&self.bias) {
                        *value = *value * (row_scale * scale) + bias;
                    }
                }
                output
            },
        )
    }
}

/// Rounds each row to integers within `±limit`, and returns them with each row's scale.
fn round_rows<T: Copy + Default>(
    rows: &[f32],
    width: usize,
    limit: f32,
    from_twos_complement: impl Fn(u8) -> T,
) -> (Vec<T>, Vec<f32>) {
    // Adding 1.5 × 2²³ leaves the nearest integer in the low bits. Unlike a cast, it vectorises.
    const ROUNDER: f32 = 12_582_912.0;
    let mut values = vec![T::default(); rows.len()];
    let mut scales = Vec::with_capacity(rows.len() / width);
    let mut mixed = vec![0.0; width];
    vectorised(
        #[inline(always)]
        || {
            for (row, rounded) in rows.chunks(width).zip(values.chunks_mut(width)) {
                mixed.copy_from_slice(row);
                spread_outliers(&mut mixed);
                let (least, most) = MinMax::new(&mixed).dispatch();
                let step = most.max(-least).max(f32::EPSILON) / limit;
                let steps_per_unit = step.recip();
                for (byte, value) in rounded.iter_mut().zip(&mixed) {
                    *byte = from_twos_complement((value * steps_per_unit + ROUNDER).to_bits() as u8);
                }
                scales.push(step / (MIXED_COLUMNS as f32).sqrt());
            }
        },
    );
    (values, scales)
}

/// Applies a Walsh–Hadamard transform across a row.
///
/// A few of DeBERTa's activations are far larger than the rest, which would
/// round to nothing beside them. The transform shares each among several
/// columns. It is orthogonal, so applying it to both the weights and the input
/// changes their product only by a constant factor.
#[inline(always)]
fn spread_outliers(row: &mut [f32]) {
    let mut half = row.len() / MIXED_COLUMNS;
    while half < row.len() {
        for block in row.chunks_exact_mut(2 * half) {
            let (left, right) = block.split_at_mut(half);
            for (a, b) in left.iter_mut().zip(right) {
                (*a, *b) = (*a + *b, *a - *b);
            }
        }
        half *= 2;
    }
}

/// Runs `work` compiled for the widest vector instructions that this processor has.
fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;
        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}

pub struct LayerNorm {
    gain: Vec<f32>,
    bias: Vec<f32>,
}

impl LayerNorm {
    const EPSILON: f32 = 1e-7;

    pub fn load(weights: &Weights, name: &str) -> io::Result<Self> {
        Ok(Self {
            gain: weights.model.tensor(&format!("{name}.LayerNorm.weight"))?,
            bias: weights.model.tensor(&format!("{name}.LayerNorm.bias"))?,
        })
    }

    pub fn width(&self) -> usize {
        self.gain.len()
    }

    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.width() as f32;
        for row in rows.chunks_mut(self.width()) {
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + Self::EPSILON).sqrt().recip(),
                element_scale: Some(&self.gain),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }

    /// Adds `residual` to `rows`, then normalises them.
    pub fn apply_to_sum(&self, rows: &mut [f32], residual: &[f32]) {
        for (value, extra) in rows.iter_mut().zip(residual) {
            *value += extra;
        }
        self.apply(rows);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_does_not_drown_the_other_columns() {
        let width = 128;
        let mut input: Vec<f32> = (0..width).map(|i| (i as f32).sin()).collect();
        input[5] = 300.0;
        // The output ignores the outlier, and needs every small value.
        let mut weights: Vec<f32> = input.iter().map(|value| value / 64.0).collect();
        weights[5] = 0.0;
        let exact: f32 = input.iter().zip(&weights).map(|(x, w)| x * w).sum();

        let output = Dense::new(&weights, vec![2.0]).apply(&Rounded::new(&input, width));
        assert!((output[0] - (exact + 2.0)).abs() < 0.2, "{output:?} {exact}");
    }

    #[test]
    fn a_row_does_not_depend_on_its_neighbours() {
        let values: Vec<f32> = (0..64 * 3).map(|i| (i as f32).cos() * i as f32).collect();
        let dense = Dense::new(&values, vec![0.0; 3]);
        let together = dense.apply(&Rounded::new(&values, 64));
        assert_eq!(together[..3], dense.apply(&Rounded::new(&values[..64], 64)));
    }
}
