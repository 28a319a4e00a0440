//! What widening needs to know: the order of blocks, which lanes run each, and how values differ between lanes.

mod bounds;
mod divergence;
mod fold;
mod low_bits;
mod shape;
mod structure;

pub use bounds::Bounds;
pub use divergence::Divergence;
pub use fold::fold;
pub use shape::{Shape, Shapes, Steps};
pub use structure::Structure;

use crate::Rows;
use crate::ir::{Op, Program};

pub struct Analysis {
    pub structure: Structure,
    pub divergence: Divergence,
    pub bounds: Bounds,
    pub shapes: Shapes,
    /// By value: whether its lanes differ by what they have loaded. Back edges are not followed.
    pub follows_data: Vec<bool>,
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
        let mut follows_data = vec![false; program.values.len()];
        for value in program.instructions().filter(|&value| shapes.get(value) == Some(Shape::Varying)) {
            let is_loaded = matches!(program[value].op, Op::Load(_) | Op::Atomic(_));
            follows_data[value] = is_loaded || program[value].args.iter().any(|&arg| follows_data[arg]);
        }
        Self { structure, divergence, bounds, shapes, follows_data }
    }
}
