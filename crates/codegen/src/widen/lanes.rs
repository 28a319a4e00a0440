//! SIMD-group functions. They see the active lanes only, and an inactive lane reads as 0.

use assay_engine::SIMD_WIDTH;
use assay_ir::{Combine, CrossLane, Value, matrix};

use super::support::Routine;
use super::widener::Widener;
use crate::analysis::Shape;
use crate::text::{Operand, Ty};

pub fn cross_lane(w: &mut Widener, value: Value, op: CrossLane) -> Operand {
    let instruction = &w.program[value];
    let operand = w.vector(instruction.args[0]);
    match op {
        CrossLane::Ballot => {
            let votes = w.b.pack(&operand);
            w.b.binary("and", &votes, &w.mask)
        }
        CrossLane::Reduce(combine, width) => reduce(w, combine, &operand, width),
        CrossLane::Prefix { combine, width, inclusive } => prefix(w, combine, &operand, width, inclusive),
        CrossLane::MatrixMultiply(element) => matrix_multiply(w, element, &instruction.args),
        CrossLane::Shuffle => shuffle(w, value, &operand, instruction.args[1]),
    }
}

/// Sums in ascending order, with fused multiply-adds. Products that share a factor also share its shuffles.
fn matrix_multiply(w: &mut Widener, element: usize, args: &[Value]) -> Operand {
    let [a0, a1, b, c] = [0, 1, 2 + element, 4].map(|index| w.vector(args[index]));
    matrix::FACTORS.iter().enumerate().fold(c, |sum, (k, factors)| {
        let [left, right] = [(if k % 2 == 0 { &a0 } else { &a1 }, 0), (&b, 1)]
            .map(|(factor, side)| w.b.pick(factor, factors.iter().map(|lanes| lanes[side].into())));
        w.b.intrinsic(sum.ty, "fma", &[&left, &right, &sum])
    })
}

fn shuffle(w: &mut Widener, result: Value, operand: &Operand, lane: Value) -> Operand {
    let operand = w.blend(operand, &operand.ty.constant(0));
    if w.shape(result) != Shape::Uniform
        && let Some(lanes) = w.analysis.shapes.lanes(w.program, lane)
    {
        return w.b.pick(&operand, lanes.into_iter().map(|lane| lane as usize % SIMD_WIDTH));
    }
    let lane = w.parts_like(lane, result).remove(0);
    let lane = w.b.with_constant("urem", &lane, SIMD_WIDTH as u64);
    if lane.ty == Ty::I32 {
        w.b.extract(&operand, &lane)
    } else {
        w.routine(Routine::Permute, operand.ty, &[&operand, &lane])
    }
}

fn reduce(w: &mut Widener, combine: Combine, operand: &Operand, width: usize) -> Operand {
    let mut sums = w.blend(operand, &operand.ty.constant(combine.identity().into()));
    // Neighbours first, which is how Apple's GPUs are reported to round.
    let mut distances = (0..width.ilog2()).map(|step| 1 << step).collect::<Vec<usize>>();
    // Where all lanes want the same total, half of them are enough. Halving again would take slower shuffles.
    if width == SIMD_WIDTH {
        let [even, odd] = [0, 1].map(|first| w.b.pick(&sums, (first..SIMD_WIDTH).step_by(2)));
        sums = w.b.combine(combine, &even, &odd);
        distances.pop();
    }
    for distance in distances {
        let other = w.b.pick(&sums, (0..sums.ty.length()).map(|lane| lane ^ distance));
        sums = w.b.combine(combine, &sums, &other);
    }
    if width == SIMD_WIDTH { w.b.extract(&sums, &Ty::I32.constant(0)) } else { sums }
}

fn prefix(w: &mut Widener, combine: Combine, operand: &Operand, width: usize, inclusive: bool) -> Operand {
    let neutral = operand.ty.constant(combine.identity().into());
    let shifted = |distance: usize| {
        (0..SIMD_WIDTH).map(move |lane| if lane % width < distance { SIMD_WIDTH } else { lane - distance })
    };
    let mut sums = w.blend(operand, &neutral);
    if !inclusive {
        // An empty sum is +0, although -0 is what changes no sum.
        let empty = if combine == Combine::FAdd { operand.ty.constant(0) } else { neutral.clone() };
        sums = w.b.shuffle(&sums, &empty, shifted(1));
    }
    for step in 0..width.ilog2() {
        let before = w.b.shuffle(&sums, &neutral, shifted(1 << step));
        sums = w.b.combine(combine, &before, &sums);
    }
    sums
}
