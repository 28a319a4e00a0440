//! Kernels of llama.cpp, at the widths of a model with eight billion weights.

use std::path::Path;

use anyhow::{Result, ensure};
use bytemuck::NoUninit;
use half::f16;
use metal_assay::{Buffer, CompileOptions, ComputePipelineState, Device, FunctionConstantValues, Options};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::assay::submit;
use crate::fields::Fields;

pub const WIDTH: usize = 4096;
pub const HEAD_WIDTH: usize = 128;

pub struct Kernel {
    pub title: String,
    file: &'static str,
    /// Whether it is llama.cpp's version for the tensor API, on an M5.
    has_tensors: bool,
    name: String,
    constants: FunctionConstantValues,
    fields: Fields,
    /// The buffers from index 1 on. The last is also bound to the indices that are left before the output's.
    pub inputs: Vec<Vec<u8>>,
    output_index: usize,
    pub output_floats: usize,
    threadgroup_memory: usize,
    pub threadgroups: [usize; 2],
    threadgroup: [usize; 2],
    /// The multiplications and additions that it must do.
    pub operations: usize,
    /// The arguments that have kernels/ggml.c do the same.
    pub for_ggml: String,
}

impl Kernel {
    /// The bytes that the kernel must read or write.
    pub fn bytes(&self) -> usize {
        self.inputs.iter().map(Vec::len).sum::<usize>() + 4 * self.output_floats
    }
}

#[derive(Clone, Copy)]
pub enum Weights {
    F16,
    Q4,
}

impl Weights {
    /// The format's name in ggml, and the elements and the bytes of a block.
    fn name_and_block(self) -> (&'static str, (usize, usize)) {
        match self {
            Self::F16 => ("f16", (1, 2)),
            Self::Q4 => ("q4_0", (32, 18)),
        }
    }

    fn random(self, rows: usize) -> Vec<u8> {
        let (Self::Q4, (_, (length, size))) = (self, self.name_and_block()) else { return halves(0, rows * WIDTH) };
        let mut blocks = vec![0; rows * WIDTH / length * size];
        ChaCha8Rng::seed_from_u64(0).fill(&mut blocks[..]);
        blocks.chunks_mut(size).for_each(|block| block[..2].copy_from_slice(&f16::from_f32(0.01).to_le_bytes()));
        blocks
    }
}

pub struct Loaded<'a> {
    kernel: &'a Kernel,
    pub device: Device,
    pipeline: ComputePipelineState,
    parameters: Vec<u8>,
    inputs: Vec<Buffer>,
    pub output: Buffer,
}

impl<'a> Loaded<'a> {
    pub fn new(kernel: &'a Kernel, sources: &Path, mut options: Options) -> Result<Self> {
        let mut compile = CompileOptions::default();
        if kernel.has_tensors {
            options.set("device", "m5")?;
            compile.defines.push(("GGML_METAL_HAS_TENSOR".into(), "1".into()));
        }
        let (device, metal) = (Device::new(options)?, sources.join("ggml-metal"));
        let file = metal.join("kernels").join(kernel.file);
        compile.include = vec![metal, sources.to_owned()];
        let library = device.make_library_from_files(&[file], &compile)?;
        let function = library.make_function_with_constants(&kernel.name, &kernel.constants)?;
        Ok(Self {
            kernel,
            pipeline: device.make_compute_pipeline_state(&function)?,
            parameters: kernel.fields.encode(&function.arguments()[0].data_type),
            inputs: kernel.inputs.iter().map(|bytes| device.make_buffer_with_data(bytes)).collect::<Result<_, _>>()?,
            output: device.make_buffer(4 * kernel.output_floats)?,
            device,
        })
    }

    pub fn run(&self, threadgroups: [usize; 2], count: usize) -> Result<()> {
        submit(&self.device.make_command_queue(), |encoder| {
            encoder.set_compute_pipeline_state(&self.pipeline);
            encoder.set_bytes(&self.parameters, 0);
            for index in 1..self.kernel.output_index {
                encoder.set_buffer(&self.inputs[index.min(self.inputs.len()) - 1], 0, index);
            }
            encoder.set_buffer(&self.output, 0, self.kernel.output_index);
            encoder.set_threadgroup_memory_length(self.kernel.threadgroup_memory, 0);
            (0..count).for_each(|_| encoder.dispatch_threadgroups(threadgroups, self.kernel.threadgroup));
        })
    }

    /// Within a part of the largest result. Where `wanted` has a zero, any result will do.
    pub fn ensure_like(&self, wanted: &[f32], tolerance: f32) -> Result<()> {
        let got = self.output.to_vec::<f32>();
        let largest = wanted.iter().fold(0f32, |largest, value| largest.max(value.abs()));
        let is_close = |(got, wanted): (&f32, &f32)| *wanted == 0.0 || (got - wanted).abs() <= largest * tolerance;
        ensure!(largest > 0.0 && got.iter().zip(wanted).all(is_close), "{} gives other results", self.kernel.name);
        Ok(())
    }
}

fn reals(seed: u64, count: usize) -> impl Iterator<Item = f32> {
    ChaCha8Rng::seed_from_u64(seed).random_iter::<f32>().take(count).map(|unit| unit - 0.5)
}

fn floats(seed: u64, count: usize) -> Vec<u8> {
    reals(seed, count).flat_map(f32::to_le_bytes).collect()
}

fn halves(seed: u64, count: usize) -> Vec<u8> {
    reals(seed, count).flat_map(|real| f16::from_f32(real).to_le_bytes()).collect()
}

fn set<T: NoUninit>(constants: &mut FunctionConstantValues, values: &[(u32, T)]) {
    for &(index, value) in values {
        constants.set_at_index(&[value], index);
    }
}

fn constants<T: NoUninit>(numbers: &[(u32, T)], flags_that_are_off: &[u32]) -> FunctionConstantValues {
    let mut constants = FunctionConstantValues::new();
    set(&mut constants, numbers);
    set(&mut constants, &Vec::from_iter(flags_that_are_off.iter().map(|&index| (index, false))));
    constants
}

/// The arguments for multiplying some vectors by weights in blocks of `length` elements and `size` bytes.
fn product_fields(rows: usize, (length, size): (usize, usize), vectors: usize) -> Fields {
    Fields::default()
        .blocks("0", [WIDTH, rows, 1, 1], size, length)
        .tensor("1", [WIDTH, vectors, 1, 1], 4)
        .tensor("", [rows, vectors, 1, 1], 4)
        .integers("r2 r3", [1, 1])
}

pub fn mat_vec(rows: usize) -> Kernel {
    Kernel {
        title: format!("Q4_0 mat-vec, {rows} x {WIDTH}"),
        file: "mul_mv.metal",
        has_tensors: false,
        name: "kernel_mul_mv_q4_0_f32".into(),
        constants: constants(&[(600, 2i16), (602, 1), (603, 1), (604, 1)], &[605]),
        fields: product_fields(rows, Weights::Q4.name_and_block().1, 1),
        operations: 2 * rows * WIDTH,
        for_ggml: format!("q4_0 {rows} {WIDTH} 1"),
        inputs: vec![Weights::Q4.random(rows), floats(1, WIDTH)],
        output_index: 3,
        output_floats: rows,
        threadgroup_memory: 0,
        threadgroups: [rows / 8, 1],
        threadgroup: [32, 2],
    }
}

pub fn mat_mat(weights: Weights, rows: usize, tokens: usize) -> Kernel {
    let (name, block) = weights.name_and_block();
    Kernel {
        title: format!("{} mat-mat, {rows} x {WIDTH} x {tokens}", name.to_uppercase()),
        file: "mul_mm.metal",
        has_tensors: false,
        name: format!("kernel_mul_mm_{name}_f32"),
        constants: constants(&[(702, 1i16), (703, 1), (704, 1), (705, 1)], &[700, 701]),
        fields: product_fields(rows, block, tokens),
        operations: 2 * rows * WIDTH * tokens,
        for_ggml: format!("{name} {rows} {WIDTH} {tokens}"),
        inputs: vec![weights.random(rows), floats(1, tokens * WIDTH)],
        output_index: 3,
        output_floats: rows * tokens,
        threadgroup_memory: 6144,
        threadgroups: [tokens / 32, rows / 64],
        threadgroup: [32, 4],
    }
}

pub fn tensor_mat_mat(weights: Weights, rows: usize, tokens: usize) -> Kernel {
    let plain = mat_mat(weights, rows, tokens);
    Kernel {
        title: format!("{}, with tensors", plain.title),
        has_tensors: true,
        threadgroup_memory: 4096,
        threadgroups: [tokens / 128, rows / 64],
        ..plain
    }
}

/// Flash attention with no mask, sinks, bias, soft cap or padding.
pub fn attention(tokens: usize, heads: usize) -> Kernel {
    let (shared_heads, width) = (heads / 4, HEAD_WIDTH);
    let cache = [width, tokens, shared_heads, 1];
    Kernel {
        title: format!("Flash attention, {heads} heads x {tokens} x {tokens} x {width}"),
        file: "fa_f16.metal",
        has_tensors: false,
        name: "kernel_flash_attn_ext_f16_dk128_dv128".into(),
        constants: constants(&[(320, width as i32), (321, width as i32), (322, 4)], &[300, 301, 302, 303, 304, 310]),
        fields: Fields::default()
            .tensor("0", [width, tokens, heads, 1], 4)
            .tensor("1", cache, 2)
            .tensor("2", cache, 2)
            .tensor("3", [tokens, tokens, 1, 1], 2)
            .tensor("", [width, heads, tokens, 1], 4)
            .integers("ne_12_2 ne_12_3 ns10 ns20", [shared_heads, 1, width, width])
            .numbers("scale", [(width as f64).sqrt().recip()]),
        operations: 4 * heads * tokens * tokens * width,
        for_ggml: format!("attention {tokens} {width} {heads} {shared_heads}"),
        inputs: vec![
            floats(0, heads * tokens * width),
            halves(1, cache.iter().product()),
            halves(2, cache.iter().product()),
        ],
        output_index: 8,
        output_floats: heads * tokens * width,
        threadgroup_memory: 2 * 8 * (3 * width + 4 * 64),
        threadgroups: [tokens / 8, heads],
        threadgroup: [32, 4],
    }
}
