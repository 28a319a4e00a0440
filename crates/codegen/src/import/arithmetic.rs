//! Operators, comparisons and conversions. `half` and `bfloat` are computed in float and rounded each time.

use assay_ir::IntPredicate::Ult;
use assay_ir::{Binary, Cast, Emit, FloatPredicate, IntPredicate, Op, Predicate, Type, Value};
use assay_llvm::{self as llvm, Opcode, TypeKind};

use super::{Importer, Result, fast_math};
use crate::prepare::{EXCESS, SIGNED};

pub fn operation<'a>(importer: &mut Importer<'a>, instruction: llvm::Value<'a>, opcode: Opcode) -> Result<Value> {
    use Opcode::*;
    let (ty, first) = (instruction.ty(), instruction.operand(0));
    let result = importer.scalar_type(ty)?;
    if let Some(op) = binary_op(opcode) {
        let (left, right) = (number(importer, first)?, number(importer, instruction.operand(1))?);
        let value = importer.binary(op, left, right);
        if matches!(op, Binary::Add | Binary::Sub | Binary::Mul) && instruction.has_marker(SIGNED) {
            importer.program.signed.insert(value);
        }
        let value = fast_math::checked(importer, instruction, value)?;
        return Ok(round(importer, value, ty));
    }
    let cast = match opcode {
        LLVMICmp | LLVMFCmp => return compare(importer, instruction),
        LLVMFNeg => {
            let value = importer.scalar(first)?;
            let bits = importer.cast(Cast::Bits, value, Type::Int(result.bits()));
            let negated = importer.with_constant(Binary::Xor, bits, 1 << (result.bits() - 1));
            return Ok(importer.cast(Cast::Bits, negated, result));
        }
        LLVMBitCast => {
            let value = importer.scalar(first)?;
            return Ok(importer.cast(Cast::Bits, value, result));
        }
        LLVMTrunc => Cast::Trunc,
        LLVMZExt => Cast::ZExt,
        LLVMSExt => Cast::SExt,
        LLVMFPToSI | LLVMFPToUI => Cast::FloatToInt { signed: opcode == LLVMFPToSI },
        LLVMSIToFP | LLVMUIToFP => Cast::IntToFloat { signed: opcode == LLVMSIToFP },
        LLVMFPExt | LLVMFPTrunc => Cast::Resize,
        _ => return Err(importer.unsupported(&format!("the instruction {opcode:?}"))),
    };
    let value = number(importer, first)?;
    let value = importer.cast(cast, value, if is_narrow_float(ty) { Type::Float } else { result });
    Ok(round(importer, value, ty))
}

fn compare<'a>(importer: &mut Importer<'a>, instruction: llvm::Value<'a>) -> Result<Value> {
    let (left, right) = (instruction.operand(0), instruction.operand(1));
    let predicate = instruction.int_predicate().map(|predicate| Predicate::Int(int_predicate(predicate)));
    let predicate = predicate.or_else(|| Some(Predicate::Float(float_predicate(instruction.float_predicate()?))));
    let predicate = predicate.ok_or_else(|| importer.unsupported("this kind of comparison"))?;
    let operands = [number(importer, left)?, number(importer, right)?];
    let value = importer.emit(Op::Compare(predicate), &operands, Type::BOOL);
    fast_math::checked(importer, instruction, value)
}

/// An operand in the type that it is computed in.
pub fn number<'a>(importer: &mut Importer<'a>, operand: llvm::Value<'a>) -> Result<Value> {
    let value = importer.scalar(operand)?;
    Ok(match operand.ty().kind() {
        TypeKind::LLVMHalfTypeKind if operand.opcode() == Some(Opcode::LLVMFPTrunc) && operand.has_marker(EXCESS) => {
            let (rounded, exact) =
                (importer.cast(Cast::HalfToFloat, value, Type::Float), importer.scalar(operand.operand(0))?);
            // What is too large for a half still overflows.
            let magnitude = importer.with_constant(Binary::And, value, 0x7fff);
            let is_finite = importer.test_with(Ult, magnitude, 0x7c00);
            importer.select(is_finite, exact, rounded)
        }
        TypeKind::LLVMHalfTypeKind => importer.cast(Cast::HalfToFloat, value, Type::Float),
        TypeKind::LLVMBFloatTypeKind => {
            let low = importer.cast(Cast::ZExt, value, Type::I32);
            let high = importer.with_constant(Binary::Shl, low, 16);
            importer.cast(Cast::Bits, high, Type::Float)
        }
        _ => value,
    })
}

/// A result in the type that it is kept in.
pub fn round(importer: &mut Importer, value: Value, to: llvm::Type) -> Value {
    match to.kind() {
        TypeKind::LLVMHalfTypeKind => importer.cast(Cast::FloatToHalf, value, Type::Int(16)),
        TypeKind::LLVMBFloatTypeKind => round_to_bfloat(importer, value),
        _ => value,
    }
}

/// To nearest, ties to even. A NaN is made quiet, lest rounding turn it into infinity.
fn round_to_bfloat(importer: &mut Importer, value: Value) -> Value {
    let bits = importer.cast(Cast::Bits, value, Type::I32);
    let kept = importer.with_constant(Binary::LShr, bits, 16);
    let odd = importer.with_constant(Binary::And, kept, 1);
    let half = importer.with_constant(Binary::Add, odd, 0x7fff);
    let rounded = importer.binary(Binary::Add, bits, half);
    let rounded = importer.with_constant(Binary::LShr, rounded, 16);
    let quiet = importer.with_constant(Binary::Or, kept, 0x40);
    let is_nan = importer.test_reals(FloatPredicate::Uno, value, value);
    let result = importer.select(is_nan, quiet, rounded);
    importer.cast(Cast::Trunc, result, Type::Int(16))
}

pub fn is_narrow_float(ty: llvm::Type) -> bool {
    matches!(ty.kind(), TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind)
}

fn binary_op(opcode: Opcode) -> Option<Binary> {
    use Opcode::*;
    Some(match opcode {
        LLVMAdd => Binary::Add,
        LLVMSub => Binary::Sub,
        LLVMMul => Binary::Mul,
        LLVMUDiv => Binary::UDiv,
        LLVMSDiv => Binary::SDiv,
        LLVMURem => Binary::URem,
        LLVMSRem => Binary::SRem,
        LLVMShl => Binary::Shl,
        LLVMLShr => Binary::LShr,
        LLVMAShr => Binary::AShr,
        LLVMAnd => Binary::And,
        LLVMOr => Binary::Or,
        LLVMXor => Binary::Xor,
        LLVMFAdd => Binary::FAdd,
        LLVMFSub => Binary::FSub,
        LLVMFMul => Binary::FMul,
        LLVMFDiv => Binary::FDiv,
        _ => return None,
    })
}

/// The IR lists the predicates in LLVM's order.
fn int_predicate(predicate: llvm::IntPredicate) -> IntPredicate {
    IntPredicate::ALL[predicate as usize - llvm::IntPredicate::LLVMIntEQ as usize]
}

fn float_predicate(predicate: llvm::RealPredicate) -> FloatPredicate {
    FloatPredicate::ALL[predicate as usize]
}
