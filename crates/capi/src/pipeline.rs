//! Pipelines.

use metal_assay::{Device, LinkedFunctions};

use crate::call::Call;
use crate::foreign::Objects;
use crate::object::{Made, Object, given};
use crate::structures::Size;

/// An `MTLComputePipelineDescriptor`, with its `MTLLinkedFunctions`.
#[repr(C)]
pub struct ComputePipelineDescriptor {
    support_indirect_command_buffers: bool,
    /// 0 for no limit.
    max_total_threads_per_threadgroup: usize,
    functions: Objects,
    binary_functions: Objects,
    private_functions: Objects,
    preloaded_libraries: Objects,
    support_adding_binary_functions: bool,
    max_call_stack_depth: usize,
    thread_group_size_is_multiple_of_thread_execution_width: bool,
    /// All 0 for any size.
    required_threads_per_threadgroup: Size,
    /// A bit for each index.
    immutable_buffers: u32,
}

/// A pipeline of a kernel. `descriptor` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_compute_pipeline_state(
    call: &mut Call,
    device: Option<&Object>,
    function: Option<&Object>,
    descriptor: Option<&ComputePipelineDescriptor>,
) -> Made {
    call.make(device, |device: &Device| {
        let Some(it) = descriptor else { return device.make_compute_pipeline_state(given(function)?) };
        let descriptor = metal_assay::ComputePipelineDescriptor {
            support_indirect_command_buffers: it.support_indirect_command_buffers,
            max_total_threads_per_threadgroup: Some(it.max_total_threads_per_threadgroup).filter(|&limit| limit != 0),
            linked_functions: LinkedFunctions {
                functions: it.functions.get()?,
                binary_functions: it.binary_functions.get()?,
                private_functions: it.private_functions.get()?,
            },
            preloaded_libraries: it.preloaded_libraries.get()?,
            support_adding_binary_functions: it.support_adding_binary_functions,
            max_call_stack_depth: it.max_call_stack_depth,
            thread_group_size_is_multiple_of_thread_execution_width: it
                .thread_group_size_is_multiple_of_thread_execution_width,
            required_threads_per_threadgroup: Some(it.required_threads_per_threadgroup.into()),
            immutable_buffers: (0..u32::BITS as usize).filter(|index| it.immutable_buffers >> index & 1 == 1).collect(),
        };
        device.make_compute_pipeline_state_with_descriptor(given(function)?, &descriptor)
    })
}
