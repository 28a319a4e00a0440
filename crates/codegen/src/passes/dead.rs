//! Drops instructions whose results nothing uses.

use assay_ir::{Op, Program};

pub fn remove(program: &mut Program) {
    let conditions = program.blocks.iter().filter_map(|block| block.condition);
    let effects = program
        .instructions()
        .filter(|&value| program[value].op.has_effect() || matches!(program[value].op, Op::Count(_)));
    let live = program.backward_slice(effects.chain(conditions), |_| true);
    for block in &mut program.blocks {
        block.body.retain(|&value| live[value]);
    }
}
