//! Program-scope variables that are arguments, as in `uint id [[thread_position_in_grid]];` and
//! `constant sampler nearest [[sampler(0)]];`.
//!
//! An engine gives each thread its own copy of a mutable global. So each kernel is wrapped in a function that takes
//! these as further arguments and fills in the variables.

use assay_llvm::{Module, Value};
use assay_module::{Argument, ArgumentKind, Attribute, Diagnostic, Error, Kernel};

use super::annotations::{Annotation, Annotations};
use super::arguments;
use super::types::Types;
use crate::syntax::BINDINGS;

pub struct ThreadVariable<'m> {
    pub global: Value<'m>,
    pub argument: Argument,
}

pub fn find<'m>(
    module: &'m Module,
    annotations: &Annotations<'m>,
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Vec<ThreadVariable<'m>>, Error> {
    let is_argument =
        |it: &Annotation| Attribute::from_name(&it.name).is_some() || BINDINGS.contains(&it.name.as_str());
    let mut found = Vec::new();
    for global in module.globals() {
        if let Some(own) = annotations.get(&global).filter(|own| own.iter().any(is_argument))
            && let (Some(variable), Some(ty)) = (global.global_variable(), global.value_type())
            && let Some(position) = variable.variable_position()
            && let Some(parameter) = arguments::checked(variable, &position, ty, own, types, errors)?
        {
            found.push(ThreadVariable { global, argument: parameter.argument });
        }
    }
    Ok(found)
}

/// `variables` has the symbol of each variable, and the argument that fills it.
pub fn wrap(module: &Module, kernel: &mut Kernel, variables: &[(String, Argument)]) {
    let function = module.function(&kernel.symbol).expect("the kernel was found in this module");
    let mut parameters = Vec::from_iter(function.parameters().map(Value::ty));
    let own = parameters.len();
    let global = |symbol| module.global(symbol).expect("the variable was found in this module");
    let pointer = |(symbol, argument): &(String, Argument)| match argument.kind {
        ArgumentKind::Buffer { .. } | ArgumentKind::Threadgroup { .. } => module.global(symbol)?.value_type(),
        _ => None,
    };
    parameters.extend(variables.iter().map(|variable| pointer(variable).unwrap_or(module.pointer())));
    let wrapper = module.add_function(&format!("{}.with_attributes", kernel.symbol), module.void(), &parameters);

    let (builder, values) = (module.builder(), Vec::from_iter(wrapper.parameters()));
    builder.at_end(wrapper.append_block());
    for (variable @ (symbol, argument), &value) in variables.iter().zip(&values[own..]) {
        match pointer(variable) {
            Some(_) => _ = builder.store(value, global(symbol), 8),
            None => builder.copy(global(symbol), value, argument.data_type.size, 1),
        }
        kernel.arguments.push(argument.clone());
    }
    builder.call(function, &values[..own]);
    builder.ret(None);
    kernel.symbol = wrapper.name();
}
