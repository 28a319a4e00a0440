//! Which bytes of a PyTorch storage nothing has written, from one dispatch to the next.

use std::sync::{Mutex, MutexGuard, PoisonError};

use metal_assay::filler::{fill, still_unwritten};
use metal_assay::{Buffer, ByteSet, Device, Finding, Output};
use pyo3::prelude::*;

use crate::call::Handle;

/// The bytes of one storage that were unwritten when it was last bound.
#[pyclass(frozen, module = "metal_assay._native")]
pub struct Unwritten {
    bytes: Mutex<ByteSet>,
    /// What to report if they are read: the last kernel to write the storage left them out.
    uncovered: Mutex<Option<(Device, Finding)>>,
}

#[pymethods]
impl Unwritten {
    /// All of a new storage, which is filled with the pattern.
    #[new]
    fn new(start: usize, length: usize) -> Self {
        if length > 0 {
            // SAFETY: the caller holds a storage of these bytes that nothing else has seen yet.
            fill(unsafe { &mut *crate::memory::host(&(start..start + length)) });
        }
        Self { bytes: Mutex::new((0..length as u64).into()), uncovered: Mutex::default() }
    }

    /// Whether a kernel has written a part of the storage, and that is not reported yet.
    #[getter]
    fn is_incomplete(&self) -> bool {
        self.uncovered().is_some()
    }

    /// Reports that kernel if PyTorch reads unwritten bytes, from `first` to `end` of the storage at `start`.
    fn check_read(&self, py: Python<'_>, start: usize, length: usize, first: u64, end: u64) -> PyResult<()> {
        let known = self.bytes().intersection(&(first..end.min(length as u64)).into());
        if known.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller holds a storage of these bytes, and no Python code runs meanwhile.
        let contents = unsafe { &*crate::memory::host(&(start..start + length)) };
        if still_unwritten(known, contents).is_empty() {
            return Ok(());
        }
        let Some((device, finding)) = self.uncovered().take() else { return Ok(()) };
        let finding = finding.at(crate::call::access_site(), "they are read here");
        Handle::new(&device, ()).check(py, |()| device.add_finding(finding))
    }
}

impl Unwritten {
    fn bytes(&self) -> MutexGuard<'_, ByteSet> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn uncovered(&self) -> MutexGuard<'_, Option<(Device, Finding)>> {
        self.uncovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the buffer over the storage, which holds `contents` now.
    pub fn before_dispatch(&self, buffer: &Buffer, contents: &[u8]) {
        let known = self.bytes().intersection(&(0..contents.len() as u64).into());
        if !known.is_empty() {
            buffer.set_unwritten(still_unwritten(known, contents));
            buffer.mark_as_output(Output::Shared);
        }
    }

    pub fn after_dispatch(&self, device: &Device, buffer: &Buffer) {
        let left = buffer.unwritten();
        // A kernel that only reads the storage leaves the last writer's finding in place.
        match buffer.take_uncovered() {
            Some(finding) => *self.uncovered() = Some((device.clone(), finding)),
            None if left.is_empty() => *self.uncovered() = None,
            None => {}
        }
        *self.bytes() = left;
    }
}
