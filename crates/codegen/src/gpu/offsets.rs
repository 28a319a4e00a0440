//! Which offsets are a constant apart, and how they are likely to be aligned.

use std::collections::BTreeMap;

use assay_ir::{Binary, Cast, Op, Program, Type, Value};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::analysis::{Analysis, Shape};

/// A longer sum counts as a value of its own.
const MAX_TERMS: usize = 12;
/// Hosts mostly bind buffers, and pick strides, that are multiples of 2 to this power.
const USUAL_ZEROS: u32 = 4;

/// Values, each with its factor. A narrow one counts as extended with zeros.
type Terms = BTreeMap<u32, i64>;

/// An integer as a sum of terms and a constant.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    /// Equal terms have equal numbers.
    pub terms: usize,
    pub constant: i64,
}

pub struct Offsets {
    sums: Vec<Sum>,
    table: IndexSet<Terms, FxBuildHasher>,
    /// By value: the zeros that it is guessed to end in.
    zeros: Vec<u32>,
}

impl Offsets {
    pub fn new(program: &Program, analysis: &Analysis) -> Self {
        let (sums, table) = (vec![Sum::default(); program.values.len()], IndexSet::default());
        let mut this = Self { sums, table, zeros: guess_zeros(program, analysis) };
        for value in program.instructions().filter(|&value| matches!(program[value].ty, Type::Int(_))) {
            let sum = this.combine(program, analysis, value).filter(|(terms, _)| terms.len() <= MAX_TERMS);
            let (terms, constant) = sum.unwrap_or_else(|| ([(value.0, 1)].into(), 0));
            this.sums[value] = Sum { terms: this.table.insert_full(terms).0, constant };
        }
        this
    }

    pub fn sum(&self, offset: Value) -> Sum {
        self.sums[offset]
    }

    /// What the terms of a sum are likely to be a multiple of. Code that relies on it must test it.
    pub fn likely_alignment(&self, sum: Sum) -> u64 {
        let zeros =
            self.table[sum.terms].iter().map(|(&value, factor)| self.zeros[Value(value)] + factor.trailing_zeros());
        1 << zeros.fold(USUAL_ZEROS, u32::min)
    }

    #[expect(clippy::wildcard_enum_match_arm, reason = "any other value is a term of its own")]
    fn combine(&self, program: &Program, analysis: &Analysis, value: Value) -> Option<(Terms, i64)> {
        let (instruction, args) = (&program[value], &program[value].args);
        let is_positive = |value: Value| analysis.bounds.is_positive(program, value);
        let is_wide = instruction.ty == Type::I64;
        // Narrow arithmetic is only followed where it cannot wrap.
        let is_exact = || is_wide || (is_positive(value) && args.iter().copied().all(is_positive));
        let factor = |index: usize| program.constant(args[index]).map(|bits| bits as i64);
        let parts = match instruction.op {
            Op::Constant(bits) => return Some((Terms::new(), bits as i64)),
            Op::Cast(Cast::ZExt) => vec![(args[0], 1)],
            Op::Cast(Cast::SExt) if is_positive(args[0]) => vec![(args[0], 1)],
            Op::Binary(Binary::Add) if is_exact() => vec![(args[0], 1), (args[1], 1)],
            Op::Binary(Binary::Sub) if is_wide => vec![(args[0], 1), (args[1], -1)],
            Op::Binary(Binary::Mul) if is_wide => vec![(0..2).find_map(|side| Some((args[1 - side], factor(side)?)))?],
            Op::Binary(Binary::Shl) if is_wide => vec![(args[0], 1i64.checked_shl(factor(1)?.try_into().ok()?)?)],
            _ => return None,
        };
        let (mut terms, mut constant) = (Terms::new(), 0i64);
        for (part, factor) in parts {
            constant = constant.wrapping_add(self.sums[part].constant.wrapping_mul(factor));
            for (&term, own) in &self.table[self.sums[part].terms] {
                let total = terms.entry(term).or_default();
                *total = total.wrapping_add(own.wrapping_mul(factor));
            }
        }
        Some((terms, constant))
    }
}

#[expect(clippy::wildcard_enum_match_arm, reason = "nothing is guessed of any other value")]
fn guess_zeros(program: &Program, analysis: &Analysis) -> Vec<u32> {
    let (mut zeros, mut changed) = (vec![u64::BITS; program.values.len()], true);
    while std::mem::take(&mut changed) {
        for value in program.instructions() {
            let args = &program[value].args;
            let (of, least) =
                (|index: usize| zeros[args[index]], |args: &[Value]| args.iter().map(|&arg| zeros[arg]).min());
            let count = || program.constant(args[1]).map(|count| count.min(64) as u32);
            let guess = match program[value].op {
                Op::Constant(bits) => bits.trailing_zeros(),
                Op::Start(_) | Op::Field(_) if analysis.shapes.get(value) == Some(Shape::Uniform) => 2 * USUAL_ZEROS,
                Op::Phi | Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) => least(args).unwrap_or(0),
                Op::Binary(Binary::Add | Binary::Sub | Binary::Or | Binary::Xor) => of(0).min(of(1)),
                Op::Select => of(1).min(of(2)),
                Op::Binary(Binary::Mul) => of(0) + of(1),
                Op::Binary(Binary::And) => of(0).max(of(1)),
                Op::Binary(Binary::Shl) => of(0) + count().unwrap_or(0),
                Op::Binary(Binary::LShr | Binary::AShr) => of(0).saturating_sub(count().unwrap_or(64)),
                Op::Binary(Binary::UDiv | Binary::SDiv) => of(0).saturating_sub(of(1)),
                _ => 0,
            };
            changed |= guess < zeros[value];
            zeros[value] = zeros[value].min(guess);
        }
    }
    zeros
}
