//! `assay run`: a job file becomes resources and host calls. All of it is read before any of it runs.

mod bindings;
mod buffers;
mod dispatch;
mod expect;
mod export;
mod file;
mod linking;
mod node;
mod pattern;
mod resources;
mod samplers;
mod steps;
mod tensors;
mod texture_data;
mod textures;
mod typed;

use std::path::{Path, PathBuf};

use dispatch::Kernels;
use expect::Expectation;
pub use export::{export, transcript};
use file::JobFile;
use linking::Libraries;
use metal_assay::{
    CompileOptions, Device, FpContract, MathFloatingPointFunctions, MathMode, Options, Profile, Severity,
};
pub use node::Node;
use node::{Mistake, Name, Table};
use resources::{Handles, Resources};
use toml::de::DeValue;
pub use typed::{encode_constant, find_constant};

use crate::args::{self, Run};
use crate::failure::{Failure, unless_findings};
use crate::output::Output;
use crate::progress::Progress;
use crate::traces;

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
    libraries: Libraries<'a>,
    resources: Resources<'a>,
}

pub fn run(arguments: &Run) -> Result<u8, Failure> {
    let output = Output::new(&arguments.output, arguments.options.coverage.as_deref())?;
    let options = |own| args::apply(own, arguments.options.given(&arguments.output));
    let (device, outcome) = run_file(&arguments.job, options, arguments.save.as_deref())?;
    let report = device.report();
    output.finish(&report, outcome.and(traces::print(device.options(), &report)))
}

/// `options` overrides those of the job. The device has what was found, even if the job ended early.
pub fn run_file(
    path: &Path,
    options: impl FnOnce(Options) -> Result<Options, Failure>,
    save: Option<&Path>,
) -> Result<(Device, Result<(), Failure>), Failure> {
    with_plan(path, options, Handles::Real, |plan| {
        plan.run()?;
        save.map_or(Ok(()), |directory| plan.job.resources.save(directory).map_err(Stop::Failure))
    })
}

/// A job that has been read, and whose pipelines have been made.
struct Plan<'a> {
    job: &'a Job<'a>,
    root: &'a Table<'a>,
    sources: Vec<PathBuf>,
    options: CompileOptions,
    steps: Vec<steps::Submission>,
    expectations: Vec<Expectation<'a>>,
    kernels: Kernels,
}

impl Plan<'_> {
    fn run(&self) -> Result<(), Stop> {
        steps::run(self.job, &self.steps)?;
        let findings = self.job.device.report().findings;
        let culprit = findings.iter().find(|finding| finding.is_error()).or(findings.first()).map(|found| found.kind);
        // Where a kernel could not be made, differences would only bury the reason.
        for expectation in self.expectations.iter().filter(|_| self.kernels.all_were_made()) {
            expectation.mismatch(self.job, culprit)?.into_iter().for_each(|found| self.job.device.add_finding(found));
        }
        Ok(())
    }
}

fn with_plan(
    path: &Path,
    options: impl FnOnce(Options) -> Result<Options, Failure>,
    handles: Handles,
    then: impl FnOnce(&Plan<'_>) -> Result<(), Stop>,
) -> Result<(Device, Result<(), Failure>), Failure> {
    let file = &JobFile::read(path)?;
    let document = file.parse().map_err(|mistake| file.blame(mistake))?;
    let root = &Table::new(&document, 0..0);
    let own = root.allow(KEYS).and_then(|()| device_options(root)).map_err(|mistake| file.blame(mistake))?;
    let mut options = options(own)?;
    if let Some(element) = &mut options.trace_element {
        element.size = buffers::element_size(file, root, &element.name);
    }
    let device = &Device::new(options)?;

    let progress = Progress::start(device);
    progress.set(format!("running {}", path.display()));
    let execute = || {
        let sources = file.existing_paths(root.require("source")?)?;
        let mut options = compile_options(file, root)?;
        let libraries = Libraries::make(file, device, root, &options)?;
        options.libraries = libraries.named(root, "link")?;
        let job = &Job { file, device, libraries, resources: Resources::make(file, device, root, handles)? };
        let expectations = root.each("expect", |name, node| Expectation::read(job, name, node))?;
        let mut kernels = Kernels::new(unless_findings(device.make_library_from_files(&sources, &options))?);
        let steps = steps::read(job, &mut kernels, root)?;
        then(&Plan { job, root, sources, options, steps, expectations, kernels })
    };
    let outcome = execute().or_else(|stop| match stop {
        Stop::Mistake(mistake) => Err(file.blame(mistake)),
        Stop::Host(error) => Ok(unless_findings::<()>(Err(error)).map(drop)?),
        Stop::Failure(failure) => Err(failure),
    });
    Ok((device.clone(), outcome))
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
