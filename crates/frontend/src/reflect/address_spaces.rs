//! Rejects pointers that change address space, which clang allows on our target and Metal does not.
//!
//! clang itself casts to the default address space to copy a structure, call a method or bind a const reference.
//! So such a cast is the user's only if the source spells it out, keeps it in a pointer, or passes it to a function.
//! Blind spot: a `const thread` reference that a constructor or an operator takes, which stands for all spaces here.
//!
//! From Metal 4.1 on the default space is also the generic one, so only what is declared as `thread` is held to that.

use assay_llvm::{Module, Node, Opcode, Value};
use assay_module::address_space::{DEVICE, THREAD, THREADGROUP, name};
use assay_module::{Diagnostic, LIBRARY};

use super::Declared;
use super::types::{self, Bare, operand};
use crate::restrictions::{Declarations, Pointers, member_key};

pub fn check(module: &Module, Declared { thread_casts, pointers, .. }: &Declared) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for function in module.functions().into_iter() {
        let Some(subprogram) = function.subprogram() else { continue };
        // In these, `this` is in the default address space whatever its object's is.
        let makes_any_object = is_constructor_or_destructor(subprogram);
        for instruction in function.instructions() {
            for (i, operand) in instruction.operands().enumerate() {
                errors.extend(pointers.as_ref().and_then(|pointers| uncast_generic(instruction, i, pointers)));
                let Some((from, to)) = conversion(operand) else { continue };
                let position = || operand.position().or(instruction.position());
                let is_spelled = || !thread_casts.is_empty() && position().is_some_and(|p| thread_casts.contains(&p));
                let is_wrong = match (from, to, pointers) {
                    (THREAD, DEVICE | THREADGROUP, Some(_)) => false,
                    (DEVICE | THREADGROUP, THREAD, Some(declared)) => {
                        is_spelled() || goes_to(instruction, i, &declared.thread)
                    }
                    (THREAD, ..) => !makes_any_object,
                    (_, THREAD, _) => is_kept(instruction, i) || is_spelled(),
                    _ => true,
                };
                if let Some(position) = is_wrong.then(position).flatten().filter(|p| !p.file.starts_with(LIBRARY)) {
                    let (from, to) = (name(from), name(to));
                    let message = format!("a pointer or reference to {from} memory cannot become one to {to} memory");
                    errors.push(Diagnostic::new(message, position));
                }
            }
        }
    }
    errors
}

/// Has each cast from a generic pointer to a named space checked when it runs, and says whether there is any.
pub fn mark_generic_casts(module: &Module) -> bool {
    let is_narrowing = |cast: &Value| {
        matches!(conversion(*cast), Some((THREAD, DEVICE | THREADGROUP)))
            && cast.position().is_some_and(|position| !position.file.starts_with(LIBRARY))
    };
    let casts = Vec::from_iter(module.definitions().flat_map(Value::instructions).filter(is_narrowing));
    let builder = module.builder();
    for &cast in &casts {
        let expect = module.declare("__assay_expect_space", module.void(), &[module.pointer(), module.int(32)]);
        let space = module.int(32).constant(cast.ty().address_space().unwrap_or(THREAD).into());
        builder.before(cast);
        builder.locate_like(cast);
        builder.call(expect, &[cast.operand(0), space]);
    }
    !casts.is_empty()
}

/// The error, if an instruction makes a `thread` pointer of a generic operand without a cast.
fn uncast_generic(instruction: Value, operand: usize, pointers: &Pointers) -> Option<Diagnostic> {
    let is_step = |value: &Value| value.opcode() == Some(Opcode::LLVMGetElementPtr);
    let value = Some(instruction.operand(operand)).filter(|value| value.ty().is_pointer())?;
    let source = std::iter::successors(Some(value), |value| is_step(value).then(|| value.operand(0))).last()?;
    let is_generic = match source.opcode()? {
        Opcode::LLVMLoad => is_declared(source.operand(0), &pointers.generic),
        _ => source.called_function().is_some_and(|callee| returns(callee, &pointers.generic)),
    };
    let position = source.position().filter(|_| is_generic && goes_to(instruction, operand, &pointers.thread))?;
    let last_line = instruction.position().map_or(position.line, |at| at.line);
    let mut lines = position.line.min(last_line)..=position.line.max(last_line);
    let is_cast = lines.any(|line| pointers.cast_lines.contains(&(position.file.clone(), line)));
    (!is_cast).then(|| {
        Diagnostic::new("a generic pointer or reference becomes one to thread memory only by a cast", position)
    })
}

/// Whether an instruction gives its operand to a variable, a member, a parameter or a result that is among these.
fn goes_to(instruction: Value, operand: usize, declared: &Declarations) -> bool {
    if instruction.opcode() == Some(Opcode::LLVMRet) {
        return instruction.function().is_some_and(|function| returns(function, declared));
    }
    let is_store = |user: &Value| user.opcode() == Some(Opcode::LLVMStore);
    let parameter = || instruction.called_function()?.parameters().nth(operand);
    let store = Some(instruction).filter(is_store).or_else(|| parameter()?.users().into_iter().find(is_store));
    store.is_some_and(|store| is_kept(instruction, operand) && is_declared(store.operand(1), declared))
}

/// Whether an address is that of a variable, a member or a result that is among these.
fn is_declared(address: Value, declared: &Declarations) -> bool {
    let Some(function) = address.function() else { return false };
    match address.opcode() {
        Some(Opcode::LLVMGetElementPtr) => address.indexed_type().is_some_and(|class| {
            // As in `struct.space::Name.2`.
            let name = class.name();
            let class = name.split('.').nth(1).and_then(|path| path.rsplit("::").next()).unwrap_or_default();
            declared.members.contains(&member_key(class, &address.name()))
        }),
        Some(Opcode::LLVMAlloca) if address.name() == "retval" => returns(function, declared),
        Some(Opcode::LLVMAlloca) if !declared.variables.is_empty() => {
            let mut variables = function.variables().into_iter();
            variables
                .any(|variable| variable.storage == Some(address) && declared.variables.contains(&variable.position))
        }
        _ => false,
    }
}

fn returns(function: Value, declared: &Declarations) -> bool {
    function.subprogram().is_some_and(|subprogram| {
        let name = subprogram.text(operand::FUNCTION_NAME).split('<').next().unwrap_or_default().to_owned();
        subprogram.function_position().is_some_and(|position| declared.functions.contains(&(name, position)))
    })
}

/// The two address spaces, if `value` casts a pointer to an object.
fn conversion(value: Value) -> Option<(u32, u32)> {
    if value.opcode() != Some(Opcode::LLVMAddrSpaceCast) {
        return None;
    }
    let source = value.operands().next()?;
    let from = source.ty().address_space()?;
    // Null pointers and string literals start out in the default address space.
    if source.is_constant() && from == THREAD { None } else { Some((from, value.ty().address_space()?)) }
}

/// Whether `instruction` stores its operand, or passes it to a function that the user wrote to take thread memory.
fn is_kept(instruction: Value, operand: usize) -> bool {
    if instruction.opcode() == Some(Opcode::LLVMStore) {
        return operand == 0;
    }
    let takes_thread_memory = || {
        let callee = instruction.callee()?;
        let subprogram = callee.subprogram()?;
        let signature = types::signature(subprogram);
        // A structure is returned through an extra first parameter.
        let hidden = (callee.parameters().count() + 1).checked_sub(signature.len())?;
        let name = subprogram.text(operand::FUNCTION_NAME);
        let parameter = signature.get(operand.checked_sub(hidden)? + 1)?;
        let parameter = Bare::of(Some(parameter.filter(|&p| !name.starts_with("operator=") && !is_this(p))?));
        let may_copy = name.starts_with("operator") || is_constructor_or_destructor(subprogram);
        Some(!(parameter.pointee()?.is_const && parameter.is_reference() && may_copy))
    };
    takes_thread_memory().unwrap_or(false)
}

fn is_constructor_or_destructor(subprogram: Node) -> bool {
    let bare = |name: String| name.trim_start_matches('~').split('<').next().map(str::to_owned);
    let class = subprogram.child(operand::SCOPE).filter(|scope| scope.tag().is_some());
    class.is_some_and(|class| bare(class.text(operand::NAME)) == bare(subprogram.text(operand::FUNCTION_NAME)))
}

fn is_this(parameter: Node) -> bool {
    parameter.storage().is_object_pointer
}
