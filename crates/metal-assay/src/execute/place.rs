//! Turns the byte offset of an access into the names and indices of the source.

use assay_engine::{Access, Target};
use assay_module::{Argument, ArgumentKind, DataType, Layout, Member};

use super::Run;
use super::bind::Value;
use crate::{PixelFormat, Region, TextureDescriptor, TextureType};

/// What kind of memory an access aims at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Buffer,
    /// The data of `setBytes`.
    Bytes,
    Texture(PixelFormat),
    /// Threadgroup memory whose length the host sets.
    ThreadgroupArgument,
    ThreadgroupVariable,
    /// A `thread` or `constant` variable.
    Variable,
}

impl Storage {
    pub fn is_texture(self) -> bool {
        matches!(self, Self::Texture(_))
    }

    pub fn is_threadgroup(self) -> bool {
        matches!(self, Self::ThreadgroupArgument | Self::ThreadgroupVariable)
    }
}

/// The target of an access, seen as an array.
pub(super) struct Place<'a> {
    pub storage: Storage,
    /// What messages call the array: `` `out` (buffer `y`) ``.
    pub name: String,
    /// The name for [`Finding::buffer`](assay_report::Finding::buffer).
    pub buffer: Option<String>,
    /// What messages call the element that is accessed: `` `out[7].x` ``.
    pub element: String,
    pub element_type: Option<&'a DataType>,
    /// The scalar, vector or pointer that holds the first byte, and that byte's offset in it.
    pub leaf: Option<(Layout, u64)>,
    pub element_size: u64,
    pub index: i64,
    /// Bytes from element 0 to the end of the target.
    pub length: u64,
    /// The offset at which the buffer is bound.
    pub binding_offset: u64,
    /// Whether a framework has worked out its length, and not the user.
    pub is_array: bool,
}

impl<'a> Place<'a> {
    pub fn of(run: &Run<'a>, access: &Access) -> Self {
        match access.target {
            Target::Argument(place) => {
                Self::argument(&run.launch.kernel().arguments[place], &run.bound.values[place], access)
            }
            Target::Variable { ref name, address_space, element_size, ref dimensions, scalar } => {
                let storage =
                    if address_space == "threadgroup" { Storage::ThreadgroupVariable } else { Storage::Variable };
                if name.is_empty() {
                    return Self::untyped(storage, "a temporary".to_owned(), None, element_size, access);
                }
                let described = format!("{address_space} variable `{name}`");
                let place = Self::untyped(storage, described, Some(name.clone()), element_size, access);
                let element = match subscripts(place.index, dimensions) {
                    Some(subscripts) if !subscripts.is_empty() || place.count() == 1 => format!("`{name}{subscripts}`"),
                    _ => format!("element {} of `{name}`", place.index),
                };
                let leaf = scalar.map(|scalar| (Layout::Scalar(scalar), access.offset as u64 % scalar.size()));
                Self { element, leaf, ..place }
            }
            Target::Address(id) => {
                let Some(allocation) = run.launch.device().allocation(id) else {
                    return Self::untyped(Storage::Buffer, "memory".to_owned(), None, access.size, access);
                };
                let place =
                    Self::untyped(Storage::Buffer, allocation.describe(), allocation.label(), access.size, access);
                match u64::try_from(access.offset)
                    .ok()
                    .and_then(|offset| allocation.texture_role.get()?.pixel_at(offset))
                {
                    Some((pixel, descriptor)) => place.in_texture(texture_argument(run, id), pixel, &descriptor),
                    None => place,
                }
            }
        }
    }

    fn in_texture(self, argument: Option<&Argument>, pixel: Region, descriptor: &TextureDescriptor) -> Self {
        let name = argument.map_or(self.name, |argument| argument_name(argument, self.buffer.clone()));
        let axes = match descriptor.texture_type {
            TextureType::Type1D | TextureType::Type1DArray | TextureType::TextureBuffer => 1,
            TextureType::Type3D => 3,
            _ => 2,
        };
        let mut element = format!("pixel ({})", pixel.origin.map(|axis| axis.to_string())[..axes].join(", "));
        if descriptor.slice_count() > 1 {
            element += &format!(" in slice {}", pixel.slice);
        }
        if descriptor.mipmap_level_count > 1 {
            element += &format!(" at level {}", pixel.level);
        }
        Self {
            storage: Storage::Texture(descriptor.pixel_format),
            element: format!("{element} of {name}"),
            name,
            buffer: self.buffer.or_else(|| argument.map(|argument| argument.name.clone())),
            ..self
        }
    }

    /// Whole elements in it.
    pub fn count(&self) -> u64 {
        self.length / self.element_size
    }

    fn untyped(storage: Storage, name: String, buffer: Option<String>, element_size: u64, access: &Access) -> Self {
        let element_size = element_size.max(1);
        let index = stray_offset(access).div_euclid(element_size as i64);
        let element = format!("element {index} of {name}");
        Self {
            storage,
            name,
            buffer,
            element,
            element_type: None,
            leaf: None,
            element_size,
            index,
            length: access.length,
            binding_offset: 0,
            is_array: false,
        }
    }

    fn argument(argument: &'a Argument, value: &Value<'_>, access: &Access) -> Self {
        let (storage, label, binding_offset) = match *value {
            Value::Buffer { allocation, offset } => (Storage::Buffer, allocation.label(), offset as u64),
            Value::Threadgroup(_) => (Storage::ThreadgroupArgument, None, 0),
            _ => (Storage::Bytes, None, 0),
        };
        let available = access.length.saturating_sub(binding_offset);
        let (path, start, data_type) = indexed_array(argument, available);
        let element_size = data_type.size.max(1);
        let offset = stray_offset(access) - (binding_offset + start) as i64;
        let index = offset.div_euclid(element_size as i64);
        let (outer, outer_type, within) = match u64::try_from(offset + start as i64) {
            // A member that comes before the array.
            Ok(within) if within < start => {
                let first = if is_reference(argument) { "" } else { "[0]" };
                (format!("{}{first}", argument.name), &argument.data_type, within)
            }
            _ if index == 0 && is_reference(argument) && std::ptr::eq(data_type, &argument.data_type) => {
                (path.clone(), data_type, offset as u64)
            }
            _ => (format!("{path}[{index}]"), data_type, offset.rem_euclid(element_size as i64) as u64),
        };
        Self {
            storage,
            name: with_label(&path, argument, label.as_deref()),
            buffer: label.or_else(|| Some(argument.name.clone())),
            element: format!("`{outer}{}`", inner_path(outer_type, within, access.size)),
            element_type: Some(data_type),
            leaf: leaf(outer_type, within),
            element_size,
            index,
            length: available.saturating_sub(start),
            binding_offset,
            is_array: value.is_array(),
        }
    }
}

/// As in `[2][5]`, for an index that is inside arrays of these lengths.
fn subscripts(index: i64, dimensions: &[u64]) -> Option<String> {
    let (mut rest, mut text) = (u64::try_from(index).ok()?, String::new());
    for &length in dimensions.iter().rev() {
        text = format!("[{}]{text}", rest.checked_rem(length)?);
        rest /= length;
    }
    (rest == 0).then_some(text)
}

/// The argument that the texture with these texels is bound to, if there is just one.
pub(super) fn texture_argument<'a>(run: &Run<'a>, texels: u32) -> Option<&'a Argument> {
    let textures = &run.launch.arguments.textures;
    let mut bound = run.launch.kernel().arguments.iter().filter(|argument| {
        let ArgumentKind::Texture { index } = argument.kind else { return false };
        textures.get(&(index as usize)).is_some_and(|set| set.value.texels().id() == texels)
    });
    bound.next().filter(|_| bound.next().is_none())
}

/// The first byte of the access that is outside its target, or else its first byte.
fn stray_offset(access: &Access) -> i64 {
    let end = access.length as i64;
    if (0..end).contains(&access.offset) && access.offset + access.size as i64 > end { end } else { access.offset }
}

/// An argument's name, and its buffer's label where that says more.
pub(super) fn argument_name(argument: &Argument, label: Option<String>) -> String {
    with_label(&argument.name, argument, label.as_deref())
}

fn with_label(path: &str, argument: &Argument, label: Option<&str>) -> String {
    let resource = if matches!(argument.kind, ArgumentKind::Texture { .. }) { "texture" } else { "buffer" };
    match label {
        Some(label) if label != argument.name => format!("`{path}` ({resource} `{label}`)"),
        _ => format!("`{path}`"),
    }
}

fn is_reference(argument: &Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Buffer { reference: true, .. })
}

/// The array that a kernel indexes through this argument: its path, its first byte and its element type.
///
/// That is the argument itself, unless it stands for one aggregate that ends in an array. A last array of one
/// element is how translators from other shading languages spell an array of any length.
pub(super) fn indexed_array(argument: &Argument, available: u64) -> (String, u64, &DataType) {
    let reference = is_reference(argument);
    let (mut path, mut start, mut data_type) = (argument.name.clone(), 0, &argument.data_type);
    let mut separator = if reference { "." } else { "->" };
    while let Layout::Struct(members) = &data_type.layout
        && let Some(last) = members.last()
    {
        path = format!("{path}{separator}{}", last.name);
        (start, data_type, separator) = (start + last.offset, &last.data_type, ".");
    }
    let single = reference || available < 2 * argument.data_type.size;
    match &data_type.layout {
        Layout::Array(element, count) if separator == "." && (single || *count <= 1) => (path, start, element),
        _ => (argument.name.clone(), 0, &argument.data_type),
    }
}

/// The members and indices that lead to the `size` bytes at `offset` in a value of this type.
pub(super) fn inner_path(data_type: &DataType, offset: u64, size: u64) -> String {
    if size >= data_type.size {
        return String::new();
    }
    if let Layout::Vector(scalar, components) = data_type.layout {
        let name = ["x", "y", "z", "w"].into_iter().take(components as usize).nth((offset / scalar.size()) as usize);
        return name.filter(|_| size == scalar.size()).map(|name| format!(".{name}")).unwrap_or_default();
    }
    part_at(data_type, offset).map(|(step, part, offset)| step + &inner_path(part, offset, size)).unwrap_or_default()
}

pub(super) fn leaf(data_type: &DataType, offset: u64) -> Option<(Layout, u64)> {
    match data_type.layout {
        Layout::Scalar(_) | Layout::Vector(..) | Layout::Pointer(_) => Some((data_type.layout.clone(), offset)),
        _ => part_at(data_type, offset).and_then(|(_, part, offset)| leaf(part, offset)),
    }
}

/// The element or member that holds a byte: how it is selected, its type, and the byte's offset in it.
fn part_at(data_type: &DataType, offset: u64) -> Option<(String, &DataType, u64)> {
    match &data_type.layout {
        Layout::Array(element, _) if element.size > 0 => {
            Some((format!("[{}]", offset / element.size), element, offset % element.size))
        }
        Layout::Struct(members) => {
            let holds = |member: &&Member| (member.offset..member.offset + member.data_type.size).contains(&offset);
            let mut holders = members.iter().filter(holds);
            // Bit-fields share their bytes, so an offset does not tell them apart.
            let member = holders.next().filter(|_| holders.next().is_none())?;
            Some((format!(".{}", member.name), &member.data_type, offset - member.offset))
        }
        _ => None,
    }
}
