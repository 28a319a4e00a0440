//! Reads what a module of AIR declares from its metadata.

mod types;

use assay_llvm::{Module, Node, Type, Value};
use assay_module::address_space::{CONSTANT, DEVICE, THREADGROUP};
use assay_module::{Argument, ArgumentKind, Attribute, Error, FunctionConstant, Kernel, Layout, VisibleFunction};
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

/// A function that a host can ask for.
struct Entry<'m> {
    function: Value<'m>,
    node: Node<'m>,
    is_kernel: bool,
}

fn entries(module: &Module) -> Vec<Entry<'_>> {
    let list = |name, is_kernel| {
        module.named_metadata(name).into_iter().filter_map(move |node| {
            let function = node.child(0)?.as_constant().filter(|it| it.is_function() && !it.is_declaration())?;
            Some(Entry { function, node, is_kernel })
        })
    };
    list("air.kernel", true).chain(list("air.visible", false)).collect()
}

/// The name of each function that a host can ask for, and whether it is a kernel.
pub fn function_names(module: &Module) -> Vec<(String, bool)> {
    entries(module).into_iter().map(|entry| (entry.function.name(), entry.is_kernel)).collect()
}

/// What the function of this name declares. A library may list its module's only function under another name.
pub fn module(code: &Module, name: &str) -> Result<assay_module::Module, Error> {
    let all = entries(code);
    let found = all.iter().find(|entry| entry.function.name() == name).or(all.first().filter(|_| all.len() == 1));
    let entry = found.ok_or_else(damaged)?;
    let position = entry.function.subprogram().and_then(Node::function_position);
    let position = position.unwrap_or_else(|| Position { file: name.into(), line: 1, column: 1 });
    let mut module = assay_module::Module { constants: function_constants(code, &position)?, ..Default::default() };
    if entry.is_kernel {
        let constants = module.constants.iter().map(|constant| constant.index).collect();
        module.kernels.push(Kernel { constants, ..kernel(code, entry, name, position)? });
    } else {
        module.visible = Some(VisibleFunction { name: name.into(), symbol: entry.function.name(), position });
    }
    Ok(module)
}

fn kernel(
    module: &Module,
    &Entry { function, node, .. }: &Entry,
    name: &str,
    position: Position,
) -> Result<Kernel, Error> {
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
        ("visible_function_table", _) if count > 1 => return Err(refuse("arrays of function tables outside a buffer")),
        ("visible_function_table", Some(DEVICE)) => {
            let kind =
                ArgumentKind::Buffer { index: index(BUFFERS)?, constant: false, writable: false, reference: true };
            (kind, Some(types::function_table()))
        }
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

/// In the order of their indices.
fn function_constants(module: &Module, position: &Position) -> Result<Vec<FunctionConstant>, Error> {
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
