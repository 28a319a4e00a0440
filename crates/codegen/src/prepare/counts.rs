//! Marks counts that are cut to a small type before they are bounded, as in `min(TILE, short(rows - first))`.
//!
//! Most narrowing is meant, so it is looked for only on request. This sort never is: the bound would have made the value fit.

use assay_llvm::{IntPredicate, Module, Opcode, Value};

use super::strict::{is_in_source, marker};

/// `void (value, result, i32 sign)`, like [`NARROWING`](super::NARROWING).
pub const COUNT: &str = "assay.count.";

/// The starts of the symbols of the library's functions that bound an integer.
const BOUNDS: [&str; 3] = ["_ZN5metal3min", "_ZN5metal3max", "_ZN5metal5clamp"];

pub fn mark(module: &Module) {
    let (builder, signed) = (module.builder(), module.int(32).constant(1));
    for function in module.definitions().filter(|&function| is_in_source(function)) {
        for cut in function.instructions().into_iter().filter(|&instruction| cuts_count(instruction)) {
            // A count is often worked out in every tile, and only looked at in the last.
            for bound in bounds_of(cut) {
                builder.before(bound);
                builder.locate_like(cut);
                marker(module, &builder, COUNT, &[cut.operand(0), cut, signed]);
            }
        }
    }
}

fn cuts_count(instruction: Value) -> bool {
    instruction.opcode() == Some(Opcode::LLVMTrunc)
        && instruction.name().starts_with("conv")
        && instruction.ty().int_bits().is_some_and(|bits| bits <= 16)
        && is_count(instruction.operand(0))
}

/// Whether it is a difference, perhaps with a lower bound. That of small numbers may be meant to wrap, as with serial numbers.
fn is_count(value: Value) -> bool {
    let is_wide =
        |term: Value| !term.is_constant() && !matches!(term.opcode(), Some(Opcode::LLVMSExt | Opcode::LLVMZExt));
    match value.opcode() {
        Some(Opcode::LLVMSub) => is_wide(value.operand(0)),
        _ => value.callee_name().is_some_and(|name| name.starts_with(BOUNDS[1])) && value.arguments().any(is_count),
    }
}

/// The signed comparisons and bounds that are given a value, at once or through a variable that holds nothing else.
fn bounds_of(value: Value) -> Vec<Value> {
    use IntPredicate::*;
    let mut found = Vec::new();
    for user in value.users() {
        let is_bound = |name: String| BOUNDS.iter().any(|start| name.starts_with(start)) && name.ends_with(['s', 'i']);
        match user.opcode() {
            Some(Opcode::LLVMSExt) => found.extend(bounds_of(user)),
            Some(Opcode::LLVMStore) => found.extend(loads_of(user).into_iter().flat_map(bounds_of)),
            _ if matches!(user.int_predicate(), Some(LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE))
                || user.callee_name().is_some_and(is_bound) =>
            {
                found.push(user);
            }
            _ => {}
        }
    }
    found
}

/// The loads of a variable, if nothing but this store changes it. It is then the declaration's, and comes before them all:
/// clang gives a variable that is declared without a value a store of its own.
fn loads_of(store: Value) -> Vec<Value> {
    let variable = store.operand(1);
    if variable.opcode() != Some(Opcode::LLVMAlloca) {
        return Vec::new();
    }
    let (loads, others): (Vec<_>, Vec<_>) =
        variable.users().into_iter().partition(|user| user.opcode() == Some(Opcode::LLVMLoad));
    let is_harmless =
        |&other: &Value| other == store || other.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime"));
    if others.iter().all(is_harmless) { loads } else { Vec::new() }
}
