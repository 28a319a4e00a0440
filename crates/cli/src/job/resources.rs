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

/// What stands for a resource's `gpuAddress` or `gpuResourceID` in data.
#[derive(Clone, Copy, PartialEq)]
pub enum Handles {
    Real,
    /// Numbers that no data has by chance, for a job that is not run here.
    Marked,
}

/// The upper bits of a marked handle. The others are its place among those that were given.
const MARK: u64 = 0xa55a_7c1d_e300_0000;

pub struct Resources<'a> {
    pub all: Vec<(&'a str, Resource)>,
    /// The tensors that argument buffers hold, which have no names.
    pub tensors: RefCell<Vec<Tensor>>,
    /// For each marked handle, its resource's name and the offset that is added.
    marked: Option<RefCell<Vec<(String, u64)>>>,
}

impl<'a> Resources<'a> {
    pub(super) fn make(
        file: &JobFile,
        device: &Device,
        root: &Table<'a>,
        handles: Handles,
    ) -> std::result::Result<Self, Stop> {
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
        let resources = Self {
            all: made,
            tensors: RefCell::default(),
            marked: (handles == Handles::Marked).then(RefCell::default),
        };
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
        let address = self.address(table.require("buffer")?, table.optional("offset", Node::unsigned)?.unwrap_or(0))?;
        let Resource::Buffer(holder) = self.find(holder)? else { return Ok(()) };
        let at = table.require("at")?;
        holder.buffer.write(at.unsigned()?, &[address]).map_err(|error| at.mistake(error.to_string()))
    }

    pub fn find(&self, name: &Name) -> Result<&Resource> {
        let only_buffers = self.all.iter().all(|(_, resource)| matches!(resource, Resource::Buffer(_)));
        let has_tables = self.all.iter().any(|(_, resource)| matches!(resource, Resource::Table(_)));
        let what = if only_buffers {
            "buffer"
        } else if has_tables {
            "resource"
        } else {
            "buffer, texture or sampler"
        };
        name.choose(what, self.all.iter().map(|(name, resource)| (*name, resource)))
    }

    /// The buffer that a string names.
    pub fn buffer(&self, node: Node) -> Result<&Buffer> {
        match self.find(&node.name()?)? {
            Resource::Buffer(typed) => Ok(&typed.buffer),
            _ => Err(node.mistake("this is not a buffer")),
        }
    }

    /// The `gpuAddress` of the buffer that a string names, plus an offset.
    pub fn address(&self, node: Node, offset: u64) -> Result<u64> {
        Ok(self.give(&node.name()?, self.buffer(node)?.gpu_address(), offset))
    }

    fn give(&self, name: &Name, real: u64, offset: u64) -> u64 {
        let Some(mut marked) = self.marked.as_ref().map(RefCell::borrow_mut) else { return real.wrapping_add(offset) };
        marked.push((name.text.into(), offset));
        MARK + marked.len() as u64 - 1
    }

    /// The marked handles in some data: where each is, its resource's name, and the offset that is added.
    pub fn marks_in(&self, bytes: &[u8]) -> Vec<(usize, String, u64)> {
        let Some(marked) = self.marked.as_ref().map(RefCell::borrow).filter(|marked| !marked.is_empty()) else {
            return Vec::new();
        };
        let mark = |(at, word): (usize, &[u8])| {
            let (name, offset) = marked.get(u64::from_le_bytes(word.try_into().ok()?).checked_sub(MARK)? as usize)?;
            Some((at, name.clone(), *offset))
        };
        bytes.windows(size_of::<u64>()).enumerate().filter_map(mark).collect()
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
            self.tensors.borrow_mut().push(tensor.clone());
            return Ok(tensor.gpu_resource_id());
        }
        let is_pointer = matches!(declared.layout, Layout::Pointer(_));
        if is_pointer && let Ok(table) = node.table() {
            table.allow(&["buffer", "address", "offset"])?;
            let offset = table.optional("offset", Node::unsigned)?.unwrap_or(0);
            return self.address(table.exactly_one(&["buffer", "address"])?.1, offset);
        }
        let name = node.name().map_err(|_| node.expected("the name of a resource, or 0 for none"))?;
        let wrong =
            |given: &str| node.mistake(format!("`{}` is {given}, but a `{}` is needed", name.text, declared.name));
        let is_sampler = !is_pointer && declared.name == "sampler";
        match self.find(&name)? {
            Resource::Buffer(typed) if is_pointer => Ok(self.give(&name, typed.buffer.gpu_address(), 0)),
            Resource::Sampler(sampler) if is_sampler => Ok(self.give(&name, sampler.gpu_resource_id(), 0)),
            Resource::Table(table) if declared.is_function_table() => table_id(table),
            Resource::Texture(texture) if !is_pointer && !is_sampler && !declared.is_function_table() => {
                match texture.mismatch(declared) {
                    Some((given, help)) => Err(wrong(&given).help(help)),
                    None => Ok(self.give(&name, texture.gpu_resource_id(), 0)),
                }
            }
            Resource::Buffer(_) => Err(wrong("a buffer")),
            Resource::Table(_) => Err(wrong("a function table")),
            Resource::Sampler(_) => Err(wrong("a sampler")),
            Resource::Texture(_) => Err(wrong("a texture")),
        }
    }

    pub fn save(&self, directory: &Path) -> std::result::Result<(), Failure> {
        for (name, resource) in &self.all {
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
