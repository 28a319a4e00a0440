//! Lays out the private variables that stay in memory.

use assay_engine::{BuildError, SIMD_WIDTH};
use assay_ir::{Event, Op, Program, Storage, Value};

/// Bytes per thread. A threadgroup's worth of it must fit in memory on every worker.
const MAX_BYTES: u64 = 512 << 10;

pub fn lay_out(program: &mut Program) -> Result<(), BuildError> {
    // Every offset and size that a slot is accessed with, or-ed together.
    let mut sizes = vec![4; program.slots.len()];
    for value in program.instructions().collect::<Vec<_>>() {
        let slot = program[value].args.first().and_then(|&origin| private_slot(program, origin));
        if let (Some(slot), Op::Load(access) | Op::Store(access)) = (slot, &mut program[value].op) {
            // On a GPU these are mostly registers, where a vector needs no more alignment than its components.
            let widest = access.fields.iter().map(|field| field.size).max().unwrap_or(1);
            access.alignment = access.alignment.min(widest);
            sizes[slot] |= access.fields.iter().fold(access.alignment, |all, field| all | field.offset | field.size);
        }
    }
    let mut bytes = 0;
    for (slot, sizes) in program.slots.iter_mut().zip(sizes) {
        if let Storage::Private { offset, granule } = &mut slot.storage {
            (*offset, *granule) = (bytes * SIMD_WIDTH as u64, 1 << sizes.trailing_zeros());
            bytes += slot.length.max(1).next_multiple_of(4);
        }
    }
    if bytes > MAX_BYTES {
        let feature = format!("more than {} KiB of private variables per thread", MAX_BYTES >> 10);
        return Err(BuildError::Unsupported { feature, position: program.locations[0].first().cloned() });
    }
    program.private_bytes = bytes * SIMD_WIDTH as u64;
    let escapes = program.instructions().any(|value| lets_escape(program, value));
    program.private_escapes = escapes;
    Ok(())
}

/// Whether an instruction does more with a private variable's origin than access memory through it.
fn lets_escape(program: &Program, value: Value) -> bool {
    if matches!(program[value].op, Op::Notice(Event::Variable(_))) {
        return false;
    }
    let is_access = program[value].op.is_access() || matches!(program[value].op, Op::Declare { .. });
    program[value].args.iter().skip(is_access.into()).any(|&arg| private_slot(program, arg).is_some())
}

fn private_slot(program: &Program, origin: Value) -> Option<usize> {
    program.slot_of(origin).filter(|&slot| matches!(program.slots[slot].storage, Storage::Private { .. }))
}
