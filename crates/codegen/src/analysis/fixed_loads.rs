//! Loads at a constant offset from where an argument is bound, such as those of a struct of parameters.
//!
//! One test before a dispatch can stand for the bounds checks of them all.

use assay_ir::{Mode, Op, Program, Value};

/// The slot and the offset of a load, if it is such a one, and aligned if the argument is.
pub fn fixed_place(program: &Program, load: Value) -> Option<(usize, u64)> {
    let (Op::Load(access), &[origin, offset]) = (&program[load].op, &program[load].args[..]) else { return None };
    let (slot, (start, bytes)) = (program.slot_of(origin)?, program.split_offset(offset));
    let bytes = u64::from(u32::try_from(bytes).ok()?);
    let is_fixed = program[start?].op == Op::Start(slot) && bytes.is_multiple_of(access.alignment);
    (is_fixed && !access.volatile && program.mode != Mode::Trace).then_some((slot, bytes))
}

/// By slot: where the furthest of those loads ends, or 0 if it has none.
pub fn fixed_extents(program: &Program) -> Vec<u64> {
    let mut extents = vec![0; program.slots.len()];
    for load in program.instructions() {
        if let (Some((slot, bytes)), Op::Load(access)) = (fixed_place(program, load), &program[load].op) {
            extents[slot] = extents[slot].max(bytes + access.extent());
        }
    }
    extents
}
