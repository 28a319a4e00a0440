//! The tensors that a step makes of a job's buffers, for the arguments that take one.

use metal_assay::{Tensor, TensorDataType, TensorDescriptor};

use super::buffers::TypedBuffer;
use super::node::{Node, Result};
use super::resources::{Resource, Resources};
use crate::data::scalar_name;

/// `node` is the name of a buffer, or a table that has it.
pub(super) fn make(resources: &Resources, node: Node) -> Result<Tensor> {
    let table = node.table().ok();
    table.iter().try_for_each(|table| table.allow(&["buffer", "offset", "type", "extents", "strides"]))?;
    let given = |key| table.as_ref().and_then(|table| table.get(key));
    let source = table.as_ref().map_or(Ok(node), |table| table.require("buffer"))?;
    let name = source.name()?;
    let Resource::Buffer(TypedBuffer { buffer, scalar, shape }) = resources.find(&name)? else {
        return Err(source.mistake("this is not a buffer").help("a tensor lies in a buffer"));
    };
    let own_type = TensorDataType::NAMES.into_iter().find(|(name, _)| *name == scalar_name(*scalar));
    let data_type = match given("type") {
        Some(given) => given.name()?.keyword("type of tensor", TensorDataType::NAMES)?,
        None => own_type.ok_or_else(|| source.mistake(format!("no tensor holds `{}`", scalar_name(*scalar))))?.1,
    };
    let numbers = |key| given(key).map(|list| list.items().into_iter().map(Node::unsigned).collect()).transpose();
    let extents: Vec<_> = numbers("extents")?.unwrap_or_else(|| shape.iter().rev().map(|&it| it as usize).collect());
    let descriptor = TensorDescriptor { strides: numbers("strides")?, ..TensorDescriptor::new(data_type, &extents) };
    let offset = given("offset").map_or(Ok(0), Node::unsigned)?;
    let tensor = buffer.make_tensor(&descriptor, offset).map_err(|error| match error {
        metal_assay::Error::Findings(findings) => node.mistake(findings[0].message.clone()),
        other => node.mistake(other.to_string()),
    })?;
    tensor.set_label(name.text);
    Ok(tensor)
}
