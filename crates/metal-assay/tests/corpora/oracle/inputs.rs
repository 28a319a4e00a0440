//! Seeded inputs for any kernel, from its reflection alone. Many are invalid, so the caller tries several.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use half::{bf16, f16};
use metal_assay::{
    ArgumentKind, Attribute, ComputePipelineState, DataType, Device, Finding, FunctionConstant, FunctionConstantValues,
    Kind, Layout, Scalar, Severity,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const DEVICE_BYTES: usize = 1 << 20;
/// Of a `constant` pointer, such as a shape.
const CONSTANT_ELEMENTS: usize = 512;
/// What the integers in `constant` memory are near, by attempt.
const SCALES: [u64; 8] = [64, 32, 4, 128, 2, 8, 256, 1];
const GROUPS: [[usize; 3]; 10] = [
    [512, 1, 1],
    [256, 1, 1],
    [64, 1, 1],
    [32, 2, 1],
    [32, 2, 2],
    [1024, 1, 1],
    [32, 1, 1],
    [256, 1, 1],
    [32, 4, 1],
    [8, 4, 2],
];

/// The values of an attempt, and a key that is equal for equal values.
pub fn constants(declared: &[FunctionConstant], attempt: u64) -> (Vec<u64>, FunctionConstantValues) {
    let (mut random, mut values) = (ChaCha8Rng::seed_from_u64(attempt / 8), FunctionConstantValues::new());
    let choose = |constant: &FunctionConstant| {
        let value: u64 = match constant.data_type.layout {
            Layout::Scalar(Scalar::Bool) => random.random_bool(0.4).into(),
            _ => *[1, 2, 4, 8].choose(&mut random).unwrap(),
        };
        values.set_at_index(&value.to_le_bytes()[..constant.data_type.size as usize], constant.index);
        value
    };
    (declared.iter().map(choose).collect(), values)
}

/// The scalars of a type, with their offsets.
fn scalars(data_type: &DataType) -> Vec<(usize, Scalar)> {
    let moved = |part, by: u64| scalars(part).into_iter().map(move |(offset, scalar)| (offset + by as usize, scalar));
    match &data_type.layout {
        &Layout::Scalar(scalar) => vec![(0, scalar)],
        &Layout::Vector(scalar, count) => {
            (0..count as usize).map(|index| (index * scalar.size() as usize, scalar)).collect()
        }
        Layout::Array(element, count) => (0..*count).flat_map(|index| moved(element, index * element.size)).collect(),
        Layout::Struct(members) => members.iter().flat_map(|member| moved(&member.data_type, member.offset)).collect(),
        Layout::Pointer(_) | Layout::Opaque => Vec::new(),
    }
}

/// The bytes of `count` elements. `integer` is given random bits.
fn elements(data_type: &DataType, count: usize, start: usize, integer: impl Fn(u64) -> u64) -> Vec<u8> {
    static BITS: LazyLock<Vec<u64>> =
        LazyLock::new(|| ChaCha8Rng::seed_from_u64(2).random_iter().take(100_003).collect());
    let (size, scalars) = (data_type.size.max(1) as usize, scalars(data_type));
    let (mut bytes, mut bits) = (vec![0; count * size], BITS.iter().cycle().skip(start % BITS.len()));
    for element in bytes.chunks_mut(size) {
        for (&(offset, scalar), &bits) in scalars.iter().zip(&mut bits) {
            let real = bits as i32 as f32 / (1 << 29) as f32;
            let value = match scalar {
                Scalar::Bool => bits & 1,
                Scalar::Float => real.to_bits().into(),
                Scalar::Half => f16::from_f32(real).to_bits().into(),
                Scalar::Bfloat => bf16::from_f32(real).to_bits().into(),
                _ => integer(bits),
            };
            element[offset..][..scalar.size() as usize].copy_from_slice(&value.to_le_bytes()[..scalar.size() as usize]);
        }
    }
    bytes
}

struct Input {
    name: String,
    index: usize,
    data_type: DataType,
    bytes: Vec<u8>,
}

pub struct Inputs {
    buffers: Vec<Input>,
    group: [usize; 3],
}

pub struct Outcome {
    pub kinds: BTreeSet<Kind>,
    pub has_errors: bool,
    contents: Vec<Vec<u8>>,
    /// The first buffer that has changed, and its last byte that has.
    pub changed: Option<(usize, usize)>,
}

impl Inputs {
    pub fn new(pipeline: &ComputePipelineState, attempt: u64) -> Self {
        let (mut random, arguments) = (ChaCha8Rng::seed_from_u64(attempt), pipeline.function().arguments());
        let scale = SCALES[attempt as usize % SCALES.len()];
        let input = |argument: &metal_assay::Argument| {
            let ArgumentKind::Buffer { index, constant, reference, .. } = argument.kind else { return None };
            let (data_type, start) = (argument.data_type.clone(), random.random_range(0..1 << 20));
            // Sizes that differ show a member at the wrong offset. Random integers are seldom valid indices.
            let size = |bits: u64| if attempt < 16 { scale >> (bits & 1) } else { scale }.max(1);
            let bytes = match (constant || reference, attempt % 3) {
                (true, _) => elements(&data_type, if reference { 1 } else { CONSTANT_ELEMENTS }, start, size),
                (_, 0) => elements(&data_type, DEVICE_BYTES / data_type.size.max(1) as usize, start, |bits| bits),
                _ => elements(&data_type, DEVICE_BYTES / data_type.size.max(1) as usize, start, |bits| bits % 8),
            };
            Some(Input { name: argument.name.clone(), index: index as usize, data_type, bytes })
        };
        let buffers = arguments.iter().filter_map(input).collect();
        // A kernel that declares a limit is written for that many threads.
        let (limit, mut group) = (pipeline.max_total_threads_per_threadgroup(), *GROUPS.choose(&mut random).unwrap());
        let takes = |wanted| arguments.iter().any(|it| it.kind == ArgumentKind::Attribute(wanted));
        if limit < 1024 && (takes(Attribute::ThreadgroupPositionInGrid) || limit < group.iter().product()) {
            group = if attempt.is_multiple_of(2) { [limit, 1, 1] } else { [32, limit.div_ceil(32), 1] };
        }
        Self { buffers, group }
    }

    /// Cuts a buffer off before the element that has this byte.
    pub fn shorten(&mut self, place: Option<(usize, usize)>) {
        let (buffer, byte) = place.unwrap();
        let Input { data_type, bytes, .. } = &mut self.buffers[buffer];
        bytes.truncate((byte / data_type.size as usize).max(1) * data_type.size as usize);
    }

    /// Runs one threadgroup.
    pub fn run(&self, device: &Device, pipeline: &ComputePipelineState) -> Outcome {
        let buffers =
            Vec::from_iter(self.buffers.iter().map(|input| device.make_buffer_with_data(&input.bytes).unwrap()));
        let commands = device.make_command_queue().make_command_buffer();
        let encoder = commands.make_compute_command_encoder();
        encoder.set_compute_pipeline_state(pipeline);
        self.buffers.iter().zip(&buffers).for_each(|(input, buffer)| encoder.set_buffer(buffer, 0, input.index));
        for argument in pipeline.function().arguments() {
            if let ArgumentKind::Threadgroup { index } = argument.kind {
                encoder.set_threadgroup_memory_length(4096, index as usize);
            }
        }
        encoder.dispatch_threadgroups(1, self.group);
        encoder.end_encoding();
        let has_errors = commands.commit().and_then(|()| commands.wait_until_completed()).is_err();
        // Optimised code has other registers, and no longer shows that threads go past their last barriers.
        let may_differ = |it: &Finding| matches!(it.kind, Kind::RegisterPressure | Kind::BarrierDivergence);
        let is_compared = |it: &Finding| it.is_error() || it.severity == Severity::Warning && !may_differ(it);
        let findings = commands.findings().into_iter().filter(is_compared);
        let contents = Vec::from_iter(buffers.iter().map(|buffer| buffer.to_vec::<u8>()));
        let last_change = |(place, after): (usize, &Vec<u8>)| {
            let before = &self.buffers[place].bytes;
            (before != after).then(|| (place, before.iter().zip(after).rposition(|(old, new)| old != new).unwrap()))
        };
        let changed = contents.iter().enumerate().find_map(last_change);
        Outcome { kinds: findings.map(|finding| finding.kind).collect(), has_errors, contents, changed }
    }
}

impl Outcome {
    /// All NaNs count as one, since the order of an operator's operands picks their bits.
    pub fn same_as(&self, apples: &Self, inputs: &Inputs) -> Result<(), String> {
        if self.kinds != apples.kinds {
            return Err(format!("the findings are {:?}, and for Apple's {:?}", self.kinds, apples.kinds));
        }
        let triples = inputs.buffers.iter().zip(&self.contents).zip(&apples.contents);
        for ((Input { name, data_type, .. }, own), other) in triples.filter(|((_, own), other)| own != other) {
            let (size, scalars) = (data_type.size as usize, scalars(data_type));
            for (index, pair) in own.chunks(size).zip(other.chunks(size)).enumerate() {
                for &(offset, scalar) in &scalars {
                    let bits = [pair.0, pair.1].map(|element| {
                        element[offset..][..scalar.size() as usize]
                            .iter()
                            .rev()
                            .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                    });
                    if bits[0] != bits[1] && !bits.iter().all(|&bits| is_nan(scalar, bits)) {
                        return Err(format!("{name}[{index}] is {:#x}, and for Apple's {:#x}", bits[0], bits[1]));
                    }
                }
            }
        }
        Ok(())
    }
}

fn is_nan(scalar: Scalar, bits: u64) -> bool {
    match scalar {
        Scalar::Float => f32::from_bits(bits as u32).is_nan(),
        Scalar::Half => f16::from_bits(bits as u16).is_nan(),
        Scalar::Bfloat => bf16::from_bits(bits as u16).is_nan(),
        _ => false,
    }
}
