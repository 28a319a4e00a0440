//! The signatures of the host model. Every object is a `Clone + Send + Sync` handle.
#![allow(missing_docs, unused_variables)]

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

pub use assay_frontend::{Argument, ArgumentKind, Attribute, DataType, FunctionConstant, Layout, Member, Scalar};
pub use assay_profile::{Limits, Profile};
pub use assay_report::{DispatchRecord, Finding, KernelRecord, Kind, Location, Position, Report, Severity};
use bytemuck::Pod;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Errors in the user's code. They are in `Device::report` too. Exit 1.
    #[error("findings")]
    Findings(Vec<Finding>),
    /// The call or the installation is wrong. Exit 2.
    #[error("{0}")]
    Usage(String),
    /// Valid Metal that assay cannot run yet. Exit 3.
    #[error("{feature}")]
    Unsupported { feature: String, position: Option<Position> },
    /// A fault of assay itself. Exit 3.
    #[error("{0}")]
    Internal(String),
}
impl Error {
    pub fn exit_code(&self) -> u8 { todo!() }
}

/// Host calls made inside `calls` are laid at `position` (a job step), not at the Rust caller.
pub fn called_from<R>(position: Position, calls: impl FnOnce() -> R) -> R { todo!() }

#[derive(Clone, Debug, Default)]
pub struct Checks;

#[derive(Clone, Debug)]
pub struct Options {
    pub device: &'static Profile,
    pub checks: Checks,
    pub threads: Option<NonZeroUsize>,
    pub seed: u64,
    pub timeout: Option<Duration>,
    pub kernel: Option<String>,
    /// `Note` by default; jobs set `Warning`.
    pub uncovered: Severity,
}
impl Default for Options {
    fn default() -> Self { todo!() }
}
impl Options {
    /// The defaults, overridden by the `ASSAY_*` variables.
    pub fn from_env() -> Result<Self> { todo!() }
    /// Parses one of device, engine, checks, threads, seed, timeout, kernel, suppress.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> { todo!() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size { pub width: usize, pub height: usize, pub depth: usize }
impl From<usize> for Size { fn from(width: usize) -> Self { [width, 1, 1].into() } }
impl From<[usize; 1]> for Size { fn from([width]: [usize; 1]) -> Self { [width, 1, 1].into() } }
impl From<[usize; 2]> for Size { fn from([width, height]: [usize; 2]) -> Self { [width, height, 1].into() } }
impl From<[usize; 3]> for Size { fn from([width, height, depth]: [usize; 3]) -> Self { Self { width, height, depth } } }

pub use assay_frontend::{MathMode, Options as CompileOptions, Toolchain, cache_directory};
/// Finds clang and runs it.
pub fn toolchain() -> Result<Toolchain> { todo!() }

#[derive(Clone)]
pub struct Device;
impl Device {
    pub fn new(options: Options) -> Result<Self> { todo!() }
    /// `Device::new(Options::from_env()?)`.
    pub fn system_default() -> Result<Self> { todo!() }
    pub fn options(&self) -> &Options { todo!() }
    pub fn make_buffer(&self, length: usize) -> Result<Buffer> { todo!() }
    pub fn make_buffer_with_data<T: Pod>(&self, data: &[T]) -> Result<Buffer> { todo!() }
    pub fn make_library(&self, source: &str, options: &CompileOptions) -> Result<Library> { todo!() }
    pub fn make_library_from_files(&self, paths: &[impl AsRef<Path>], options: &CompileOptions) -> Result<Library> { todo!() }
    pub fn make_compute_pipeline_state(&self, function: &Function) -> Result<ComputePipelineState> { todo!() }
    pub fn make_compute_pipeline_state_with_descriptor(&self, function: &Function, descriptor: &ComputePipelineDescriptor) -> Result<ComputePipelineState> { todo!() }
    pub fn make_command_queue(&self) -> CommandQueue { todo!() }
    pub fn make_indirect_command_buffer(&self, descriptor: &IndirectCommandBufferDescriptor, max_command_count: usize) -> Result<IndirectCommandBuffer> { todo!() }
    /// Everything found so far.
    pub fn report(&self) -> Report { todo!() }
    /// Adds a finding of the caller's own, such as a `mismatch`.
    pub fn add_finding(&self, finding: Finding) { todo!() }
    /// The lines that kernels printed with `os_log` since the last call.
    pub fn take_log(&self) -> Vec<String> { todo!() }
}

#[derive(Clone)]
pub struct Buffer;
impl Buffer {
    pub fn length(&self) -> usize { todo!() }
    pub fn label(&self) -> Option<String> { todo!() }
    pub fn set_label(&self, label: &str) { todo!() }
    pub fn gpu_address(&self) -> u64 { todo!() }
    /// A copy of every whole element.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> { todo!() }
    /// A copy of a range of bytes.
    pub fn read<T: Pod>(&self, bytes: Range<usize>) -> Result<Vec<T>> { todo!() }
    pub fn write<T: Pod>(&self, byte_offset: usize, data: &[T]) -> Result<()> { todo!() }
}

#[derive(Clone)]
pub struct Library;
impl Library {
    pub fn function_names(&self) -> Vec<String> { todo!() }
    pub fn make_function(&self, name: &str) -> Result<Function> { todo!() }
    pub fn make_function_with_constants(&self, name: &str, constants: &FunctionConstantValues) -> Result<Function> { todo!() }
    /// Of the whole library; compiles all of it. For one kernel, ask its `Function`.
    pub fn function_constants(&self) -> Result<Vec<FunctionConstant>> { todo!() }
    /// Checks every kernel that `Options::kernel` matches without running it, and fills `Report::kernels`.
    pub fn check(&self, constants: &FunctionConstantValues) -> Result<()> { todo!() }
}
#[derive(Clone, Debug, Default)]
pub struct FunctionConstantValues {}
impl FunctionConstantValues {
    pub fn new() -> Self { todo!() }
    /// A `bool` is one byte.
    pub fn set_at_index<T: bytemuck::NoUninit>(&mut self, value: &[T], index: u32) -> &mut Self { todo!() }
    pub fn set_with_name<T: bytemuck::NoUninit>(&mut self, value: &[T], name: &str) -> &mut Self { todo!() }
}
#[derive(Clone)]
pub struct Function;
impl Function {
    pub fn name(&self) -> &str { todo!() }
    pub fn arguments(&self) -> &[Argument] { todo!() }
    pub fn function_constants(&self) -> &[FunctionConstant] { todo!() }
}

#[derive(Clone, Debug, Default)]
pub struct ComputePipelineDescriptor { pub support_indirect_command_buffers: bool, pub max_total_threads_per_threadgroup: Option<usize> }
#[derive(Clone)]
pub struct ComputePipelineState;
impl ComputePipelineState {
    pub fn function(&self) -> &Function { todo!() }
    pub fn thread_execution_width(&self) -> usize { todo!() }
    pub fn max_total_threads_per_threadgroup(&self) -> usize { todo!() }
    pub fn static_threadgroup_memory_length(&self) -> usize { todo!() }
}

#[derive(Clone)]
pub struct CommandQueue;
impl CommandQueue {
    pub fn make_command_buffer(&self) -> CommandBuffer { todo!() }
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DispatchType { Serial, Concurrent }
#[derive(Clone)]
pub struct CommandBuffer;
impl CommandBuffer {
    pub fn make_compute_command_encoder(&self) -> ComputeCommandEncoder { todo!() }
    pub fn make_compute_command_encoder_with_dispatch_type(&self, dispatch_type: DispatchType) -> ComputeCommandEncoder { todo!() }
    pub fn make_blit_command_encoder(&self) -> BlitCommandEncoder { todo!() }
    /// Runs the commands. Fails only where assay could not run them, never for findings.
    pub fn commit(&self) -> Result<()> { todo!() }
    /// `Err(Error::Findings)` if encoding or running this command buffer found errors. The device stays usable.
    pub fn wait_until_completed(&self) -> Result<()> { todo!() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceUsage { Read, Write, ReadWrite }
#[derive(Clone)]
pub struct ComputeCommandEncoder;
impl ComputeCommandEncoder {
    pub fn set_compute_pipeline_state(&self, pipeline: &ComputePipelineState) { todo!() }
    pub fn set_buffer(&self, buffer: &Buffer, offset: usize, index: usize) { todo!() }
    pub fn set_buffer_offset(&self, offset: usize, index: usize) { todo!() }
    pub fn set_bytes<T: bytemuck::NoUninit>(&self, data: &[T], index: usize) { todo!() }
    pub fn set_threadgroup_memory_length(&self, length: usize, index: usize) { todo!() }
    /// Unbinds every argument, for job steps, whose bindings hold for one step alone.
    pub fn clear_arguments(&self) { todo!() }
    pub fn use_resource(&self, resource: &Buffer, usage: ResourceUsage) { todo!() }
    pub fn memory_barrier(&self) { todo!() }
    pub fn dispatch_threads(&self, threads: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) { todo!() }
    pub fn dispatch_threadgroups(&self, threadgroups: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) { todo!() }
    pub fn dispatch_threadgroups_indirect(&self, buffer: &Buffer, offset: usize, threads_per_threadgroup: impl Into<Size>) { todo!() }
    pub fn execute_commands_in_buffer(&self, buffer: &IndirectCommandBuffer, range: Range<usize>) { todo!() }
    pub fn end_encoding(&self) { todo!() }
}
#[derive(Clone)]
pub struct BlitCommandEncoder;
impl BlitCommandEncoder {
    pub fn copy(&self, source: &Buffer, source_offset: usize, destination: &Buffer, destination_offset: usize, size: usize) { todo!() }
    pub fn fill(&self, buffer: &Buffer, range: Range<usize>, value: u8) { todo!() }
    pub fn end_encoding(&self) { todo!() }
}

/// By default nothing is inherited and all 31 buffers may be bound.
#[derive(Clone, Debug)]
pub struct IndirectCommandBufferDescriptor { pub inherit_buffers: bool, pub inherit_pipeline_state: bool, pub max_kernel_buffer_bind_count: usize }
impl Default for IndirectCommandBufferDescriptor {
    fn default() -> Self { todo!() }
}
#[derive(Clone)]
pub struct IndirectCommandBuffer;
impl IndirectCommandBuffer {
    pub fn indirect_compute_command_at(&self, index: usize) -> Result<IndirectComputeCommand> { todo!() }
    pub fn reset(&self, range: Range<usize>) -> Result<()> { todo!() }
}
/// It has no `set_bytes`: put such data in a buffer, and `use_resource` that.
#[derive(Clone)]
pub struct IndirectComputeCommand;
impl IndirectComputeCommand {
    pub fn set_compute_pipeline_state(&self, pipeline: &ComputePipelineState) { todo!() }
    pub fn set_kernel_buffer(&self, buffer: &Buffer, offset: usize, index: usize) { todo!() }
    pub fn set_threadgroup_memory_length(&self, length: usize, index: usize) { todo!() }
    pub fn set_barrier(&self) { todo!() }
    pub fn concurrent_dispatch_threads(&self, threads: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) { todo!() }
    pub fn concurrent_dispatch_threadgroups(&self, threadgroups: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) { todo!() }
}
