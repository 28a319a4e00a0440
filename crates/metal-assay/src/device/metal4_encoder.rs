//! Metal 4's one encoder for dispatches and blits, on top of the two of the earlier API.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::call_site::misuse;
use crate::device::submit::Encoding;
use crate::execute::{Extent, IndirectGrid};
use crate::memory::ordering::{Reach, Synchronization};
use crate::memory::resource::Residency;
use crate::{
    BlitCommandEncoder, Buffer, ComputeCommandEncoder, ComputePipelineState, DispatchType, Fence, ImageLayout,
    IndirectCommandBuffer, Metal4ArgumentTable, Metal4VisibilityOptions, Region, Result, Size, Stages, Tensor, Texture,
};

/// The counterpart of `MTL4ComputeCommandEncoder`. Its commands all run at the same time, unless a barrier is between them.
///
/// Its calls do not fail. A wrong one is a finding of the commit.
#[derive(Clone)]
pub struct Metal4ComputeCommandEncoder {
    encoding: Encoding,
    compute: ComputeCommandEncoder,
    blit: BlitCommandEncoder,
    table: Arc<Mutex<Option<Metal4ArgumentTable>>>,
}

/// Methods that are those of a [`BlitCommandEncoder`], in the stage of blits.
macro_rules! blits {
    ($($name:ident($($parameter:ident: $kind:ty),*);)*) => {$(
        #[doc = concat!("Does as [`BlitCommandEncoder::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name(&self, $($parameter: $kind),*) {
            self.encoding.enter(Stages::Blit);
            self.blit.$name($($parameter),*);
        }
    )*};
}

impl Metal4ComputeCommandEncoder {
    #[track_caller]
    pub(super) fn new(encoding: Encoding) -> Self {
        encoding.synchronize(Ok(Synchronization::Begin));
        let compute = ComputeCommandEncoder::new(encoding.clone(), DispatchType::Concurrent, Residency::of_metal4());
        Self { blit: BlitCommandEncoder::new(encoding.clone()), encoding, compute, table: Arc::default() }
    }

    /// Chooses the kernel of the dispatches that follow.
    #[track_caller]
    pub fn set_compute_pipeline_state(&self, pipeline: &ComputePipelineState) {
        self.compute.set_compute_pipeline_state(&pipeline.unretained());
    }

    /// Chooses the table of which each dispatch that follows takes a copy.
    #[track_caller]
    pub fn set_argument_table(&self, table: Option<&Metal4ArgumentTable>) {
        let owner = table.map_or(&**self.encoding.device(), Metal4ArgumentTable::device);
        let owned = self.encoding.device().check_owns(owner, "argument table");
        self.encoding.accept(owned.map(|()| *self.table.lock() = table.cloned()));
    }

    /// Gives `[[threadgroup(index)]]` a length in bytes, which must be a multiple of 16.
    #[track_caller]
    pub fn set_threadgroup_memory_length(&self, length: usize, index: usize) {
        self.compute.set_threadgroup_memory_length(length, index);
    }

    /// Runs exactly this many threads.
    #[track_caller]
    pub fn dispatch_threads(&self, threads: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) {
        self.dispatcher(true).dispatch_threads(threads, threads_per_threadgroup);
    }

    /// Runs this many whole threadgroups.
    #[track_caller]
    pub fn dispatch_threadgroups(&self, threadgroups: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) {
        self.dispatcher(true).dispatch_threadgroups(threadgroups, threads_per_threadgroup);
    }

    /// Runs as many threadgroups as the three `u32` at an address say when the dispatch starts.
    #[track_caller]
    pub fn dispatch_threadgroups_indirect(&self, address: u64, threads_per_threadgroup: impl Into<Size>) {
        self.dispatcher(true).dispatch(self.grid_at(address, 1), threads_per_threadgroup.into());
    }

    /// Runs as many threads as three `u32` at an address say, in threadgroups of the size that the next three give.
    #[track_caller]
    pub fn dispatch_threads_indirect(&self, address: u64) {
        self.dispatcher(true).dispatch(self.grid_at(address, 2), 1.into());
    }

    /// Runs a range of indirect commands.
    #[track_caller]
    pub fn execute_commands_in_buffer(&self, buffer: &IndirectCommandBuffer, range: Range<usize>) {
        self.dispatcher(false).execute_commands_in_buffer(buffer, range);
    }

    /// The same, for the location and the length that two `u32` at an address give when the commands start.
    #[track_caller]
    pub fn execute_commands_indirect(&self, buffer: &IndirectCommandBuffer, address: u64) {
        match self.buffer_at(address) {
            Ok((range, offset)) => self.dispatcher(false).execute_commands_indirect(buffer, &range, offset),
            Err(error) => self.encoding.accept(Err(error)),
        }
    }

    blits! {
        copy(source: &Buffer, source_offset: usize, destination: &Buffer, destination_offset: usize, size: usize);
        fill(buffer: &Buffer, range: Range<usize>, value: u8);
        copy_buffer_to_texture(source: &Buffer, layout: ImageLayout, destination: &Texture, region: Region);
        copy_texture_to_buffer(source: &Texture, region: Region, destination: &Buffer, layout: ImageLayout);
        copy_texture(source: &Texture, from: Region, destination: &Texture, to: Region);
        copy_texture_levels(from: (&Texture, usize, usize), to: (&Texture, usize, usize), slices: usize, levels: usize);
        copy_whole_texture(source: &Texture, destination: &Texture);
        copy_tensor(from: (&Tensor, &[usize], &[usize]), to: (&Tensor, &[usize], &[usize]));
        generate_mipmaps(texture: &Texture);
        reset_commands_in_buffer(buffer: &IndirectCommandBuffer, range: Range<usize>);
        copy_commands(source: &IndirectCommandBuffer, range: Range<usize>, destination: &IndirectCommandBuffer, index: usize);
    }

    /// Makes the rest of this encoder's work in the stages `before` wait for its work so far in the stages `after`.
    #[track_caller]
    pub fn barrier_after_encoder_stages(&self, after: Stages, before: Stages, visibility: Metal4VisibilityOptions) {
        self.encoding.synchronize(Ok(Synchronization::Barrier { reach: Reach::Encoder, after, before, visibility }));
    }

    /// Makes the rest of this encoder's work wait for that of the queue's earlier encoders.
    #[track_caller]
    pub fn barrier_after_queue_stages(&self, after: Stages, before: Stages, visibility: Metal4VisibilityOptions) {
        self.encoding.synchronize(Ok(Synchronization::Barrier { reach: Reach::FromQueue, after, before, visibility }));
    }

    /// Makes the work of the queue's later encoders wait for all its work so far.
    #[track_caller]
    pub fn barrier_after_stages(&self, after: Stages, before: Stages, visibility: Metal4VisibilityOptions) {
        self.encoding.synchronize(Ok(Synchronization::Barrier { reach: Reach::ToQueue, after, before, visibility }));
    }

    /// Lets work of this queue that waits for the fence later follow this encoder's work so far in these stages.
    #[track_caller]
    pub fn update_fence(&self, fence: &Fence, after: Stages) {
        let owned = self.encoding.device().check_owns(&fence.0.device, "fence");
        self.encoding.synchronize(owned.map(|()| Synchronization::UpdateFence(fence.clone(), after)));
    }

    /// Makes the rest of this encoder's work in these stages follow the earlier updates of the fence on this queue.
    #[track_caller]
    pub fn wait_for_fence(&self, fence: &Fence, before: Stages) {
        let owned = self.encoding.device().check_owns(&fence.0.device, "fence");
        self.encoding.synchronize(owned.map(|()| Synchronization::WaitForFence(fence.clone(), before)));
    }

    /// Ends the encoder. That must come before the next encoder, and before the end of the command buffer.
    #[track_caller]
    pub fn end_encoding(&self) {
        self.compute.end_encoding();
    }

    /// The encoder of dispatches, with a copy of the table. `is_direct` says that the kernel is the encoder's own.
    fn dispatcher(&self, is_direct: bool) -> &ComputeCommandEncoder {
        self.encoding.enter(Stages::Dispatch);
        let (table, mut state) = (self.table.lock(), self.compute.state.lock());
        let pipeline = state.pipeline.as_ref().filter(|_| is_direct);
        let mut arguments = table.as_ref().map(|table| table.arguments(pipeline)).unwrap_or_default();
        arguments.threadgroup_lengths = std::mem::take(&mut state.arguments.threadgroup_lengths);
        state.arguments = arguments;
        &self.compute
    }

    #[track_caller]
    fn buffer_at(&self, address: u64) -> Result<(Buffer, usize)> {
        let found = self.encoding.device().resolve(address).filter(|(allocation, _)| allocation.is_buffer);
        match found.and_then(|(allocation, offset)| Some((allocation.owner()?, allocation, offset))) {
            Some((owner, allocation, offset)) => Ok((Buffer(allocation, owner), offset)),
            None => Err(misuse(format!("the address {address:#x} belongs to no live buffer"))
                .help("pass a buffer's `gpuAddress`, plus an offset in bytes")
                .into()),
        }
    }

    #[track_caller]
    fn grid_at(&self, address: u64, sizes: usize) -> Result<Extent> {
        let (buffer, offset) = self.buffer_at(address)?;
        IndirectGrid::new(self.encoding.device(), &buffer.0, offset, sizes).map(Extent::Indirect)
    }
}
