//! The argument tables of an encoder or an indirect command.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_module::{ArgumentKind, Kernel};
use assay_report::{Kind, Position};

use crate::call_site::{bad_call, call_site, misuse};
use crate::memory::Context;
use crate::memory::resource::Allocation;
use crate::{Buffer, HostType, Result, SamplerState, Tensor, Texture};

/// What the host has bound, by index.
#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub buffers: BTreeMap<usize, Set<BufferArgument>>,
    pub threadgroup_lengths: BTreeMap<usize, Set<usize>>,
    pub textures: BTreeMap<usize, Set<Texture>>,
    pub samplers: BTreeMap<usize, Set<SamplerState>>,
    /// The slots of Metal 4's argument table that lead to nothing that lives, by their kind and their index.
    pub strays: BTreeMap<(&'static str, usize), Set<u64>>,
    /// Whether they come from such a table, and the slots that were never set are undefined.
    pub has_undefined_slots: bool,
}

/// A value, and the host call that set it.
#[derive(Clone)]
pub(crate) struct Set<T> {
    pub value: T,
    pub site: Position,
}

#[derive(Clone)]
pub(crate) enum BufferArgument {
    Buffer { allocation: Arc<Allocation>, offset: usize },
    Bytes(Arc<[u8]>, Option<Arc<HostType>>),
}

impl Arguments {
    #[track_caller]
    pub fn set_buffer(&mut self, device: &Context, buffer: &Buffer, offset: usize, index: usize) -> Result<()> {
        device.check_owns(&buffer.0.device, "buffer")?;
        let value = BufferArgument::Buffer { allocation: buffer.0.clone(), offset };
        set(&mut self.buffers, "buffer", device.limits().buffer_slots, index, value)
    }

    #[track_caller]
    pub fn set_tensor(&mut self, device: &Context, tensor: &Tensor, index: usize) -> Result<()> {
        device.check_owns(&tensor.header().device, "tensor")?;
        let value = BufferArgument::Buffer { allocation: tensor.header().clone(), offset: 0 };
        set(&mut self.buffers, "buffer", device.limits().buffer_slots, index, value)
    }

    #[track_caller]
    pub fn set_buffer_offset(&mut self, new_offset: usize, index: usize) -> Result<()> {
        let Some(Set { value: BufferArgument::Buffer { offset, .. }, site }) = self.buffers.get_mut(&index) else {
            let finding = misuse(format!("the offset of buffer index {index} is set, but no buffer is bound there"));
            return Err(finding.help("call `setBuffer` first").into());
        };
        (*offset, *site) = (new_offset, call_site());
        Ok(())
    }

    /// Data that is too long is still bound, so that its one finding is not followed by one of a missing argument.
    #[track_caller]
    pub fn set_bytes(
        &mut self,
        device: &Context,
        bytes: &[u8],
        host_type: Option<Arc<HostType>>,
        index: usize,
    ) -> Result<()> {
        let value = BufferArgument::Bytes(bytes.into(), host_type);
        set(&mut self.buffers, "buffer", device.limits().buffer_slots, index, value)?;
        let limit = device.limits().max_bytes_length;
        if bytes.len() > limit {
            let message =
                format!("`setBytes` is given {} bytes for index {index}, but takes at most {limit}", bytes.len());
            return Err(bad_call(Kind::InvalidBinding, message).help("put the data in a buffer").into());
        }
        Ok(())
    }

    #[track_caller]
    pub fn set_threadgroup_length(&mut self, device: &Context, length: usize, index: usize) -> Result<()> {
        set(&mut self.threadgroup_lengths, "threadgroup", device.limits().threadgroup_slots, index, length)
    }

    #[track_caller]
    pub fn set_texture(&mut self, device: &Context, texture: &Texture, index: usize) -> Result<()> {
        device.check_owns(texture.device(), "texture")?;
        set(&mut self.textures, "texture", device.limits().texture_slots, index, texture.unowned())
    }

    #[track_caller]
    pub fn set_sampler(&mut self, device: &Context, sampler: &SamplerState, index: usize) -> Result<()> {
        set(&mut self.samplers, "sampler", device.limits().sampler_slots, index, sampler.clone())
    }

    /// The bound resources, each with whether Metal's tracking counts it as written: all but those that the kernel
    /// declares as read-only.
    pub fn resources(&self, kernel: Option<&Kernel>) -> impl Iterator<Item = (&Arc<Allocation>, bool)> {
        let declared = move || kernel.into_iter().flat_map(|kernel| &kernel.arguments);
        let buffers = self.buffers.iter().filter_map(move |(&slot, set)| {
            let BufferArgument::Buffer { allocation, .. } = &set.value else { return None };
            let is_read_only = declared().any(|argument| {
                matches!(argument.kind, ArgumentKind::Buffer { index, writable, constant, .. } if index as usize == slot && (constant || !writable))
            });
            Some((allocation.bound_contents(), !is_read_only || allocation.tensor.get().is_some()))
        });
        let textures = self.textures.iter().map(move |(&slot, set)| {
            let is_read_only = declared().any(|argument| {
                matches!(argument.kind, ArgumentKind::Texture { index } if index as usize == slot)
                    && !argument.data_type.name.contains("write")
            });
            (set.value.texels(), !is_read_only)
        });
        buffers.chain(textures)
    }

    /// The memory that binding has made resident, whether or not the kernel has an argument for it.
    pub fn allocations(&self) -> impl Iterator<Item = Arc<Allocation>> {
        let buffers = self.buffers.values().filter_map(|set| match &set.value {
            BufferArgument::Buffer { allocation, .. } => Some(allocation.bound_contents().clone()),
            BufferArgument::Bytes(..) => None,
        });
        buffers.chain(self.textures.values().map(|set| set.value.texels().clone()))
    }
}

#[track_caller]
pub(crate) fn set<T>(
    table: &mut BTreeMap<usize, Set<T>>,
    name: &str,
    slots: usize,
    index: usize,
    value: T,
) -> Result<()> {
    if index >= slots {
        let finding = bad_call(Kind::InvalidBinding, format!("there is no {name} index {index}"));
        return Err(finding.help(format!("this table has {slots} entries, counted from 0")).into());
    }
    table.insert(index, Set { value, site: call_site() });
    Ok(())
}
