//! What a program's code shows before it runs: which lanes run each block, how values differ between lanes and how
//! large they get, and which accesses depend on which. Nothing here changes a program.

mod bounds;
mod dependence;
mod divergence;
mod fixed_loads;
mod fold;
mod low_bits;
mod shape;

pub use bounds::Bounds;
pub use dependence::Dependence;
pub use divergence::Divergence;
pub use fixed_loads::{fixed_extents, fixed_place};
pub use fold::fold;
pub use shape::{Shape, Shapes, Steps};

use assay_ir::{Op, Program, Structure};

use crate::layout::Rows;

pub struct Analysis {
    pub structure: Structure,
    pub divergence: Divergence,
    pub bounds: Bounds,
    pub shapes: Shapes,
    /// By value: whether its lanes differ by what they have loaded. Back edges are not followed.
    pub is_data_dependent: Vec<bool>,
}

impl Analysis {
    pub fn new(program: &Program, rows: Rows) -> Self {
        let structure = Structure::new(program);
        let bounds = Bounds::new(program);
        let mut divergence = Divergence::new(program);
        let mut shapes = Shapes::new(program, rows);
        // Each depends on the other. Both start out hopeful and only get worse, so this ends.
        loop {
            let reshaped = shapes.refine(program, &bounds, &divergence);
            if !(divergence.refine(program, &structure, &shapes) | reshaped) {
                break;
            }
        }
        let mut is_data_dependent = vec![false; program.values.len()];
        for value in program.instructions().filter(|&value| shapes.get(value) == Some(Shape::Varying)) {
            let is_loaded = matches!(program[value].op, Op::Load(_) | Op::Atomic(_));
            is_data_dependent[value] = is_loaded || program[value].args.iter().any(|&arg| is_data_dependent[arg]);
        }
        Self { structure, divergence, bounds, shapes, is_data_dependent }
    }
}
