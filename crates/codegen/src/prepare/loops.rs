//! Keeps what the source says of a loop in which threads meet: what is inside it, and where it ends.
//!
//! To LLVM, what comes just before a `break` or `return` is already outside the loop, where lanes that leave in
//! different passes have met again. It would then run after the loop's later barriers, or with the wrong lanes. An edge
//! back into the loop, which is never taken, keeps it inside.
//!
//! A loop with a barrier is also bracketed by two calls. They outlast unrolling and inlining, and so tell a thread that
//! returns from inside the loop from one that leaves it early and works on.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use assay_llvm::{BasicBlock, Module, Opcode, Value};
use assay_module::INTRINSIC_PREFIX;
use rustc_hash::{FxHashMap, FxHashSet};

/// `i1 ()`: false, but LLVM cannot know that.
pub const NEVER: &str = "assay.never";
/// `void ()`: the thread comes to a loop that has a barrier.
pub const ENTER_LOOP: &str = "assay.enter_loop";
/// `void ()`: the thread leaves a loop that has a barrier, by any way.
pub const LEAVE_LOOP: &str = "assay.leave_loop";

const ACROSS_LANES: [&str; 5] = ["ballot", "shuffle", "reduce", "prefix", "matrix_multiply"];

/// How some code, with all that it calls, involves other threads.
#[derive(Clone, Copy, Default)]
pub struct Convergence {
    crosses_lanes: bool,
    has_barrier: bool,
}

/// The convergence of each function that has been looked at.
pub type Convergences<'m> = FxHashMap<Value<'m>, Convergence>;

/// The function must be as clang left it: its blocks in the order of the source, and its variables in memory.
pub fn preserve<'m>(module: &Module, function: Value<'m>, known: &mut Convergences<'m>) {
    let loops = source_loops(function);
    let mut with_barriers = Vec::<FxHashSet<BasicBlock>>::new();
    // Inner loops come first, and an edge back into one also leads into those around it.
    for body in loops.iter().rev() {
        let has_barrier = convergence(body.iter().flat_map(|block| block.instructions()), known).has_barrier;
        let leaving = leaving(body);
        let last_words = || leaving.iter().flat_map(|block| block.instructions());
        let must_stay = convergence(last_words(), known).crosses_lanes || (has_barrier && last_words().any(may_share));
        if must_stay && !body[0].instructions().any(|first| first.opcode() == Some(Opcode::LLVMPHI)) {
            leaving.iter().for_each(|&block| keep_inside(module, function, block, body));
        }
        if has_barrier {
            with_barriers.retain(|inner| inner.iter().any(|block| !body.contains(block)));
            with_barriers.push(body.iter().copied().collect());
        }
    }
    with_barriers.iter().for_each(|body| bracket(module, function, body));
}

/// The blocks of each loop, its header first. An outer loop comes before those inside it.
fn source_loops(function: Value) -> Vec<Vec<BasicBlock>> {
    let blocks: Vec<_> = function.blocks().collect();
    let places: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let mut last_latches = BTreeMap::new();
    for (latch, block) in blocks.iter().enumerate() {
        let headers = block.successors().into_iter().map(|next| places[&next]).filter(|&header| header <= latch);
        last_latches.extend(headers.map(|header| (header, latch)));
    }
    last_latches.into_iter().map(|(header, latch)| blocks[extent(&blocks, header, latch)].to_vec()).collect()
}

/// A body that ends in `break` or `return` goes on past its last back edge, which is that of a `continue`.
fn extent(blocks: &[BasicBlock], header: usize, latch: usize) -> RangeInclusive<usize> {
    let end = blocks[latch].terminator().and_then(Value::loop_end);
    let is_inside = |block: &&BasicBlock| {
        let place = block.terminator().map(Value::stack).unwrap_or_default().first().map(|at| (at.line, at.column));
        place.zip(end).is_some_and(|(place, end)| place < end)
    };
    header..=latch + blocks[latch + 1..].iter().take_while(is_inside).count()
}

/// The blocks of a loop's body that do not lead back to its first.
fn leaving<'m>(body: &[BasicBlock<'m>]) -> Vec<BasicBlock<'m>> {
    let (mut staying, mut before) = (FxHashSet::from_iter([body[0]]), 0);
    while std::mem::replace(&mut before, staying.len()) < staying.len() {
        for &block in body.iter().rev() {
            if block.successors().iter().any(|next| staying.contains(next)) {
                staying.insert(block);
            }
        }
    }
    body.iter().copied().filter(|block| !staying.contains(block)).collect()
}

/// Whether an instruction may touch memory that other threads see.
fn may_share(instruction: Value) -> bool {
    let is_shared = |pointer: Value| super::derivation(pointer).all(|step| step.opcode() != Some(Opcode::LLVMAlloca));
    match instruction.opcode() {
        Some(Opcode::LLVMLoad) => is_shared(instruction.operand(0)),
        Some(Opcode::LLVMStore) => is_shared(instruction.operand(1)),
        opcode => opcode == Some(Opcode::LLVMCall),
    }
}

/// Gives a block that jumps out of a loop, or returns, an edge back to the loop's header.
fn keep_inside(module: &Module, function: Value, block: BasicBlock, body: &[BasicBlock]) {
    let (builder, Some(end)) = (module.builder(), block.terminator()) else { return };
    let exit = match block.successors()[..] {
        [exit] if !body.contains(&exit) => exit,
        // clang writes a function's only `return` in its place.
        [] if end.opcode() == Some(Opcode::LLVMRet) => {
            let exit = function.append_block();
            builder.go_to(exit);
            builder.locate_like(end);
            builder.ret(end.operands().next());
            exit
        }
        _ => return,
    };
    builder.before(end);
    // If it were pure, one call would tell LLVM the result of the next.
    builder.branch(builder.call(module.declare(NEVER, module.int(1), &[]), &[]), body[0], exit);
    module.erase(end);
}

/// Puts a call on each edge into a loop and out of it.
fn bracket(module: &Module, function: Value, body: &FxHashSet<BasicBlock>) {
    let builder = module.builder();
    for block in Vec::from_iter(function.blocks()) {
        let (Some(end), successors) = (block.terminator(), block.successors()) else { continue };
        let marker = module.declare(if body.contains(&block) { LEAVE_LOOP } else { ENTER_LOOP }, module.void(), &[]);
        builder.before(end);
        if body.contains(&block) && end.opcode() == Some(Opcode::LLVMRet) {
            builder.call(marker, &[]);
        }
        let crossing = |&(_, to): &(usize, &BasicBlock)| body.contains(to) != body.contains(&block);
        for (place, &to) in successors.iter().enumerate().filter(crossing) {
            if successors.len() == 1 {
                builder.call(marker, &[]);
            } else if to.instructions().all(|first| first.opcode() != Some(Opcode::LLVMPHI)) {
                let edge = function.append_block();
                builder.go_to(edge);
                builder.call(marker, &[]);
                builder.jump(to);
                end.set_successor(place, edge);
            }
        }
    }
}

fn convergence<'m>(instructions: impl Iterator<Item = Value<'m>>, known: &mut Convergences<'m>) -> Convergence {
    instructions.map(|instruction| of_call(instruction, known)).fold(Convergence::default(), |all, one| Convergence {
        crosses_lanes: all.crosses_lanes || one.crosses_lanes,
        has_barrier: all.has_barrier || one.has_barrier,
    })
}

fn of_call<'m>(call: Value<'m>, known: &mut Convergences<'m>) -> Convergence {
    let Some(callee) = call.called_function() else { return Convergence::default() };
    if let Some(name) = callee.name().strip_prefix(INTRINSIC_PREFIX) {
        let crosses_lanes = ACROSS_LANES.iter().any(|start| name.starts_with(start));
        return Convergence { crosses_lanes, has_barrier: name.ends_with("_barrier") };
    }
    if let Some(&found) = known.get(&callee) {
        return found;
    }
    // The function may call itself.
    known.insert(callee, Convergence::default());
    let found = convergence(callee.instructions().into_iter(), known);
    known.insert(callee, found);
    found
}
