//! Upper bounds on integers, which show that a row of lanes does not wrap around when it is widened.

use assay_engine::SIMD_WIDTH;
use assay_frontend::Attribute;

use crate::Rows;
use crate::ir::{Binary, Cast, Op, Program, Value};

/// Threads in a threadgroup.
const MOST_THREADS: u64 = 1024;

pub struct Bounds {
    /// Read as unsigned, no lane's value is above this.
    highest: Vec<u64>,
    row_width: u64,
}

impl Bounds {
    pub fn new(program: &Program, rows: Rows) -> Self {
        let mut highest: Vec<_> = program.values.iter().map(|instruction| instruction.ty.mask()).collect();
        for value in program.instructions() {
            highest[value] =
                bound(program, &highest, value).filter(|&bound| bound <= highest[value]).unwrap_or(highest[value]);
        }
        Self { highest, row_width: rows.width() as u64 }
    }

    /// Whether extending a row with this stride gives a row with the same stride.
    pub fn extends_exactly(&self, program: &Program, value: Value, stride: i64, signed: bool) -> bool {
        // The lanes whose position would wrap are outside the grid.
        if !signed && matches!(program[value].op, Op::Attribute(Attribute::ThreadPositionInGrid, _)) {
            return true;
        }
        let growth = u64::try_from(stride).ok().and_then(|stride| stride.checked_mul(self.row_width - 1));
        let last = growth.and_then(|growth| growth.checked_add(self.highest[value]));
        stride == 0 || last.is_some_and(|last| last <= program[value].ty.mask() >> u32::from(signed))
    }
}

fn bound(program: &Program, highest: &[u64], value: Value) -> Option<u64> {
    use Attribute::*;
    let instruction = &program[value];
    let arg = |index: usize| highest[instruction.args[index]];
    let constant = || program.constant(instruction.args[1]);
    let shift = || constant().filter(|&count| count < instruction.ty.bits().into());
    let is_positive = || arg(0) <= program[instruction.args[0]].ty.mask() >> 1;
    match instruction.op {
        Op::Constant(bits) => Some(bits),
        Op::Attribute(ThreadIndexInSimdgroup | SimdgroupIndexInThreadgroup, _) => Some(SIMD_WIDTH as u64 - 1),
        Op::Attribute(ThreadsPerSimdgroup | SimdgroupsPerThreadgroup, _) => Some(SIMD_WIDTH as u64),
        Op::Attribute(ThreadIndexInThreadgroup | ThreadPositionInThreadgroup | ThreadsPerThreadgroup, _) => {
            Some(MOST_THREADS)
        }
        Op::Binary(Binary::Add) => arg(0).checked_add(arg(1)),
        Op::Binary(Binary::Mul) => arg(0).checked_mul(arg(1)),
        Op::Binary(Binary::Shl) => arg(0).checked_mul(1 << shift()?),
        Op::Binary(Binary::LShr) => Some(arg(0) >> shift().unwrap_or(0)),
        Op::Binary(Binary::And) => Some(arg(0).min(arg(1))),
        Op::Binary(Binary::UDiv) => Some(arg(0) / constant().unwrap_or(1).max(1)),
        Op::Binary(Binary::URem) => Some(arg(0).min(arg(1))),
        Op::Cast(Cast::ZExt | Cast::Trunc) => Some(arg(0)),
        Op::Cast(Cast::SExt) if is_positive() => Some(arg(0)),
        Op::Select => Some(arg(1).max(arg(2))),
        _ => None,
    }
}
