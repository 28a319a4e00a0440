//! Counts the source's branches or blocks. That comes before any pass, so that the counts are those of the source.
//!
//! Coverage counts in the run that checks, and must not change its verdict. So, as gcov does, it puts nothing in a
//! block whose count follows from those of the edges, and LLVM makes selects of the same branches as ever.

use std::collections::BTreeMap;

use assay_debug_info::spelling::type_name;
use assay_debug_info::types::operand;
use assay_llvm::{BasicBlock, Builder, Module, Opcode, Value};
use assay_report::Position;
use assay_report::coverage::{Map, Sum};
use rustc_hash::FxHashMap;

use super::entry::observe;
use super::statements;

/// The tag of `(i32 counter, i1 condition, i1 is per SIMD-group)`.
pub const COUNTER: &str = "assay.counter";

struct Counters<'m> {
    module: &'m Module,
    builder: Builder<'m>,
    map: Map,
}

impl Counters<'_> {
    /// A new counter of the threads in which a condition holds before an instruction.
    fn add(&mut self, before: Value, condition: Option<Value>, is_per_simdgroup: bool) -> u32 {
        let (number, truth) = (self.map.counters as u32, self.module.int(1));
        let operands = [
            self.module.int(32).constant(number.into()),
            condition.unwrap_or(truth.constant(1)),
            truth.constant(is_per_simdgroup.into()),
        ];
        self.builder.before(before);
        observe(self.module, &self.builder, COUNTER, &operands);
        self.map.counters += 1;
        number
    }

    /// The counters for true and for false.
    fn both_ways(&mut self, before: Value, condition: Value) -> Vec<u32> {
        self.builder.before(before);
        let opposite = self.builder.equal(condition, condition.ty().zero());
        [condition, opposite].map(|condition| self.add(before, Some(condition), false)).into()
    }

    /// The counter of each way on from a branch, a switch or a select. The default of a switch comes last.
    fn ways(&mut self, choice: Value) -> Vec<u32> {
        match choice.opcode() {
            Some(Opcode::LLVMSwitch) => {
                let (mut ways, mut is_default) = (Vec::new(), self.module.int(1).constant(1));
                for case in choice.cases() {
                    self.builder.before(choice);
                    let is_it = self.builder.equal(choice.operand(0), case);
                    is_default = self.builder.binary(Opcode::LLVMXor, is_default, is_it);
                    ways.push(self.add(choice, Some(is_it), false));
                }
                ways.push(self.add(choice, Some(is_default), false));
                ways
            }
            Some(Opcode::LLVMSelect) if choice.name().starts_with("cond") && !choice.operand(0).ty().is_vector() => {
                self.both_ways(choice, choice.operand(0))
            }
            _ => choice.condition().map_or(Vec::new(), |condition| self.both_ways(choice, condition)),
        }
    }

    fn add_lines(&mut self, blocks: &[(Vec<Position>, Sum)]) {
        let mut lines = BTreeMap::<_, Vec<Sum>>::new();
        for (position, sum) in blocks.iter().flat_map(|(lines, sum)| lines.iter().map(move |line| (line, sum))) {
            let sums = lines.entry(Position { column: 0, ..position.clone() }).or_default();
            sums.extend((!sums.contains(sum)).then(|| sum.clone()));
        }
        self.map.lines.extend(lines);
    }
}

fn lines_of(block: BasicBlock) -> Vec<Position> {
    statements::of(block).into_iter().map(|(_, position)| position).collect()
}

fn start_of(block: BasicBlock) -> Option<Value> {
    block.instructions().find(|first| !matches!(first.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMAlloca)))
}

/// Counts the threads that enter each function, and that take each way from a condition.
pub fn mark_branches(module: &Module) -> Map {
    let mut counters = Counters { module, builder: module.builder(), map: Map::default() };
    for function in statements::functions(module) {
        let blocks = Vec::from_iter(function.blocks());
        let lines = Vec::from_iter(blocks.iter().copied().map(lines_of));
        let (mut sums, mut jumps) = (FxHashMap::<_, Sum>::default(), FxHashMap::default());
        let mut branches = BTreeMap::<_, Vec<u32>>::new();
        for &block in &blocks {
            for choice in Vec::from_iter(block.instructions()) {
                let ways = counters.ways(choice);
                if Some(choice) == block.terminator() {
                    let mut successors = block.successors();
                    successors.rotate_left(usize::from(choice.opcode() == Some(Opcode::LLVMSwitch)));
                    successors.iter().zip(&ways).for_each(|(&to, &way)| sums.entry(to).or_default().push(way));
                    jumps.extend(successors.first().filter(|_| ways.is_empty()).map(|&to| (block, to)));
                }
                // clang leaves a scope with destructors through a switch of its own.
                let is_written = choice.get_operand(0).is_some_and(|tested| !tested.name().starts_with("cleanup."));
                if let Some(position) = statements::position(choice).filter(|_| !ways.is_empty() && is_written) {
                    branches.entry(position).or_default().extend(ways);
                }
            }
        }
        let entries = Vec::from_iter(start_of(blocks[0]).map(|start| counters.add(start, None, false)));
        sums.insert(blocks[0], entries.clone());
        for (from, own) in Vec::from_iter(blocks.iter().filter_map(|block| Some((*block, sums.get(block)?.clone())))) {
            let mut seen = vec![from];
            // A loop with no condition at all never ends.
            while let Some(&to) = jumps.get(&seen[seen.len() - 1]).filter(|to| !seen.contains(to)) {
                sums.entry(to).or_default().extend(&own);
                seen.push(to);
            }
        }
        let sums = blocks.iter().map(|block| sums.remove(block).unwrap_or_default());
        counters.add_lines(&Vec::from_iter(lines.into_iter().zip(sums)));
        counters.map.branches.extend(branches);
        let named =
            function.subprogram().and_then(|it| Some((it.function_position()?, it.text(operand::FUNCTION_NAME))));
        counters.map.functions.extend(named.map(|(position, name)| (position, plain_name(&name), entries)));
    }
    counters.map
}

/// Counts the threads that run each block, and in the counter after that the SIMD-groups.
pub fn mark_blocks(module: &Module) -> Map {
    let mut counters = Counters { module, builder: module.builder(), map: Map::default() };
    for function in statements::functions(module) {
        let count = |block: BasicBlock| {
            let (lines, start) = (Some(lines_of(block)).filter(|lines| !lines.is_empty())?, start_of(block)?);
            let [threads, _] = [false, true].map(|is_per_simdgroup| counters.add(start, None, is_per_simdgroup));
            Some((lines, vec![threads]))
        };
        let blocks = Vec::from_iter(function.blocks().filter_map(count));
        counters.add_lines(&blocks);
    }
    counters.map
}

/// A function's name without the arguments of its template.
fn plain_name(name: &str) -> String {
    type_name(if name.starts_with("operator") { name } else { name.split('<').next().unwrap_or(name) })
}
