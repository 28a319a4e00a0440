//! The calls that inlining leaves: the library's intrinsics, LLVM's, and those that cannot run.

mod marks;
mod spaces;
mod strict;

use assay_engine::{AccessKind, BuildError, CallFault, LogCall, Reliance, Rule, SIMD_WIDTH, TextureUse};
use assay_ir::{
    Atomic, Cast, Check, Combine, CrossLane, Emit, Event, Flags, Math, Op, Storage, Type, UnsetKind, UnsetVariable,
    Value,
};
use assay_llvm as llvm;
use assay_module::{ArgumentKind, Attribute, INTRINSIC_PREFIX, demangle};

use super::{Importer, Result, arithmetic};
use crate::prepare::{ARGUMENT, ATTRIBUTE, MARK_COHERENT, NEVER, PADDING, PIN, RESULT, SUBSCRIPT, UNSET, declared_by};

/// In the order of `__assay_op`, which goes on with load, store and exchange.
const COMBINES: [Combine; 13] = {
    use Combine::*;
    [Add, Mul, SMin, SMax, UMin, UMax, And, Or, Xor, FAdd, FMul, FMin, FMax]
};

/// Where `__assay_op` goes on with the signed forms of the first two.
const FIRST_SIGNED: usize = COMBINES.len() + 3;

const THREAD_SCOPE_DEVICE: usize = 3;

pub fn call<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>) -> Result<Vec<Value>> {
    let callee = call.callee().ok_or_else(|| importer.unsupported("this kind of call"))?;
    let name = callee.name();
    if callee.is_inline_assembly() {
        Err(importer.invalid("Metal has no inline assembly".to_owned()))
    } else if !callee.is_function() {
        Err(importer.unsupported("calls through function pointers"))
    } else if name == importer.source.kernel.symbol {
        Err(importer.invalid(format!("the kernel `{}` calls itself, which Metal does not allow", demangle(&name))))
    } else if !callee.is_declaration() {
        Err(importer.unsupported(&format!("recursion through a kernel (in `{}`)", demangle(&name))))
    } else if name == ARGUMENT {
        Ok(importer.argument(literal(importer, call, 0)?))
    } else if name == ATTRIBUTE {
        let ArgumentKind::Attribute(attribute) = importer.source.kernel.arguments[literal(importer, call, 0)?].kind
        else {
            return Err(BuildError::Internal("a buffer was read as a thread attribute".to_owned()));
        };
        Ok(vec![importer.leaf(Op::Attribute(attribute, literal(importer, call, 1)?.min(2)), Type::I32)])
    } else if name == PIN || marks::import(importer, call, &name)? || strict::check(importer, call, &name)? {
        Ok(Vec::new())
    } else if name == MARK_COHERENT {
        importer.value(call.operand(0))
    } else if name == NEVER {
        Ok(vec![importer.constant(Type::BOOL, 0)])
    } else if name.starts_with(UNSET) {
        Ok(vec![importer.leaf(Op::Unset(literal(importer, call, 0)?), importer.scalar_type(call.ty())?)])
    } else if name.starts_with(PADDING) {
        let value = importer.scalar(call.operand(0))?;
        Ok(vec![importer.emit(Op::Padding(literal(importer, call, 1)? as u64), &[value], importer.program[value].ty)])
    } else if call.has_bundle(SUBSCRIPT) {
        let array = call.operand(1).as_int().and_then(|number| importer.source.arrays.get(number as usize)).cloned();
        let array = array.ok_or_else(|| BuildError::Internal("a subscript has lost its array".to_owned()))?;
        let index = importer.scalar(call.operand(0))?;
        let kind = if call.operand(2).is_zero() { AccessKind::Read } else { AccessKind::Write };
        importer.emit(Op::Check(Check::Subscript(array.into(), kind)), &[index], Type::Void);
        Ok(Vec::new())
    } else if name.starts_with(RESULT) {
        let mut args = vec![importer.scalar(call.operand(0))?];
        for real in call.arguments() {
            args.push(arithmetic::number(importer, real)?);
        }
        Ok(vec![importer.emit(
            Op::Check(Check::Result(strict::real_type(call.ty()))),
            &args,
            importer.program[args[0]].ty,
        )])
    } else if let Some(variable) = declared_by(call) {
        let address = importer.value(call.operand(0))?;
        importer.emit(Op::Declare { size: literal(importer, call, 2)? as u64, variable }, &address, Type::Void);
        Ok(Vec::new())
    } else if let Some(name) = name.strip_prefix("llvm.") {
        Ok(llvm_intrinsic(importer, call, name)?.into_iter().collect())
    } else if let Some(name) = name.strip_prefix(INTRINSIC_PREFIX) {
        Ok(library_intrinsic(importer, call, name)?.into_iter().collect())
    } else {
        Err(importer.undefined("function", &name))
    }
}

fn literal(importer: &Importer, call: llvm::Value, index: usize) -> Result<usize> {
    let value = call.arguments().nth(index).and_then(llvm::Value::as_int);
    value
        .map(|value| value as usize)
        .ok_or_else(|| importer.unsupported("a library function's option that is not constant"))
}

fn llvm_intrinsic<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>, name: &str) -> Result<Option<Value>> {
    let is = |base: &str| name.strip_prefix(base).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    if ["lifetime", "invariant", "experimental.noalias", "assume", "donothing", "stacksave", "stackrestore"]
        .into_iter()
        .any(is)
    {
        return Ok(None);
    }
    if is("trap") || is("debugtrap") {
        let (always, unused) = (importer.constant(Type::BOOL, 1), importer.constant(Type::I64, 0));
        importer.emit(Op::Notice(Event::Violation(Rule::Trap)), &[always, unused, unused, unused], Type::Void);
        return Ok(None);
    }
    if is("expect") {
        return importer.scalar(call.operand(0)).map(Some);
    }
    if is("fptosi.sat") || is("fptoui.sat") {
        let (value, ty) = (arithmetic::number(importer, call.operand(0))?, importer.scalar_type(call.ty())?);
        return Ok(Some(importer.cast(Cast::FloatToInt { signed: is("fptosi.sat") }, value, ty)));
    }
    let fused = if arithmetic::is_narrow_float(call.ty()) { Math::FmaToOdd } else { Math::Fma };
    let named = || Math::ALL.iter().copied().find(|math| is(math.name()));
    let Some(math) = (is("fma") || is("fmuladd")).then_some(fused).or_else(named) else {
        return Err(importer.unsupported(&format!("the compiler built-in `{name}`")));
    };
    // Any further operand is a flag.
    let operands = call
        .arguments()
        .take(math.signature().0)
        .map(|operand| arithmetic::number(importer, operand))
        .collect::<Result<Vec<_>>>()?;
    let value = importer.emit(Op::Math(math), &operands, importer.program[operands[0]].ty);
    Ok(Some(arithmetic::round(importer, value, call.ty())))
}

fn library_intrinsic<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>, name: &str) -> Result<Option<Value>> {
    let (op, operands) = match name {
        "lane" => return Ok(Some(importer.leaf(Op::Attribute(Attribute::ThreadIndexInSimdgroup, 0), Type::I32))),
        "simdgroup" => {
            return Ok(Some(importer.leaf(Op::Attribute(Attribute::SimdgroupIndexInThreadgroup, 0), Type::I32)));
        }
        "threadgroup_size" => {
            let size = Op::Attribute(Attribute::ThreadsPerThreadgroup, literal(importer, call, 0)? % 3);
            return Ok(Some(importer.leaf(size, Type::I32)));
        }
        "simdgroup_barrier" | "threadgroup_barrier" => {
            let is_simdgroup = name == "simdgroup_barrier";
            let (flags, at) = (Flags(literal(importer, call, 0)? as u32), (importer.block, importer.location));
            let number = importer.barriers.number(&importer.program, at, call, flags, is_simdgroup);
            importer.notice_always(Event::Barrier { number, is_simdgroup, flags });
            // The lanes of a SIMD-group are never apart.
            if is_simdgroup {
                return Ok(None);
            }
            (Op::Barrier, vec![])
        }
        "fence" => {
            let (flags, scope) = (Flags(literal(importer, call, 0)? as u32), literal(importer, call, 1)?);
            let order = assay_ir::FenceOrder(literal(importer, call, 2)? as u8);
            // No other thread is in the scope of a single one.
            let flags = if scope == 0 { Flags(0) } else { flags };
            importer.notice_always(Event::Fence { flags, is_device_wide: scope == THREAD_SCOPE_DEVICE, order });
            (Op::Fence, vec![])
        }
        "texture_fence" => {
            let args = [importer.constant(Type::BOOL, 1), importer.value(call.operand(0))?[0]];
            return Ok(Some(importer.emit(Op::Notice(Event::TextureFence), &args, Type::Void)));
        }
        "invalid_call" => {
            let reason = CallFault::ALL[literal(importer, call, 0)? % CallFault::ALL.len()];
            let args = [
                importer.constant(Type::BOOL, 1),
                importer.scalar(call.operand(1))?,
                importer.scalar(call.operand(2))?,
            ];
            return Ok(Some(importer.emit(Op::Notice(Event::InvalidCall(reason)), &args, Type::Void)));
        }
        "ballot" => (Op::CrossLane(CrossLane::Ballot), vec![0]),
        "shuffle" => (Op::CrossLane(CrossLane::Shuffle), vec![0, 1]),
        "lane_id" => (Op::Check(Check::LaneId(literal(importer, call, 2)? as u32)), vec![0, 1]),
        "fast_atan2" => (Op::Check(Check::FastMath(Reliance::Atan2)), vec![0, 1, 2]),
        "fast_pow" => (Op::Check(Check::FastMath(Reliance::Pow)), vec![0, 1, 2]),
        "all_lanes" => (Op::Check(Check::AllLanes), vec![]),
        "reduce" => (Op::CrossLane(CrossLane::Reduce(combine_of(importer, call)?, width_of(importer, call)?)), vec![1]),
        "prefix_inclusive" | "prefix_exclusive" => {
            let (combine, width) = (combine_of(importer, call)?, width_of(importer, call)?);
            (Op::CrossLane(CrossLane::Prefix { combine, width, inclusive: name == "prefix_inclusive" }), vec![1])
        }
        "matrix_multiply" => {
            (Op::CrossLane(CrossLane::MatrixMultiply(literal(importer, call, 5)? & 1)), vec![0, 1, 2, 3, 4])
        }
        "atomic8" | "atomic32" | "atomic64" => (Op::Atomic(atomic(importer, call)?), vec![1, 2]),
        "compare_exchange8" | "compare_exchange32" => (Op::Atomic(Atomic::CompareExchange), vec![0, 2, 1]),
        "log_argument" => (Op::LogArgument, vec![0]),
        "log" => {
            let (format, level) = (string(importer, call.operand(0))?, literal(importer, call, 3)? as u8);
            let [subsystem, category] = [1, 2].map(|index| string(importer, call.operand(index)).unwrap_or_default());
            (Op::Log(LogCall { format, subsystem, category, level }.into()), vec![])
        }
        "pending_copy" => {
            let position = importer.position().unwrap_or_else(|| importer.source.kernel.position.clone());
            let kind = UnsetKind::CopyTarget { is_device: literal(importer, call, 0)? != 0 };
            importer.program.unset_variables.push(UnsetVariable { kind, position });
            return Ok(Some(importer.leaf(Op::Unset(importer.program.unset_variables.len() - 1), Type::I32)));
        }
        "is_in_space" => return spaces::is_in(importer, call).map(Some),
        "expect_space" => return spaces::expect(importer, call).map(Some),
        "needs" => return Ok(None),
        "uses_slots" => {
            importer.slot_uses.note(literal(importer, call, 0)?, importer.location);
            return Ok(None);
        }
        "violation" if call.operand(1).as_int() == Some(0) => return Ok(None),
        "violation" => {
            let rule = Rule::ALL[literal(importer, call, 0)? % Rule::ALL.len()];
            (Op::Notice(Event::Violation(rule)), vec![1, 2, 3, 4])
        }
        "invalid_texture" => {
            let used = [TextureUse::Atomic, TextureUse::Filtered][literal(importer, call, 0)? & 1];
            (Op::Notice(Event::InvalidTexture(used)), vec![1, 2])
        }
        _ => return Err(importer.undefined("function", &format!("{INTRINSIC_PREFIX}{name}"))),
    };
    let args =
        operands.into_iter().map(|index| importer.value(call.operand(index))).collect::<Result<Vec<_>>>()?.concat();
    let ty = if call.ty().is_void() { Type::Void } else { importer.scalar_type(call.ty())? };
    let is_signed =
        matches!(op, Op::CrossLane(op) if op.combination().is_some()) && literal(importer, call, 0)? >= FIRST_SIGNED;
    let value = importer.emit(op, &args, ty);
    importer.program.signed.extend(is_signed.then_some(value));
    Ok(Some(value))
}

fn combine_of(importer: &Importer, call: llvm::Value) -> Result<Combine> {
    let op = literal(importer, call, 0)?;
    COMBINES
        .get(op.checked_sub(FIRST_SIGNED).unwrap_or(op))
        .copied()
        .ok_or_else(|| importer.unsupported("this operation across lanes"))
}

fn width_of(importer: &Importer, call: llvm::Value) -> Result<usize> {
    Ok(literal(importer, call, 2)?.next_power_of_two().min(SIMD_WIDTH))
}

fn atomic(importer: &Importer, call: llvm::Value) -> Result<Atomic> {
    Ok(match literal(importer, call, 0)?.checked_sub(COMBINES.len()) {
        None => Atomic::Update(combine_of(importer, call)?),
        Some(0) => Atomic::Load,
        Some(1) => Atomic::Store,
        Some(_) => Atomic::Exchange,
    })
}

fn string<'a>(importer: &mut Importer<'a>, pointer: llvm::Value<'a>) -> Result<String> {
    let origin = importer.value(pointer)?[0];
    match importer.program.slot_of(origin).map(|slot| &importer.program.slots[slot].storage) {
        Some(Storage::Constant(bytes)) => Ok(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()),
        _ => Err(importer.unsupported("a log format that is not a string literal")),
    }
}
