//! Asks LLVM to unroll the loops that index a private array, as a GPU's compiler does to keep it in registers.
//! For a GPU it also asks that of short loops that are small or multiply matrices, whose passes can then be joined.
//!
//! On a CPU an array is as fast, and far quicker to compile, unless it hides where pointers lead.

use assay_llvm::{BasicBlock, Module, Opcode, Type, Value};
use assay_module::INTRINSIC_PREFIX;
use rustc_hash::FxHashSet;

use super::{derivation, root};

/// A longer array would not fit in registers anyway.
const MAX_BYTES: u64 = 1 << 10;
const MAX_POINTER_BYTES: u64 = 64;
/// The highest limit of a short loop's counter.
const MAX_LIMIT: u64 = 16;
/// The most instructions in a small one.
const MAX_SMALL: usize = 48;

pub fn request(module: &Module, function: Value, only_pointers: bool) {
    let is_small_variable = |pointer: Value| {
        let ty = pointer.allocated_type();
        let mut levels = std::iter::successors(ty, |ty| ty.is_array().then(|| ty.part(0)));
        ty.is_some_and(|ty| module.layout().size(ty) <= if only_pointers { MAX_POINTER_BYTES } else { MAX_BYTES })
            && (!only_pointers || levels.any(Type::is_pointer))
    };
    let indexes_array =
        |&gep: &Value| gep.opcode() == Some(Opcode::LLVMGetElementPtr) && is_small_variable(root(module, gep).0);
    let steps = function.instructions().into_iter().filter(indexes_array).flat_map(derivation);
    let mut work: Vec<_> = steps.flat_map(|step| step.operands().skip(1)).collect();
    let mut counters = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !matches!(value.opcode(), None | Some(Opcode::LLVMLoad | Opcode::LLVMCall)) && counters.insert(value) {
            work.extend(value.operands());
        }
    }
    let has_counter = |phi: Value| phi.opcode() == Some(Opcode::LLVMPHI) && counters.contains(&phi);
    let mut headers: FxHashSet<_> = function.blocks().filter(|block| block.instructions().any(has_counter)).collect();
    if !only_pointers {
        headers.extend(short_loops(function));
    }
    let latches = function.blocks().filter(|block| block.successors().iter().any(|next| headers.contains(next)));
    for branch in latches.filter_map(BasicBlock::terminator) {
        // Unlike `full`, this stops at a limit on the size.
        branch.set_loop_hint("llvm.loop.unroll.enable");
    }
}

fn short_loops(function: Value<'_>) -> impl Iterator<Item = BasicBlock<'_>> {
    let is_product = |call: Value| {
        call.callee_name().is_some_and(|name| name.strip_prefix(INTRINSIC_PREFIX) == Some("matrix_multiply"))
    };
    let is_short = |header: BasicBlock| {
        let test = header.terminator().filter(|_| header.successors().len() == 2).map(|branch| branch.operand(0));
        let limit =
            test.filter(|test| test.opcode() == Some(Opcode::LLVMICmp)).and_then(|test| test.operand(1).as_int());
        limit.is_some_and(|limit| limit <= MAX_LIMIT)
    };
    let latches = function
        .blocks()
        .filter(move |block| block.instructions().count() <= MAX_SMALL || block.instructions().any(is_product));
    let is_its_body = |header: BasicBlock, latch: BasicBlock| header.successors().contains(&latch);
    latches
        .flat_map(move |latch| latch.successors().into_iter().filter(move |&it| is_short(it) && is_its_body(it, latch)))
}
