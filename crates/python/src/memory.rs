//! Buffers over the memory of one dispatch's arrays: shared where that is safe, and otherwise copied in and back.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{mem, slice};

use metal_assay::{Buffer, Device, Error, HostType, Output, ResourceOptions};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::unwritten::Unwritten;
use crate::values::Array;

const SHARING_ALIGNMENT: usize = 8;
const LARGEST_VECTOR: usize = 32;

/// Holds each [`Memory`] of a dispatch, which is still queued if Ctrl-C ends the wait for it.
pub type Keeper = Arc<dyn Send + Sync>;

/// The bytes that one argument may reach.
#[pyclass(frozen, module = "metal_assay._native")]
pub struct Memory {
    name: String,
    bytes: Range<usize>,
    /// Where the kernel's pointer points.
    address: usize,
    is_writable: bool,
    /// Whether using a byte before the kernel writes it is a finding.
    is_unwritten: bool,
    /// Which bytes are unwritten, for a storage that other dispatches and the host may have written in part.
    unwritten: Option<Py<Unwritten>>,
    output: Option<Output>,
    host_type: Option<Arc<HostType>>,
    /// Keeps the bytes in place.
    _owner: Py<PyAny>,
}

#[pymethods]
impl Memory {
    /// From a NumPy array's lowest element to its highest, whatever its strides.
    #[new]
    fn new(name: String, array: Array<'_>) -> PyResult<Self> {
        // SAFETY: the thread is attached. A view that was filled has a length and a stride for each axis, and is
        // released once. NumPy's memory stays in place for as long as the array is referenced.
        let (bytes, address, is_writable) = unsafe {
            let mut view: ffi::Py_buffer = mem::zeroed();
            if ffi::PyObject_GetBuffer(array.as_ptr(), &mut view, ffi::PyBUF_STRIDES) != 0 {
                return Err(PyErr::fetch(array.py()));
            }
            let address = view.buf.expose_provenance();
            let mut bytes = address..address;
            if view.len > 0 {
                bytes.end += view.itemsize as usize;
                for axis in 0..view.ndim as usize {
                    let reach = (*view.shape.add(axis) - 1) * *view.strides.add(axis);
                    let end = if reach < 0 { &mut bytes.start } else { &mut bytes.end };
                    *end = end.wrapping_add_signed(reach);
                }
            }
            let is_writable = view.readonly == 0;
            ffi::PyBuffer_Release(&mut view);
            (bytes, address, is_writable)
        };
        Ok(Self {
            name,
            bytes,
            address,
            is_writable,
            is_unwritten: false,
            unwritten: None,
            output: None,
            host_type: None,
            _owner: array.unbind(),
        })
    }

    /// The memory of a new, contiguous array, which has no values yet. Each of its bytes is set to `filler`.
    #[staticmethod]
    fn of_output(name: String, array: Array<'_>, filler: u8) -> PyResult<Self> {
        let memory = Self { is_unwritten: true, output: Some(Output::Empty), ..Self::new(name, array)? };
        if memory.is_writable && !memory.bytes.is_empty() {
            // SAFETY: the array holds these bytes, and no Python code runs meanwhile.
            unsafe { (*host(&memory.bytes)).fill(filler) };
        }
        Ok(memory)
    }

    /// The memory of a new array which has an initial value, so that the kernel may write any part of it.
    #[staticmethod]
    fn of_filled_output(name: String, array: Array<'_>) -> PyResult<Self> {
        Ok(Self { output: Some(Output::Filled), ..Self::new(name, array)? })
    }

    /// The memory of a contiguous array with a structured type, which is compared with the kernel's.
    #[staticmethod]
    fn of_structures(name: String, array: Array<'_>) -> PyResult<Self> {
        Ok(Self { host_type: crate::host_type::of_array(&array)?, ..Self::new(name, array)? })
    }

    /// Writable bytes of a PyTorch storage, which has no buffer protocol.
    #[staticmethod]
    fn of_storage(
        name: String,
        storage: Py<PyAny>,
        start: usize,
        length: usize,
        address: usize,
        unwritten: Option<Py<Unwritten>>,
    ) -> Self {
        Self {
            name,
            bytes: start..start + length,
            address,
            is_writable: true,
            is_unwritten: false,
            unwritten,
            output: None,
            host_type: None,
            _owner: storage,
        }
    }
}

/// Arguments that overlap. They get one buffer, so that races between them are seen.
struct Region<'a> {
    bytes: Range<usize>,
    parts: Vec<&'a Memory>,
    buffer: Buffer,
    is_copy: bool,
}

impl<'a> Region<'a> {
    fn new(device: &Device, bytes: Range<usize>, parts: Vec<&'a Memory>, keeper: &Keeper) -> Result<Self, Error> {
        let options = ResourceOptions::default();
        let is_shared = bytes.start.is_multiple_of(SHARING_ALIGNMENT) && parts.iter().all(|part| part.is_writable);
        let buffer = match NonNull::new(host(&bytes)).filter(|_| !bytes.is_empty()) {
            // A binding must hold one element. Using what is read from this one is a finding.
            None => device.make_buffer_with_options(LARGEST_VECTOR, options)?,
            // SAFETY: the keeper holds the parts, which keep the bytes in place. As in NumPy, no other thread may
            // touch an array while native code works on it.
            Some(host) if is_shared => unsafe {
                device.make_unwatched_buffer_with_bytes_no_copy(host, options, keeper.clone())?
            },
            // SAFETY: as above.
            Some(host) => device.make_buffer_with_data_and_options(unsafe { host.as_ref() }, options)?,
        };
        buffer.mark_as_array();
        if bytes.is_empty() || parts.iter().any(|part| part.is_unwritten) {
            buffer.mark_uninitialized();
        }
        if let [part] = parts[..]
            && !bytes.is_empty()
        {
            part.output.inspect(|&output| buffer.mark_as_output(output));
            buffer.set_host_type(part.host_type.clone(), 0..bytes.len());
        }
        match parts[..] {
            [part] => buffer.set_label(&part.name),
            _ => buffer.set_label(&parts.iter().map(|part| &*part.name).collect::<Vec<_>>().join(" and ")),
        }
        let region = Self { is_copy: !is_shared && !bytes.is_empty(), bytes, parts, buffer };
        if let Some(unwritten) = region.unwritten() {
            // SAFETY: as above.
            unwritten.before_dispatch(&region.buffer, unsafe { &*host(&region.bytes) });
        }
        Ok(region)
    }

    fn unwritten(&self) -> Option<&'a Unwritten> {
        let mut whole = self.parts.iter().filter(|part| part.bytes == self.bytes);
        whole.find_map(|part| part.unwritten.as_ref()).map(Py::get)
    }

    /// Only changed bytes are stored, as those between the elements of an array may not be ours.
    fn copy_back(&self) -> Result<(), Error> {
        let original = host(&self.bytes);
        // SAFETY: the buffer is this long, and no kernel runs on it any more.
        let result = unsafe { slice::from_raw_parts(self.buffer.as_ptr()?.as_ptr(), self.bytes.len()) };
        // SAFETY: as in `new`.
        if result == unsafe { &*original } {
            return Ok(());
        }
        for (at, &byte) in result.iter().enumerate() {
            let place = original.cast::<u8>().wrapping_add(at);
            // SAFETY: as in `new`.
            if unsafe { *place } != byte {
                let holders = self.parts.iter().filter(|part| part.bytes.contains(&(self.bytes.start + at)));
                match holders.max_by_key(|part| part.is_writable) {
                    Some(part) if !part.is_writable => return Err(Error::Usage(written_read_only(&part.name))),
                    // SAFETY: as in `new`, and an array that is writable holds this byte.
                    _ => unsafe { *place = byte },
                }
            }
        }
        Ok(())
    }
}

/// The buffers of one dispatch.
pub struct Buffers<'a>(Vec<Region<'a>>);

impl<'a> Buffers<'a> {
    pub fn new(device: &Device, mut memories: Vec<&'a Memory>, keeper: &Keeper) -> Result<Self, Error> {
        memories.sort_by_key(|memory| (memory.bytes.is_empty(), memory.bytes.start));
        let mut overlaps: Vec<(Range<usize>, Vec<&Memory>)> = Vec::new();
        for memory in memories {
            match overlaps.last_mut() {
                Some((bytes, parts)) if memory.bytes.start < bytes.end && !memory.bytes.is_empty() => {
                    bytes.end = bytes.end.max(memory.bytes.end);
                    parts.push(memory);
                }
                _ => overlaps.push((memory.bytes.clone(), vec![memory])),
            }
        }
        overlaps
            .into_iter()
            .map(|(bytes, parts)| Region::new(device, bytes, parts, keeper))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// The buffer and the offset to bind.
    pub fn place(&self, memory: &Memory) -> (&Buffer, usize) {
        let holds = |region: &&Region<'_>| region.parts.iter().any(|&part| ptr::eq(part, memory));
        let region = self.0.iter().find(holds).expect("every memory of the dispatch has a region");
        (&region.buffer, memory.address - region.bytes.start)
    }

    /// Hands over what the kernel wrote to copies, and which bytes it left unwritten.
    pub fn copy_back(&self, device: &Device) -> Result<(), Error> {
        for region in &self.0 {
            region.unwritten().inspect(|unwritten| unwritten.after_dispatch(device, &region.buffer));
        }
        self.0.iter().filter(|region| region.is_copy).try_for_each(Region::copy_back)
    }
}

/// What is wrong with a kernel that changes an array which cannot take that.
#[pyfunction]
pub fn written_read_only(name: &str) -> String {
    format!("the kernel wrote to `{name}`, but that array is read-only or broadcast: pass a `.copy()`")
}

pub fn host(bytes: &Range<usize>) -> *mut [u8] {
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(bytes.start), bytes.len())
}
