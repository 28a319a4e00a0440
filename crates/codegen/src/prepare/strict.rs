//! Marks the operations that the opt-in checks look at. A marker only observes, so it keeps nothing from being folded.

use std::collections::BTreeSet;

use assay_llvm::{Builder, Module, Opcode, Type, TypeKind, Value};
use assay_report::Kind;
use rustc_hash::FxHashSet;

use super::source_position;

/// `void (divisor)`.
pub const DIVISION: &str = "assay.division.";
/// `void (value, result, i32 sign)`. The sign is that of an integer result: 0, 1 if signed, or 2 if unknown.
pub const NARROWING: &str = "assay.narrowing.";
/// `void (result, operands…)`.
pub const FINITE: &str = "assay.finite.";

/// Uses to look at before giving up on a sign.
const BUDGET: usize = 200;

pub fn mark(module: &Module, functions: &[Value], checks: &BTreeSet<Kind>) {
    use Opcode::*;
    let [division, narrowing, finite] =
        [Kind::DivisionByZero, Kind::Narrowing, Kind::NonFinite].map(|kind| checks.contains(&kind));
    if !(division || narrowing || finite) {
        return;
    }
    let builder = module.builder();
    let users: FxHashSet<_> = functions.iter().copied().filter(|&function| is_in_source(function)).collect();
    let (mut work, mut seen) = (Vec::from_iter(users.iter().copied()), users.clone());
    while let Some(function) = work.pop() {
        let own_sign = component_sign(function).filter(|_| !users.contains(&function));
        let converts = narrowing && (users.contains(&function) || own_sign.is_some());
        for instruction in function.instructions() {
            let library = instruction.called_function().filter(|callee| !users.contains(callee) && !is_opaque(*callee));
            work.extend(library.filter(|&callee| takes_vectors(callee) && seen.insert(callee)));
            let Some(opcode) = instruction.opcode().filter(|_| instruction.ty().part_count().is_none()) else {
                continue;
            };
            let mark_with = |name, values: &[Value]| {
                builder.after(instruction);
                builder.locate_like(instruction);
                marker(module, &builder, name, values);
            };
            let narrows = |sign: Option<bool>| {
                let sign = module.int(32).constant(sign.map_or(2, u64::from));
                mark_with(NARROWING, &[instruction.operand(0), instruction, sign]);
            };
            let callee = instruction.callee_name().unwrap_or_default();
            match opcode {
                LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem if division => mark_with(DIVISION, &[instruction.operand(1)]),
                LLVMTrunc if converts && instruction.name().starts_with("conv") => {
                    narrows(own_sign.or_else(|| sign_of(instruction)));
                }
                LLVMCall if converts && callee.starts_with("llvm.fpto") => {
                    narrows(Some(callee.starts_with("llvm.fptosi")))
                }
                LLVMFPTrunc if converts => narrows(None),
                LLVMSIToFP | LLVMUIToFP if converts && instruction.ty().kind() == TypeKind::LLVMHalfTypeKind => {
                    narrows(Some(opcode == LLVMSIToFP));
                }
                _ => {}
            }
            let is_math = || library.is_some_and(|callee| !takes_vectors(callee));
            if finite
                && is_real(instruction)
                && (matches!(opcode, LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFPTrunc) || is_math())
            {
                let operands: Vec<_> = if opcode == LLVMCall {
                    instruction.arguments().collect()
                } else {
                    instruction.operands().collect()
                };
                let reals: Vec<_> = operands.iter().copied().filter(|&operand| is_real(operand)).collect();
                if !reals.is_empty() {
                    mark_with(FINITE, &[&[instruction], &reals[..]].concat());
                }
            }
        }
    }
}

pub fn is_in_source(function: Value) -> bool {
    function.instructions().into_iter().any(|at| source_position(at).is_some())
}

pub fn marker(module: &Module, builder: &Builder, name: &str, values: &[Value]) {
    let (name, types) = signature(name, values);
    builder.call(module.declare(&name, module.void(), &types), values);
}

/// The name and the parameters of the overload of a marker that takes these values.
pub fn signature<'m>(name: &str, values: &[Value<'m>]) -> (String, Vec<Type<'m>>) {
    let types: Vec<_> = values.iter().map(|value| value.ty()).collect();
    let suffix: String =
        types.iter().map(|ty| format!("{}.{}.", ty.kind() as u32, ty.int_bits().unwrap_or(0))).collect();
    (format!("{name}{suffix}"), types)
}

pub fn is_real(value: Value) -> bool {
    use TypeKind::*;
    matches!(value.ty().kind(), LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind)
}

/// Whether a function of the library gets its values from more than its operands: other lanes, or a texture.
pub fn is_opaque(function: Value) -> bool {
    let symbol = function.name();
    ["simd_", "quad_", "simdgroup", "texture", "depth", "__assay_"].iter().any(|part| symbol.contains(part))
}

/// Whether a function of the library takes vectors. One that does applies the user's operation to each component, so it
/// is looked into. One of scalars is checked by its result alone, since its math makes and drops infinities freely.
pub fn takes_vectors(function: Value) -> bool {
    function.parameters().any(|parameter| parameter.ty().is_pointer() || parameter.ty().is_vector())
}

/// Whether the components are signed, if this is a vector's constructor. Its symbol spells them as an array: `A4_s`.
fn component_sign(function: Value) -> Option<bool> {
    let symbol = function.name();
    let (_, arguments) = symbol.strip_prefix("_ZN5metal9__vectors")?.split_once("vecIA")?;
    let component = arguments.split_once('_')?.1;
    component.split_once('E')?.1.starts_with('C').then(|| component.starts_with(['a', 'c', 's', 'i', 'l']))
}

/// LLVM's integers have no sign, so this looks at what is done with one.
fn sign_of(value: Value) -> Option<bool> {
    use Opcode::*;
    let mut work = std::collections::VecDeque::from([value]);
    for _ in 0..BUDGET {
        let value = work.pop_front()?;
        for user in value.users() {
            let (Some(opcode), callee) = (user.opcode(), user.callee_name().unwrap_or_default()) else { continue };
            match opcode {
                LLVMSExt | LLVMSIToFP | LLVMSDiv | LLVMSRem => return Some(true),
                LLVMZExt | LLVMUIToFP | LLVMUDiv | LLVMURem => return Some(false),
                LLVMAdd | LLVMSub | LLVMMul if user.has_signed_flag() => return Some(true),
                LLVMSelect | LLVMPHI => work.push_back(user),
                LLVMStore if user.operand(0) == value && user.operand(1).opcode() == Some(LLVMAlloca) => {
                    work.extend(user.operand(1).users().into_iter().filter(|load| load.opcode() == Some(LLVMLoad)));
                }
                LLVMCall if callee.starts_with("llvm.sm") => return Some(true),
                LLVMCall if callee.starts_with("llvm.um") => return Some(false),
                LLVMCall => {
                    let pairs = user.arguments().zip(user.called_function().into_iter().flat_map(Value::parameters));
                    work.extend(pairs.filter(|&(argument, _)| argument == value).map(|(_, parameter)| parameter));
                }
                _ => {}
            }
        }
    }
    None
}
