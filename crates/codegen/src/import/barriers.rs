//! Numbers the barriers of the source.
//!
//! A barrier is known by its place and the calls that lead there. The exception is a branch that picks one of several
//! instantiations of a template: their copies of a barrier share a number. Apple's GPUs count the SIMD-groups that
//! arrive, and MLX relies on that to give the SIMD-groups at a matrix's edge a loop with guards.

use assay_ir::{Block, Flags, Location, Program};
use assay_llvm::{Node, Value};
use assay_report::Position;
use rustc_hash::{FxHashMap, FxHashSet};

/// A barrier that has been seen.
struct Barrier<'a> {
    frames: Vec<(Node<'a>, Position)>,
    flags: Flags,
    block: Block,
}

impl Barrier<'_> {
    /// Whether the ways to two barriers part only where they call different instantiations of one function.
    fn is_copy_of(&self, other: &Self) -> bool {
        let mut callee_differs = false;
        (self.flags, self.frames.len()) == (other.flags, other.frames.len())
            && self.frames.iter().zip(&other.frames).all(|((function, at), (their_function, their_at))| {
                let is_alike = at == their_at || callee_differs;
                callee_differs = function != their_function;
                is_alike && function.function_position() == their_function.function_position()
            })
    }
}

#[derive(Default)]
pub struct Barriers<'a> {
    /// By where a barrier is, and whether it is a SIMD-group's.
    numbers: FxHashMap<(Vec<Position>, bool), usize>,
    /// By number. A SIMD-group's barrier has none, as its lanes must never part.
    copies: Vec<Vec<Barrier<'a>>>,
}

impl<'a> Barriers<'a> {
    /// The number of the barrier that a call is. Blocks must come in reverse postorder.
    pub fn number(
        &mut self,
        program: &Program,
        (block, location): (Block, Location),
        call: Value<'a>,
        flags: Flags,
        is_simdgroup: bool,
    ) -> usize {
        *self.numbers.entry((program.stack(location).to_vec(), is_simdgroup)).or_insert_with(|| {
            let mut frames = call.frames();
            frames.retain(|(_, at)| !at.file.starts_with(assay_module::LIBRARY));
            let new = (!is_simdgroup && !frames.is_empty()).then_some(Barrier { frames, flags, block });
            let earlier = std::cell::LazyCell::new(|| leading_to(program, block));
            let is_alternative = |old: &Barrier<'_>| {
                new.as_ref().is_some_and(|new| new.is_copy_of(old)) && !earlier.contains(&old.block)
            };
            let known = self.copies.iter().position(|copies| !copies.is_empty() && copies.iter().all(is_alternative));
            let number = known.unwrap_or(self.copies.len());
            self.copies.resize_with(self.copies.len().max(number + 1), Vec::new);
            self.copies[number].extend(new);
            number
        })
    }
}

/// The blocks that lead to one without a back edge, itself among them.
fn leading_to(program: &Program, end: Block) -> FxHashSet<Block> {
    let (mut work, mut found) = (vec![end], FxHashSet::default());
    while let Some(block) = work.pop() {
        if found.insert(block) {
            work.extend(program[block].predecessors.iter().filter(|&&from| from < block));
        }
    }
    found
}
