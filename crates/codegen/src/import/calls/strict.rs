//! Turns the markers of the opt-in checks, and those of counts, into tests.

use assay_ir::IntPredicate::{Eq, Ne};
use assay_ir::{Binary, Cast, Emit, Event, FloatPredicate, Math, NumberType, Op, Type, Value};
use assay_llvm::{self as llvm, Opcode, TypeKind};
use assay_module::{Layout, Scalar};

use super::{Importer, Result, arithmetic};
use crate::prepare::{COUNT, DIVISION, FINITE, NARROWING, argument_behind};

pub(super) fn real_type(ty: llvm::Type) -> NumberType {
    match ty.kind() {
        TypeKind::LLVMHalfTypeKind => NumberType::Half,
        TypeKind::LLVMBFloatTypeKind => NumberType::Bfloat,
        _ => NumberType::Float,
    }
}

/// Returns whether the call is such a marker.
pub fn check<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>, name: &str) -> Result<bool> {
    let (event, args) = if name.starts_with(DIVISION) {
        let divisor = importer.scalar(call.operand(0))?;
        (Event::DivisionByZero, vec![importer.test_with(Eq, divisor, 0)])
    } else if name.starts_with(FINITE) {
        let numbers = call.arguments().map(|value| arithmetic::number(importer, value)).collect::<Result<Vec<_>>>()?;
        let mut args = vec![becomes_infinite(importer, &numbers[1..], numbers[0])];
        args.extend(numbers.iter().map(|&number| importer.bits_of(number)));
        (Event::NonFinite { operands: numbers.len() - 1 }, args)
    } else if name.starts_with(NARROWING) || name.starts_with(COUNT) {
        narrowing(importer, call, name.starts_with(COUNT))?
    } else {
        return Ok(false);
    };
    importer.emit(Op::Notice(event), &args, Type::Void);
    Ok(true)
}

fn compare_with(importer: &mut Importer, test: FloatPredicate, real: Value, number: f64) -> Value {
    let wide = importer.cast(Cast::Resize, real, Type::Double);
    let number = importer.constant(Type::Double, number.to_bits());
    importer.test_reals(test, wide, number)
}

fn becomes_infinite(importer: &mut Importer, operands: &[Value], result: Value) -> Value {
    let magnitude = |importer: &mut Importer, test, real: Value| {
        let magnitude = importer.emit(Op::Math(Math::FAbs), &[real], importer.program[real].ty);
        compare_with(importer, test, magnitude, f64::INFINITY)
    };
    operands.iter().fold(magnitude(importer, FloatPredicate::Ueq, result), |all, &operand| {
        let is_finite = magnitude(importer, FloatPredicate::Olt, operand);
        importer.binary(Binary::And, all, is_finite)
    })
}

fn narrowing<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>, is_count: bool) -> Result<(Event, Vec<Value>)> {
    let (value, result) =
        (arithmetic::number(importer, call.operand(0))?, arithmetic::number(importer, call.operand(1))?);
    let sign = call.operand(2).as_int().filter(|&sign| sign < 2).map(|sign| sign == 1);
    let sign = sign.or_else(|| sign_in_memory(importer, call.operand(1)));
    let (from, to) = (importer.program[value].ty, importer.program[result].ty);
    let misfits = match (from, to) {
        (Type::Int(_), Type::Int(_)) => {
            let [as_signed, as_unsigned] = [true, false].map(|signed| {
                let back = importer.resize(result, from, sign.unwrap_or(signed));
                importer.test(Ne, back, value)
            });
            importer.binary(Binary::And, as_signed, as_unsigned)
        }
        (Type::Int(_), _) => becomes_infinite(importer, &[], result),
        (_, Type::Int(bits)) => {
            let end = f64::from(bits - u32::from(sign == Some(true))).exp2();
            let whole = importer.emit(Op::Math(Math::Trunc), &[value], from);
            let is_low =
                compare_with(importer, FloatPredicate::Ult, whole, if sign == Some(true) { -end } else { 0.0 });
            let is_high = compare_with(importer, FloatPredicate::Oge, whole, end);
            importer.binary(Binary::Or, is_low, is_high)
        }
        _ => becomes_infinite(importer, &[value], result),
    };
    let from = match from {
        Type::Int(bits) => NumberType::Integer { bits, is_signed: matches!(to, Type::Int(_)) || sign == Some(true) },
        _ => NumberType::Float,
    };
    let to = match to {
        Type::Int(bits) => NumberType::Integer { bits, is_signed: sign != Some(false) },
        _ => real_type(call.operand(1).ty()),
    };
    Ok((Event::Narrowing { from, to, is_count }, vec![misfits, importer.bits_of(value), importer.bits_of(result)]))
}

/// The sign of the buffer's elements, if an integer is stored straight into one.
fn sign_in_memory(importer: &Importer, integer: llvm::Value) -> Option<bool> {
    let bits = integer.ty().int_bits().filter(|_| integer.is_instruction())?;
    let stores = integer.users().into_iter().filter(|user| user.opcode() == Some(Opcode::LLVMStore));
    stores.filter_map(|store| argument_behind(store.operand(1))).find_map(|place| {
        let (Layout::Scalar(scalar) | Layout::Vector(scalar, _)) =
            importer.source.kernel.arguments[place].data_type.layout
        else {
            return None;
        };
        (scalar.size() * 8 == u64::from(bits)).then_some(matches!(scalar, Scalar::Char | Scalar::Short | Scalar::Int))
    })
}
