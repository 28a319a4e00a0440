//! The rules about operators that need the types of their operands.

use std::collections::HashSet;

use assay_llvm::{Module, Opcode, TypeKind, Value};
use assay_module::{Diagnostic, LIBRARY};
use assay_report::Position;

use super::types::{Bare, operand, signature};
use crate::arithmetic::VECTOR_METHOD;
use crate::restrictions::SPECIFICATION;

const ELEMENT: &str = "a vector's element has no address, and no mutable reference binds to it: \
    copy it to a variable, or point to the whole vector";
const INEQUALITY: &str =
    "making '!=' from 'operator==' is not in the C++ on which this version of Metal is based: define 'operator!='";
/// The library's functions that give a second result through a reference, as symbols spell them.
const WITH_REFERENCE: [&str; 3] = ["6sincosE", "4modfE", "5frexpE"];

/// `inequalities` has the places of `!=`.
pub fn check(
    module: &Module,
    inequalities: &HashSet<Position>,
    errors: &mut Vec<Diagnostic>,
    warnings: &mut Vec<Diagnostic>,
) {
    for function in module.definitions().filter(|function| function.subprogram().is_some()) {
        for instruction in function.instructions() {
            let at = || instruction.position().filter(|at| !at.file.starts_with(LIBRARY));
            if is_element(instruction) && instruction.users().into_iter().any(|user| escapes(instruction, user)) {
                errors.extend(at().map(|at| Diagnostic::new(ELEMENT, at)));
            } else if !inequalities.is_empty() && calls_equality(instruction) {
                errors.extend(at().filter(|at| inequalities.contains(at)).map(|at| Diagnostic::new(INEQUALITY, at)));
            } else if mixes_narrow_types(instruction) {
                let message = format!("{SPECIFICATION} does not mix 'bfloat' and 'half': convert one of them");
                warnings.extend(at().map(|at| Diagnostic::new(message, at)));
            }
        }
    }
}

/// Whether an instruction gives the address of `v.x` or `v[i]`.
fn is_element(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMGetElementPtr) => {
            matches!(instruction.name().trim_end_matches(char::is_numeric), "x" | "y" | "z" | "w")
                && instruction.indexed_type().is_some_and(|ty| ty.name().contains("__vectors::__components"))
        }
        Some(Opcode::LLVMCall) if instruction.ty().is_pointer() => {
            instruction.callee_name().is_some_and(|name| name.starts_with(VECTOR_METHOD) && name.contains("EEixI"))
        }
        _ => false,
    }
}

/// A constant reference is bound to a copy, and so may a forwarding one be.
fn escapes(element: Value, user: Value) -> bool {
    let is_mutable = |ty| {
        let ty = Bare::of(ty);
        !ty.is_reference() || ty.pointee().is_some_and(|pointee| !pointee.is_const)
    };
    match user.opcode() {
        Some(Opcode::LLVMAddrSpaceCast) => user.users().into_iter().any(|next| escapes(user, next)),
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMPtrToInt) => true,
        Some(Opcode::LLVMStore) if user.operand(0) == element => {
            let variables = user.function().map(Value::variables).unwrap_or_default();
            let variable = variables.into_iter().find(|variable| variable.storage == Some(user.operand(1)));
            variable.is_some_and(|variable| is_mutable(variable.node.child(operand::VARIABLE_TYPE)))
        }
        Some(Opcode::LLVMCall) => user.called_function().is_some_and(|callee| {
            let Some(subprogram) = callee.subprogram() else {
                return WITH_REFERENCE.iter().any(|name| callee.name().contains(name));
            };
            // A result that is returned through a pointer adds an argument in front.
            let pairs = Vec::from_iter(user.arguments()).into_iter().rev().zip(signature(subprogram).into_iter().rev());
            !callee.name().contains("OT") && pairs.into_iter().any(|(given, ty)| given == element && is_mutable(ty))
        }),
        _ => false,
    }
}

fn calls_equality(instruction: Value) -> bool {
    let subprogram = instruction.called_function().and_then(Value::subprogram);
    subprogram.is_some_and(|subprogram| subprogram.text(operand::FUNCTION_NAME).starts_with("operator=="))
}

/// clang converts such an operand through `float`, and gives that step the name that no written cast has.
fn mixes_narrow_types(instruction: Value) -> bool {
    instruction.opcode() == Some(Opcode::LLVMFPTrunc)
        && instruction.name().starts_with("fptrunc")
        && instruction.operand(0).opcode() == Some(Opcode::LLVMFPExt)
        && instruction.operand(0).operand(0).ty().kind() == TypeKind::LLVMBFloatTypeKind
}
