//! Finds the operations whose values fast math may change by more than rounding.
//!
//! Only the shape of the expression is looked at here. [`instrument`](crate::instrument) tests the values.

use std::collections::HashMap;

use assay_engine::Reliance;
use assay_ir::{Check, Emit, Op, Value};
use assay_llvm::{self as llvm, Opcode, TypeKind};

use super::arithmetic::{is_narrow_float, number};
use super::{Importer, Result};
use crate::prepare::{assumes_finite, may_be_regrouped};

/// The sums to look into. The longest error term of the usual algorithms has five.
const MAX_SUMS: usize = 8;

/// Gives `value`, which an operator or a comparison has computed, through a check if it needs one.
pub fn checked<'a>(importer: &mut Importer<'a>, instruction: llvm::Value<'a>, value: Value) -> Result<Value> {
    let Some((reliance, operands)) =
        needs_finite(importer, instruction).or_else(|| needs_grouping(importer, instruction))
    else {
        return Ok(value);
    };
    let mut args = vec![value];
    for operand in operands {
        args.push(if operand == instruction { value } else { number(importer, operand)? });
    }
    Ok(importer.emit(Op::Check(Check::FastMath(reliance)), &args, importer.program[value].ty))
}

type Found<'a> = Option<(Reliance, [llvm::Value<'a>; 2])>;

pub fn note_definition<'a>(importer: &mut Importer<'a>, instruction: llvm::Value<'a>, scalars: &[Value]) {
    if instruction.ty().kind() == TypeKind::LLVMFloatTypeKind || is_narrow_float(instruction.ty()) {
        importer.definitions.entry(scalars[0]).or_insert(instruction);
    }
}

/// An operand, seen through the vectors that it has passed.
fn operand<'a>(importer: &Importer<'a>, instruction: llvm::Value<'a>, index: usize) -> llvm::Value<'a> {
    let operand = instruction.operand(index);
    let definition = importer.scalars.get(&operand).and_then(|scalars| importer.definitions.get(&scalars[0]));
    definition.copied().filter(|definition| definition.ty() == operand.ty()).unwrap_or(operand)
}

fn needs_finite<'a>(importer: &Importer<'a>, instruction: llvm::Value<'a>) -> Found<'a> {
    let [left, right] =
        assumes_finite(instruction).then(|| [0, 1].map(|index| operand(importer, instruction, index)))?;
    let beside =
        |constant: f64| [[left, right], [right, left]].into_iter().find(|[_, it]| it.as_real() == Some(constant));
    match instruction.opcode()? {
        Opcode::LLVMFCmp if left == right => Some((Reliance::SelfComparison, [left, left])),
        // Masks of -INFINITY are everywhere in programs that work on Macs.
        Opcode::LLVMFCmp => Some((Reliance::InfinityComparison, beside(f64::INFINITY)?)),
        Opcode::LLVMFSub if left == right => Some((Reliance::Identity, [left, instruction])),
        Opcode::LLVMFMul => Some((Reliance::Identity, [beside(0.0)?[0], instruction])),
        _ => None,
    }
}

fn needs_grouping<'a>(importer: &Importer<'a>, sum: llvm::Value<'a>) -> Found<'a> {
    let terms = terms_of(importer, sum).filter(|_| is_sum(sum))?;
    let subtracts = sum.opcode() == Some(Opcode::LLVMFSub)
        || terms.iter().any(|(term, _)| term.opcode() == Some(Opcode::LLVMFNeg) || is_negative(*term));
    subtracts.then(|| cancellation(importer, sum)).flatten().or_else(|| absorption(importer, sum))
}

fn is_sum(value: llvm::Value) -> bool {
    matches!(value.opcode(), Some(Opcode::LLVMFAdd | Opcode::LLVMFSub)) && may_be_regrouped(value)
}

fn is_negative(value: llvm::Value) -> bool {
    value.as_real().is_some_and(|real| real < 0.0)
}

/// The operands of a sum or a negation, with their signs.
fn terms_of<'a>(importer: &Importer<'a>, value: llvm::Value<'a>) -> Option<Vec<(llvm::Value<'a>, i32)>> {
    let term = |index| operand(importer, value, index);
    match value.opcode().filter(|_| value.is_instruction())? {
        Opcode::LLVMFNeg => Some(vec![(term(0), -1)]),
        Opcode::LLVMFAdd if is_sum(value) => Some(vec![(term(0), 1), (term(1), 1)]),
        Opcode::LLVMFSub if is_sum(value) => Some(vec![(term(0), 1), (term(1), -1)]),
        _ => None,
    }
}

/// Replaces sums with their terms, the latest first, until nothing is left, or one term and constants that cancel.
fn cancellation<'a>(importer: &Importer<'a>, sum: llvm::Value<'a>) -> Found<'a> {
    let (mut terms, mut constant, mut largest) = (HashMap::from([(sum, 1)]), 0.0, 0f64);
    let rounds_from = match sum.ty().kind() {
        TypeKind::LLVMFloatTypeKind => 20f64.exp2(),
        _ => 7f64.exp2(),
    };
    for _ in 0..MAX_SUMS {
        let order = |term: &llvm::Value<'a>| importer.scalars.get(term).map(|scalars| scalars[0].0);
        let latest = terms.keys().copied().filter(|&term| terms_of(importer, term).is_some()).max_by_key(order)?;
        let factor = terms.remove(&latest)?;
        for (term, sign) in terms_of(importer, latest)? {
            match term.as_real() {
                Some(real) => {
                    (constant, largest) = (constant + real * f64::from(sign * factor), largest.max(real.abs()))
                }
                None => *terms.entry(term).or_default() += sign * factor,
            }
        }
        terms.retain(|_, factor| *factor != 0);
        match Vec::from_iter(&terms)[..] {
            [] if constant == 0.0 => return Some((Reliance::Cancellation, [sum, sum])),
            [(&value, 1)] if constant == 0.0 && largest >= rounds_from => {
                return Some((Reliance::Rounding, [value, sum]));
            }
            _ => {}
        }
    }
    None
}

/// Finds `(a - b) + term`, which may become `(a + term) - b`. A narrow type loses terms in any order.
fn absorption<'a>(importer: &Importer<'a>, sum: llvm::Value<'a>) -> Found<'a> {
    let sides = [0, 1].map(|side| operand(importer, sum, side));
    // One that cancels on paper has a check of its own.
    let is_difference = |value: llvm::Value<'a>| {
        is_sum(value) && value.opcode() == Some(Opcode::LLVMFSub) && cancellation(importer, value).is_none()
    };
    let side = (0..2).find(|&side| is_difference(sides[side])).filter(|_| !is_narrow_float(sum.ty()))?;
    let term = sides[1 - side];
    let is_computed =
        matches!(term.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMFMul | Opcode::LLVMFDiv | Opcode::LLVMSelect));
    Some((Reliance::Absorption { is_computed }, [term, operand(importer, sides[side], 0)]))
}
