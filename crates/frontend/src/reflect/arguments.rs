//! A kernel's arguments: what each is bound to, and whether Metal allows it.

use std::collections::HashMap;
use std::ops::Range;

use assay_llvm::{Node, Type, Value};
use assay_module::address_space::{CONSTANT, DEVICE, THREADGROUP};
use assay_module::{Argument, ArgumentKind, Attribute, DataType, Diagnostic, Error, Layout};
use assay_report::Position;

use super::annotations::{self, Annotation};
use super::thread_attributes;
use super::types::{Bare, Resource, Types, operand};

/// The argument tables, by the name of their attribute, with their lengths.
const TABLES: [(&str, u32); 4] = [("buffer", 31), ("threadgroup", 31), ("texture", 128), ("sampler", 16)];

/// An argument whose index may still have to be chosen.
pub struct Parameter {
    pub argument: Argument,
    is_indexed: bool,
}

/// Reads the arguments of `function`, adding to `errors` what is wrong with them. `bound` has the program-scope
/// variables that it uses, whose indices are taken.
pub fn read<'m>(
    function: Value<'m>,
    count: usize,
    bound: &[Argument],
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Vec<Argument>, Error> {
    let annotations = annotations::of_parameters(function);
    let mut parameters = Vec::new();
    for (variable, value) in function.variables().into_iter().take(count).zip(function.parameters()) {
        let own = variable.storage.and_then(|storage| annotations.get(&storage)).map_or(&[][..], Vec::as_slice);
        parameters.extend(checked(variable.node, &variable.position, value.ty(), own, types, errors)?);
    }
    let count = parameters.len();
    parameters.extend(bound.iter().map(|argument| Parameter { argument: argument.clone(), is_indexed: true }));
    assign_indices(&mut parameters, errors);
    let arguments: Vec<_> = parameters.into_iter().take(count).map(|parameter| parameter.argument).collect();
    errors.extend(thread_attributes::check(&arguments));
    Ok(arguments)
}

/// Reads a parameter, or a program-scope variable that is bound like one. `ty` is its type in the bitcode.
pub fn checked<'m>(
    variable: Node<'m>,
    position: &Position,
    ty: Type,
    annotations: &[Annotation],
    types: &mut Types<'m>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Option<Parameter>, Error> {
    match parameter(variable, position, ty, annotations, types) {
        Ok(parameter) => return Ok(Some(parameter)),
        Err(Fault::Invalid(message)) => errors.push(Diagnostic::new(message, position.clone())),
        Err(Fault::Unsupported(feature)) => return Err(Error::unsupported(feature, position.clone())),
    }
    Ok(None)
}

enum Fault {
    Invalid(String),
    Unsupported(&'static str),
}

fn parameter<'m>(
    variable: Node<'m>,
    position: &Position,
    ty: Type,
    annotations: &[Annotation],
    types: &mut Types<'m>,
) -> Result<Parameter, Fault> {
    let declared = Bare::of(variable.child(operand::VARIABLE_TYPE));
    let data_type = types.describe(declared.pointee().as_ref().unwrap_or(&declared));
    let mut kind = kind(&declared, ty, &data_type, annotations)?;

    let mut is_indexed = false;
    for annotation in annotations {
        let Some(&(name, length)) = TABLES.iter().find(|(name, _)| *name == annotation.name) else { continue };
        let Some((_, slot)) = slot(&mut kind).filter(|(table, _)| *table == name) else {
            return Err(Fault::Invalid(format!("[[{name}]] does not fit the type and address space of this argument")));
        };
        let index = annotation.argument.and_then(Value::as_signed).and_then(|index| u32::try_from(index).ok());
        *slot = index
            .filter(|&index| index < length)
            .ok_or_else(|| Fault::Invalid(format!("a {name} index must be an integer from 0 to {}", length - 1)))?;
        is_indexed = true;
    }
    let argument = Argument {
        name: variable.text(operand::VARIABLE_NAME),
        position: position.clone(),
        kind,
        data_type,
        is_coherent: annotations.iter().any(|annotation| annotation.name == "coherent"),
        condition: annotations::argument(annotations, "function_constant").map(|flag| flag.without_casts().name()),
    };
    Ok(Parameter { argument, is_indexed })
}

/// What the parameter is, with 0 for any index.
fn kind(declared: &Bare, ty: Type, data_type: &DataType, annotations: &[Annotation]) -> Result<ArgumentKind, Fault> {
    let invalid = |message: &str| Err(Fault::Invalid(message.into()));
    if annotations.iter().any(|annotation| annotation.name == "stage_in") {
        return Err(Fault::Unsupported("[[stage_in]] arguments of kernels"));
    }
    let attribute = annotations.iter().find_map(|annotation| Attribute::from_name(&annotation.name));
    match (declared.pointee(), attribute) {
        (Some(_), Some(_)) => invalid("a thread attribute is passed by value, not as a pointer or reference"),
        (None, Some(attribute)) => Ok(ArgumentKind::Attribute(attribute)),
        (Some(pointee), None) => match ty.address_space() {
            Some(THREADGROUP) => Ok(ArgumentKind::Threadgroup { index: 0 }),
            Some(space @ (DEVICE | CONSTANT)) => Ok(ArgumentKind::Buffer {
                index: 0,
                constant: space == CONSTANT,
                writable: space == DEVICE && !pointee.is_const,
                reference: declared.is_reference(),
            }),
            _ => invalid("a kernel's pointer or reference must be to device, constant or threadgroup memory"),
        },
        (None, None) => match Resource::of(declared) {
            Some(Resource::Texture) => Ok(ArgumentKind::Texture { index: 0 }),
            Some(Resource::Sampler) => Ok(ArgumentKind::Sampler { index: 0 }),
            Some(Resource::FunctionTable) if data_type.is_function_table() => {
                Ok(ArgumentKind::Buffer { index: 0, constant: false, writable: false, reference: true })
            }
            Some(Resource::FunctionTable) => Err(Fault::Unsupported("arrays of function tables outside a buffer")),
            Some(Resource::Tensor) if data_type.size != 8 && data_type.is_tensor() => invalid(
                "a kernel takes only a bound tensor, with 'tensor_handle' and no offset: pass a pointer instead",
            ),
            Some(Resource::Tensor) if data_type.is_tensor() => {
                Ok(ArgumentKind::Buffer { index: 0, constant: false, writable: false, reference: true })
            }
            Some(Resource::Tensor) => Err(Fault::Unsupported("arrays of tensors outside a buffer")),
            None => Err(unbound_value(data_type, annotations)),
        },
    }
}

/// Why an argument that is passed by value, and is neither a resource nor a thread attribute, cannot be.
fn unbound_value(data_type: &DataType, annotations: &[Annotation]) -> Fault {
    let name = &data_type.name;
    let is_known = |annotation: &&Annotation| matches!(annotation.name.as_str(), "buffer" | "function_constant");
    match annotations.iter().find(|annotation| !is_known(annotation)) {
        Some(other) => {
            Fault::Invalid(format!("[[{}]] is not an attribute of a kernel's '{name}' argument", other.name))
        }
        None if annotations.is_empty()
            && matches!(data_type.layout, Layout::Struct(_))
            && data_type.holds_resources() =>
        {
            Fault::Unsupported(
                "kernel arguments that are structures of resources with methods, bases, C arrays or template parameters",
            )
        }
        None => Fault::Invalid(format!(
            "a kernel cannot take '{name}' by value: declare it 'constant {name}&', or give it a thread attribute"
        )),
    }
}

/// The table that an argument is in, and its index there.
fn slot(kind: &mut ArgumentKind) -> Option<(&'static str, &mut u32)> {
    match kind {
        ArgumentKind::Buffer { index, .. } => Some(("buffer", index)),
        ArgumentKind::Threadgroup { index } => Some(("threadgroup", index)),
        ArgumentKind::Texture { index } => Some(("texture", index)),
        ArgumentKind::Sampler { index } => Some(("sampler", index)),
        ArgumentKind::Attribute(_) => None,
    }
}

/// Gives each argument without an index the first that is free, and reports indices that are used twice.
fn assign_indices(parameters: &mut [Parameter], errors: &mut Vec<Diagnostic>) {
    let mut order: Vec<_> = parameters.iter_mut().collect();
    order.sort_by_key(|parameter| !parameter.is_indexed);
    let mut taken: HashMap<(&str, u32), Argument> = HashMap::new();
    for Parameter { argument, is_indexed } in order {
        let count = match (&argument.kind, &argument.data_type.layout) {
            (ArgumentKind::Texture { .. } | ArgumentKind::Sampler { .. }, Layout::Array(_, count)) => *count,
            _ => 1,
        };
        let Some((table, index)) = slot(&mut argument.kind) else { continue };
        let length = TABLES.iter().find(|(name, _)| *name == table).map_or(0, |&(_, length)| length);
        let run = |first: u32| -> Range<u32> { first..first + count.min(u64::from(length) + 1) as u32 };
        if !*is_indexed {
            let is_free = |&first: &u32| run(first).all(|index| !taken.contains_key(&(table, index)));
            *index = (0..length).find(is_free).unwrap_or(length);
        }
        let indices = run(*index);
        let error = |message| Diagnostic::new(message, argument.position.clone());
        if indices.end > length {
            errors.push(error(format!("this argument does not fit among the {length} {table} indices")));
        }
        for index in indices {
            // Arguments that a function constant switches on may share an index.
            if let Some(other) = taken.insert((table, index), argument.clone())
                && other.condition.is_none()
                && argument.condition.is_none()
            {
                let message = format!("{table} index {index} is already in use");
                errors.push(error(message).with_note("by this argument", other.position));
                break;
            }
        }
    }
}
