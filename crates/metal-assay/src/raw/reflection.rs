//! The types and arguments of kernels, in Metal's terms.

use super::{Enumeration, MTLBindingAccess, MTLBindingType, MTLDataType, MTLTextureType, SizeAndAlign};
use crate::{Argument, ArgumentEncoder, ArgumentKind, DataType, Device, Error, Layout, Result, Scalar};

impl From<&DataType> for MTLDataType {
    fn from(kind: &DataType) -> Self {
        let named = match &kind.layout {
            Layout::Scalar(scalar) => Self::named(&format!("{scalar:?}").to_lowercase()),
            Layout::Vector(scalar, count) => Self::named(&format!("{scalar:?}{count}").to_lowercase()),
            // A matrix is laid out as an array of its columns.
            Layout::Array(..) => Self::named(&kind.name).or(Some(Self::Array)),
            Layout::Struct(_) => Some(Self::Struct),
            Layout::Pointer(_) => Some(Self::Pointer),
            Layout::Opaque => {
                let name = kind.name.replace("depth", "texture");
                ["texture", "sampler", "tensor"].into_iter().find(|it| name.starts_with(it)).and_then(Self::named)
            }
        };
        named.unwrap_or(Self::None)
    }
}

impl MTLDataType {
    /// Returns the bytes of a number, a vector or a matrix's column, and those with padding as the alignment.
    pub fn size_and_align(self) -> Result<SizeAndAlign> {
        let (scalar, _, rows) = self.shape()?;
        let size = scalar.size() as usize;
        Ok(SizeAndAlign { size: size * rows, align: size * rows.next_power_of_two() })
    }

    /// Returns the scalar, the columns and the rows of a number, a vector or a matrix.
    fn shape(self) -> Result<(Scalar, usize, usize)> {
        let name = self.name().ok_or_else(|| Error::Usage(format!("{} is not a value of `MTLDataType`", self.0)))?;
        let (scalar, counts) = name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()));
        let scalar = Scalar::named(&scalar.to_lowercase());
        let scalar = scalar.ok_or_else(|| Error::Usage(format!("the data type `{name}` is not a type of numbers")))?;
        let (columns, rows) = counts.split_once('x').unwrap_or(("", counts));
        Ok((scalar, columns.parse().unwrap_or(1), rows.parse().unwrap_or(1)))
    }
}

/// Returns the type and the scalar of a texture that is declared like this.
pub fn texture_of(declared: &DataType) -> Option<(MTLTextureType, MTLDataType)> {
    let mut words = declared.name.split(['<', ',', '>']).skip_while(|word| *word == "array");
    let (template, scalar) = (words.next()?.replace("depth", "texture"), words.next()?);
    let is_it = |(raw, _): &&(MTLTextureType, &str)| raw.model().is_ok_and(|known| known.name() == template);
    Some((MTLTextureType::CASES.iter().find(is_it)?.0, MTLDataType::named(scalar)?))
}

impl From<&DataType> for MTLBindingAccess {
    /// Gives the access of a texture.
    fn from(texture: &DataType) -> Self {
        let spellings = [("read_write", Self::ReadWrite), ("write", Self::WriteOnly)];
        let found = spellings.into_iter().find(|(spelling, _)| texture.name.contains(spelling));
        found.map_or(Self::ReadOnly, |(_, access)| access)
    }
}

/// How the host binds an argument of a kernel.
#[derive(Clone, Copy)]
pub struct Binding {
    pub kind: MTLBindingType,
    pub index: u32,
    pub access: MTLBindingAccess,
}

impl Binding {
    /// Returns `None` for an attribute, which the host does not bind.
    pub fn of(Argument { kind, data_type, .. }: &Argument) -> Option<Self> {
        use {MTLBindingAccess as Access, MTLBindingType as Type};
        let (kind, index, access) = match *kind {
            ArgumentKind::Buffer { index, .. } if data_type.is_function_table() => {
                (Type::VisibleFunctionTable, index, Access::ReadOnly)
            }
            ArgumentKind::Buffer { index, .. } if data_type.is_tensor() => (Type::Tensor, index, Access::ReadWrite),
            ArgumentKind::Buffer { index, writable: true, constant: false, .. } => {
                (Type::Buffer, index, Access::ReadWrite)
            }
            ArgumentKind::Buffer { index, .. } => (Type::Buffer, index, Access::ReadOnly),
            ArgumentKind::Threadgroup { index } => (Type::ThreadgroupMemory, index, Access::ReadWrite),
            ArgumentKind::Texture { index } => (Type::Texture, index, data_type.into()),
            ArgumentKind::Sampler { index } => (Type::Sampler, index, Access::ReadOnly),
            ArgumentKind::Attribute(_) => return None,
        };
        Some(Self { kind, index, access })
    }
}

/// The parts of an `MTLArgumentDescriptor` that decide where a member lies.
pub struct ArgumentDescriptor {
    pub data_type: MTLDataType,
    pub index: usize,
    /// 0 for a member that is no array.
    pub array_length: usize,
    pub constant_block_alignment: usize,
}

impl ArgumentDescriptor {
    /// Returns the member's id, its type and its least alignment.
    fn member(&self) -> Result<(u32, DataType, u64)> {
        let handle = |name: &str, layout| DataType::new(name, 8, 8, layout);
        let element = match self.data_type {
            MTLDataType::Pointer => handle("pointer", Layout::Pointer(None)),
            MTLDataType::Texture => handle("texture", Layout::Opaque),
            MTLDataType::Sampler => handle("sampler", Layout::Opaque),
            MTLDataType::VisibleFunctionTable => handle("visible_function_table<>", Layout::Opaque),
            MTLDataType::RenderPipeline | MTLDataType::ComputePipeline | MTLDataType::IndirectCommandBuffer => {
                return Err(Error::unsupported("pipelines and indirect command buffers in argument buffers"));
            }
            numbers => {
                let ((scalar, columns, _), stride) = (numbers.shape()?, numbers.size_and_align()?.align as u64);
                DataType::new(
                    numbers.name().unwrap_or_default(),
                    columns as u64 * stride,
                    stride,
                    Layout::Scalar(scalar),
                )
            }
        };
        let narrowed = |name, value| u32::try_from(value).map_err(|_| Error::Usage(format!("`{name}` is too large")));
        let count = narrowed("arrayLength", self.array_length)?;
        let alignment = narrowed("constantBlockAlignment", self.constant_block_alignment)?;
        Ok((narrowed("index", self.index)?, if count == 0 { element } else { element.array(count) }, alignment.into()))
    }
}

/// Makes an encoder for the structure that has these members, in the order of their ids.
pub fn make_argument_encoder(
    device: &Device,
    arguments: impl IntoIterator<Item = ArgumentDescriptor>,
) -> Result<ArgumentEncoder> {
    let members = arguments.into_iter().map(|argument| argument.member()).collect::<Result<Vec<_>>>();
    let mut members = members.map_err(|error| device.recorded(error))?;
    members.sort_by_key(|&(id, ..)| id);
    Ok(device.make_argument_encoder(DataType::of_arguments(members)))
}
