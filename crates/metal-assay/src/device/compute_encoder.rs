//! Encoding dispatches.

use std::ops::Range;
use std::sync::Arc;

use assay_report::{Finding, Kind, Severity};
use bytemuck::NoUninit;
use parking_lot::Mutex;

use crate::call_site::{call_site, misuse};
use crate::device::submit::Encoding;
use crate::execute::arguments::Arguments;
use crate::execute::{Command, EncoderState, ExecutionRange, Extent, IndirectGrid, Launch};
use crate::memory::ordering::Barrier;
use crate::memory::resource::{Backed, Residency};
use crate::{
    BarrierScope, Buffer, ComputePipelineState, DispatchType, Fence, Heap, HostType, IndirectCommandBuffer, Resource,
    ResourceUsage, Result, SamplerState, Size, Tensor, Texture, VisibleFunctionTable,
};

/// The counterpart of `MTLComputeCommandEncoder`.
///
/// Its calls do not fail. A wrong one is a finding of the command buffer.
#[derive(Clone)]
pub struct ComputeCommandEncoder {
    encoding: Encoding,
    dispatch_type: DispatchType,
    pub(super) state: Arc<Mutex<EncoderState>>,
}

impl ComputeCommandEncoder {
    pub(super) fn new(encoding: Encoding, dispatch_type: DispatchType, residency: Residency) -> Self {
        let state = EncoderState { residency: residency.into(), ..EncoderState::default() };
        Self { encoding, dispatch_type, state: Arc::new(state.into()) }
    }

    /// Whether its dispatches wait for each other.
    pub fn dispatch_type(&self) -> DispatchType {
        self.dispatch_type
    }

    /// Chooses the kernel of the dispatches that follow.
    #[track_caller]
    pub fn set_compute_pipeline_state(&self, pipeline: &ComputePipelineState) {
        let owned = self.encoding.device().check_owns(&pipeline.function().device, "pipeline");
        self.encoding.accept(owned.map(|()| self.state.lock().pipeline = Some(pipeline.clone())));
    }

    /// Binds a buffer, from `offset` bytes on, to `[[buffer(index)]]`.
    #[track_caller]
    pub fn set_buffer(&self, buffer: &Buffer, offset: usize, index: usize) {
        self.encoding.retain(&buffer.0);
        self.encoding.accept(self.state.lock().arguments.set_buffer(self.encoding.device(), buffer, offset, index));
    }

    /// Binds a function table to `[[buffer(index)]]`.
    #[track_caller]
    pub fn set_visible_function_table(&self, table: &VisibleFunctionTable, index: usize) {
        self.set_buffer(table.buffer(), 0, index);
    }

    /// Binds a tensor to `[[buffer(index)]]`, which in Metal only an argument table does.
    #[track_caller]
    #[doc(hidden)]
    pub fn set_tensor(&self, tensor: &Tensor, index: usize) {
        self.encoding.retain(tensor.contents());
        self.encoding.accept(self.state.lock().arguments.set_tensor(self.encoding.device(), tensor, index));
    }

    /// Changes the offset of the buffer that is bound at `index`.
    #[track_caller]
    pub fn set_buffer_offset(&self, offset: usize, index: usize) {
        self.encoding.accept(self.state.lock().arguments.set_buffer_offset(offset, index));
    }

    /// Binds a read-only copy of at most 4096 bytes to `[[buffer(index)]]`.
    #[track_caller]
    pub fn set_bytes<T: NoUninit>(&self, data: &[T], index: usize) {
        self.set_typed_bytes(data, None, index);
    }

    /// Binds a copy of `data`, whose elements have a type that the kernel's declaration is to be compared with.
    #[track_caller]
    pub fn set_typed_bytes<T: NoUninit>(&self, data: &[T], host_type: Option<Arc<HostType>>, index: usize) {
        let (device, bytes) = (self.encoding.device(), bytemuck::cast_slice(data));
        self.encoding.accept(self.state.lock().arguments.set_bytes(device, bytes, host_type, index));
    }

    /// Gives `[[threadgroup(index)]]` a length in bytes, which must be a multiple of 16.
    #[track_caller]
    pub fn set_threadgroup_memory_length(&self, length: usize, index: usize) {
        self.encoding.accept(self.state.lock().arguments.set_threadgroup_length(self.encoding.device(), length, index));
    }

    /// Binds a texture to `[[texture(index)]]`.
    #[track_caller]
    pub fn set_texture(&self, texture: &Texture, index: usize) {
        self.encoding.retain(texture.texels());
        self.encoding.accept(self.state.lock().arguments.set_texture(self.encoding.device(), texture, index));
    }

    /// Binds a sampler to `[[sampler(index)]]`.
    #[track_caller]
    pub fn set_sampler_state(&self, sampler: &SamplerState, index: usize) {
        self.encoding.accept(self.state.lock().arguments.set_sampler(self.encoding.device(), sampler, index));
    }

    /// Binds a sampler to `[[sampler(index)]]`, with other limits to its level of detail.
    #[track_caller]
    pub fn set_sampler_state_with_lod_clamps(
        &self,
        sampler: &SamplerState,
        lod_min_clamp: f32,
        lod_max_clamp: f32,
        index: usize,
    ) {
        self.set_sampler_state(&sampler.with_lod_clamps(lod_min_clamp, lod_max_clamp), index);
    }

    /// Unbinds `[[buffer(index)]]`, as binding nil does in Metal.
    #[track_caller]
    pub fn clear_buffer(&self, index: usize) {
        self.state.lock().arguments.buffers.remove(&index);
        self.encoding.accept(Ok(()));
    }

    /// Unbinds `[[texture(index)]]`, as binding nil does in Metal.
    #[track_caller]
    pub fn clear_texture(&self, index: usize) {
        self.state.lock().arguments.textures.remove(&index);
        self.encoding.accept(Ok(()));
    }

    /// Unbinds `[[sampler(index)]]`, as binding nil does in Metal.
    #[track_caller]
    pub fn clear_sampler_state(&self, index: usize) {
        self.state.lock().arguments.samplers.remove(&index);
        self.encoding.accept(Ok(()));
    }

    /// Unbinds every argument, as binding nil at every index does in Metal.
    #[track_caller]
    #[doc(hidden)]
    pub fn clear_arguments(&self) {
        self.state.lock().arguments = Arguments::default();
        self.encoding.accept(Ok(()));
    }

    /// Lets the rest of this encoder's work reach a resource through an argument buffer or an indirect command.
    #[track_caller]
    pub fn use_resource(&self, resource: &impl Resource, usage: ResourceUsage) {
        let (contents, site) = (resource.contents(), call_site());
        let owned = self.encoding.device().check_owns(&contents.device, "resource");
        self.encoding.retain(contents);
        let added =
            owned.map(|()| Arc::make_mut(&mut self.state.lock().residency).add(contents.clone(), usage, site.clone()));
        self.encoding.encode(added, |(), pass| pass.declare(contents, usage != ResourceUsage::Read, &site));
    }

    /// Lets the rest of this encoder's work reach a heap's resources. For a tracked heap, Metal counts that as reading.
    #[track_caller]
    pub fn use_heap(&self, heap: &Heap) {
        let owned = self.encoding.device().check_owns(heap.device(), "heap");
        let added = owned.map(|()| Arc::make_mut(&mut self.state.lock().residency).add_heap(heap));
        self.encoding.encode(added, |(), pass| pass.declare_heap(heap));
    }

    /// Makes the dispatches that follow wait for those before, for buffers and textures alike.
    #[track_caller]
    pub fn memory_barrier(&self) {
        self.memory_barrier_with_scope(BarrierScope::BuffersAndTextures);
    }

    /// Makes the dispatches that follow wait for those before, for one kind of memory.
    #[track_caller]
    pub fn memory_barrier_with_scope(&self, scope: BarrierScope) {
        self.barrier(Barrier::Scope(scope));
    }

    /// Makes the dispatches that follow wait for those before, for these resources.
    #[track_caller]
    pub fn memory_barrier_with_resources(&self, resources: &[&dyn Resource]) {
        self.barrier(Barrier::Resources(resources.iter().map(|resource| resource.contents().id()).collect()));
    }

    /// Lets encoders that wait for the fence later follow this one.
    #[track_caller]
    pub fn update_fence(&self, fence: &Fence) {
        self.encoding.update_fence(fence);
    }

    /// Makes this encoder follow those that updated the fence earlier.
    #[track_caller]
    pub fn wait_for_fence(&self, fence: &Fence) {
        self.encoding.wait_for_fence(fence);
    }

    /// Runs exactly this many threads. Threadgroups at the far edges are smaller where needed.
    #[track_caller]
    pub fn dispatch_threads(&self, threads: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) {
        self.dispatch(Ok(Extent::Threads(threads.into())), threads_per_threadgroup.into());
    }

    /// Runs this many whole threadgroups.
    #[track_caller]
    pub fn dispatch_threadgroups(&self, threadgroups: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) {
        self.dispatch(Ok(Extent::Threadgroups(threadgroups.into())), threads_per_threadgroup.into());
    }

    /// Runs as many threadgroups as the three `u32` at `offset` in `buffer` say when the dispatch starts.
    #[track_caller]
    pub fn dispatch_threadgroups_indirect(
        &self,
        buffer: &Buffer,
        offset: usize,
        threads_per_threadgroup: impl Into<Size>,
    ) {
        self.encoding.retain(&buffer.0);
        let grid = IndirectGrid::new(self.encoding.device(), &buffer.0, offset, 1);
        self.dispatch(grid.map(Extent::Indirect), threads_per_threadgroup.into());
    }

    /// Runs a range of indirect commands. The buffers that they bind need [`use_resource`](Self::use_resource).
    #[track_caller]
    pub fn execute_commands_in_buffer(&self, buffer: &IndirectCommandBuffer, range: Range<usize>) {
        let checked = buffer.check_execution(self.encoding.device(), &range);
        self.execute(buffer, checked.map(|()| ExecutionRange::Direct(range)));
    }

    /// The same, for the location and the length that two `u32` at `offset` in `range` give when the commands start.
    #[track_caller]
    pub fn execute_commands_indirect(&self, buffer: &IndirectCommandBuffer, range: &Buffer, offset: usize) {
        self.encoding.retain(&range.0);
        let device = self.encoding.device();
        self.execute(
            buffer,
            buffer.check_execution(device, &(0..0)).and(ExecutionRange::indirect(device, range, offset)),
        );
    }

    #[track_caller]
    fn execute(&self, buffer: &IndirectCommandBuffer, range: Result<ExecutionRange>) {
        let (encoder, site) = (self.state.lock().clone(), call_site());
        self.encoding.encode(range, |range, pass| {
            if let ExecutionRange::Indirect(allocation, _) = &range {
                pass.declare(allocation, false, &site);
            }
            pass.declare(buffer.allocation(), false, &site);
            if buffer.inherits_buffers() {
                encoder
                    .arguments
                    .resources(None)
                    .for_each(|(allocation, writes)| pass.declare(allocation, writes, &site));
            }
            pass.commands.push(Command::Indirect { buffer: buffer.clone(), range, encoder, site });
        });
    }

    /// Ends the encoder. That must come before the next encoder, and before `commit`.
    #[track_caller]
    pub fn end_encoding(&self) {
        self.encoding.end();
        *self.state.lock() = EncoderState::default();
    }

    #[track_caller]
    fn barrier(&self, barrier: Barrier) {
        let is_needed = self.dispatch_type == DispatchType::Concurrent;
        self.encoding
            .encode(Ok(barrier), |barrier, pass| pass.commands.extend(is_needed.then_some(Command::Barrier(barrier))));
    }

    #[track_caller]
    pub(super) fn dispatch(&self, extent: Result<Extent>, threads_per_threadgroup: Size) {
        let EncoderState { pipeline, arguments, residency } = self.state.lock().clone();
        let Some(pipeline) = pipeline else {
            let help = "call `setComputePipelineState` first: each encoder starts without one";
            return self.encoding.accept(Err(misuse("the dispatch has no pipeline").help(help).into()));
        };
        let site = call_site();
        // Hosts do this on purpose, with nothing bound, to make a pipeline resident for indirect commands.
        if let Ok(Extent::Threads(grid) | Extent::Threadgroups(grid)) = &extent
            && [*grid, threads_per_threadgroup] == [[0; 3].into(); 2]
        {
            let finding = Finding::new(Kind::InvalidDispatch, "a dispatch has 0 for every size, so nothing runs");
            let finding = finding.severity(Severity::Warning).at(site, "in this call");
            return self.encoding.accept(Err(finding.help("Apple's API validation may stop the program here").into()));
        }
        self.encoding.encode(extent, |extent, pass| {
            let bound = arguments.resources(Some(pipeline.function().kernel()));
            bound.for_each(|(allocation, writes)| pass.declare(allocation, writes, &site));
            if let Extent::Indirect(grid) = &extent {
                pass.declare(&grid.allocation, false, &site);
            }
            pass.commands.push(Command::Dispatch(Launch {
                pipeline,
                arguments,
                binds_residently: !residency.is_metal4,
                residency,
                extent,
                threads_per_threadgroup,
                site,
                encoded_at: None,
            }));
        });
    }
}
