//! Reads what a source declares from its bitcode, and checks the rules of Metal that need types.

mod address_spaces;
pub mod annotations;
mod arguments;
mod globals;
mod operators;
mod resources;
mod thread_attributes;
pub mod thread_variables;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, slice};

use assay_debug_info::types;
use assay_llvm::{Context, Value, Variable};
use assay_module::{Argument, ArgumentKind, Diagnostic, Error, FunctionConstant, Kernel, Module, VisibleFunction};
use assay_report::Position;

use self::annotations::Annotation;
use self::thread_variables::ThreadVariable;
use self::types::{Bare, Types};
use crate::arithmetic::{self, Rules};
use crate::limits::io_error;
use crate::link;
use crate::restrictions::SPECIFICATION;

/// What the tokens tell, and the bitcode does not.
pub struct Declared<'a> {
    /// The host name and the position of each kernel to describe.
    pub kernels: Vec<(&'a str, Position)>,
    /// The host name and the position of each visible function to describe.
    pub visible: Vec<(&'a str, Position)>,
    /// The name and the position of each function constant, since debug info gives no column for a global.
    pub constants: Vec<(&'a str, Position)>,
    /// Where the source casts to a `thread` pointer or reference.
    pub thread_casts: HashSet<Position>,
    /// If the language has generic pointers, which of the source's pointers are that, and which are `thread`.
    pub pointers: Option<crate::restrictions::Pointers>,
    /// Where the source has `!=`.
    pub inequalities: HashSet<Position>,
    pub arithmetic: Rules,
    /// Whether `os_log` does anything.
    pub logs: bool,
}

pub fn module(bitcode: &Path, declared: &Declared) -> Result<Module, Error> {
    let bitcode = fs::read(bitcode).map_err(io_error(bitcode))?;
    let mut module = assay_llvm::Module::from_bitcode(&Context::default(), &bitcode)
        .map_err(|error| Error::Internal(format!("clang's bitcode cannot be read: {error}")))?;

    let annotations = annotations::of_globals(&module);
    let mut by_host_name = HashMap::new();
    for (&function, own) in &annotations {
        let names = own.iter().filter(|annotation| annotation.name == "host_name");
        by_host_name.extend(names.filter_map(|name| Some((name.argument?.as_text()?, (function, own)))));
    }

    let (mut types, mut errors, mut warnings) = (Types::default(), Vec::new(), Vec::new());
    let variables = thread_variables::find(&module, &annotations, &mut types, &mut errors)?;
    let is_attribute = |variable: &ThreadVariable| matches!(variable.argument.kind, ArgumentKind::Attribute(_));
    let has_samplers = module.globals().into_iter().filter_map(Value::value_type).any(resources::is_sampler);
    let constants = globals::function_constants(&module, &annotations, &declared.constants, &mut types, &mut errors);
    let initializers = if constants.is_empty() { HashMap::new() } else { globals::initializers(&module) };
    let needs_uses = has_samplers || !variables.is_empty() || !constants.is_empty();
    let mut kernels = Vec::new();
    for (name, position) in &declared.kernels {
        let Some(&(function, own)) = by_host_name.get(*name) else {
            errors.push(Diagnostic::new(format!("the kernel '{name}' has no definition"), position.clone()));
            continue;
        };
        let used = if needs_uses { link::used_by([function]) } else { HashSet::new() };
        // Kernels may share an index through different variables.
        let filled = Vec::from_iter(variables.iter().filter(|it| is_attribute(it) || used.contains(&it.global)));
        let bound = Vec::from_iter(filled.iter().map(|variable| variable.argument.clone()));
        let mut kernel = kernel(name, position, function, own, &bound, &mut types, &mut errors)?;
        let conditions = kernel.arguments.iter().filter_map(|argument| module.global(argument.condition.as_ref()?));
        let mut globals =
            HashSet::<Value>::from_iter(used.iter().copied().filter(|it| it.is_global()).chain(conditions));
        globals.extend(Vec::from_iter(globals.iter().filter_map(|global| initializers.get(global)).flatten().copied()));
        let is_named =
            |constant: &&FunctionConstant| module.global(&constant.symbol).is_some_and(|it| globals.contains(&it));
        kernel.constants = constants.iter().filter(is_named).map(|constant| constant.index).collect();
        warnings.extend(resources::warnings(&kernel, &used).into_iter().chain(derived_arguments(function)));
        kernels.push((kernel, named(filled)));
    }
    if let [(name, first), (_, second), ..] = &declared.visible[..] {
        let error = Diagnostic::new(format!("there is already a visible function named '{name}'"), second.clone());
        errors.push(error.with_note("the other is here", first.clone()));
    }
    let visible = declared.visible.first().and_then(|(name, position)| {
        let symbol = by_host_name.get(*name)?.0.name();
        Some(VisibleFunction { name: (*name).into(), symbol, position: position.clone() })
    });
    errors.extend(variables.iter().flat_map(|variable| thread_attributes::check(slice::from_ref(&variable.argument))));
    errors.extend(globals::check_mutable(&module, &variables));
    errors.extend(address_spaces::check(&module, declared));
    operators::check(&module, &declared.inequalities, &mut errors, &mut warnings);
    Error::reject(errors)?;

    let variables = named(&variables);
    let has_imports = link::imports(&module).next().is_some();
    let mut changed = globals::skip_threadgroup_constructors(&module);
    changed |= declared.pointers.is_some() && address_spaces::mark_generic_casts(&module);
    changed |= arithmetic::mark(&module, &declared.arithmetic);
    changed |= !declared.logs && drop_logging(&module);
    for (kernel, filled) in kernels.iter_mut().filter(|(_, filled)| !filled.is_empty()) {
        thread_variables::wrap(&module, kernel, filled);
        changed = true;
    }
    let kernels = kernels.into_iter().map(|(kernel, _)| kernel).collect();
    let bitcode = if changed { module.bitcode() } else { bitcode };
    Ok(Module {
        bitcode,
        kernels,
        constants,
        visible,
        has_imports,
        thread_variables: variables,
        warnings,
        ..Module::default()
    })
}

fn named<'a>(variables: impl IntoIterator<Item = &'a ThreadVariable<'a>>) -> Vec<(String, Argument)> {
    variables.into_iter().map(|variable| (variable.global.name(), variable.argument.clone())).collect()
}

/// Returns whether there was any.
fn drop_logging(module: &assay_llvm::Module) -> bool {
    let functions = ["__assay_log", "__assay_log_argument"].map(|name| module.function(name));
    let calls = Vec::from_iter(functions.into_iter().flatten().flat_map(Value::users));
    calls.iter().for_each(|&call| module.erase(call));
    !calls.is_empty()
}

/// The warnings for a kernel's arguments whose class has a base of the source's own.
fn derived_arguments(function: Value) -> Vec<Diagnostic> {
    let count = function.parameters().count();
    let is_derived = |variable: &Variable| {
        let pointee = Bare::of(variable.node.child(types::operand::VARIABLE_TYPE)).pointee();
        pointee.and_then(|pointee| pointee.node).is_some_and(types::is_derived)
    };
    let message = || format!("{SPECIFICATION} does not let a kernel take a derived class: make its base a member");
    let derived = function.variables().into_iter().take(count).filter(is_derived);
    derived.map(|variable| Diagnostic::new(message(), variable.position)).collect()
}

fn kernel<'m>(
    name: &str,
    position: &Position,
    function: Value<'m>,
    annotations: &[Annotation],
    bound: &[Argument],
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Kernel, Error> {
    let signature = function.subprogram().map(types::signature).unwrap_or_default();
    let Some((&result, parameters)) = signature.split_first() else {
        return Err(Error::unsupported("kernels without debug info", position.clone()));
    };
    let arguments = if Bare::of(result).node.is_none() {
        arguments::read(function, parameters.len(), bound, types, errors)?
    } else {
        errors.push(Diagnostic::new("a kernel must return 'void'", position.clone()));
        Vec::new()
    };
    let limit = annotations::argument(annotations, "max_total_threads_per_threadgroup");
    let max_total_threads_per_threadgroup =
        limit.and_then(Value::as_signed).and_then(|limit| u32::try_from(limit).ok()).filter(|&limit| limit > 0);
    if limit.is_some() && max_total_threads_per_threadgroup.is_none() {
        errors
            .push(Diagnostic::new("[[max_total_threads_per_threadgroup]] needs a positive integer", position.clone()));
    }
    let required = annotations.iter().find(|annotation| annotation.name == "required_threads_per_threadgroup");
    let required_threads_per_threadgroup = required.map(|required| {
        let size = |axis| u32::try_from(required.arguments?.part(axis)?.as_signed()?).ok();
        [0, 1, 2].map(|axis| size(axis).unwrap_or(1))
    });
    let (name, symbol, position) = (name.into(), function.name(), position.clone());
    Ok(Kernel {
        name,
        symbol,
        position,
        arguments,
        max_total_threads_per_threadgroup,
        required_threads_per_threadgroup,
        constants: Vec::new(),
    })
}
