//! Finds the branches that do nothing but choose among values, as `?:`, `&&` and `||` do.
//!
//! Such a branch is a `select` in effect, so a tainted condition is no use of that value. It taints what is chosen,
//! which may yet be discarded.

use std::collections::BTreeSet;

use assay_ir::{Block, Guard, Op, Program, Structure, Value};

/// Larger branches count as uses.
const MAX_BLOCKS: usize = 64;

pub struct Choice {
    pub branch: Block,
    pub condition: Value,
    /// The blocks between the branch and `join`, which other paths may enter too.
    pub arms: Vec<Block>,
    /// Where its paths meet again.
    pub join: Block,
    /// The phis there that it decides.
    pub chosen: Vec<Value>,
}

pub fn find(program: &Program) -> Vec<Choice> {
    let structure = Structure::new(program);
    program.block_ids().filter_map(|branch| choice(program, &structure, branch)).collect()
}

fn choice(program: &Program, structure: &Structure, branch: Block) -> Option<Choice> {
    let condition = program[branch].condition?;
    let (mut ahead, mut arms) = (BTreeSet::from_iter(program[branch].successors.iter().copied()), Vec::new());
    let join = loop {
        let next = ahead.pop_first()?;
        if next <= branch || structure.loops(next).next() != structure.loops(branch).next() {
            return None;
        } else if ahead.is_empty() {
            break next;
        }
        let is_pure = program[next].body.iter().all(|&value| is_pure(&program[value].op));
        if !is_pure || program[next].successors.is_empty() || arms.len() == MAX_BLOCKS {
            return None;
        }
        ahead.extend(&program[next].successors);
        arms.push(next);
    };
    let is_decided = |&phi: &Value| {
        let inputs = program[join].predecessors.iter().zip(&program[phi].args);
        let inputs = inputs.filter(|(from, _)| **from == branch || arms.contains(from));
        BTreeSet::from_iter(inputs.map(|(_, input)| input)).len() > 1
    };
    let chosen = program.phis(join).filter(is_decided).collect();
    Some(Choice { branch, condition, arms, join, chosen })
}

/// Whether neither memory nor another lane can tell that it ran. The checks' own tests do not count.
fn is_pure(op: &Op) -> bool {
    use assay_ir::Event::{DivisionByZero, FastMath, InvalidTexture, Narrowing, NonFinite, Subscript, Violation};
    match op {
        Op::CrossLane(_) => false,
        Op::Guard(Guard::Condition | Guard::Overflow(_)) => true,
        Op::Notice(
            DivisionByZero
            | FastMath(_)
            | InvalidTexture(_)
            | Narrowing { .. }
            | NonFinite { .. }
            | Subscript(..)
            | Violation(_),
        ) => true,
        _ => !op.has_effect(),
    }
}
