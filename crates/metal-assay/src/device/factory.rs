//! The objects that a device makes.

use std::path::Path;
use std::ptr::NonNull;

use bytemuck::NoUninit;

use crate::program::archive::{built_library, default_library};
use crate::program::library::Origin;
use crate::{
    ArgumentEncoder, Buffer, CommandQueue, CompileOptions, ComputePipelineDescriptor, ComputePipelineState, DataType,
    Device, DynamicLibrary, Event, Feature, Fence, Function, Heap, HeapDescriptor, IndirectCommandBuffer,
    IndirectCommandBufferDescriptor, Library, LogLevel, LogState, Metal4ArgumentTable, Metal4ArgumentTableDescriptor,
    Metal4CommandAllocator, Metal4CommandBuffer, Metal4CommandQueue, ResidencySet, ResourceOptions, Result,
    SamplerAddressMode, SamplerDescriptor, SamplerState, SharedEvent, Tensor, TensorDescriptor, Texture,
    TextureDescriptor,
};

const DEFAULT_COMMAND_BUFFER_COUNT: usize = 64;

impl Device {
    /// A library of source text. Positions call the first such text `<source 1>`, and so on.
    #[track_caller]
    pub fn make_library(&self, source: &str, options: &CompileOptions) -> Result<Library> {
        Library::of_source(self, source, options)
    }

    /// A library of source files, each compiled by itself. One may call what another defines.
    ///
    /// A file may also be a `.metallib`, or a Mach-O file that embeds one.
    #[track_caller]
    pub fn make_library_from_files(&self, paths: &[impl AsRef<Path>], options: &CompileOptions) -> Result<Library> {
        Library::of_files(self, paths, options)
    }

    /// A library of the bytes of a `.metallib`, from Apple's compiler or from `assay xcrun`.
    #[track_caller]
    pub fn make_library_with_data(&self, data: &[u8]) -> Result<Library> {
        built_library(self, Origin::of_data(self, data))
    }

    /// The same for a file, which unlike in [`make_library_from_files`](Self::make_library_from_files) is no source.
    #[track_caller]
    #[doc(hidden)]
    pub fn make_library_with_url(&self, path: &Path) -> Result<Library> {
        built_library(self, Origin::of_library(self, path))
    }

    /// The library of a program in this directory: its `default.metallib`, or else its `.metal` files.
    ///
    /// `ASSAY_DEFAULT_LIBRARY` overrides the directory with a list of files and directories, separated by colons.
    #[track_caller]
    #[doc(hidden)]
    pub fn make_default_library(&self, directory: &Path) -> Result<Library> {
        default_library(self, directory)
    }

    /// Compiles all of a library, which was made with an [`install_name`](crate::CompileOptions::install_name).
    #[track_caller]
    pub fn make_dynamic_library(&self, library: &Library) -> Result<DynamicLibrary> {
        DynamicLibrary::new(self, library)
    }

    /// A pipeline with the default descriptor.
    #[track_caller]
    pub fn make_compute_pipeline_state(&self, function: &Function) -> Result<ComputePipelineState> {
        self.make_compute_pipeline_state_with_descriptor(function, &ComputePipelineDescriptor::default())
    }

    /// Specialises the function and checks it against the device.
    #[track_caller]
    pub fn make_compute_pipeline_state_with_descriptor(
        &self,
        function: &Function,
        descriptor: &ComputePipelineDescriptor,
    ) -> Result<ComputePipelineState> {
        ComputePipelineState::new(self, function, descriptor, None).map_err(|error| self.recorded(error))
    }

    /// An encoder for a structure that the host describes.
    pub fn make_argument_encoder(&self, structure: DataType) -> ArgumentEncoder {
        ArgumentEncoder::new(self, structure)
    }

    /// A shared, tracked buffer of `length` zero bytes.
    #[track_caller]
    pub fn make_buffer(&self, length: usize) -> Result<Buffer> {
        self.make_buffer_with_options(length, ResourceOptions::default())
    }

    /// A buffer of `length` zero bytes. A storage mode or a hazard tracking mode alone also serves as `options`.
    #[track_caller]
    pub fn make_buffer_with_options(&self, length: usize, options: impl Into<ResourceOptions>) -> Result<Buffer> {
        Buffer::zeroed(self, length, options)
    }

    /// A shared, tracked buffer that holds a copy of `data`.
    #[track_caller]
    pub fn make_buffer_with_data<T: NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        self.make_buffer_with_data_and_options(data, ResourceOptions::default())
    }

    /// A buffer that holds a copy of `data`. Its storage cannot be private.
    #[track_caller]
    pub fn make_buffer_with_data_and_options<T: NoUninit>(
        &self,
        data: &[T],
        options: impl Into<ResourceOptions>,
    ) -> Result<Buffer> {
        Buffer::with_data(self, data, options)
    }

    /// A buffer of whole zeroed pages, for a host that uses [`Buffer::as_ptr`].
    ///
    /// The host gets a mapping of its own, so its accesses are checked even while another thread runs work on it. An
    /// overrun into the rest of the last page is reported and also carried out.
    #[track_caller]
    pub fn make_mapped_buffer(&self, length: usize, options: impl Into<ResourceOptions>) -> Result<Buffer> {
        Buffer::mapped(self, length, options)
    }

    /// The counterpart of `makeBuffer(bytesNoCopy:)`, which drops `keeper` in place of calling a deallocator.
    ///
    /// Metal asks for whole pages, and anything less is a warning. The bytes must at least be aligned to 8. The whole pages
    /// among them are checked as after [`Buffer::as_ptr`].
    ///
    /// # Safety
    /// The bytes may be read and written for as long as `keeper` lives. Nothing else touches them during a call that
    /// uses the buffer, or while committed work does.
    #[track_caller]
    pub unsafe fn make_buffer_with_bytes_no_copy(
        &self,
        bytes: NonNull<[u8]>,
        options: impl Into<ResourceOptions>,
        keeper: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        // SAFETY: the caller promises what that needs.
        unsafe { Buffer::watching(self, bytes, options, keeper) }
    }

    /// A no-copy buffer for a binding that lends its arrays, which need not be whole pages. The host's accesses are
    /// checked only once the binding has called [`Buffer::as_ptr`].
    ///
    /// # Safety
    /// As for [`Device::make_buffer_with_bytes_no_copy`].
    #[track_caller]
    #[doc(hidden)]
    pub unsafe fn make_unwatched_buffer_with_bytes_no_copy(
        &self,
        bytes: NonNull<[u8]>,
        options: impl Into<ResourceOptions>,
        keeper: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        // SAFETY: the caller promises what that needs.
        unsafe { Buffer::borrowing(self, bytes, options, keeper) }
    }

    /// A texture whose bytes are all zero.
    #[track_caller]
    pub fn make_texture(&self, descriptor: &TextureDescriptor) -> Result<Texture> {
        Texture::zeroed(self, descriptor)
    }

    /// A tensor whose elements are all zero.
    #[track_caller]
    pub fn make_tensor(&self, descriptor: &TensorDescriptor) -> Result<Tensor> {
        Tensor::zeroed(self, descriptor)
    }

    /// A sampler with this state.
    #[track_caller]
    pub fn make_sampler_state(&self, descriptor: &SamplerDescriptor) -> SamplerState {
        let modes = [descriptor.s_address_mode, descriptor.t_address_mode, descriptor.r_address_mode];
        if modes.contains(&SamplerAddressMode::ClampToBorderColor)
            && let Err(error) = self.require(Feature::BorderColors, "`clampToBorderColor`")
        {
            self.recorded(error);
        }
        SamplerState::new(self, descriptor)
    }

    /// An empty heap.
    #[track_caller]
    pub fn make_heap(&self, descriptor: &HeapDescriptor) -> Result<Heap> {
        Heap::new(self, descriptor)
    }

    /// An empty residency set.
    #[track_caller]
    pub fn make_residency_set(&self) -> Result<ResidencySet> {
        ResidencySet::new(self)
    }

    /// An indirect command buffer of `max_command_count` empty commands.
    #[track_caller]
    pub fn make_indirect_command_buffer(
        &self,
        descriptor: &IndirectCommandBufferDescriptor,
        max_command_count: usize,
    ) -> Result<IndirectCommandBuffer> {
        self.make_indirect_command_buffer_with_options(descriptor, max_command_count, ResourceOptions::default())
    }

    /// The same, tracked or not as the options say.
    #[track_caller]
    pub fn make_indirect_command_buffer_with_options(
        &self,
        descriptor: &IndirectCommandBufferDescriptor,
        max_command_count: usize,
        options: impl Into<ResourceOptions>,
    ) -> Result<IndirectCommandBuffer> {
        IndirectCommandBuffer::new(self, descriptor, max_command_count, options.into().hazard_tracking_mode)
    }

    /// A new queue.
    pub fn make_command_queue(&self) -> CommandQueue {
        self.make_command_queue_with_descriptor(DEFAULT_COMMAND_BUFFER_COUNT, None)
    }

    /// A queue that has at most so many unfinished command buffers, and whose kernels log to `log_state`.
    pub fn make_command_queue_with_descriptor(
        &self,
        max_command_buffer_count: usize,
        log_state: Option<&LogState>,
    ) -> CommandQueue {
        CommandQueue::new(self, max_command_buffer_count, log_state.cloned())
    }

    /// A new queue of Metal 4.
    #[track_caller]
    pub fn make_metal4_command_queue(&self) -> Result<Metal4CommandQueue> {
        self.require_metal4("`makeMTL4CommandQueue`").map(|()| Metal4CommandQueue::new(self))
    }

    /// An allocator, for the commands of Metal 4's command buffers.
    #[track_caller]
    pub fn make_command_allocator(&self) -> Result<Metal4CommandAllocator> {
        self.require_metal4("`makeCommandAllocator`").map(|()| Metal4CommandAllocator::new(self))
    }

    /// A command buffer of Metal 4, which has not been begun.
    #[track_caller]
    pub fn make_command_buffer(&self) -> Result<Metal4CommandBuffer> {
        self.require_metal4("a device's `makeCommandBuffer`").map(|()| Metal4CommandBuffer::new(self))
    }

    /// An argument table, for Metal 4's encoders.
    #[track_caller]
    pub fn make_argument_table(&self, descriptor: &Metal4ArgumentTableDescriptor) -> Result<Metal4ArgumentTable> {
        self.require_metal4("`makeArgumentTable`")?;
        Metal4ArgumentTable::new(self, descriptor)
    }

    #[track_caller]
    pub(crate) fn require_metal4(&self, call: &str) -> Result<()> {
        self.require(Feature::Metal4Commands, call).map_err(|error| self.recorded(error))
    }

    /// Takes the messages of `os_log` from this level up, for the queues and command buffers that are given it.
    pub fn make_log_state(&self, level: LogLevel) -> LogState {
        LogState::new(level)
    }

    /// A fence that nothing has updated. Waiting for it does not wait.
    pub fn make_fence(&self) -> Fence {
        Fence::new(self)
    }

    /// An event whose value is 0.
    pub fn make_event(&self) -> Event {
        Event::new(self, false)
    }

    /// A shared event whose value is 0.
    pub fn make_shared_event(&self) -> SharedEvent {
        SharedEvent::new(self)
    }
}
