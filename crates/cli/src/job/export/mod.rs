//! `assay export`: a job as an Objective-C program that needs only a Mac's command-line tools.

mod program;
mod sources;

use std::fmt::Write;
use std::path::Path;

use metal_assay::{Options, Profile};

use super::buffers::TypedBuffer;
use super::resources::{Handles, Resource};
use super::steps::Call;
use super::{Plan, Stop, with_plan};
use crate::data::numbers;
use crate::failure::Failure;
use crate::output;

/// A job without expectations prints its buffers of up to this many elements.
const MAX_SHOWN: u64 = 256;

pub fn export(job: &Path, file: Option<&Path>) -> Result<u8, Failure> {
    if let Some(file) = file.filter(|file| file.extension().is_none_or(|end| end != "m")) {
        return Err(Failure::usage(format!("the program is Objective-C, so end the name {} in .m", file.display())));
    }
    let mut text = None;
    let write = |plan: &Plan<'_>| {
        text = plan.kernels.all_were_made().then(|| program::write(plan)).transpose()?;
        Ok(())
    };
    let (device, outcome) = with_plan(job, Ok, Handles::Marked, write)?;
    outcome?;
    // The values of its arguments are laid out by the kernel's reflection.
    let Some(text) = text else {
        output::to_stderr(&device.report().to_human(true));
        return Ok(1);
    };
    file.map_or_else(
        || output::to_stdout(&text),
        |file| output::write_file(file, |out| out.write_all(text.as_bytes())),
    )?;
    Ok(0)
}

/// The lines that the program of a job would print on a device, by assay's model of that.
pub fn transcript(job: &Path, device: &'static Profile) -> Result<String, Failure> {
    let mut text = format!("threadgroup memory: {}\n", device.limits.max_threadgroup_memory_length);
    let mut is_made = false;
    let run = |plan: &Plan<'_>| -> Result<(), Stop> {
        plan.run()?;
        is_made = plan.kernels.all_were_made();
        let _ =
            writeln!(text, "functions: {}", plan.kernels.library.as_ref().map_or(0, |it| it.function_names().len()));
        for step in plan.steps.iter().flat_map(|submission| &submission.steps) {
            if let Call::Dispatch(dispatch) = &step.call {
                let (name, state) = (&dispatch.pipeline.kernel.name, &dispatch.pipeline.state);
                let _ = writeln!(text, "threads of {name}: {}", state.max_total_threads_per_threadgroup());
            }
        }
        for expectation in plan.expectations.iter().filter(|_| is_made) {
            let verdict = if expectation.mismatch(plan.job, None)?.is_some() { "differs" } else { "holds" };
            let _ = writeln!(text, "expectation of {}: {verdict}", expectation.name.text);
        }
        for (name, buffer) in shown(plan).filter(|_| is_made) {
            let bytes = buffer.buffer.to_vec();
            let values =
                String::from_iter(numbers(buffer.scalar, &bytes).map(|number| format!(" {}", number.as_f64())));
            let _ = writeln!(text, "values of {name}:{values}");
        }
        Ok(())
    };
    with_plan(job, |own| Ok(Options { device, ..own }), Handles::Real, run)?.1?;
    Ok(if is_made { text } else { text + "failure: the kernels cannot be made\n" })
}

fn shown<'a>(plan: &'a Plan<'_>) -> impl Iterator<Item = (&'a str, &'a TypedBuffer)> {
    plan.job.resources.all.iter().filter(|_| plan.expectations.is_empty()).filter_map(|(name, resource)| match resource
    {
        Resource::Buffer(typed) if typed.shape.iter().product::<u64>() <= MAX_SHOWN => Some((*name, typed)),
        _ => None,
    })
}

/// Bytes as string literals of C. A new one starts after each newline, and where one has grown long.
fn literal(bytes: &[u8]) -> String {
    let (mut text, mut start) = (String::from('"'), 0);
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' | b'?' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => drop(write!(text, "\\{byte:03o}")),
        }
        if index + 1 < bytes.len() && (byte == b'\n' || text.len() - start > 1000) {
            text += "\"\n        \"";
            start = text.len();
        }
    }
    text + "\""
}
