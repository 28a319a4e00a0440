//! The types of each operation's operands and result.

use assay_engine::SIMD_WIDTH;

use super::{Verdict, require};
use crate::{Access, Atomic, Binary, Cast, Check, CrossLane, Guard, Op, Predicate, Program, Type, Value};

/// The operands of `value` must be instructions of the program.
pub fn check(program: &Program, value: Value) -> Verdict {
    use Type::{Float, Void};
    const BOOL: Type = Type::BOOL;
    const I32: Type = Type::I32;
    let (op, ty) = (&program[value].op, program[value].ty);
    let types = Vec::from_iter(program[value].args.iter().map(|&arg| program[arg].ty));
    let args = match types.strip_prefix(&[I32, Type::I64]) {
        Some(rest) if op.takes_address() => rest,
        None if op.takes_address() => return Err("an address is an `i32` origin and an `i64` offset"),
        _ => &types[..],
    };
    let is = |operands: &[Type], result: Type| args == operands && ty == result;
    let fits = match op {
        Op::Constant(bits) => args.is_empty() && ty != Void && bits & !ty.mask() == 0,
        Op::Attribute(_, axis) => is(&[], I32) && *axis < 3,
        Op::Origin(slot) => is(&[], I32) && *slot < program.slots.len(),
        Op::Start(slot) => is(&[], Type::I64) && *slot < program.slots.len(),
        Op::Phi => ty != Void && args.iter().all(|&arg| arg == ty),
        Op::Binary(binary) => args == [ty; 2] && is_number(ty, binary.is_float()),
        Op::Compare(predicate) => {
            let is_float = matches!(predicate, Predicate::Float(_));
            args.first().is_some_and(|&left| is(&[left; 2], BOOL) && is_number(left, is_float))
        }
        Op::Cast(cast) => matches!(*args, [from] if converts(*cast, from, ty)),
        Op::Select => args == [BOOL, ty, ty] && ty != Void,
        Op::Math(math) => args == vec![ty; math.signature().0] && is_number(ty, math.signature().1),
        Op::CrossLane(CrossLane::Ballot) => is(&[BOOL], I32),
        Op::CrossLane(CrossLane::Shuffle) => is(&[I32; 2], I32),
        Op::CrossLane(CrossLane::Reduce(_, width) | CrossLane::Prefix { width, .. }) => {
            is(&[I32], I32) && width.is_power_of_two() && *width <= SIMD_WIDTH
        }
        Op::CrossLane(CrossLane::MatrixMultiply(element)) => is(&[Float; 5], Float) && *element < 2,
        Op::Load(access) | Op::LoadTaint { access, .. } => is(&[], Void) && is_well_formed(access),
        Op::Field(index) => {
            matches!(program[value].args[..], [load] if fields(&program[load].op).get(*index) == Some(&ty))
        }
        Op::Store(access) | Op::StoreTaint { access, .. } => is(&fields(op), Void) && is_well_formed(access),
        Op::Atomic(atomic) => {
            args == vec![ty; 1 + usize::from(*atomic == Atomic::CompareExchange)] && is_number(ty, false)
        }
        Op::Barrier | Op::Fence | Op::Log(_) | Op::Check(Check::AllLanes) => is(&[], Void),
        Op::LogArgument | Op::Check(Check::Subscript(..)) => is(&[Type::I64], Void),
        Op::Unset(variable) => args.is_empty() && is_number(ty, false) && *variable < program.unset_variables.len(),
        Op::Declare { variable, .. } => is(&[], Void) && *variable < program.unset_variables.len(),
        Op::Padding(_) => args == [ty] && is_number(ty, false),
        Op::Check(Check::LaneId(_)) => is(&[I32; 2], I32),
        Op::Check(Check::FastMath(_)) => args == [ty, Float, Float],
        Op::Check(Check::Result(_)) => {
            matches!(args, [own, Float, operands @ ..] if *own == ty && operands.iter().all(|&arg| arg == Float))
        }
        Op::Notice(event) => {
            let result = if event.is_cause() { I32 } else { Void };
            args.first() == Some(&BOOL) && args.len() == 1 + event.operands() && ty == result
        }
        Op::Count(counter) => is(&[BOOL], Void) && (counter.number as usize) < program.counters(),
        Op::Guard(Guard::Condition) => is(&[BOOL], Void),
        Op::Guard(Guard::InactiveLane) => is(&[I32], Void),
        Op::Guard(Guard::Overflow(binary)) => {
            matches!(binary, Binary::Add | Binary::Sub | Binary::Mul)
                && args.first().is_some_and(|&left| is(&[left; 3], Void) && is_number(left, false))
        }
    };
    require(fits, "the operands or the result do not fit the operation")
}

fn is_number(ty: Type, is_float: bool) -> bool {
    if is_float { matches!(ty, Type::Float | Type::Double) } else { matches!(ty, Type::Int(1..=64)) }
}

fn converts(cast: Cast, from: Type, to: Type) -> bool {
    let between = |from_float, to_float| is_number(from, from_float) && is_number(to, to_float);
    match cast {
        Cast::Trunc => between(false, false) && to.bits() < from.bits(),
        Cast::ZExt | Cast::SExt => between(false, false) && to.bits() > from.bits(),
        Cast::Bits => from != to && from.bits() == to.bits(),
        Cast::FloatToInt { .. } => between(true, false),
        Cast::IntToFloat { .. } => between(false, true),
        Cast::Resize => between(true, true) && from != to,
        Cast::HalfToFloat => (from, to) == (Type::Int(16), Type::Float),
        Cast::FloatToHalf => (from, to) == (Type::Float, Type::Int(16)),
    }
}

/// The types of the values that an operation moves to or from memory.
fn fields(op: &Op) -> Vec<Type> {
    match op {
        Op::Load(access) | Op::Store(access) => access.fields.iter().map(|field| field.ty()).collect(),
        Op::LoadTaint { access, .. } | Op::StoreTaint { access, .. } => {
            access.fields.iter().flat_map(|field| [field.ty(), Type::I32]).collect()
        }
        _ => Vec::new(),
    }
}

fn is_well_formed(Access { fields, alignment, .. }: &Access) -> bool {
    (1..=Access::MAX_FIELDS).contains(&fields.len())
        && fields[0].offset == 0
        && fields.windows(2).all(|pair| pair[0].offset + pair[0].size <= pair[1].offset)
        && alignment.is_power_of_two()
}
