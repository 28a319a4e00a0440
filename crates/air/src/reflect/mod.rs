//! Reads what a module of AIR declares from its metadata.

mod types;

use assay_llvm::{Module, Node, Type, Value};
use assay_module::address_space::{CONSTANT, DEVICE, THREADGROUP};
use assay_module::{Argument, ArgumentKind, Attribute, Error, FunctionConstant, Kernel, Layout};
use assay_report::Position;

use self::types::Types;

/// The lengths of the argument tables.
const BUFFERS: u64 = 31;
const TEXTURES: u64 = 128;
const SAMPLERS: u64 = 16;

/// A node in which each key is followed by its values.
#[derive(Clone)]
struct Fields<'m>(Vec<Option<Node<'m>>>);

impl<'m> Fields<'m> {
    fn of(node: Node<'m>) -> Self {
        Self(node.children())
    }

    fn keys(&self) -> impl Iterator<Item = Option<String>> {
        self.0.iter().map(|node| (*node)?.as_text())
    }

    fn place(&self, key: &str) -> Option<usize> {
        self.keys().position(|text| text.is_some_and(|text| text == key))
    }

    fn value(&self, key: &str, index: usize) -> Option<Node<'m>> {
        *self.0.get(self.place(key)? + 1 + index)?
    }

    fn number(&self, key: &str, index: usize) -> Option<u64> {
        self.value(key, index)?.as_constant()?.as_int()
    }

    fn text(&self, key: &str) -> String {
        self.value(key, 0).and_then(Node::as_text).unwrap_or_default()
    }

    /// What an argument is, such as `buffer`.
    fn kind(&self) -> String {
        let first = self.keys().flatten().find(|key| key != "air.function_constant").unwrap_or_default();
        first.trim_start_matches("air.").to_owned()
    }
}

fn damaged() -> Error {
    Error::Library("has reflection that cannot be read".into())
}

fn kernels<'m>(module: &'m Module) -> Vec<(Value<'m>, Node<'m>)> {
    let function = |node: Node<'m>| node.child(0)?.as_constant().filter(|it| it.is_function() && !it.is_declaration());
    module.named_metadata("air.kernel").into_iter().filter_map(|node| Some((function(node)?, node))).collect()
}

pub fn kernel_names(module: &Module) -> Vec<String> {
    kernels(module).into_iter().map(|(function, _)| function.name()).collect()
}

/// The function and its node, and its position. A library may list its module's only kernel under another name.
fn find<'m>(module: &'m Module, name: &str) -> Result<(Value<'m>, Node<'m>, Position), Error> {
    let all = kernels(module);
    let found = all.iter().find(|(function, _)| function.name() == name).or(all.first().filter(|_| all.len() == 1));
    let &(function, node) = found.ok_or_else(damaged)?;
    let position = function.subprogram().and_then(Node::function_position);
    Ok((function, node, position.unwrap_or_else(|| Position { file: name.into(), line: 1, column: 1 })))
}

pub fn kernel(module: &Module, name: &str) -> Result<Kernel, Error> {
    let (function, node, position) = find(module, name)?;
    if !module.named_metadata("air.global_bindings").is_empty() {
        return Err(Error::unsupported("program-scope bindings in binary libraries", position));
    }
    let nodes = node.child(2).map(Node::children).unwrap_or_default();
    if nodes.len() != function.parameters().count() {
        return Err(damaged());
    }
    let mut types = Types::default();
    let read = |(node, parameter): (Option<Node>, Value)| {
        argument(&Fields::of(node.ok_or_else(damaged)?), parameter.ty(), &position, &mut types)
    };
    let arguments = nodes.into_iter().zip(function.parameters()).map(read).collect::<Result<_, _>>()?;
    let attributes = Fields(node.children().into_iter().skip(3).flatten().flat_map(Node::children).collect());
    let number = |key, index| u32::try_from(attributes.number(key, index)?).ok().filter(|&threads| threads > 0);
    let required = |axis| number("air.reqd_work_group_size", axis);
    Ok(Kernel {
        name: name.into(),
        symbol: function.name(),
        arguments,
        max_total_threads_per_threadgroup: number("air.max_work_group_size", 0),
        required_threads_per_threadgroup: required(0).map(|_| [0, 1, 2].map(|axis| required(axis).unwrap_or(1))),
        constants: Vec::new(),
        position,
    })
}

fn argument(fields: &Fields, ty: Type, position: &Position, types: &mut Types) -> Result<Argument, Error> {
    let refuse = |feature: &str| Error::unsupported(feature, position.clone());
    let count = fields.number("air.location_index", 1).unwrap_or(1);
    let index = |table: u64| match fields.number("air.location_index", 0) {
        Some(index) if index.saturating_add(count.max(1)) <= table => Ok(index as u32),
        None if fields.place("air.location_index").is_some() => Err(refuse("function constants as argument indices")),
        _ => Err(damaged()),
    };
    let (kind, data_type) = match (fields.kind().as_str(), ty.address_space()) {
        ("buffer" | "indirect_buffer", Some(space @ (DEVICE | CONSTANT))) => {
            // A parameter that is declared as an array has a size too, but is a pointer.
            let reference = fields
                .number("air.buffer_size", 0)
                .is_some_and(|size| Some(size) == fields.number("air.arg_type_size", 0));
            let constant = space == CONSTANT;
            let writable = !constant && fields.place("air.read").is_none();
            (ArgumentKind::Buffer { index: index(BUFFERS)?, constant, writable, reference }, types.pointee(fields))
        }
        ("buffer", Some(THREADGROUP)) => (ArgumentKind::Threadgroup { index: index(BUFFERS)? }, types.pointee(fields)),
        ("texture", _) if fields.text("air.arg_type_name").contains("_ms") => {
            return Err(refuse("multisample textures"));
        }
        ("texture", _) => (ArgumentKind::Texture { index: index(TEXTURES)? }, Some(types::handles(fields, count))),
        ("sampler", _) => (ArgumentKind::Sampler { index: index(SAMPLERS)? }, Some(types::handles(fields, count))),
        (kind, _) => match Attribute::from_name(kind) {
            Some(attribute) => (ArgumentKind::Attribute(attribute), types::of_attribute(ty)),
            None => return Err(refuse(&crate::functions::feature(kind, "kernel arguments of the kind"))),
        },
    };
    let switch = fields.value("air.function_constant", 0).and_then(|node| node.child(0)?.as_constant());
    Ok(Argument {
        name: fields.text("air.arg_name"),
        position: position.clone(),
        kind,
        data_type: data_type.ok_or_else(damaged)?,
        condition: switch.map(Value::name),
        is_coherent: false,
    })
}

/// The constants that the kernel of this name uses, in the order of their indices.
pub fn function_constants(module: &Module, kernel: &str) -> Result<Vec<FunctionConstant>, Error> {
    let (.., position) = find(module, kernel)?;
    let read = |node: Node| {
        let global = node.child(0)?.as_constant().filter(|global| global.is_global())?;
        let is_number = |layout: &Layout| matches!(layout, Layout::Scalar(_) | Layout::Vector(..));
        Some(FunctionConstant {
            name: node.text(2),
            symbol: global.name(),
            index: u16::try_from(node.integer(3)?).ok()?.into(),
            required: node.integer(4) != Some(0),
            data_type: types::numbers(&node.text(1)).filter(|it| is_number(&it.layout))?,
            position: position.clone(),
        })
    };
    let nodes = module.named_metadata("air.function_constants");
    let mut constants = nodes.into_iter().map(read).collect::<Option<Vec<_>>>().ok_or_else(damaged)?;
    constants.sort_by_key(|constant| constant.index);
    Ok(constants)
}
