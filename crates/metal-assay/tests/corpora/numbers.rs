//! Inputs and outputs in the three floating-point types, with their values as `f64`.

use half::{bf16, f16};
use metal_assay::Buffer;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F32,
    F16,
    Bf16,
}

/// Data as a kernel reads it, and exactly what it stands for.
pub struct Input {
    pub bytes: Vec<u8>,
    pub values: Vec<f64>,
}

pub fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    ChaCha8Rng::seed_from_u64(seed).random_iter().take(count).collect()
}

impl Float {
    pub const ALL: [Self; 3] = [Self::F32, Self::F16, Self::Bf16];

    /// As candle and llama.cpp write it in kernel names.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    /// The relative error of a short computation in this type.
    pub fn tolerance(self) -> f64 {
        match self {
            Self::F32 => 2e-5,
            Self::F16 => 4e-3,
            Self::Bf16 => 3e-2,
        }
    }

    /// Rounds the values to this type.
    pub fn input(self, values: impl IntoIterator<Item = f64>) -> Input {
        let encode = |value| match self {
            Self::F32 => (value as f32).to_le_bytes().to_vec(),
            Self::F16 => f16::from_f64(value).to_le_bytes().to_vec(),
            Self::Bf16 => bf16::from_f64(value).to_le_bytes().to_vec(),
        };
        let bytes: Vec<u8> = values.into_iter().flat_map(encode).collect();
        Input { values: self.decode(&bytes), bytes }
    }

    /// Values between -2 and 2.
    pub fn random(self, seed: u64, count: usize) -> Input {
        self.input(ChaCha8Rng::seed_from_u64(seed).random_iter().take(count).map(|unit: f64| 4.0 * unit - 2.0))
    }

    /// Full of NaN, so that an element that is never written cannot pass.
    pub fn output(self, gpu: &Gpu, count: usize) -> Output {
        Output { buffer: gpu.buffer(&vec![0xff_u8; count * self.size()]), ty: self }
    }

    fn decode(self, bytes: &[u8]) -> Vec<f64> {
        let value = |bytes| match self {
            Self::F32 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
            Self::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).to_f64(),
            Self::Bf16 => bytemuck::pod_read_unaligned::<bf16>(bytes).to_f64(),
        };
        bytes.chunks(self.size()).map(value).collect()
    }
}

pub struct Output {
    pub buffer: Buffer,
    ty: Float,
}

impl Output {
    pub fn values(&self) -> Vec<f64> {
        self.ty.decode(&self.buffer.to_vec())
    }

    #[track_caller]
    pub fn assert_close(&self, kernel: &str, want: &[f64]) {
        self.assert_within(kernel, want, self.ty.tolerance());
    }

    /// The tolerance is relative to each value plus the mean magnitude, since sums cancel.
    #[track_caller]
    pub fn assert_within(&self, kernel: &str, want: &[f64], tolerance: f64) {
        let got = self.values();
        assert_eq!(got.len(), want.len(), "the length of the output of {kernel}");
        let typical = want.iter().map(|value| value.abs()).sum::<f64>() / want.len() as f64;
        let close = |index: usize| (got[index] - want[index]).abs() <= tolerance * (want[index].abs() + typical);
        let wrong: Vec<_> = (0..got.len()).filter(|&index| !close(index)).collect();
        if let [first, ..] = wrong[..] {
            let (count, all) = (wrong.len(), got.len());
            panic!("{kernel} gave {} at {first}, not {}; {count} of {all} differ", got[first], want[first]);
        }
    }
}
