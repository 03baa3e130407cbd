//! Reads half-precision tensors from safetensors files, one at a time.
//!
//! More than half of the model is the word table, of which a case needs a few
//! rows. Reading on demand keeps it out of memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, f16};
use rten_tensor::Matrix;
use rten_vecmath::{ExtendInit, F16ToF32};
use serde::Deserialize;

/// Our changes to the pinned model's matrices, each as two thin factors. `bench/embedded/train.py` writes it.
const ADAPTER: &[u8] = include_bytes!("adapter.safetensors");

/// The pinned model, with the adapter.
pub struct Weights {
    pub model: Tensors<File>,
    adapter: Tensors<Cursor<&'static [u8]>>,
}

impl Weights {
    /// The caller has verified the checksum of `file`.
    pub fn open(file: File) -> io::Result<Self> {
        Ok(Self { model: Tensors::open(file)?, adapter: Tensors::open(Cursor::new(ADAPTER))? })
    }

    /// The matrix of a dense layer, with a row for each of its `outputs`.
    pub fn matrix(&self, layer: &str, outputs: usize) -> io::Result<Vec<f32>> {
        let mut matrix = self.model.tensor(&format!("{layer}.weight"))?;
        if self.adapter.contains(&format!("{layer}.up")) {
            let up = self.adapter.tensor(&format!("{layer}.up"))?;
            let down = self.adapter.tensor(&format!("{layer}.down"))?;
            let rank = up.len() / outputs;
            GemmExecutor::<f32>::new()
                .gemm(
                    &mut matrix,
                    GemmInputA::Unpacked(Matrix::from_data([outputs, rank], up.as_slice())),
                    GemmInputB::Unpacked(Matrix::from_data([rank, down.len() / rank], down.as_slice())),
                    GemmOptions { beta: 1.0, ..GemmOptions::default() },
                )
                .expect("the adapter fits the pinned model");
        }
        Ok(matrix)
    }
}

/// An open safetensors file.
pub struct Tensors<F> {
    file: Mutex<F>,
    tensors: HashMap<String, Entry>,
    data_start: u64,
}

/// The header's `__metadata__` entry has neither field.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

impl<F: Read + Seek> Tensors<F> {
    fn open(mut file: F) -> io::Result<Self> {
        let mut length = [0; 8];
        file.rewind()?;
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let mut header = Vec::new();
        (&mut file).take(length).read_to_end(&mut header)?;
        Ok(Self { tensors: serde_json::from_slice(&header)?, data_start: 8 + length, file: Mutex::new(file) })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// A whole tensor, in row-major order.
    pub fn tensor(&self, name: &str) -> io::Result<Vec<f32>> {
        self.elements(name, 0..self.entry(name)?.shape.iter().product())
    }

    /// A run of a tensor's elements.
    pub fn elements(&self, name: &str, range: Range<usize>) -> io::Result<Vec<f32>> {
        let start = self.data_start + self.entry(name)?.data_offsets[0] + 2 * range.start as u64;
        let mut bytes = vec![0; 2 * range.len()];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)?;
        }
        let (pairs, _) = bytes.as_chunks();
        let halves: Vec<f16> = pairs.iter().map(|&pair| f16::from_bits(u16::from_le_bytes(pair))).collect();
        let mut values = Vec::with_capacity(halves.len());
        values.extend_init(|spare| F16ToF32::new(&halves, &mut spare[..halves.len()]).dispatch());
        Ok(values)
    }

    fn entry(&self, name: &str) -> io::Result<&Entry> {
        self.tensors.get(name).ok_or_else(|| io::Error::other(format!("the file has no tensor `{name}`")))
    }
}
