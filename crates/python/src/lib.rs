//! `metal_assay._native`: the host API as Python classes. Its signatures are in `python/metal_assay/_native.pyi`.
//!
//! It only translates. What Metal allows is decided in `metal-assay`, and what an array is in `_arrays.py`.

mod argument_encoder;
mod blit_encoder;
mod buffer;
mod bytes;
mod call;
mod compute_encoder;
mod device;
mod environment;
mod heap;
mod indirect;
mod interrupt;
mod launch;
mod library;
mod memory;
mod pipeline;
mod queue;
mod report;
mod resource;
mod sampler;
mod synchronization;
mod texture;
mod values;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    use metal_assay::{Kind, Profile};
    use pyo3::prelude::*;
    use pyo3::types::PyBytes;

    #[pymodule_export]
    use crate::{
        argument_encoder::ArgumentEncoder,
        blit_encoder::BlitCommandEncoder,
        buffer::Buffer,
        compute_encoder::ComputeCommandEncoder,
        device::Device,
        heap::{Heap, ResidencySet},
        indirect::{IndirectCommandBuffer, IndirectComputeCommand},
        launch::launch,
        library::{DynamicLibrary, Function, Library},
        memory::{Memory, written_read_only},
        pipeline::{ComputePipelineState, FunctionHandle, VisibleFunctionTable},
        queue::{CommandBuffer, CommandQueue},
        report::Report,
        resource::Resource,
        sampler::SamplerState,
        synchronization::{Event, Fence, SharedEvent},
        texture::{Region, Texture, TextureDescriptor},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// Runs the `assay` command, and gives its exit status.
    #[pyfunction]
    fn run_command(arguments: Vec<std::ffi::OsString>) -> u8 {
        assay_cli::run(arguments)
    }

    /// The GPUs that a `Device` can model.
    #[pyfunction]
    fn device_names() -> Vec<&'static str> {
        Profile::ALL.iter().map(|profile| profile.name).collect()
    }

    /// The kinds of finding.
    #[pyfunction]
    fn kind_names() -> Vec<&'static str> {
        Kind::ALL.iter().map(|kind| kind.name()).collect()
    }

    /// The settings of the variables that a new `Device` reads.
    #[pyfunction]
    fn option_variables(py: Python<'_>) -> Bound<'_, PyBytes> {
        PyBytes::new(py, &crate::environment::option_variables(py))
    }
}
