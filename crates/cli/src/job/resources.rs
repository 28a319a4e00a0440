//! The buffers, textures, samplers and function tables of a job, which share one set of names.

use std::cell::RefCell;
use std::path::Path;

use assay_kit::image::png;
use metal_assay::{
    Buffer, ComputeCommandEncoder, DataType, Device, Layout, ResourceUsage, SamplerState, Tensor, Texture,
};

use super::buffers::{self, TypedBuffer};
use super::file::JobFile;
use super::linking::FunctionTable;
use super::node::{Name, Node, Result, Table};
use super::{Stop, samplers, tensors, textures};
use crate::data::{Array, npy};
use crate::failure::Failure;
use crate::output;

#[derive(Clone)]
pub enum Resource {
    Buffer(TypedBuffer),
    Texture(Texture),
    Sampler(SamplerState),
    Table(FunctionTable),
}

impl Resource {
    pub fn make_resident(&self, encoder: &ComputeCommandEncoder) {
        match self {
            Self::Buffer(typed) => encoder.use_resource(&typed.buffer, ResourceUsage::ReadWrite),
            Self::Texture(texture) => encoder.use_resource(texture, ResourceUsage::ReadWrite),
            Self::Table(table) => {
                table.made().into_iter().for_each(|table| encoder.use_resource(table, ResourceUsage::Read))
            }
            Self::Sampler(_) => {}
        }
    }

    pub fn contents(&self) -> metal_assay::Result<Option<Array>> {
        match self {
            Self::Buffer(typed) => Ok(Some(typed.contents())),
            Self::Texture(texture) => textures::contents(texture).map(Some),
            Self::Sampler(_) | Self::Table(_) => Ok(None),
        }
    }
}

/// With the tensors that argument buffers hold, which have no names.
pub struct Resources<'a>(Vec<(&'a str, Resource)>, RefCell<Vec<Tensor>>);

impl<'a> Resources<'a> {
    pub(super) fn make(file: &JobFile, device: &Device, root: &Table<'a>) -> std::result::Result<Self, Stop> {
        let mut made: Vec<(&str, Resource)> = Vec::new();
        for kind in ["buffers", "textures", "samplers", "tables"] {
            for (name, node) in root.each(kind, |name, node| Ok((name.file_name()?, node)))? {
                if made.iter().any(|(taken, _)| *taken == name.text) {
                    return Err(name.mistake(format!("`{}` already names another resource", name.text)).into());
                }
                let resource = match kind {
                    "buffers" => Resource::Buffer(buffers::make(file, device, &name, &node.table()?)?),
                    "textures" => Resource::Texture(textures::make(file, device, &name, &node.table()?)?),
                    "samplers" => Resource::Sampler(device.make_sampler_state(&samplers::descriptor(&node.table()?)?)),
                    _ => Resource::Table(FunctionTable::read(&name, node)?),
                };
                made.push((name.text, resource));
            }
        }
        let resources = Self(made, RefCell::default());
        for (name, node) in root.each("buffers", |name, node| Ok((name, node)))? {
            for address in node.table()?.get("addresses").into_iter().flat_map(Node::items) {
                resources.store_address(&name, address)?;
            }
        }
        Ok(resources)
    }

    fn store_address(&self, holder: &Name, node: Node) -> Result<()> {
        let table = node.table()?;
        table.allow(&["at", "buffer", "offset"])?;
        let address = self.buffer(table.require("buffer")?)?.gpu_address();
        let address = address.wrapping_add(table.optional("offset", Node::unsigned)?.unwrap_or(0));
        let Resource::Buffer(holder) = self.find(holder)? else { return Ok(()) };
        let at = table.require("at")?;
        holder.buffer.write(at.unsigned()?, &[address]).map_err(|error| at.mistake(error.to_string()))
    }

    pub fn find(&self, name: &Name) -> Result<&Resource> {
        let only_buffers = self.0.iter().all(|(_, resource)| matches!(resource, Resource::Buffer(_)));
        let has_tables = self.0.iter().any(|(_, resource)| matches!(resource, Resource::Table(_)));
        let what = if only_buffers {
            "buffer"
        } else if has_tables {
            "resource"
        } else {
            "buffer, texture or sampler"
        };
        name.choose(what, self.0.iter().map(|(name, resource)| (*name, resource)))
    }

    /// The buffer that a string names.
    pub fn buffer(&self, node: Node) -> Result<&Buffer> {
        match self.find(&node.name()?)? {
            Resource::Buffer(typed) => Ok(&typed.buffer),
            _ => Err(node.mistake("this is not a buffer")),
        }
    }

    /// What an argument buffer holds for a member of type `declared`: a `gpuAddress`, a `gpuResourceID`, or 0.
    pub fn handle(
        &self,
        node: Node,
        declared: &DataType,
        table_id: impl FnOnce(&FunctionTable) -> Result<u64>,
    ) -> Result<u64> {
        if node.unsigned::<u64>().is_ok_and(|number| number == 0) {
            return Ok(0);
        }
        if declared.is_tensor() {
            let tensor = tensors::make(self, node)?;
            self.1.borrow_mut().push(tensor.clone());
            return Ok(tensor.gpu_resource_id());
        }
        let is_pointer = matches!(declared.layout, Layout::Pointer(_));
        if is_pointer && let Ok(table) = node.table() {
            table.allow(&["buffer", "address", "offset"])?;
            let buffer = self.buffer(table.exactly_one(&["buffer", "address"])?.1)?;
            return Ok(buffer.gpu_address().wrapping_add(table.optional("offset", Node::unsigned)?.unwrap_or(0)));
        }
        let name = node.name().map_err(|_| node.expected("the name of a resource, or 0 for none"))?;
        let wrong =
            |given: &str| node.mistake(format!("`{}` is {given}, but a `{}` is needed", name.text, declared.name));
        let is_sampler = !is_pointer && declared.name == "sampler";
        match self.find(&name)? {
            Resource::Buffer(typed) if is_pointer => Ok(typed.buffer.gpu_address()),
            Resource::Sampler(sampler) if is_sampler => Ok(sampler.gpu_resource_id()),
            Resource::Table(table) if declared.is_function_table() => table_id(table),
            Resource::Texture(texture) if !is_pointer && !is_sampler && !declared.is_function_table() => {
                match texture.mismatch(declared) {
                    Some((given, help)) => Err(wrong(&given).help(help)),
                    None => Ok(texture.gpu_resource_id()),
                }
            }
            Resource::Buffer(_) => Err(wrong("a buffer")),
            Resource::Table(_) => Err(wrong("a function table")),
            Resource::Sampler(_) => Err(wrong("a sampler")),
            Resource::Texture(_) => Err(wrong("a texture")),
        }
    }

    pub fn save(&self, directory: &Path) -> std::result::Result<(), Failure> {
        for (name, resource) in &self.0 {
            if let Some(array) = resource.contents()? {
                output::write_file(&directory.join(format!("{name}.npy")), |out| npy::write(out, &array))?;
            }
            if let Resource::Texture(texture) = resource {
                let image = textures::image(texture)?;
                output::write_file(&directory.join(format!("{name}.png")), |out| png::write(out, &image))?;
            }
        }
        Ok(())
    }
}
