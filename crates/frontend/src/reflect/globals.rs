//! Program-scope and static variables.

use std::collections::{HashMap, HashSet};

use assay_llvm::{Module, Value};
use assay_module::address_space::{CONSTANT, THREADGROUP};
use assay_module::{Diagnostic, FunctionConstant, LIBRARY, Layout, Scalar};
use assay_report::Position;

use super::annotations::Annotations;
use super::thread_variables::ThreadVariable;
use super::types::{Bare, Types, operand};
use crate::link::used_by;

/// The function constants, in the order of their indices.
pub fn function_constants<'m>(
    module: &'m Module,
    annotations: &Annotations<'m>,
    declared: &[(&str, Position)],
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Vec<FunctionConstant> {
    let mut constants: Vec<FunctionConstant> = Vec::new();
    let tests = module.function("__assay_function_constant_defined").map(Value::users).unwrap_or_default();
    let tested: HashSet<_> = tests.into_iter().filter_map(|test| Some(test.get_operand(0)?.without_casts())).collect();
    for global in module.globals().into_iter() {
        let annotation = annotations.get(&global).into_iter().flatten().find(|a| a.name == "function_constant");
        let (Some(annotation), Some(variable)) = (annotation, global.global_variable()) else { continue };
        let name = variable.text(operand::VARIABLE_NAME);
        let is_it = |(n, at): &&(&str, Position)| {
            *n == name && (&at.file, at.line) == (&annotation.position.file, annotation.position.line)
        };
        let position = declared.iter().find(is_it).map_or(&annotation.position, |(_, position)| position).clone();
        let error = |message: &str| Diagnostic::new(message, position.clone());
        let data_type = types.describe(&Bare::of(variable.child(operand::VARIABLE_TYPE)));
        let Some(Ok(index)) = annotation.argument.and_then(Value::as_signed).map(u16::try_from) else {
            errors.push(error("the index of a function constant must be an integer from 0 to 65535"));
            continue;
        };
        if global.ty().address_space() != Some(CONSTANT) {
            errors.push(error("a function constant must be in the constant address space"));
        } else if !matches!(data_type.layout, Layout::Scalar(_) | Layout::Vector(..)) {
            errors.push(error("a function constant must be a scalar or a vector"));
        } else if matches!(data_type.layout, Layout::Scalar(Scalar::Bfloat) | Layout::Vector(Scalar::Bfloat, _)) {
            errors.push(error("a function constant cannot be a 'bfloat': declare a 'float', and convert it"));
        } else if let Some(other) = constants.iter().find(|other| other.index == u32::from(index)) {
            let message = format!("function constant index {index} is already in use");
            errors.push(error(&message).with_note(format!("by '{}'", other.name), other.position.clone()));
        }
        let (symbol, required) = (global.name(), !tested.contains(&global));
        constants.push(FunctionConstant { name, symbol, index: index.into(), required, data_type, position });
    }
    constants.sort_by_key(|constant| constant.index);
    constants
}

/// For each global that is computed when a pipeline is made, all that its initialiser leads to.
pub fn initializers(module: &Module) -> HashMap<Value<'_>, HashSet<Value<'_>>> {
    let mut found: HashMap<Value, HashSet<Value>> = HashMap::new();
    for function in module.definitions().filter(|function| function.name().starts_with("__cxx_global_var_init")) {
        let mut used = used_by([function]);
        // Initialisers come in the order of the source, so those that this one reads are known.
        let indirect = Vec::from_iter(used.iter().filter_map(|global| found.get(global)).flatten().copied());
        used.extend(indirect);
        let is_written = |global: &&Value| global.is_global() && global.initializer().is_some_and(Value::is_zero);
        for &global in used.iter().filter(is_written) {
            found.entry(global).or_insert_with(|| used.clone());
        }
    }
    found
}

/// Rejects variables that would outlive a threadgroup: Metal has no memory for them.
pub fn check_mutable(module: &Module, thread_variables: &[ThreadVariable]) -> Vec<Diagnostic> {
    let check = |global: Value| {
        let variable = global.global_variable()?;
        let name = variable.text(operand::VARIABLE_NAME);
        let position = variable.variable_position().filter(|position| !position.file.starts_with(LIBRARY))?;
        let is_allowed = matches!(global.ty().address_space(), Some(CONSTANT | THREADGROUP))
            || Bare::of(variable.child(operand::VARIABLE_TYPE)).is_immutable()
            || thread_variables.iter().any(|variable| variable.global == global);
        let message = format!("'{name}' is at program scope or static, so it must be in the constant address space");
        (!is_allowed).then(|| Diagnostic::new(message, position))
    };
    module.globals().into_iter().filter_map(check).collect()
}

/// Marks threadgroup variables as already constructed, since they start out undefined in every threadgroup.
///
/// clang would run a constructor once per process, behind a guard variable. Returns whether there was one.
pub fn skip_threadgroup_constructors(module: &Module) -> bool {
    let mut found = false;
    for guard in module.globals() {
        let variable = guard.name().strip_prefix("_ZGV").and_then(|name| module.global(&format!("_Z{name}")));
        if variable.is_some_and(|variable| variable.ty().address_space() == Some(THREADGROUP))
            && let Some(flag) = guard.value_type().filter(|ty| ty.int_bits().is_some())
        {
            guard.set_initializer(Some(flag.constant(1)));
            guard.set_read_only(true);
            found = true;
        }
    }
    found
}
