//! Prints the traces that the options ask for. One that is missing must not be so silently.

use metal_assay::{Options, Report};

use crate::failure::Failure;
use crate::output;

pub fn print(options: &Options, report: &Report) -> Result<(), Failure> {
    output::to_stderr(&report.traces_to_human());
    // An error may be why the dispatch never ran.
    if report.has_errors() && report.dispatches.is_empty() || report.unmatched_kernel().is_some() {
        return Ok(());
    }
    let of_kernels = options.kernel.as_ref().map(|glob| format!(" of `--kernel {glob}`")).unwrap_or_default();
    let among =
        |all: &str| options.dispatch.map_or_else(|| all.into(), |number| format!("dispatch {number}")) + &of_kernels;
    let lacks = |of_element: bool| report.traces.iter().all(|trace| trace.element.is_some() != of_element);
    if let Some([x, y, z]) = options.trace_thread.filter(|_| lacks(false)) {
        return Err(Failure::usage(format!(
            "thread ({x}, {y}, {z}) is outside the grid of {}, so nothing was traced; \
             `--trace-thread` takes a `thread_position_in_grid`, counted from 0",
            among("every dispatch")
        )));
    }
    options.trace_element.as_ref().filter(|_| lacks(true)).map_or(Ok(()), |element| {
        Err(Failure::usage(format!(
            "`{element}` was not written by {}, so nothing was traced; \
             `--trace-element` takes the name of a buffer or of a kernel's argument, and an index from 0",
            among("any dispatch")
        )))
    })
}
