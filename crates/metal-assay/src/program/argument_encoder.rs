//! Argument encoders, which fill in an argument buffer by the ids of its members.

use std::ptr::NonNull;
use std::sync::Arc;

use assay_module::{ArgumentKind, DataType, Layout, Member};
use assay_report::Severity;
use bytemuck::NoUninit;
use parking_lot::Mutex;

use crate::call_site::misuse;
use crate::memory::Context;
use crate::memory::resource::Backed;
use crate::{Buffer, Error, Function, Result, SamplerState, Texture, VisibleFunctionTable};

/// The counterpart of `MTLArgumentEncoder`.
///
/// A member's id is that of its `[[id(n)]]`, or else the next free one; each element of an array has its own. Setting
/// a resource neither keeps it alive nor makes it resident. A wrong call is a finding in the device's report.
#[derive(Clone)]
pub struct ArgumentEncoder(Arc<EncoderState>);

struct EncoderState {
    device: Context,
    structure: DataType,
    /// The buffer that it writes, and where the structure starts.
    destination: Mutex<Option<(Buffer, usize)>>,
}

/// What a member can be set to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Buffer,
    Texture,
    Sampler,
    FunctionTable,
    Data,
}

impl Setting {
    fn of(member: &DataType) -> Self {
        match member.layout {
            Layout::Pointer(_) => Self::Buffer,
            _ if member.is_function_table() => Self::FunctionTable,
            Layout::Opaque if member.name == "sampler" => Self::Sampler,
            Layout::Opaque if member.name.starts_with("texture") || member.name.starts_with("depth") => Self::Texture,
            _ => Self::Data,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Buffer => "a buffer",
            Self::Texture => "a texture",
            Self::Sampler => "a sampler",
            Self::FunctionTable => "a function table",
            Self::Data => "constant data",
        }
    }
}

impl Function {
    /// An encoder for the structure that the kernel takes at `[[buffer(buffer_index)]]`.
    #[track_caller]
    pub fn make_argument_encoder(&self, buffer_index: usize) -> Result<ArgumentEncoder> {
        let argument = self.arguments().iter().find(|argument| {
            matches!(argument.kind, ArgumentKind::Buffer { index, .. } if index as usize == buffer_index)
                && matches!(argument.data_type.layout, Layout::Struct(_))
        });
        let Some(argument) = argument else {
            let finding = misuse(format!("`{}` takes no structure at buffer index {buffer_index}", self.name()));
            return Err(self.device.recorded(finding.help("an argument encoder is for an argument buffer")));
        };
        Ok(ArgumentEncoder::new(&self.device, argument.data_type.clone()))
    }
}

impl ArgumentEncoder {
    pub(crate) fn new(device: &Context, structure: DataType) -> Self {
        Self(Arc::new(EncoderState { device: device.clone(), structure, destination: Mutex::default() }))
    }

    /// Bytes in the structure.
    pub fn encoded_length(&self) -> usize {
        self.0.structure.size as usize
    }

    /// What the structure's offset must be a multiple of.
    pub fn alignment(&self) -> usize {
        self.0.structure.alignment as usize
    }

    /// An encoder for the structure that the pointer with this id leads to.
    #[track_caller]
    pub fn make_argument_encoder_for_buffer(&self, id: usize) -> Result<Self> {
        let EncoderState { device, structure, .. } = &*self.0;
        let error = match locate(structure, id as u64).map(|(_, member)| &member.layout) {
            Some(Layout::Pointer(Some(it))) if matches!(it.data_type.layout, Layout::Struct(_)) => {
                return Ok(Self::new(device, it.data_type.clone()));
            }
            Some(Layout::Pointer(None)) => {
                Error::unsupported("argument encoders that are nested four deep, or in one from descriptors")
            }
            _ => misuse(format!("`{}` has no pointer to a structure with id {id}", structure.name)).into(),
        };
        Err(device.recorded(error))
    }

    /// Chooses where the calls that follow write.
    #[track_caller]
    pub fn set_argument_buffer(&self, buffer: &Buffer, offset: usize) {
        let checked = self.check_destination(buffer, offset);
        *self.0.destination.lock() = checked.is_ok().then(|| (buffer.clone(), offset));
        self.accept(checked);
    }

    /// Makes the calls that follow write one element of an array of its structures.
    #[track_caller]
    pub fn set_argument_buffer_element(&self, buffer: &Buffer, start_offset: usize, element: usize) {
        self.set_argument_buffer(buffer, start_offset.saturating_add(element.saturating_mul(self.encoded_length())));
    }

    /// Points a pointer member at `offset` bytes into a buffer.
    #[track_caller]
    pub fn set_buffer(&self, buffer: &Buffer, offset: usize, id: usize) {
        let address = buffer.0.gpu_address().wrapping_add(offset as u64);
        self.set_resource(&buffer.0.device, Setting::Buffer, address, id);
    }

    /// Sets a texture member.
    #[track_caller]
    pub fn set_texture(&self, texture: &Texture, id: usize) {
        self.set_resource(texture.device(), Setting::Texture, texture.gpu_resource_id(), id);
    }

    /// Sets a sampler member.
    #[track_caller]
    pub fn set_sampler_state(&self, sampler: &SamplerState, id: usize) {
        sampler.check_support("is put in one", Severity::Error);
        self.set_resource(&self.0.device, Setting::Sampler, sampler.bits(), id);
    }

    /// Sets a function table member.
    #[track_caller]
    pub fn set_visible_function_table(&self, table: &VisibleFunctionTable, id: usize) {
        self.set_resource(&table.contents().device, Setting::FunctionTable, table.gpu_resource_id(), id);
    }

    /// Copies data to a member of any other type, and on to those that follow it if the data is longer.
    #[track_caller]
    pub fn set_constant_data<T: NoUninit>(&self, data: &[T], id: usize) {
        self.accept(self.write(Setting::Data, bytemuck::cast_slice(data), id));
    }

    /// Where the member with this id lies in the argument buffer, for as long as that lives.
    #[track_caller]
    pub fn constant_data(&self, id: usize) -> Result<NonNull<u8>> {
        let (buffer, offset, _) = self.member(id).map_err(|error| self.0.device.recorded(error))?;
        // SAFETY: the structure lies inside the buffer.
        Ok(unsafe { buffer.as_ptr()?.add(offset) })
    }

    /// Makes a member null, as setting nil does in Metal.
    #[track_caller]
    pub fn clear(&self, id: usize) {
        match self.member(id) {
            Ok((buffer, offset, member)) => self.accept(buffer.write(offset, &vec![0u8; member.size as usize])),
            Err(error) => self.accept(Err(error)),
        }
    }

    /// The buffer, and the member's offset in it and type.
    #[track_caller]
    fn member(&self, id: usize) -> Result<(Buffer, usize, &DataType)> {
        let Some((buffer, start)) = self.0.destination.lock().clone() else {
            return Err(misuse("the argument encoder has no buffer").help("call `setArgumentBuffer` first").into());
        };
        let Some((offset, member)) = locate(&self.0.structure, id as u64) else {
            return Err(misuse(format!("`{}` has no member with id {id}", self.0.structure.name)).into());
        };
        Ok((buffer, start + offset as usize, member))
    }

    #[track_caller]
    fn set_resource(&self, owner: &Context, setting: Setting, handle: u64, id: usize) {
        match self.0.device.check_owns(owner, "resource") {
            Ok(()) => self.accept(self.write(setting, &handle.to_le_bytes(), id)),
            foreign => self.accept(foreign),
        }
    }

    #[track_caller]
    fn check_destination(&self, buffer: &Buffer, offset: usize) -> Result<()> {
        self.0.device.check_owns(&buffer.0.device, "buffer")?;
        let (length, alignment) = (self.encoded_length(), self.alignment());
        if offset.is_multiple_of(alignment) && buffer.0.contains(&(offset..offset.saturating_add(length))) {
            return Ok(());
        }
        let (name, given) = (&self.0.structure.name, buffer.0.describe());
        let finding = misuse(format!("`{name}` cannot be encoded at offset {offset} of {given}"));
        Err(finding.help(format!("it takes {length} bytes, at a multiple of {alignment}")).into())
    }

    #[track_caller]
    fn write(&self, setting: Setting, bytes: &[u8], id: usize) -> Result<()> {
        let (name, (buffer, offset, member)) = (&self.0.structure.name, self.member(id)?);
        let end = self.0.destination.lock().as_ref().map_or(0, |(_, start)| start + self.encoded_length());
        let fault = if Setting::of(member) != setting {
            format!("id {id} of `{name}` is given {}, but is a `{}`", setting.name(), member.name)
        } else if offset + bytes.len() > end {
            format!("{} bytes at id {id} run past the end of `{name}`", bytes.len())
        } else {
            return buffer.write(offset, bytes);
        };
        Err(misuse(fault).into())
    }

    fn accept(&self, result: Result<()>) {
        if let Err(error) = result {
            self.0.device.recorded(error);
        }
    }
}

/// The elements of an array. A matrix has one id, although its layout is an array's.
fn elements(data_type: &DataType) -> Option<(&DataType, u64)> {
    let Layout::Array(element, count) = &data_type.layout else { return None };
    (data_type.name.ends_with(']') || data_type.name.starts_with("array<")).then_some((element, *count))
}

/// The members of a structure, each with its first id.
pub fn numbered(members: &[Member]) -> impl Iterator<Item = (u64, &Member)> {
    members.iter().scan(0, |next, member| {
        let first = member.id.map_or(*next, u64::from);
        *next = first + id_count(&member.data_type);
        Some((first, member))
    })
}

/// How many ids a member of this type takes.
pub fn id_count(data_type: &DataType) -> u64 {
    match &data_type.layout {
        Layout::Struct(members) => {
            numbered(members).last().map_or(0, |(first, last)| first + id_count(&last.data_type))
        }
        _ => elements(data_type).map_or(1, |(element, count)| count * id_count(element)),
    }
}

/// The offset and the type of what has this id.
fn locate(data_type: &DataType, id: u64) -> Option<(u64, &DataType)> {
    let (offset, inner, id) = if let Layout::Struct(members) = &data_type.layout {
        let (first, member) = numbered(members).filter(|&(first, _)| first <= id).last()?;
        (member.offset, &member.data_type, id - first)
    } else if let Some((element, count)) = elements(data_type) {
        let step = id_count(element);
        (id.checked_div(step).filter(|&index| index < count)? * element.size, element, id % step)
    } else {
        return (id == 0).then_some((0, data_type));
    };
    locate(inner, id).map(|(within, found)| (offset + within, found))
}
