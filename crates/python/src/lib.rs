//! `metal_assay._native`: the host API as Python classes. `python/metal_assay/_native.pyi` is generated from them.
//!
//! It only translates. What Metal allows is decided in `metal-assay`, and what an array is in `_arrays.py`. The
//! classes, their properties and the methods that only forward are generated from the description in
//! `crates/api`.

// `cargo test --lib` would link it as a program, without Python. Its tests are in python/tests.
#![cfg(not(test))]

mod argument_encoder;
mod blit_encoder;
mod buffer;
mod bytes;
mod call;
mod command_buffer;
mod compute_encoder;
mod device;
mod environment;
mod event;
mod heap;
mod host_type;
mod interrupt;
mod launch;
mod library;
mod memory;
mod metal4;
mod pipeline;
mod report;
mod resource;
mod tensor;
mod texture;
mod unwritten;
mod values;

#[allow(dead_code, unused_variables, clippy::all, reason = "each method has the same form, whatever its types")]
mod generated {
    use metal_assay as model;
    use metal_assay::raw::{self, Allocation as _, Metal4CommandEncoder as _};
    use pyo3::prelude::*;

    use crate::buffer::Buffer;
    use crate::call::Handle;
    use crate::device::Device;
    use crate::event::{Event, SharedEvent};
    use crate::pipeline::VisibleFunctionTable;
    use crate::resource::{Allocation, Resource};
    use crate::tensor::Tensor;
    use crate::texture::Texture;
    use crate::values::{Enumeration, Named, Size, Span};

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

#[global_allocator]
static ALLOCATOR: metal_assay::Allocator = metal_assay::Allocator;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    use metal_assay::{Kind, Profile};
    use pyo3::prelude::*;
    use pyo3::types::PyBytes;

    #[pymodule_export]
    use crate::{
        host_type::HostType,
        launch::launch,
        memory::{Memory, written_read_only},
        report::Report,
        texture::{Region, TextureDescriptor},
        unwritten::Unwritten,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        metal_assay::locate_accesses_with(crate::call::access_site);
        crate::generated::add_classes(module)?;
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
