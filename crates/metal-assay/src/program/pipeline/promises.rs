//! What a kernel or a descriptor promises the compiler about each dispatch.

use assay_engine::SIMD_WIDTH;
use assay_module::Kernel;

use crate::{ComputePipelineDescriptor, Size};

pub(crate) struct Promises {
    has_whole_simdgroups: bool,
    threads_per_threadgroup: Option<Size>,
    pub immutable_buffers: Vec<usize>,
}

impl Promises {
    pub(super) fn new(kernel: &Kernel, descriptor: &ComputePipelineDescriptor) -> Self {
        let declared = kernel.required_threads_per_threadgroup.map(|size| size.map(|axis| axis as usize).into());
        Self {
            has_whole_simdgroups: descriptor.thread_group_size_is_multiple_of_thread_execution_width,
            threads_per_threadgroup: declared
                .or(descriptor.required_threads_per_threadgroup.filter(|size| size.volume() > 0)),
            immutable_buffers: descriptor.immutable_buffers.clone(),
        }
    }

    /// The promise that threadgroups of this size break, if any.
    pub fn broken_by(&self, size: Size) -> Option<String> {
        match self.threads_per_threadgroup {
            Some(required) if required != size => Some(format!("it requires {required}")),
            _ if self.has_whole_simdgroups && !size.volume().is_multiple_of(SIMD_WIDTH as u64) => {
                Some(format!("`threadGroupSizeIsMultipleOfThreadExecutionWidth` promises a multiple of {SIMD_WIDTH}"))
            }
            _ => None,
        }
    }
}
