//! `assay run`: a job file becomes resources and host calls. All of it is read before any of it runs.

mod bindings;
mod buffers;
mod dispatch;
mod expect;
mod file;
mod linking;
mod node;
mod resources;
mod samplers;
mod steps;
mod tensors;
mod texture_data;
mod textures;
mod typed;

use std::path::Path;

use dispatch::Kernels;
use expect::Expectation;
use file::JobFile;
use linking::Libraries;
use metal_assay::{
    CompileOptions, Device, FpContract, MathFloatingPointFunctions, MathMode, Options, Profile, Report, Severity,
};
pub use node::Node;
use node::{Mistake, Name, Table};
use resources::Resources;
use toml::de::DeValue;
pub use typed::{encode_constant, find_constant};

use crate::args::{self, Run};
use crate::failure::{Failure, unless_findings};
use crate::output::{self, Output};
use crate::progress::Progress;

const KEYS: &[&str] = &[
    "source",
    "device",
    "include",
    "defines",
    "math",
    "math_functions",
    "fp_contract",
    "std",
    "libraries",
    "link",
    "buffers",
    "textures",
    "samplers",
    "tables",
    "step",
    "expect",
];

/// What ends a job early.
enum Stop {
    Mistake(Mistake),
    Host(metal_assay::Error),
    Failure(Failure),
}

impl From<Mistake> for Stop {
    fn from(mistake: Mistake) -> Self {
        Self::Mistake(mistake)
    }
}

impl From<metal_assay::Error> for Stop {
    fn from(error: metal_assay::Error) -> Self {
        Self::Host(error)
    }
}

/// What the steps of a job refer to.
struct Job<'a> {
    file: &'a JobFile<'a>,
    device: &'a Device,
    progress: &'a Progress,
    libraries: Libraries<'a>,
    resources: Resources<'a>,
}

pub fn run(arguments: &Run) -> Result<u8, Failure> {
    let output = Output::new(&arguments.output)?;
    let file = JobFile::read(&arguments.job)?;
    let document = file.parse().map_err(|mistake| file.blame(mistake))?;
    let root = Table::new(&document, 0..0);
    let options = root.allow(KEYS).and_then(|()| device_options(&root)).map_err(|mistake| file.blame(mistake))?;
    let device = Device::new(args::apply(options, arguments.options.given())?)?;

    let progress = Progress::start(&device);
    progress.set(format!("running {}", arguments.job.display()));
    let outcome = execute(&file, &root, &device, &progress, arguments.save.as_deref()).or_else(|stop| match stop {
        Stop::Mistake(mistake) => Err(file.blame(mistake)),
        Stop::Host(error) => Ok(unless_findings::<()>(Err(error)).map(drop)?),
        Stop::Failure(failure) => Err(failure),
    });
    drop(progress);
    let report = device.report();
    output::to_stderr(&report.traces_to_human());
    output.finish(&report, outcome.and_then(|()| check_traced(device.options(), &report)))
}

/// A trace that was asked for must not be silently missing.
fn check_traced(options: &Options, report: &Report) -> Result<(), Failure> {
    // An error may be why the dispatch never ran.
    let is_explained = !report.traces.is_empty()
        || report.has_errors() && report.dispatches.is_empty()
        || report.unmatched_kernel().is_some();
    let Some([x, y, z]) = options.trace_thread.filter(|_| !is_explained) else { return Ok(()) };
    let of_kernels = options.kernel.as_ref().map(|glob| format!(" of `--kernel {glob}`")).unwrap_or_default();
    Err(Failure::usage(format!(
        "thread ({x}, {y}, {z}) is outside the grid of every dispatch{of_kernels}, so nothing was traced; \
         `--trace-thread` takes a `thread_position_in_grid`, counted from 0"
    )))
}

fn execute(
    file: &JobFile,
    root: &Table,
    device: &Device,
    progress: &Progress,
    save: Option<&Path>,
) -> Result<(), Stop> {
    let sources = file.existing_paths(root.require("source")?)?;
    let mut options = compile_options(file, root)?;
    let libraries = Libraries::make(file, device, root, &options)?;
    options.libraries = libraries.named(root, "link")?;
    let job = Job { file, device, progress, libraries, resources: Resources::make(file, device, root)? };
    let expectations = root.each("expect", |name, node| Expectation::read(&job, name, node))?;

    let mut kernels = Kernels::new(unless_findings(device.make_library_from_files(&sources, &options))?);
    let steps = steps::read(&job, &mut kernels, root)?;
    steps::run(&job, &steps)?;
    // Where a kernel could not be made, differences would only bury the reason.
    if kernels.all_were_made() {
        let findings = device.report().findings;
        let culprit = findings.iter().find(|finding| finding.is_error()).or(findings.first()).map(|found| found.kind);
        for expectation in &expectations {
            expectation.mismatch(file, culprit)?.into_iter().for_each(|found| device.add_finding(found));
        }
    }
    save.map_or(Ok(()), |directory| job.resources.save(directory).map_err(Stop::Failure))
}

fn device_options(root: &Table) -> node::Result<Options> {
    let profiles = Profile::ALL.iter().map(|profile| (profile.name, profile));
    let profile = root.optional("device", |node| node.name()?.keyword("device", profiles))?;
    Ok(Options { device: profile.unwrap_or_default(), uncovered: Severity::Warning, ..Options::default() })
}

fn compile_options(file: &JobFile, root: &Table) -> node::Result<CompileOptions> {
    let modes = [("fast", MathMode::Fast), ("relaxed", MathMode::Relaxed), ("safe", MathMode::Safe)];
    let math = root.choice("math", "math mode", &modes)?.unwrap_or_default();
    let sets = [("fast", MathFloatingPointFunctions::Fast), ("precise", MathFloatingPointFunctions::Precise)];
    let usual = sets[usize::from(math == MathMode::Safe)].1;
    let contracts = [("on", FpContract::On), ("off", FpContract::Off)];
    let version = |node: Node| node.name()?.text.parse().map_err(|_| node.expected("a version such as `metal3.1`"));
    Ok(CompileOptions {
        include: root.optional("include", |node| file.existing_paths(node))?.unwrap_or_default(),
        defines: root.each("defines", define)?,
        math,
        math_functions: root.choice("math_functions", "set of math functions", &sets)?.unwrap_or(usual),
        fp_contract: root.choice("fp_contract", "setting", &contracts)?.unwrap_or_default(),
        language_version: root.optional("std", version)?,
        ..CompileOptions::default()
    })
}

fn define(name: Name, node: Node) -> node::Result<(String, String)> {
    let value = match node.value() {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(_) | DeValue::Boolean(_) | DeValue::Float(_) => node.number()?.to_string(),
        _ => return Err(node.expected("a number, a string or a boolean")),
    };
    Ok((name.text.into(), value))
}
