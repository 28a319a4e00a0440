//! Runs Apple Metal compute code without a Mac, and explains its silent failures.
//!
//! The API is Metal's, with its Swift names in snake case. Every object is a cheap handle that is `Clone`, `Send`
//! and `Sync`. What goes wrong in a kernel or in a host call becomes a [`Finding`] in [`Device::report`].
//!
//! ```
//! use metal_assay::{CompileOptions, Device};
//!
//! let source = "kernel void twice(device int* data, uint i [[thread_position_in_grid]]) { data[i] *= 2; }";
//! let device = Device::system_default()?;
//! let library = device.make_library(source, &CompileOptions::default())?;
//! let pipeline = device.make_compute_pipeline_state(&library.make_function("twice")?)?;
//! let data = device.make_buffer_with_data(&[1, 2, 3])?;
//!
//! let commands = device.make_command_queue().make_command_buffer();
//! let encoder = commands.make_compute_command_encoder();
//! encoder.set_compute_pipeline_state(&pipeline);
//! encoder.set_buffer(&data, 0, 0);
//! encoder.dispatch_threads(3, 32);
//! encoder.end_encoding();
//! commands.commit()?;
//! commands.wait_until_completed()?;
//!
//! assert_eq!(data.to_vec::<i32>(), [2, 4, 6]);
//! # Ok::<(), metal_assay::Error>(())
//! ```

mod call_site;
mod capture;
mod device;
mod error;
mod execute;
mod filters;
mod journal;
mod memory;
mod options;
mod program;
mod properties;
#[doc(hidden)]
pub mod raw;
mod size;
mod suppress;
mod trace_options;
mod watch;

pub use assay_frontend::{FpContract, LanguageVersion, MathFloatingPointFunctions, MathMode};
pub use assay_module::{
    Argument, ArgumentKind, Attribute, DataType, FunctionConstant, Layout, Member, Pointee, Scalar,
};
pub use assay_profile::{Feature, GpuFamily, Limits, Profile, Support};
pub use assay_report::{
    DispatchRecord, EngineKind, Filter, Finding, KernelRecord, Kind, Location, LogRecord, Position, Report, Severity,
};
pub use assay_sys::Allocator;

pub use device::{
    BlitCommandEncoder, CommandBuffer, CommandBufferStatus, CommandQueue, ComputeCommandEncoder, Device, Event,
    Metal4ArgumentTable, Metal4ArgumentTableDescriptor, Metal4CommandAllocator, Metal4CommandBuffer,
    Metal4CommandQueue, Metal4CommitFeedback, Metal4ComputeCommandEncoder, SharedEvent,
};
pub use error::{Error, Result};
pub use execute::{
    DispatchType, IndirectCommandBuffer, IndirectCommandBufferDescriptor, IndirectComputeCommand, LogEntry, LogLevel,
    LogState,
};
pub use memory::{
    BarrierScope, Buffer, CompareFunction, Fence, HazardTrackingMode, Heap, HeapDescriptor, HeapType, HostLayout,
    HostMember, HostType, ImageLayout, Metal4VisibilityOptions, PixelFormat, PurgeableState, Region, ResidencySet,
    Resource, ResourceOptions, ResourceUsage, SamplerAddressMode, SamplerBorderColor, SamplerDescriptor,
    SamplerMinMagFilter, SamplerMipFilter, SamplerReductionMode, SamplerState, Stages, StorageMode, Tensor,
    TensorDataType, TensorDescriptor, TensorUsage, Texture, TextureDescriptor, TextureSwizzle, TextureType,
};
pub use options::{Checks, Options};
pub use program::{
    ArgumentEncoder, CheckOptions, CompileOptions, ComputePipelineDescriptor, ComputePipelineState, DynamicLibrary,
    Function, FunctionConstantValues, FunctionDescriptor, FunctionHandle, FunctionType, Library, LinkedFunctions,
    VisibleFunctionTable,
};
pub use size::Size;
pub use suppress::Suppressions;
pub use trace_options::{Element, TraceFilter};

// What is hidden serves assay's own command and bindings, and may change with them.
#[doc(hidden)]
pub use {
    assay_cpu::end_plainly_without_memory,
    assay_engine::{ByteSet, Grid, Thread},
    assay_frontend::Source,
    assay_sys::{out_of_memory, out_of_threads},
    call_site::{called_from, locate_accesses_with, locate_calls_with},
    execute::observe::{Inspection, Moment, Object, Replay, Rerun, Stop, Visit},
    filters::name_unmatched_at_exit,
    memory::{Output, filler, intercept_system_calls},
    program::{SourceArchive, toolchain},
    raw::Metal4Compiler,
    watch::watch,
};
