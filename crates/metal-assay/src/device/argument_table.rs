//! Metal 4's argument tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_module::{Argument, ArgumentKind, Layout};
use parking_lot::Mutex;

use crate::call_site::misuse;
use crate::execute::arguments::{Arguments, BufferArgument, Set, set};
use crate::memory::Context;
use crate::{ComputePipelineState, Result, SamplerState, Texture};

/// The counterpart of `MTL4ArgumentTableDescriptor`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metal4ArgumentTableDescriptor {
    /// The slots for buffers, tensors and function tables: at most 31.
    pub max_buffer_bind_count: usize,
    /// At most 128.
    pub max_texture_bind_count: usize,
    /// At most 16.
    pub max_sampler_state_bind_count: usize,
    /// Whether the slots start null, and not undefined.
    pub initialize_bindings: bool,
}

/// The counterpart of `MTL4ArgumentTable`. Each dispatch takes a copy of its numbers.
///
/// It keeps nothing alive, and makes nothing resident. A wrong call is a finding in the device's report.
#[derive(Clone)]
pub struct Metal4ArgumentTable(Arc<TableState>);

struct TableState {
    device: Context,
    /// The count of each sort of slot.
    counts: [usize; 3],
    is_initialized: bool,
    slots: Mutex<[BTreeMap<usize, Set<u64>>; 3]>,
}

/// The sorts of slot, each with the most that a table has.
const SORTS: [(&str, usize); 3] = [("buffer", 31), ("texture", 128), ("sampler", 16)];
const BUFFERS: usize = 0;
const TEXTURES: usize = 1;
const SAMPLERS: usize = 2;

impl Metal4ArgumentTable {
    #[track_caller]
    pub(crate) fn new(device: &Context, descriptor: &Metal4ArgumentTableDescriptor) -> Result<Self> {
        let counts = [
            descriptor.max_buffer_bind_count,
            descriptor.max_texture_bind_count,
            descriptor.max_sampler_state_bind_count,
        ];
        if let Some(((sort, most), count)) = SORTS.into_iter().zip(counts).find(|((_, most), count)| count > most) {
            let finding = misuse(format!("an argument table has at most {most} {sort} slots, not {count}"));
            return Err(device.recorded(finding.help("put the rest in an argument buffer")));
        }
        let (device, is_initialized) = (device.clone(), descriptor.initialize_bindings);
        Ok(Self(Arc::new(TableState { device, counts, is_initialized, slots: Mutex::default() })))
    }

    /// Sets `[[buffer(index)]]` to an address in a buffer.
    #[track_caller]
    pub fn set_address(&self, address: u64, index: usize) {
        self.set(BUFFERS, address, index);
    }

    /// Sets `[[buffer(buffer_index)]]` to the `gpu_resource_id` of a tensor or a function table.
    #[track_caller]
    pub fn set_resource(&self, resource_id: u64, buffer_index: usize) {
        self.set(BUFFERS, resource_id, buffer_index);
    }

    /// Sets `[[texture(index)]]` to the `gpu_resource_id` of a texture.
    #[track_caller]
    pub fn set_texture(&self, resource_id: u64, index: usize) {
        self.set(TEXTURES, resource_id, index);
    }

    /// Sets `[[sampler(index)]]` to the `gpu_resource_id` of a sampler.
    #[track_caller]
    pub fn set_sampler_state(&self, resource_id: u64, index: usize) {
        self.set(SAMPLERS, resource_id, index);
    }

    #[track_caller]
    fn set(&self, sort: usize, value: u64, index: usize) {
        let outcome = set(&mut self.0.slots.lock()[sort], SORTS[sort].0, self.0.counts[sort], index, value);
        if let Err(error) = outcome {
            self.0.device.recorded(error);
        }
    }

    pub(super) fn device(&self) -> &Context {
        &self.0.device
    }

    /// What its numbers stand for now. Tables serve many kernels, so the slots that a pipeline does not use may be stale.
    pub(super) fn arguments(&self, pipeline: Option<&ComputePipelineState>) -> Arguments {
        let TableState { device, is_initialized, slots, .. } = &*self.0;
        let mut arguments = Arguments { has_undefined_slots: !is_initialized, ..Arguments::default() };
        let slots = slots.lock().clone();
        for (sort, slots) in slots.into_iter().enumerate() {
            let is_used = |index| pipeline.is_none_or(|it| active(it).any(|argument| takes(argument, sort, index)));
            for (index, Set { value, site }) in slots.into_iter().filter(|&(index, _)| is_used(index)) {
                let stray = Set { value, site: site.clone() };
                let is_bound = match sort {
                    BUFFERS => bind(&mut arguments.buffers, index, site, buffer_at(device, value)),
                    TEXTURES => bind(&mut arguments.textures, index, site, Texture::with_resource_id(device, value)),
                    _ => {
                        let sampler = (value != 0).then(|| SamplerState::with_resource_id(device, value));
                        bind(&mut arguments.samplers, index, site, sampler)
                    }
                };
                arguments.strays.extend((!is_bound).then_some(((SORTS[sort].0, index), stray)));
            }
        }
        arguments
    }
}

fn bind<T>(table: &mut BTreeMap<usize, Set<T>>, index: usize, site: assay_report::Position, value: Option<T>) -> bool {
    value.map(|value| table.insert(index, Set { value, site })).is_some()
}

fn buffer_at(device: &Context, address: u64) -> Option<BufferArgument> {
    let (allocation, offset) = device.resolve(address).filter(|(it, _)| it.bound_contents().is_buffer)?;
    Some(BufferArgument::Buffer { allocation, offset })
}

fn active(pipeline: &ComputePipelineState) -> impl Iterator<Item = &Argument> {
    let arguments = pipeline.function().kernel().arguments.iter().zip(&pipeline.executable.needs().active);
    arguments.filter_map(|(argument, &is_active)| is_active.then_some(argument))
}

/// Whether an argument has this slot.
fn takes(argument: &Argument, sort: usize, slot: usize) -> bool {
    let count = if let Layout::Array(_, count) = argument.data_type.layout { count as usize } else { 1 };
    match (&argument.kind, sort) {
        (&ArgumentKind::Buffer { index, .. }, BUFFERS) => index as usize == slot,
        (&ArgumentKind::Texture { index }, TEXTURES) | (&ArgumentKind::Sampler { index }, SAMPLERS) => {
            (index as usize..index as usize + count).contains(&slot)
        }
        _ => false,
    }
}
