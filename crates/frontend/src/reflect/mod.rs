//! Reads what a source declares from its bitcode, and checks the rules of Metal that need types.

mod address_spaces;
pub mod annotations;
mod arguments;
mod globals;
mod thread_attributes;
pub mod thread_variables;
mod types;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, slice};

use assay_llvm::{Context, Value};
use assay_module::{Diagnostic, Error, Kernel, Module, VisibleFunction};
use assay_report::Position;

use self::annotations::Annotation;
use self::types::{Bare, Types};
use crate::limits::io_error;
use crate::pragmas::Rules;
use crate::{FpContract, contraction, link};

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
    pub arithmetic: Rules,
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

    let (mut types, mut errors, mut kernels) = (Types::default(), Vec::new(), Vec::new());
    for (name, position) in &declared.kernels {
        match by_host_name.get(*name) {
            Some(&(function, own)) => kernels.push(kernel(name, position, function, own, &mut types, &mut errors)?),
            None => errors.push(Diagnostic::new(format!("the kernel '{name}' has no definition"), position.clone())),
        }
    }
    if let [(name, first), (_, second), ..] = &declared.visible[..] {
        let error = Diagnostic::new(format!("there is already a visible function named '{name}'"), second.clone());
        errors.push(error.with_note("the other is here", first.clone()));
    }
    let visible = declared.visible.first().and_then(|(name, position)| {
        let symbol = by_host_name.get(*name)?.0.name();
        Some(VisibleFunction { name: (*name).into(), symbol, position: position.clone() })
    });
    let constants = globals::function_constants(&module, &annotations, &declared.constants, &mut types, &mut errors);
    let variables = thread_variables::find(&module, &annotations, &mut types);
    errors.extend(variables.iter().flat_map(|variable| thread_attributes::check(slice::from_ref(&variable.argument))));
    errors.extend(globals::check_mutable(&module, &variables));
    errors.extend(address_spaces::check(&module, &declared.thread_casts));
    Error::reject(errors)?;

    let variables: Vec<_> = variables.into_iter().map(|variable| (variable.global.name(), variable.argument)).collect();
    let has_imports = link::imports(&module).next().is_some();
    let mut changed = globals::skip_threadgroup_constructors(&module);
    changed |= contraction::mark(&module, |at| declared.arithmetic.at(at).contract == FpContract::On);
    for kernel in kernels.iter_mut().filter(|_| !variables.is_empty()) {
        thread_variables::wrap(&module, kernel, &variables);
        changed = true;
    }
    let bitcode = if changed { module.bitcode() } else { bitcode };
    let (is_fast_math, file_names) = <_>::default();
    Ok(Module {
        bitcode,
        kernels,
        constants,
        visible,
        has_imports,
        is_fast_math,
        thread_variables: variables,
        file_names,
    })
}

fn kernel<'m>(
    name: &str,
    position: &Position,
    function: Value<'m>,
    annotations: &[Annotation],
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Kernel, Error> {
    let signature = function.subprogram().map(types::signature).unwrap_or_default();
    let Some((&result, parameters)) = signature.split_first() else {
        return Err(Error::unsupported("kernels without debug info", position.clone()));
    };
    let arguments = if Bare::of(result).node.is_none() {
        arguments::read(function, parameters.len(), types, errors)?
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
    let (name, symbol, position) = (name.into(), function.name(), position.clone());
    Ok(Kernel { name, symbol, position, arguments, max_total_threads_per_threadgroup })
}
