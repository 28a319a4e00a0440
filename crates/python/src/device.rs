//! The device, and its calls whose descriptors are keyword arguments.

use std::path::PathBuf;

use metal_assay::{
    CompileOptions, ComputePipelineDescriptor, HazardTrackingMode, HeapDescriptor, HeapType, LinkedFunctions,
    MathFloatingPointFunctions, MathMode, Options, ResourceOptions, StorageMode,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PyMapping, PyTuple};

use crate::buffer::Buffer;
use crate::call::{Handle, UsageError, exception};
use crate::generated::{ComputePipelineState, DynamicLibrary, Function, Heap, Library};
use crate::library::{self, dynamic_libraries};
use crate::report::Report;
use crate::texture::{Texture, TextureDescriptor};
use crate::values::Named;

/// The counterpart of `MTLDevice`. Its options are those of the command, over the `ASSAY_*` variables.
#[pyclass(frozen, weakref, module = "metal_assay")]
pub struct Device(pub Handle<metal_assay::Device>);

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "Python names them")]
impl Device {
    #[new]
    #[pyo3(signature = (device = None, **options))]
    fn new(device: Option<&str>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let mut all = Options::from_env().map_err(exception)?;
        metal_assay::name_unmatched_at_exit(&all);
        device.map(|name| all.set("device", name)).transpose().map_err(exception)?;
        for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
            all.set(&name.to_string().replace('_', "-"), &text(&value)?).map_err(exception)?;
        }
        let device = metal_assay::Device::new(all).map_err(exception)?;
        Ok(Self(Handle::new(&device, device.clone())))
    }

    fn _alias_kernel(&self, kernel: &str, alias: &str) {
        self.0.alias_kernel(kernel, alias);
    }

    /// The name that selects it, such as `m2`.
    #[getter]
    fn profile(&self) -> &str {
        self.0.options().device.name
    }

    /// Everything found so far.
    fn report(&self, py: Python<'_>) -> PyResult<Report> {
        Report::new(py, py.detach(|| self.0.report()))
    }

    /// The messages that kernels logged with `os_log` since the last call.
    fn take_log(&self) -> Vec<String> {
        self.0.take_log()
    }

    /// A library of one source text, or of `files`.
    #[pyo3(signature = (
        source = None, *, files = Vec::new(), data = None, include = Vec::new(), defines = None, math = Named::default(),
        math_functions = Named::default(), std = None,
        install_name = None, libraries = Vec::new(),
    ))]
    fn make_library(
        &self,
        py: Python<'_>,
        source: Option<&str>,
        files: Vec<PathBuf>,
        data: Option<&[u8]>,
        include: Vec<PathBuf>,
        defines: Option<Bound<'_, PyMapping>>,
        math: Named<MathMode>,
        math_functions: Named<MathFloatingPointFunctions>,
        std: Option<&str>,
        install_name: Option<String>,
        libraries: Vec<Py<DynamicLibrary>>,
    ) -> PyResult<Library> {
        let defines =
            defines.map(|defines| defines.items()?.extract::<Vec<(String, Bound<'_, PyAny>)>>()).transpose()?;
        let defines = defines.into_iter().flatten().map(|(name, value)| Ok((name, text(&value)?)));
        let (defines, libraries) = (defines.collect::<PyResult<_>>()?, dynamic_libraries(&libraries));
        let options = CompileOptions {
            include,
            defines,
            math: math.0,
            math_functions: math_functions.0,
            language_version: std.map(str::parse).transpose().map_err(UsageError::new_err::<String>)?,
            install_name,
            libraries,
            ..CompileOptions::default()
        };
        let library = match (source, files.is_empty(), data) {
            (Some(source), true, None) => self.0.call(py, |device| device.make_library(source, &options)),
            (None, false, None) => self.0.call(py, |device| device.make_library_from_files(&files, &options)),
            (None, true, Some(data)) => self.0.call(py, |device| device.make_library_with_data(data)),
            _ => Err(PyTypeError::new_err("give one of `source`, `files` and `data`")),
        }?;
        Ok(Library(self.0.sibling(library)))
    }

    #[pyo3(signature = (
        function, *, support_indirect_command_buffers = false, max_total_threads_per_threadgroup = None,
        functions = Vec::new(), binary_functions = Vec::new(), private_functions = Vec::new(),
        preloaded_libraries = Vec::new(), support_adding_binary_functions = false, max_call_stack_depth = None,
    ))]
    fn make_compute_pipeline_state(
        &self,
        py: Python<'_>,
        function: &Function,
        support_indirect_command_buffers: bool,
        max_total_threads_per_threadgroup: Option<usize>,
        functions: Vec<Py<Function>>,
        binary_functions: Vec<Py<Function>>,
        private_functions: Vec<Py<Function>>,
        preloaded_libraries: Vec<Py<DynamicLibrary>>,
        support_adding_binary_functions: bool,
        max_call_stack_depth: Option<usize>,
    ) -> PyResult<ComputePipelineState> {
        let descriptor = ComputePipelineDescriptor {
            support_indirect_command_buffers,
            max_total_threads_per_threadgroup,
            linked_functions: LinkedFunctions {
                functions: library::functions(&functions),
                binary_functions: library::functions(&binary_functions),
                private_functions: library::functions(&private_functions),
            },
            preloaded_libraries: dynamic_libraries(&preloaded_libraries),
            support_adding_binary_functions,
            max_call_stack_depth: max_call_stack_depth
                .unwrap_or(ComputePipelineDescriptor::default().max_call_stack_depth),
            ..ComputePipelineDescriptor::default()
        };
        let state =
            self.0.call(py, |device| device.make_compute_pipeline_state_with_descriptor(&function.0, &descriptor))?;
        Ok(ComputePipelineState(self.0.sibling(state)))
    }

    /// A buffer with a copy of the array `bytes`, with `length` zero bytes, or in the memory of `bytes_no_copy`.
    #[pyo3(signature = (
        bytes = None, *, length = None, bytes_no_copy = None, label = None, storage_mode = Named::default(),
        hazard_tracking_mode = Named::default(),
    ))]
    fn make_buffer<'py>(
        &self,
        py: Python<'py>,
        bytes: Option<Bound<'py, PyAny>>,
        length: Option<usize>,
        bytes_no_copy: Option<Bound<'py, PyAny>>,
        label: Option<&str>,
        storage_mode: Named<StorageMode>,
        hazard_tracking_mode: Named<HazardTrackingMode>,
    ) -> PyResult<Bound<'py, Buffer>> {
        let options = ResourceOptions { storage_mode: storage_mode.0, hazard_tracking_mode: hazard_tracking_mode.0 };
        let buffer = match (bytes, length, bytes_no_copy) {
            (Some(number), None, None) if number.is_instance_of::<PyInt>() => {
                Err(PyTypeError::new_err(format!("for a buffer of {number} bytes, pass `length={number}`")))
            }
            (Some(data), None, None) => Buffer::copying(&self.0, &data, options),
            (None, Some(length), None) => {
                let buffer = self.0.call(py, |device| device.make_buffer_with_options(length, options))?;
                Buffer::new(py, self.0.sibling(buffer), None)
            }
            (None, None, Some(data)) => Buffer::sharing(&self.0, &data, options),
            _ => Err(PyTypeError::new_err("give one of `bytes`, `length` and `bytes_no_copy`")),
        }?;
        label.inspect(|label| buffer.get().0.set_label(label));
        Ok(buffer)
    }

    fn make_texture<'py>(&self, py: Python<'py>, descriptor: &TextureDescriptor) -> PyResult<Bound<'py, Texture>> {
        Texture::object(py, self.0.sibling(self.0.call(py, |device| device.make_texture(&descriptor.0))?))
    }

    #[pyo3(signature = (
        size, *, r#type = Named(HeapType::Automatic), storage_mode = None, hazard_tracking_mode = Named::default(),
    ))]
    fn make_heap(
        &self,
        py: Python<'_>,
        size: usize,
        r#type: Named<HeapType>,
        storage_mode: Option<Named<StorageMode>>,
        hazard_tracking_mode: Named<HazardTrackingMode>,
    ) -> PyResult<Heap> {
        let descriptor = HeapDescriptor {
            size,
            heap_type: r#type.0,
            storage_mode: storage_mode.map_or(HeapDescriptor::new(size).storage_mode, |mode| mode.0),
            hazard_tracking_mode: hazard_tracking_mode.0,
        };
        Ok(Heap(self.0.sibling(self.0.call(py, |device| device.make_heap(&descriptor))?)))
    }

    fn __repr__(&self) -> String {
        format!("Device({:?})", self.profile())
    }
}

/// A value as a command line would give it.
fn text(value: &Bound<'_, PyAny>) -> PyResult<String> {
    if let Ok(flag) = value.cast::<PyBool>() {
        return Ok(u8::from(flag.is_true()).to_string());
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return Ok(value.try_iter()?.map(|item| text(&item?)).collect::<PyResult<Vec<_>>>()?.join(","));
    }
    value.str()?.extract()
}
