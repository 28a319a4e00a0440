//! Drops instructions whose results nothing uses.

use crate::ir::Program;

pub fn remove(program: &mut Program) {
    let conditions = program.blocks.iter().filter_map(|block| block.condition);
    let mut work: Vec<_> =
        program.instructions().filter(|&value| program[value].op.has_effect()).chain(conditions).collect();
    let mut live = vec![false; program.values.len()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value], true) {
            work.extend(&program[value].args);
        }
    }
    for block in &mut program.blocks {
        block.body.retain(|&value| live[value]);
    }
}
