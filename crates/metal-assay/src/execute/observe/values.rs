//! Bytes as the text of a value.

use assay_engine::SIMD_WIDTH;
use assay_module::{DataType, Layout, Scalar};
use half::{bf16, f16};

/// What stands for a value that has not been set.
pub(super) const UNSET: &str = "?";
/// How many elements of an array are spelled out.
pub(super) const MAX_ELEMENTS: usize = 16;

/// The number that some bytes make, if all are known.
pub(super) fn bits(bytes: &[Option<u8>]) -> Option<u64> {
    bytes.iter().rev().try_fold(0, |bits, &byte| Some(bits << 8 | u64::from(byte?)))
}

pub(super) fn signed(bits: u64, size: u64) -> i64 {
    let unused = 64 - 8 * size.clamp(1, 8);
    (bits << unused) as i64 >> unused
}

pub(super) fn scalar(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Uchar | Scalar::Ushort | Scalar::Uint | Scalar::Ulong => bits.to_string(),
        Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long => signed(bits, scalar.size()).to_string(),
        Scalar::Half => format!("{:?}", f16::from_bits(bits as u16)),
        Scalar::Bfloat => format!("{:?}", bf16::from_bits(bits as u16)),
        Scalar::Float => format!("{:?}", f32::from_bits(bits as u32)),
    }
}

/// Where the type is not known, the bits are read both ways, unless they make no ordinary float.
pub(super) fn untyped(bits: u64, size: u64) -> String {
    let (integer, half, float) = (signed(bits, size), f16::from_bits(bits as u16), f32::from_bits(bits as u32));
    match size {
        2 if half.is_normal() => format!("{half:?} as half, {integer} as short"),
        4 if float.is_normal() || float.is_infinite() => format!("{float:?} as float, {integer} as int"),
        _ => integer.to_string(),
    }
}

/// The type of the elements, if it is a `simdgroup_matrix`.
pub(super) fn matrix_element(data_type: &DataType) -> Option<Scalar> {
    Scalar::named(data_type.name.strip_prefix("simdgroup_matrix<")?.split(',').next()?)
}

/// Eight rows, each on a line of its own. `pair` gives the two elements that a lane holds.
pub(super) fn matrix(element: Scalar, pair: impl Fn(usize) -> Vec<Option<u8>>) -> String {
    let mut cells = [const { [const { String::new() }; 8] }; 8];
    for lane in 0..SIMD_WIDTH {
        let (row, column) = (lane >> 2 & 4 | lane >> 1 & 3, lane >> 1 & 4 | lane << 1 & 2);
        for (cell, bytes) in cells[row][column..].iter_mut().zip(pair(lane).chunks(element.size() as usize).take(2)) {
            *cell = bits(bytes).map_or(UNSET.into(), |bits| scalar(element, bits));
        }
    }
    let width = cells.as_flattened().iter().map(String::len).max().unwrap_or(0);
    cells
        .iter()
        .map(|row| format!("\n  [{}]", row.each_ref().map(|cell| format!("{cell:>width$}")).join(", ")))
        .collect()
}

/// The name, the offset and the type of some of the components, elements or members of a type.
pub(super) fn parts(data_type: &DataType, wanted: std::ops::Range<u64>) -> Vec<(String, u64, DataType)> {
    match &data_type.layout {
        _ if matrix_element(data_type).is_some() => Vec::new(),
        &Layout::Vector(kind, count) => {
            let own =
                DataType::new(&format!("{kind:?}").to_lowercase(), kind.size(), kind.size(), Layout::Scalar(kind));
            let name = |index: u64| {
                if count <= 4 { format!(".{}", &"xyzw"[index as usize..][..1]) } else { format!("[{index}]") }
            };
            (wanted.start..wanted.end.min(count.into()))
                .map(|index| (name(index), index * own.size, own.clone()))
                .collect()
        }
        Layout::Array(element, count) => (wanted.start..wanted.end.min(*count))
            .map(|index| (format!("[{index}]"), index * element.size, (**element).clone()))
            .collect(),
        Layout::Struct(members) => {
            let own = members.iter().take(wanted.end.try_into().unwrap_or(usize::MAX)).skip(wanted.start as usize);
            // The library's own members begin with two underscores.
            own.map(|member| {
                (format!(".{}", member.name.trim_start_matches("__")), member.offset, member.data_type.clone())
            })
            .collect()
        }
        Layout::Scalar(_) | Layout::Pointer(_) | Layout::Opaque => Vec::new(),
    }
}

/// How many such parts a type has.
pub(super) fn part_count(data_type: &DataType) -> u64 {
    match &data_type.layout {
        _ if matrix_element(data_type).is_some() => 0,
        Layout::Vector(_, count) => (*count).into(),
        Layout::Array(_, count) => *count,
        Layout::Struct(members) => members.len() as u64,
        Layout::Scalar(_) | Layout::Pointer(_) | Layout::Opaque => 0,
    }
}
