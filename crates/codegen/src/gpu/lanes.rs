//! SIMD-group functions. They combine values in the order that the CPU does, and so round alike.

use assay_engine::SIMD_WIDTH;
use assay_ir::{Combine, CrossLane, Value};

use super::{Writer, number};
use crate::text::{Operand, Ty};

pub fn cross_lane(w: &mut Writer, value: Value, op: CrossLane) -> Operand {
    let args = &w.program[value].args;
    let absent = op.combination().map_or(0, |(combine, _)| combine.identity());
    let own = |w: &mut Writer| {
        let operand = w.operand(args[0]);
        w.b.select(&w.active, &operand, &operand.ty.constant(absent.into()))
    };
    match op {
        CrossLane::Ballot => {
            let own = own(w);
            w.call(Ty::I32, "ballot", &[&own])
        }
        CrossLane::Shuffle => {
            let own = own(w);
            w.call(Ty::I32, "shuffle", &[&own, &w.operand(args[1])])
        }
        CrossLane::Reduce(combine, width) => (0..width.ilog2()).fold(own(w), |sum, step| {
            let other = w.call(Ty::I32, "shuffle_xor", &[&sum, &number(1 << step)]);
            w.b.combine(combine, &sum, &other)
        }),
        CrossLane::Prefix { combine, width, inclusive } => {
            let own = own(w);
            prefix(w, combine, own, width.min(SIMD_WIDTH), inclusive)
        }
        CrossLane::MatrixMultiply(element) => w.multiply_floats(value, element),
    }
}

fn prefix(w: &mut Writer, combine: Combine, own: Operand, width: usize, inclusive: bool) -> Operand {
    let neutral = Ty::I32.constant(combine.identity().into());
    let before = |w: &mut Writer, sums: &Operand, distance: usize, fill: &Operand| {
        w.call(Ty::I32, "shuffle_up", &[sums, &number(distance), &number(width), fill])
    };
    // An empty sum is +0, although -0 is what changes no sum.
    let empty = if combine == Combine::FAdd { number(0) } else { neutral.clone() };
    let first = if inclusive { own } else { before(w, &own, 1, &empty) };
    (0..width.ilog2()).fold(first, |sums, step| {
        let earlier = before(w, &sums, 1 << step, &neutral);
        w.b.combine(combine, &earlier, &sums)
    })
}
