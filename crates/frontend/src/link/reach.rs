//! Finds the linked functions that a kernel has a way to call: by name, or by any call through a pointer.

use std::collections::HashSet;

use assay_llvm::{Module, Value};
use assay_module::Kernel;

use super::{Part, Role, suffixed};

/// The functions, globals and other constants that some functions lead to by name.
pub fn used_by<'m>(functions: impl IntoIterator<Item = Value<'m>>) -> HashSet<Value<'m>> {
    let mut pending = Vec::from_iter(functions);
    let mut seen = HashSet::from_iter(pending.clone());
    while let Some(value) = pending.pop() {
        // The operand of a variable is its initialiser.
        let used = value.instructions().into_iter().chain([value]).flat_map(Value::operands);
        pending.extend(used.filter(|&operand| operand.is_constant() && seen.insert(operand)));
    }
    seen
}

pub fn functions(code: &Module, kernels: &[Kernel], parts: &[Part]) -> Vec<bool> {
    let seen = used_by(kernels.iter().filter_map(|kernel| code.function(&kernel.symbol)));
    let mut callees = seen.iter().flat_map(|value| value.instructions()).filter_map(Value::callee);
    let calls_pointer = callees.any(|callee| !callee.is_function());
    let named: HashSet<_> = seen.into_iter().filter(|value| value.is_function()).map(Value::name).collect();
    let is_reachable = |(place, part): (usize, &Part)| {
        calls_pointer && matches!(part.role, Role::Function { handle: Some(_), .. })
            || part.module.visible.as_ref().is_some_and(|visible| named.contains(&suffixed(&visible.symbol, place)))
    };
    parts.iter().enumerate().map(is_reachable).collect()
}
