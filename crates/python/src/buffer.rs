//! Buffers, and the NumPy arrays that copy or view them.

use std::ffi::c_int;
use std::ptr::NonNull;

use metal_assay::ResourceOptions;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use pyo3::{ffi, intern};

use crate::bytes::{Bytes, arrays};
use crate::call::Handle;
use crate::host_type::{self, TypedData};
use crate::resource::Resource;
use crate::texture::{Texture, TextureDescriptor};
use crate::values::{Array, DType, Shape};

/// The counterpart of `MTLBuffer`.
#[pyclass(frozen, extends = Resource, module = "metal_assay")]
pub struct Buffer(pub Handle<metal_assay::Buffer>, Option<MadeFrom>);

/// The dtype and the shape of the array that a buffer was made from.
type MadeFrom = (Py<PyAny>, Py<PyAny>);

impl Buffer {
    pub fn new<'py>(
        py: Python<'py>,
        handle: Handle<metal_assay::Buffer>,
        array: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, Self>> {
        let layout = |array: &Bound<'_, PyAny>| {
            PyResult::Ok((array.getattr(intern!(py, "dtype"))?.unbind(), array.getattr(intern!(py, "shape"))?.unbind()))
        };
        let made_from = array.map(layout).transpose()?;
        if let Some(array) = array {
            handle.mark_as_array();
            handle.set_host_type(host_type::of_array(array)?, 0..handle.length());
        }
        Resource::object(py, handle, |handle| Self(handle, made_from))
    }

    /// A buffer that holds a copy of an array's elements.
    pub fn copying<'py>(
        device: &Handle<metal_assay::Device>,
        data: &Bound<'py, PyAny>,
        options: ResourceOptions,
    ) -> PyResult<Bound<'py, Self>> {
        let py = data.py();
        let array = arrays(py)?.call_method1(intern!(py, "packed"), (data,))?;
        let bytes = Bytes::of(&array)?;
        // SAFETY: `bytes` keeps the memory in place. As in NumPy, no other thread may write an array during a copy.
        let slice = unsafe { bytes.as_ptr().as_ref() };
        let buffer = device.call(py, |device| device.make_buffer_with_data_and_options(slice, options))?;
        Self::new(py, device.sibling(buffer), Some(&array))
    }

    /// A buffer in the memory of an array, which it keeps alive.
    pub fn sharing<'py>(
        device: &Handle<metal_assay::Device>,
        data: &Bound<'py, PyAny>,
        options: ResourceOptions,
    ) -> PyResult<Bound<'py, Self>> {
        let py = data.py();
        let array = arrays(py)?.call_method1(intern!(py, "shared"), (data,))?;
        // The keeper may be dropped under the device's locks. A `Py` then defers its release, and waits for nothing.
        let (bytes, keeper) = (Bytes::of(&array)?, array.clone().unbind());
        // SAFETY: `shared` gives only writable arrays, whose memory stays in place while they are referenced. As in
        // NumPy, no other thread may touch an array while native code works on it.
        let make = |device: &metal_assay::Device| unsafe {
            let buffer = device.make_unwatched_buffer_with_bytes_no_copy(bytes.as_ptr(), options, keeper)?;
            buffer.as_ptr().map(|_| buffer)
        };
        Self::new(py, device.sibling(device.call(py, make)?), Some(&array))
    }

    fn layout<'py>(
        &self,
        py: Python<'py>,
        length: usize,
        dtype: Option<DType<'py>>,
        shape: Option<Shape<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let made_from = self.1.as_ref().map(|(dtype, shape)| (dtype, shape));
        arrays(py)?.call_method1(intern!(py, "layout"), (length, dtype, shape, made_from))
    }
}

#[pymethods]
impl Buffer {
    /// An array that views its memory and keeps it alive. Touching what committed work may still use is a `hazard`.
    #[pyo3(signature = (dtype = None, shape = None))]
    fn contents<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<DType<'py>>,
        shape: Option<Shape<'py>>,
    ) -> PyResult<Array<'py>> {
        let (py, buffer) = (this.py(), this.get());
        let layout = buffer.layout(py, buffer.0.length(), dtype, shape)?;
        let start = buffer.0.call(py, |buffer| buffer.as_ptr().map(Start))?;
        let contents = Contents { buffer: this.clone().unbind(), start };
        let view = arrays(py)?.call_method1(intern!(py, "view"), (contents, layout))?;
        // A view of plain numbers may only be a way to look at the bytes.
        if !view.getattr(intern!(py, "dtype"))?.getattr(intern!(py, "names"))?.is_none() {
            let length = view.getattr(intern!(py, "nbytes"))?.extract()?;
            buffer.0.set_host_type(host_type::of_array(&view)?, 0..length);
        }
        Ok(view)
    }

    /// A copy, from the byte `offset` on. Reading what committed work may still write is a `hazard`.
    #[pyo3(signature = (dtype = None, shape = None, *, offset = 0))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<DType<'py>>,
        shape: Option<Shape<'py>>,
        offset: usize,
    ) -> PyResult<Array<'py>> {
        let layout = self.layout(py, self.0.length().saturating_sub(offset), dtype, shape)?;
        let size: usize = arrays(py)?.call_method1(intern!(py, "size"), (&layout,))?.extract()?;
        let bytes = self.0.call(py, |buffer| buffer.read(offset..offset + size))?;
        arrays(py)?.call_method1(intern!(py, "view"), (PyByteArray::new(py, &bytes), layout))
    }

    /// Copies an array in, from the byte `offset` on. Writing what committed work may still use is a `hazard`.
    #[pyo3(signature = (bytes, offset = 0))]
    fn write(&self, py: Python<'_>, bytes: TypedData, offset: usize) -> PyResult<()> {
        self.0.call(py, |buffer| buffer.write(offset, &bytes.0))?;
        self.0.set_host_type(bytes.1, offset..offset + bytes.0.len());
        Ok(())
    }

    /// Makes all its bytes count as never written, as those of a buffer from a framework's pool are.
    fn mark_uninitialized(&self, py: Python<'_>) {
        py.detach(|| self.0.mark_uninitialized());
    }

    fn make_texture<'py>(
        &self,
        py: Python<'py>,
        descriptor: &TextureDescriptor,
        offset: usize,
        bytes_per_row: usize,
    ) -> PyResult<Bound<'py, Texture>> {
        let texture = self.0.call(py, |buffer| buffer.make_texture(&descriptor.0, offset, bytes_per_row))?;
        Texture::object(py, self.0.sibling(texture))
    }

    fn __repr__(&self) -> String {
        let label = self.0.label().map(|label| format!(" `{label}`")).unwrap_or_default();
        format!("<Buffer{label} of {} bytes>", self.0.length())
    }
}

struct Start(NonNull<u8>);

// SAFETY: the pointer is never followed here, only handed to Python.
unsafe impl Send for Start {}
// SAFETY: as above.
unsafe impl Sync for Start {}

/// The base of an array that views a buffer.
#[pyclass(frozen, module = "metal_assay._native")]
struct Contents {
    buffer: Py<Buffer>,
    start: Start,
}

#[pymethods]
impl Contents {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let (start, length) = (this.get().start.0.as_ptr(), this.get().buffer.get().0.length());
        // SAFETY: Python passes a view to fill. The view holds `this`, and so the buffer whose memory this is.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start.cast(), length as _, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
