//! `assay check`.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread;

use assay_report::{counted, normalized, suggest};
use metal_assay::{CheckOptions, CompileOptions, Device, FunctionConstant, FunctionConstantValues, Library, Options};
use parking_lot::Mutex;
use toml::de::DeValue;

use crate::args::{self, Check};
use crate::failure::{Failure, unless_findings};
use crate::job::{Node, encode_constant, find_constant};
use crate::native::xcode;
use crate::output::Output;
use crate::progress::Progress;

pub fn run(mut arguments: Check) -> Result<u8, Failure> {
    let details = CheckOptions { registers: arguments.registers, all_devices: arguments.device.take_all_devices() };
    let output = Output::new(&arguments.output, None)?;
    let device = Device::new(args::apply(Options::default(), arguments.device.given())?)?;
    let files = files(&arguments)?;
    let constants = arguments.constants.iter().map(|text| split_constant(text)).collect::<Result<Vec<_>, _>>()?;

    // One file that assay cannot take must not hide the findings in the others.
    let (mut sources, mut declared, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let progress = Progress::start(&device);
    for (file, options) in &files {
        progress.set(format!("reading {}", file.display()));
        match Source::open(&device, file, options, &constants, &mut declared) {
            Ok(source) => sources.extend(source),
            Err(failure) => failures.push(failure),
        }
    }
    progress.set(format!("compiling {}", counted(sources.len() as u64, "file")));
    compile(&sources, device.options().threads);
    for (source, number) in sources.iter().zip(1..) {
        progress.set(format!("checking file {number} of {}, {}", sources.len(), source.file.display()));
        failures.extend(source.check(details, &sources).err());
    }
    drop(progress);
    let report = device.report();
    // A file that does not compile may be the one that has the constant.
    let failure = failures.into_iter().reduce(Failure::and);
    let failure = failure.or_else(|| undeclared(&constants, &declared).filter(|_| !report.has_errors()));
    output.finish(&report, failure.map_or(Ok(()), Err))
}

/// Each file with its options. Those of the command line go over those of an Xcode project.
fn files(arguments: &Check) -> Result<Vec<(PathBuf, CompileOptions)>, Failure> {
    let mut files = Vec::new();
    for path in &arguments.files {
        if xcode::is_project(path) {
            files.extend(xcode::kernel_sources(path)?);
        } else {
            files.push((path.clone(), CompileOptions::default()));
        }
    }
    for (_, options) in &mut files {
        options.include.splice(..0, arguments.include.iter().cloned());
        options.language_version = arguments.std.or(options.language_version);
        arguments.defines.iter().for_each(|definition| options.define(definition));
    }
    Ok(files)
}

/// Runs clang on several files at once. The engine spreads the kernels of each over the threads by itself.
fn compile(sources: &[Source], threads: Option<NonZeroUsize>) {
    /// As much as the main thread has.
    const STACK: usize = 8 << 20;
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let waiting = Mutex::new(sources.iter());
    let work = || std::iter::from_fn(|| waiting.lock().next()).for_each(|source| source.library.compile_for_check());
    thread::scope(|scope| {
        for _ in 1..threads.min(sources.len()) {
            // The others do the share of a thread that cannot be started.
            let _ = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        }
        work();
    });
}

fn split_constant(text: &str) -> Result<(&str, &str), Failure> {
    text.split_once('=').ok_or_else(|| Failure::usage(format!("`--constant {text}` needs a value, as in `{text}=1`")))
}

/// A file as a library of its own, so that unrelated files may use the same names.
struct Source<'a> {
    file: &'a Path,
    directory: PathBuf,
    library: Library,
    values: FunctionConstantValues,
}

impl<'a> Source<'a> {
    /// Adds the file's function constants to `declared`. `None` if it has errors.
    fn open(
        device: &Device,
        file: &'a Path,
        options: &CompileOptions,
        constants: &[(&str, &str)],
        declared: &mut Vec<FunctionConstant>,
    ) -> Result<Option<Self>, Failure> {
        let Some(library) = unless_findings(device.make_library_from_files(&[file], options))? else { return Ok(None) };
        let mut values = FunctionConstantValues::new();
        if !constants.is_empty() {
            let Some(own) = unless_findings(library.function_constants())? else { return Ok(None) };
            for &(key, text) in constants {
                let Some(constant) = find_constant(&own, key) else { continue };
                let wrong = |why: &str| Failure::usage(format!("`--constant {key}={text}`: {why}"));
                let value =
                    DeValue::parse(text).map_err(|_| wrong("expected a number, `true`, `false` or `[x, y, …]`"))?;
                let bytes = encode_constant(Node(&value), constant).map_err(|mistake| wrong(&mistake.message))?;
                // In a binary library, kernels from different sources may use one index for different constants.
                values.set_with_name(&bytes, &constant.name);
            }
            declared.extend(own);
        }
        Ok(Some(Self { file, directory: normalized(&file.join("..")), library, values }))
    }

    /// Where several of the others define a function, the nearest in the tree of directories serves.
    fn check(&self, details: CheckOptions, all: &[Self]) -> Result<(), Failure> {
        let mut others = Vec::from_iter(all);
        others.sort_by_cached_key(|other| {
            let shared = other.directory.iter().zip(&self.directory).take_while(|(one, other)| one == other).count();
            (Reverse(shared), other.directory.iter().count())
        });
        let others = Vec::from_iter(others.into_iter().map(|other| (&other.library, &other.values)));
        unless_findings(self.library.check_beside(&self.values, details, &others))?;
        Ok(())
    }
}

fn undeclared(constants: &[(&str, &str)], declared: &[FunctionConstant]) -> Option<Failure> {
    let (key, _) = constants.iter().find(|(key, _)| find_constant(declared, key).is_none())?;
    let names: Vec<_> = declared.iter().map(|constant| constant.name.as_str()).collect();
    Some(Failure::usage(format!("there is no function constant `{key}`; {}", suggest(key, &names))))
}
