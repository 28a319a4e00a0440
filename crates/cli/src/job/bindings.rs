//! The `bind` and `threadgroup_memory` tables of a dispatch.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use metal_assay::{
    Argument, ArgumentKind, Buffer, DataType, Function, HostType, Layout, SamplerState, Tensor, Texture,
    VisibleFunctionTable,
};

use super::buffers::{host_type, row_length, scalar_type};
use super::linking::Pipeline;
use super::node::{Name, Node, Result, Table};
use super::resources::Resource;
use super::{Job, tensors, typed};

/// The keys of the tables that say what to bind. The first of each takes a string.
const FORMS: [[&str; 2]; 3] = [["buffer", "offset"], ["address", "offset"], ["type", "values"]];

pub struct Binding {
    pub span: Range<usize>,
    pub index: usize,
    pub value: Value,
}

pub enum Value {
    Buffer {
        buffer: Buffer,
        offset: usize,
    },
    /// The data of `setBytes`, with the type that the job names, if it names one.
    Bytes(Vec<u8>, Option<Arc<HostType>>),
    /// A buffer that the job cannot name or `use`.
    ArgumentBuffer(Buffer),
    ThreadgroupMemory(usize),
    Texture(Texture),
    Sampler(SamplerState),
    Table(VisibleFunctionTable),
    Tensor(Tensor),
}

impl Value {
    /// Each argument table has indices of its own.
    fn table(&self) -> &'static str {
        match self {
            Self::Buffer { .. } | Self::Bytes(..) | Self::ArgumentBuffer(_) | Self::Table(_) | Self::Tensor(_) => {
                "buffer"
            }
            Self::ThreadgroupMemory(_) => "threadgroup",
            Self::Texture(_) => "texture",
            Self::Sampler(_) => "sampler",
        }
    }
}

/// The argument table that sets an argument, and its index there.
fn slot(argument: &Argument) -> Option<(&'static str, usize)> {
    match argument.kind {
        ArgumentKind::Buffer { index, .. } => Some(("buffer", index as usize)),
        ArgumentKind::Threadgroup { index } => Some(("threadgroup", index as usize)),
        ArgumentKind::Texture { index } => Some(("texture", index as usize)),
        ArgumentKind::Sampler { index } => Some(("sampler", index as usize)),
        ArgumentKind::Attribute(_) => None,
    }
}

/// The index in `table` that a key stands for, and the argument there. A host may set an index that nothing reads.
fn resolve<'f>(function: &'f Function, table: &str, key: &Name) -> Result<(usize, Option<&'f Argument>)> {
    let mut arguments = function.arguments().iter().filter_map(|argument| {
        let (_, index) = slot(argument).filter(|&(own, _)| own == table)?;
        Some((argument.name.as_str(), (index, Some(argument))))
    });
    if let Ok(index) = key.text.parse() {
        return Ok(arguments.find(|(_, found)| found.0 == index).map_or((index, None), |(_, found)| found));
    }
    key.choose(&format!("{table} argument"), arguments).map_err(|mistake| {
        match function.arguments().iter().find(|argument| argument.name == key.text).map(slot) {
            Some(Some(("threadgroup", _))) => {
                mistake.help("it is threadgroup memory: give its length in `threadgroup_memory`")
            }
            Some(Some((table, _))) => mistake.help(format!("it is a {table} argument")),
            Some(None) => mistake.help("it is a thread attribute, which the dispatch itself sets"),
            None => mistake,
        }
    })
}

pub(super) fn read(job: &Job, pipeline: &Pipeline, step: &Table) -> Result<Vec<Binding>> {
    let function = pipeline.state.function();
    let mut bindings: Vec<Binding> = Vec::new();
    let mut add = |key: Name, index: usize, value: Value| {
        if bindings.iter().any(|other| other.index == index && other.value.table() == value.table()) {
            return Err(key.mistake(format!("this step sets {} index {index} twice", value.table())));
        }
        bindings.push(Binding { span: key.span, index, value });
        Ok(())
    };
    step.each("bind", |key, node| {
        if let Some(values) = textures_or_samplers(job, node)? {
            let (first, _) = resolve(function, values[0].table(), &key)?;
            return (0..).zip(values).try_for_each(|(nth, value)| add(key.clone(), first.saturating_add(nth), value));
        }
        let (index, argument) = resolve(function, "buffer", &key)?;
        add(key, index, buffer_value(job, pipeline, node, argument)?)
    })?;
    step.each("threadgroup_memory", |key, node| {
        let (index, _) = resolve(function, "threadgroup", &key)?;
        add(key, index, Value::ThreadgroupMemory(node.unsigned()?))
    })?;
    Ok(bindings)
}

/// What a name or a list of names stands for, if that is textures or samplers, which take consecutive indices.
fn textures_or_samplers(job: &Job, node: Node) -> Result<Option<Vec<Value>>> {
    let mut values = Vec::new();
    for item in node.items() {
        let Ok(name) = item.name() else { return Ok(None) };
        values.push(match job.resources.find(&name)? {
            Resource::Buffer(_) | Resource::Table(_) => return Ok(None),
            Resource::Texture(texture) => Value::Texture(texture.clone()),
            Resource::Sampler(sampler) => Value::Sampler(sampler.clone()),
        });
    }
    Ok(Some(values).filter(|values| !values.is_empty()))
}

fn buffer_value(job: &Job, pipeline: &Pipeline, node: Node, argument: Option<&Argument>) -> Result<Value> {
    if argument.is_some_and(|argument| argument.data_type.is_tensor()) {
        return tensors::make(&job.resources, node).map(Value::Tensor);
    }
    if let Ok(name) = node.name() {
        if let Resource::Table(table) = job.resources.find(&name)? {
            return Ok(Value::Table(table.make(job.file, pipeline, node)?.clone()));
        }
        return Ok(Value::Buffer { buffer: job.resources.buffer(node)?.clone(), offset: 0 });
    }
    if let Ok(table) = node.table()
        && !is_struct_value(&table, argument)
    {
        return explicit_value(job, &table);
    }
    let argument = argument.ok_or_else(|| {
        node.mistake("the kernel has no argument at this index, so this value has no type")
            .help("check the index, or name a type as in `{ type = \"uint\", values = [1] }`")
    })?;
    let holds_resources = Cell::new(false);
    let address_of = |node: Node, declared: &DataType| {
        holds_resources.set(true);
        job.resources.handle(node, declared, |table| Ok(table.make(job.file, pipeline, node)?.gpu_resource_id()))
    };
    let encode = if matches!(argument.kind, ArgumentKind::Buffer { reference: true, .. }) {
        typed::encode
    } else {
        typed::encode_many
    };
    let bytes = encode(node, &argument.data_type, &address_of)?;
    if !holds_resources.get() {
        return Ok(Value::Bytes(bytes, None));
    }
    // Unlike the data of `setBytes`, an argument buffer may be large, and the kernel may write it.
    let buffer = job.device.make_buffer_with_data(&bytes).map_err(|error| node.mistake(error.to_string()))?;
    Ok(Value::ArgumentBuffer(buffer))
}

/// A struct may have members named like the keys of a form, but then they seldom have just those, and a string.
fn is_struct_value(table: &Table, argument: Option<&Argument>) -> bool {
    let has_form =
        |keys: &[&str; 2]| table.get(keys[0]).is_some_and(|node| node.value().is_str()) && table.allow(keys).is_ok();
    argument.is_some_and(|argument| matches!(argument.data_type.layout, Layout::Struct(_)))
        && !FORMS.iter().any(has_form)
}

fn explicit_value(job: &Job, table: &Table) -> Result<Value> {
    table.allow(&["buffer", "address", "offset", "type", "values"])?;
    let (form, node) = table.exactly_one(&FORMS.map(|[first, _]| first))?;
    if form == "type" {
        table.allow(&["type", "values"])?;
        let (values, scalar) = (table.require("values")?, scalar_type(node)?);
        return Ok(Value::Bytes(values.array(scalar)?.bytes, Some(host_type(scalar, row_length(values)))));
    }
    table.allow(&[form, "offset"])?;
    let buffer = job.resources.buffer(node)?.clone();
    let offset = table.optional("offset", Node::unsigned)?.unwrap_or(0);
    Ok(match form {
        "buffer" => Value::Buffer { buffer, offset },
        _ => Value::Bytes(job.resources.address(node, offset as u64)?.to_le_bytes().into(), None),
    })
}
