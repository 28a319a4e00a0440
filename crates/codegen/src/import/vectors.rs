//! What is left of LLVM's vectors once their arithmetic is scalar: their components, and their bits as another type.

use std::ops::Range;

use assay_ir::{Binary, Cast, Emit, Type, Value};
use assay_llvm as llvm;

use super::{Importer, Result};

/// Which scalars of a vector belong to the component at a constant index. One past the end has no defined value.
pub(super) fn component_range(importer: &Importer, vector: llvm::Value, index: llvm::Value) -> Result<Range<usize>> {
    let index = index.as_int().or(index.is_undefined().then_some(0));
    let index = index.ok_or_else(|| importer.unsupported("this kind of subscript of a vector"))?;
    importer.member_range(vector.ty(), &[(index % vector.ty().part_count().unwrap_or(1)) as u32])
}

/// A `bitcast` to or from a vector. The first component has the lowest bits.
pub(super) fn regroup<'a>(importer: &mut Importer<'a>, cast: llvm::Value<'a>) -> Result<Vec<Value>> {
    let (parts, types) = (importer.value(cast.operand(0))?, importer.types(cast.ty())?);
    let (from, to) = (importer.program[parts[0]].ty.bits(), types[0].bits());
    let mut results = Vec::new();
    for (ty, start) in types.into_iter().zip((0..).step_by(to as usize)) {
        let mut bits = None;
        for place in start / from..=(start + to - 1) / from {
            let part = importer.cast(Cast::Bits, parts[place as usize], Type::Int(from));
            let part = shifted(importer, Binary::LShr, part, start.saturating_sub(place * from));
            let part = importer.resize(part, Type::Int(to), false);
            let part = shifted(importer, Binary::Shl, part, (place * from).saturating_sub(start));
            bits = Some(bits.map_or(part, |low| importer.binary(Binary::Or, low, part)));
        }
        results.extend(bits.map(|bits| importer.cast(Cast::Bits, bits, ty)));
    }
    Ok(results)
}

fn shifted(importer: &mut Importer, shift: Binary, value: Value, count: u32) -> Value {
    if count == 0 { value } else { importer.with_constant(shift, value, count.into()) }
}
