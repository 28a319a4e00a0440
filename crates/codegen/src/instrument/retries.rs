//! Tells a loop that only retries a compare-and-exchange from one that may wait.
//!
//! If each try expects what the last one found, and a success ends the loop, then it repeats only where another thread has
//! changed the object in between. Left alone, it ends at its second try.

use assay_ir::{Atomic, Block, Cast, Op, Predicate, Program, Structure, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::fold;

/// Whether a poll of the loop with this header is such a try.
pub fn is_retry(program: &Program, structure: &Structure, header: Block, poll: Value) -> bool {
    let bits = |value: Value| if program[value].op == Op::Cast(Cast::Bits) { program[value].args[0] } else { value };
    let (Op::Atomic(Atomic::CompareExchange), &[.., expected]) = (&program[poll].op, &program[poll].args[..]) else {
        return false;
    };
    let (expected, is_inside) = (bits(expected), |&block: &Block| structure.loops(block).any(|other| other == header));
    let blocks = Vec::from_iter(program.block_ids().filter(is_inside));
    let Some(&home) = blocks.iter().find(|&&block| program[block].body.contains(&poll)) else { return false };

    // Follows the loop from the try on, and gives what `expected` is in its next pass, or `None` if there is no such pass.
    let next_expected = |succeeds: bool| {
        let (mut known, mut same, mut edges) = (FxHashMap::default(), FxHashMap::default(), FxHashSet::default());
        for &block in blocks.iter().filter(|&&block| block >= home) {
            let arrivals =
                program[block].predecessors.iter().enumerate().filter(|&(_, &from)| edges.contains(&(from, block)));
            let arrivals = Vec::from_iter(arrivals.map(|(place, _)| place));
            if arrivals.is_empty() && block != home {
                continue;
            }
            for &value in &program[block].body {
                let result = match (&program[value].op, &program[value].args[..], &arrivals[..]) {
                    (Op::Phi, args, &[place]) => {
                        same.insert(value, args[place]);
                        known.get(&args[place]).copied().or(program.constant(args[place]))
                    }
                    (&Op::Compare(test @ Predicate::Int(_)), &[a, b], _)
                        if [bits(bits(a)), bits(b)] == [poll, expected] =>
                    {
                        let outcomes = test.outcomes();
                        (outcomes.less == outcomes.greater).then_some(u64::from(outcomes.equal == succeeds))
                    }
                    // A float that is a NaN never matches, whatever other threads do.
                    (&Op::Compare(test), &[a, b], _) if a == b => Some(test.outcomes().equal.into()),
                    (_, args, _) => {
                        fold(program, value, |index| known.get(&args[index]).copied().or(program.constant(args[index])))
                    }
                };
                known.extend(result.map(|result| (value, result)));
            }
            let condition = program[block].condition.and_then(|condition| known.get(&condition));
            let successors = program[block].successors.iter().zip([1, 0]);
            edges.extend(
                successors.filter(|(_, holds)| condition.is_none_or(|it| it == holds)).map(|(&next, _)| (block, next)),
            );
        }
        let place = program[header].predecessors.iter().position(|&from| edges.contains(&(from, header)))?;
        std::iter::successors(Some(program[expected].args[place]), |value| same.get(value).copied()).last()
    };
    structure.loops(home).next() == Some(header)
        && program.phis(header).any(|phi| phi == expected)
        && next_expected(true).is_none()
        && next_expected(false).is_some_and(|next| bits(next) == poll)
}
