//! Gives the user's operators the flags of their math mode. The library's own arithmetic gets none.

use std::collections::HashMap;

use assay_llvm::fast_math::{NNAN, REASSOC};
use assay_llvm::{Module, Opcode, Value};
use assay_module::LIBRARY;
use assay_report::Position;

use super::{VECTOR_METHOD, VECTOR_OPERATOR};
use crate::MathMode;

/// How symbols spell `+`, `-`, `*` and the comparisons, and then `+=`, `-=` and `*=`.
const OPERATORS: [&str; 9] = ["pl", "mi", "ml", "eq", "ne", "lt", "gt", "le", "ge"];
const ASSIGNMENTS: [&str; 3] = ["EEpL", "EEmI", "EEmL"];

/// Returns whether it has set any.
pub fn mark(module: &Module, mode: impl Fn(&Position) -> MathMode) -> bool {
    let flags_at = |instruction: Value| {
        Some(match mode(&instruction.position().filter(|at| !at.file.starts_with(LIBRARY))?) {
            MathMode::Fast => REASSOC | NNAN,
            MathMode::Relaxed => REASSOC,
            MathMode::Safe => 0,
        })
    };
    let mut flags = HashMap::new();
    for function in module.definitions() {
        if is_vector_operator(&function.name()) {
            let mut versions = HashMap::new();
            for (call, allowed) in function.users().into_iter().filter_map(|call| Some((call, flags_at(call)?))) {
                // The first mode keeps the operator, and each other one gets a copy.
                let is_first = versions.is_empty() || operators(function).next().is_none();
                let version = *versions
                    .entry(allowed)
                    .or_insert_with(|| if is_first { function } else { module.copy_function(function) });
                call.set_operand(call.operands().count() - 1, version);
            }
            for (allowed, version) in versions {
                flags.extend(operators(version).map(|operator| (operator, allowed)));
            }
        } else if function.subprogram().is_some() {
            flags.extend(operators(function).filter_map(|operator| Some((operator, flags_at(operator)?))));
        }
    }
    flags.retain(|_, flags| *flags != 0);
    flags.iter().for_each(|(operator, &flags)| operator.set_fast_math_flags(flags));
    !flags.is_empty()
}

fn operators(function: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    use Opcode::*;
    let is_operator =
        |instruction: &Value| matches!(instruction.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFCmp));
    function.instructions().into_iter().filter(is_operator)
}

fn is_vector_operator(symbol: &str) -> bool {
    symbol.strip_prefix(VECTOR_OPERATOR).is_some_and(|rest| OPERATORS.iter().any(|name| rest.starts_with(name)))
        || symbol.starts_with(VECTOR_METHOD) && ASSIGNMENTS.iter().any(|name| symbol.contains(name))
}
