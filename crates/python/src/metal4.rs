//! The commits of Metal 4, and the block of its encoder.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{Handle, call_handler};
use crate::generated::{Metal4CommandBuffer, Metal4CommandQueue, Metal4CommitFeedback, Metal4ComputeCommandEncoder};
use crate::values::{FeedbackHandler, Findings};

#[pymethods]
impl Metal4CommandQueue {
    /// Raises `KernelError` if encoding the commands found errors, or running them did. They may wait for an event.
    #[pyo3(signature = (command_buffers, *, feedback_handler = None))]
    fn commit(
        &self,
        py: Python<'_>,
        command_buffers: Vec<Py<Metal4CommandBuffer>>,
        feedback_handler: Option<FeedbackHandler>,
    ) -> PyResult<Metal4CommitFeedback> {
        let all = Vec::from_iter(command_buffers.iter().map(|commands| (*commands.get().0).clone()));
        let device = self.0.device().clone();
        let feedback = self.0.run(py, |queue| {
            let feedback = match feedback_handler {
                Some(handler) => queue.commit_with_feedback_handler(&all, move |feedback| {
                    call_handler(handler, |handler| {
                        handler.call1((Metal4CommitFeedback(Handle::new(&device, feedback)),))
                    })
                }),
                None => queue.commit(&all),
            }?;
            feedback.check().map(|()| feedback)
        })?;
        Ok(Metal4CommitFeedback(self.0.sibling(feedback)))
    }
}

#[pymethods]
impl Metal4CommitFeedback {
    /// What encoding and running the commands has found so far, warnings and notes included.
    #[getter]
    fn findings(&self, py: Python<'_>) -> PyResult<Findings> {
        self.0.findings(py, (*self.0).findings())
    }
}

#[pymethods]
impl Metal4ComputeCommandEncoder {
    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&self, exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.end_encoding(exception.py())
    }
}
