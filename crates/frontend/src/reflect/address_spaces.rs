//! Rejects pointers that change address space, which clang allows on our target and Metal does not.
//!
//! clang itself casts to the default address space to copy a structure, call a method or bind a const reference.
//! So such a cast is the user's only if it is kept in a pointer, or passed as a pointer or a mutable reference.
//! Blind spot: a cast to `thread` whose result is dereferenced at once.

use inkwell::llvm_sys::LLVMOpcode;
use inkwell::llvm_sys::debuginfo::LLVMDIFlagObjectPointer;
use inkwell::module::Module;

use super::ir::{self, Node, Value};
use super::types::{self, Bare, operand};
use super::{CONSTANT, DEVICE, THREAD, THREADGROUP};
use crate::{Diagnostic, headers};

pub fn check(module: &Module) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for function in ir::functions(module) {
        let Some(subprogram) = function.subprogram() else { continue };
        // `this` is in the default address space, whatever its object's is.
        let is_method = types::signature(subprogram).into_iter().flatten().any(is_this);
        for instruction in function.instructions() {
            for (i, operand) in instruction.operands().enumerate() {
                let Some((from, to)) = conversion(operand) else { continue };
                let is_wrong = match (from, to) {
                    (THREAD, _) => !is_method,
                    (_, THREAD) => is_kept(instruction, i),
                    _ => true,
                };
                let position = || operand.position().or(instruction.position());
                if let Some(position) =
                    is_wrong.then(position).flatten().filter(|p| !p.file.starts_with(headers::LIBRARY))
                {
                    let (from, to) = (name(from), name(to));
                    let message = format!("a pointer or reference to {from} memory cannot become one to {to} memory");
                    errors.push(Diagnostic::new(message, position));
                }
            }
        }
    }
    errors
}

/// The two address spaces, if `value` casts a pointer to an object.
fn conversion(value: Value) -> Option<(u32, u32)> {
    if value.opcode() != Some(LLVMOpcode::LLVMAddrSpaceCast) {
        return None;
    }
    let source = value.operands().next()?;
    let from = source.address_space()?;
    // Null pointers and string literals start out in the default address space.
    if source.is_constant() && from == THREAD { None } else { Some((from, value.address_space()?)) }
}

/// Whether `instruction` stores its operand, or passes it to a function that the user wrote to take thread memory.
fn is_kept(instruction: Value, operand: usize) -> bool {
    if instruction.opcode() == Some(LLVMOpcode::LLVMStore) {
        return operand == 0;
    }
    let passed_as = || {
        let callee = instruction.callee()?;
        let subprogram = callee.subprogram()?;
        let signature = types::signature(subprogram);
        // A structure is returned through an extra first parameter.
        let hidden = (callee.parameters().len() + 1).checked_sub(signature.len())?;
        let is_assignment = subprogram.text(operand::FUNCTION_NAME).starts_with("operator=");
        signature.get(operand.checked_sub(hidden)? + 1)?.filter(|&parameter| !is_assignment && !is_this(parameter))
    };
    passed_as().is_some_and(|parameter| {
        let parameter = Bare::of(Some(parameter));
        parameter.pointee().is_some_and(|pointee| !(parameter.is_reference() && pointee.is_const))
    })
}

fn is_this(parameter: Node) -> bool {
    parameter.storage().flags & LLVMDIFlagObjectPointer != 0
}

fn name(address_space: u32) -> &'static str {
    match address_space {
        DEVICE => "device",
        THREADGROUP => "threadgroup",
        CONSTANT => "constant",
        _ => "thread",
    }
}
