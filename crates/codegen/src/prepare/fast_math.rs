//! Remembers what fast math allows, without letting LLVM do it.
//!
//! Unlike a marker, a flag survives every pass. So the two that matter become two others, which mean nothing on sums,
//! products and comparisons.

use assay_llvm::fast_math::{AFN, ARCP, NNAN, REASSOC};
use assay_llvm::{Opcode, Value};

pub fn disarm(instruction: Value) {
    use Opcode::*;
    let flags = instruction.fast_math_flags();
    if flags != 0 {
        let is_checked = matches!(instruction.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFCmp));
        let kept = [(REASSOC, AFN), (NNAN, ARCP)].into_iter().filter(|(flag, _)| is_checked && flags & flag != 0);
        instruction.set_fast_math_flags(kept.map(|(_, harmless)| harmless).sum());
    }
}

pub fn may_be_regrouped(instruction: Value) -> bool {
    instruction.fast_math_flags() & AFN != 0
}

pub fn assumes_finite(instruction: Value) -> bool {
    instruction.fast_math_flags() & ARCP != 0
}
