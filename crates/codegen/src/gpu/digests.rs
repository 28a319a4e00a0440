//! Hashes what each thread does in threadgroup memory, so that the runtime can tell which threadgroups use that alike.

use std::hash::{DefaultHasher, Hash, Hasher};

use assay_ir::{Block, Event, Op, Type};
use rustc_hash::FxHashSet;

use super::{Level, Writer, control};
use crate::text::Ty;

pub fn are_wanted(w: &Writer) -> bool {
    matches!(w.variant.level, Level::Footprints | Level::Representative)
        && w.program.slots.iter().any(|slot| slot.is_threadgroup)
}

/// Comes after a block's instructions. Of offsets that are a constant apart, one tells of all.
#[expect(clippy::wildcard_enum_match_arm, reason = "accesses are told by what they touch")]
pub fn add_block(w: &mut Writer, block: Block) {
    let (program, mut seen, mut sum) = (w.program, FxHashSet::default(), None);
    for &value in &program[block].body {
        let args = &program[value].args;
        let part = match program[value].op {
            Op::Notice(Event::Barrier { .. }) => args[0],
            _ if control::is_in_threadgroup_memory(program, value) && seen.insert(w.offsets.sum(args[1]).terms) => {
                args[1]
            }
            _ => continue,
        };
        // An offset with higher bits is out of bounds.
        let low = w.b.resize(&w.operand(part), Type::I32, false);
        let wide = w.b.resize(&low, Type::I64, false);
        let term = w.b.with_constant("mul", &wide, scrambled(value.0) | 1);
        sum = Some(w.b.binary("add", &sum.unwrap_or(Ty::I64.constant(scrambled(!block.0))), &term));
    }
    if let Some(sum) = sum {
        w.call_with_thread(Ty::VOID, "add_to_digest", &[&w.active.clone(), &sum]);
    }
}

fn scrambled(number: u32) -> u64 {
    let mut hasher = DefaultHasher::new();
    number.hash(&mut hasher);
    hasher.finish()
}
