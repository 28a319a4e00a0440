//! What a tensor is made from, and Metal's rules for that.

use crate::ResourceOptions;

pub(super) const MAX_RANK: usize = 16;
/// The elements in a block of a packed type, and the bytes that its start and its rows are aligned to.
const PACKED_BLOCK: usize = 32;
const PACKED_ALIGNMENT: usize = 128;
const MACHINE_LEARNING_ALIGNMENT: usize = 64;

/// The counterpart of `MTLTensorDataType`, with its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum TensorDataType {
    #[default]
    Float32 = 3,
    Float16 = 16,
    Bfloat16 = 121,
    Int8 = 45,
    Uint8 = 49,
    Int16 = 37,
    Uint16 = 41,
    Int32 = 29,
    Uint32 = 33,
    Int4 = 143,
    Uint4 = 144,
}

impl TensorDataType {
    /// Each type, with its name in a kernel.
    pub const NAMES: [(&str, Self); 11] = [
        ("float", Self::Float32),
        ("half", Self::Float16),
        ("bfloat", Self::Bfloat16),
        ("char", Self::Int8),
        ("uchar", Self::Uint8),
        ("short", Self::Int16),
        ("ushort", Self::Uint16),
        ("int", Self::Int32),
        ("uint", Self::Uint32),
        ("int4b_format", Self::Int4),
        ("uint4b_format", Self::Uint4),
    ];

    /// Its name in a kernel.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, known)| *known == self).expect("every type has a name").0
    }

    /// The bits of one element.
    pub fn bits(self) -> usize {
        match self {
            Self::Int4 | Self::Uint4 => 4,
            Self::Int8 | Self::Uint8 => 8,
            Self::Float16 | Self::Bfloat16 | Self::Int16 | Self::Uint16 => 16,
            Self::Float32 | Self::Int32 | Self::Uint32 => 32,
        }
    }

    pub(super) fn is_packed(self) -> bool {
        self.bits() < 8
    }

    /// The bytes of so many elements. It saturates, and no memory is that large.
    pub(super) fn bytes(self, elements: usize) -> usize {
        elements.checked_mul(self.bits()).map_or(usize::MAX, |bits| bits.div_ceil(8))
    }
}

/// The counterpart of `MTLTensorUsage`: the encoders that may use a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct TensorUsage {
    pub compute: bool,
    pub render: bool,
    pub machine_learning: bool,
}

/// The counterpart of `MTLTensorDescriptor`. Dimension 0 is the contiguous one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorDescriptor {
    /// A row-major matrix of M rows and K columns has `[K, M]`.
    pub dimensions: Vec<usize>,
    /// In elements, and only for a tensor in a buffer. Without them, its elements have no gaps.
    pub strides: Option<Vec<usize>>,
    /// The type of its elements.
    pub data_type: TensorDataType,
    /// A kernel needs `compute`.
    pub usage: TensorUsage,
    /// A tensor in a buffer has the buffer's instead.
    pub resource_options: ResourceOptions,
}

impl TensorDescriptor {
    /// A shared, tracked tensor for kernels.
    pub fn new(data_type: TensorDataType, dimensions: &[usize]) -> Self {
        let usage = TensorUsage { compute: true, render: true, machine_learning: false };
        Self { dimensions: dimensions.into(), strides: None, data_type, usage, resource_options: Default::default() }
    }

    /// The bytes that a tensor takes when the device makes it.
    pub fn byte_length(&self) -> usize {
        self.data_type.bytes(span(&self.dimensions, &self.own_strides()))
    }

    /// The strides that the device chooses.
    pub(super) fn own_strides(&self) -> Vec<usize> {
        let row_step = if self.data_type.is_packed() { PACKED_ALIGNMENT * 8 / self.data_type.bits() } else { 1 };
        let mut padded = self.dimensions.clone();
        padded.iter_mut().take(1).for_each(|row| *row = row.div_ceil(row_step).saturating_mul(row_step));
        dense_strides(&padded)
    }

    /// The rule that its dimensions break, if any.
    pub(super) fn fault(&self) -> Option<String> {
        let dimensions = &self.dimensions;
        if dimensions.len() > MAX_RANK {
            Some(format!("a tensor has at most {MAX_RANK} dimensions, not {}", dimensions.len()))
        } else if dimensions.iter().any(|&extent| extent.cast_signed() <= 0) {
            let signed = Vec::from_iter(dimensions.iter().map(|extent| extent.cast_signed()));
            Some(format!("each dimension of a tensor is at least 1, but these are {signed:?}"))
        } else if self.data_type.is_packed() && dimensions.first().is_none_or(|row| row % PACKED_BLOCK != 0) {
            Some(format!(
                "the first dimension of a packed tensor is a multiple of {PACKED_BLOCK}, unlike {dimensions:?}"
            ))
        } else {
            None
        }
    }

    /// The rule that it breaks with these strides, at this offset of a buffer.
    pub(super) fn fault_in_buffer(&self, strides: &[usize], offset: usize) -> Option<String> {
        let Self { dimensions, data_type, .. } = self;
        if let Some(fault) = stride_fault(dimensions, strides) {
            return Some(fault);
        }
        let row = strides.get(1).map_or(0, |&stride| data_type.bytes(stride));
        let alignment = if data_type.is_packed() { PACKED_ALIGNMENT } else { data_type.bytes(1) };
        let is_dense = (2..strides.len()).all(|it| strides[it] == strides[it - 1].saturating_mul(dimensions[it - 1]));
        if strides.first().is_some_and(|&first| first != 1) {
            Some(format!(
                "the first stride of a tensor is 1, as that dimension is the contiguous one, unlike {strides:?}"
            ))
        } else if !offset.is_multiple_of(alignment) || !row.is_multiple_of(alignment) {
            let name = data_type.name();
            Some(format!(
                "a tensor of `{name}` is aligned to {alignment} bytes, but has the offset {offset} and rows of {row}"
            ))
        } else if self.usage.machine_learning
            && (offset != 0 || !row.is_multiple_of(MACHINE_LEARNING_ALIGNMENT) || !is_dense)
        {
            Some(format!(
                "a tensor for machine learning has the offset 0, rows of a multiple of {MACHINE_LEARNING_ALIGNMENT} \
                 bytes, and no other gaps"
            ))
        } else {
            None
        }
    }
}

pub(super) fn dense_strides(dimensions: &[usize]) -> Vec<usize> {
    let next = |stride: &mut usize, &extent: &usize| Some(std::mem::replace(stride, stride.saturating_mul(extent)));
    dimensions.iter().scan(1, next).collect()
}

/// The elements from the first to the last, with the gaps between them.
pub(super) fn span(dimensions: &[usize], strides: &[usize]) -> usize {
    let reach = |(extent, &stride): (&usize, &usize)| extent.saturating_sub(1).saturating_mul(stride);
    if dimensions.contains(&0) { 0 } else { dimensions.iter().zip(strides).map(reach).fold(1, usize::saturating_add) }
}

/// Why these are no strides for these dimensions.
pub(super) fn stride_fault(dimensions: &[usize], strides: &[usize]) -> Option<String> {
    let overlaps = |it: usize| strides[it] < strides[it - 1].saturating_mul(dimensions[it - 1]);
    if strides.len() != dimensions.len() {
        Some(format!("the dimensions {dimensions:?} need as many strides, unlike {strides:?}"))
    } else if strides.iter().any(|&stride| stride.cast_signed() <= 0) || (1..strides.len()).any(overlaps) {
        Some(format!("with the strides {strides:?}, the dimensions {dimensions:?} overlap: the innermost comes first"))
    } else {
        None
    }
}
