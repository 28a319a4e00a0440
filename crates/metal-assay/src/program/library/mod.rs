//! Libraries: sources and binary libraries, whose kernels are compiled when they are asked for.

mod check;
mod options;
mod origin;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use assay_frontend::{Source, Toolchain};
use assay_module::{Diagnostic, FunctionConstant, Module, Provider};
use assay_report::journal::Event;
use assay_report::{Finding, Kind, Position, Severity};
use parking_lot::Mutex;

pub use self::check::CheckOptions;
pub use self::options::CompileOptions;
pub(crate) use self::options::{default_language, has_apple10_layout};
pub(crate) use self::origin::Origin;
use crate::call_site::{bad_call, call_site, misuse};
use crate::error::compile_error;
use crate::memory::Context;
use crate::program::linking::Exports;
use crate::{DynamicLibrary, Error, Function, FunctionConstantValues, FunctionDescriptor, Result};

/// How many kernel names a finding lists.
const MAX_LISTED_NAMES: usize = 20;
const MAX_PRECOMPILED: usize = 8;
/// Coverage lists the kernels that never run only for a file of at most this many, as it must compile them all.
const MAX_MAPPED: usize = 64;

/// Finds the clang that compiles kernels, and runs it.
pub fn toolchain() -> Result<Toolchain> {
    Toolchain::probe().map_err(Error::from_frontend)
}

/// The counterpart of `MTLLibrary`.
///
/// Only the kernels that are asked for get compiled, so most compile errors appear in [`Library::make_function`].
#[derive(Clone)]
pub struct Library(Arc<LibraryState>);

struct LibraryState {
    device: Context,
    files: Vec<File>,
    install_name: Option<String>,
    libraries: Arc<[DynamicLibrary]>,
    /// The module of each function that was asked for.
    modules: Mutex<HashMap<String, Arc<Module>>>,
}

struct File {
    provider: Arc<dyn Provider>,
    origin: Arc<Origin>,
    whole: OnceLock<Result<Module>>,
    /// Of the errors in `whole`.
    report: Once,
    exports: OnceLock<Result<Arc<Module>>>,
    /// The warnings so far, which the module of each kernel may repeat.
    warned: Mutex<HashSet<(Position, String)>>,
}

impl File {
    /// Compiles all of it, and reports its errors once.
    fn whole(&self, device: &Context) -> Result<&Module> {
        self.compile_whole().as_ref().inspect(|module| self.warn(device, &module.warnings)).map_err(|error| {
            self.report.call_once(|| drop(device.recorded(error.clone())));
            error.clone()
        })
    }

    fn compile(&self, device: &Context, name: &str) -> std::result::Result<Module, assay_module::Error> {
        self.provider.compile(name).inspect(|module| self.warn(device, &module.warnings))
    }

    fn warn(&self, device: &Context, warnings: &[Diagnostic]) {
        let is_new =
            |warning: &&Diagnostic| self.warned.lock().insert((warning.position.clone(), warning.message.clone()));
        for warning in warnings.iter().filter(is_new) {
            device.add_finding(compile_error(warning.clone()).severity(Severity::Warning));
        }
    }

    fn compile_whole(&self) -> &Result<Module> {
        self.whole.get_or_init(|| self.provider.compile_all().map_err(Error::from_frontend))
    }

    /// A file that does not compile as a whole is left to its pipelines.
    fn add_to_coverage(&self, device: &Context) {
        if !self.provider.has_separate_kernels()
            && self.provider.kernel_names().len() <= MAX_MAPPED
            && let Some(map) = self.compile_whole().as_ref().ok().and_then(|whole| assay_cpu::coverage_map(whole).ok())
        {
            let number = device.0.report.lock().coverage.add(&map);
            device.0.journal.record(|| Event::Mapped(number, map));
        }
    }

    /// Compiles what other sources can link to. Its errors are not reported.
    fn exports(&self) -> Result<&Arc<Module>> {
        let compile = || self.provider.compile_exports().map(Arc::new).map_err(Error::from_frontend);
        self.exports.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    fn function_names(&self) -> impl Iterator<Item = &String> {
        self.provider.kernel_names().iter().chain(self.provider.visible_names())
    }

    fn defines(&self, name: &str) -> bool {
        self.function_names().any(|known| known == name)
    }
}

impl Library {
    #[track_caller]
    pub(crate) fn of_source(device: &Context, source: &str, options: &CompileOptions) -> Result<Self> {
        Self::open(
            device,
            [Origin::Source(text_source(device, source), options.for_frontend(device.options().device))],
            options,
        )
    }

    #[track_caller]
    pub(crate) fn of_files(device: &Context, paths: &[impl AsRef<Path>], options: &CompileOptions) -> Result<Self> {
        let mut origins = Vec::new();
        for path in paths {
            origins.extend(Origin::of_file(device, path.as_ref(), options).map_err(|error| device.recorded(error))?);
        }
        Self::open(device, origins, options)
    }

    #[track_caller]
    pub(crate) fn open(
        device: &Context,
        sources: impl IntoIterator<Item = Origin>,
        options: &CompileOptions,
    ) -> Result<Self> {
        let CompileOptions { install_name, libraries, .. } = options.clone();
        for library in &libraries {
            device.check_owns(library.device(), "dynamic library").map_err(|error| device.recorded(error))?;
        }
        let open = |origin: Origin| match origin.provider() {
            Ok(provider) => Ok(File {
                provider,
                origin: Arc::new(origin),
                whole: OnceLock::new(),
                report: Once::new(),
                exports: OnceLock::new(),
                warned: Mutex::default(),
            }),
            Err(error) => Err(device.recorded(Error::from_frontend(error))),
        };
        let files: Vec<_> = sources.into_iter().map(open).collect::<Result<_>>()?;
        files.iter().for_each(|file| file.warn(device, file.provider.warnings()));
        let options = device.options();
        // A lone kernel is there to be run, and its pipeline has its lines.
        let has_several = files.iter().flat_map(File::function_names).nth(1).is_some();
        if options.coverage && options.kernel.is_none() && !options.keeps_dispatches && has_several {
            files.iter().for_each(|file| file.add_to_coverage(device));
        }
        Ok(Self(Arc::new(LibraryState {
            device: device.clone(),
            files,
            install_name,
            libraries: libraries.into(),
            modules: Mutex::default(),
        })))
    }

    /// The names of its kernels, then those of its visible functions, for each source in order.
    pub fn function_names(&self) -> Vec<String> {
        self.0.files.iter().flat_map(File::function_names).cloned().collect()
    }

    /// Compiles a library of at most eight functions now, so that it fails where a host expects that from Metal.
    ///
    /// What assay cannot run is refused only when it is asked for. A larger library is left as it is.
    #[doc(hidden)]
    pub fn precompile(&self) -> Result<()> {
        let fail = |error| match error {
            error @ assay_module::Error::Compile(_) => Err(self.0.device.recorded(Error::from_frontend(error))),
            _ => Ok(()),
        };
        let names = self.function_names();
        for file in
            self.0.files.iter().filter(|file| names.len() <= MAX_PRECOMPILED && !file.provider.has_separate_kernels())
        {
            if names.is_empty() {
                file.provider.compile_all().map_or_else(fail, |_| Ok(()))?;
            }
            for name in file.function_names().filter(|&name| names.iter().filter(|&other| other == name).count() == 1) {
                match file.compile(&self.0.device, name) {
                    Ok(module) => drop(self.0.modules.lock().insert(name.clone(), Arc::new(module))),
                    Err(error) => fail(error)?,
                }
            }
        }
        Ok(())
    }

    /// Compiles the kernel or visible function of this name.
    #[track_caller]
    pub fn make_function(&self, name: &str) -> Result<Function> {
        self.make_function_with_constants(name, &FunctionConstantValues::new())
    }

    /// Compiles a function, or gives `None` for an unknown name. A program may ask on purpose, so that is a warning.
    #[track_caller]
    #[doc(hidden)]
    pub fn find_function(&self, name: &str) -> Result<Option<Function>> {
        if self.0.files.iter().any(|file| file.defines(name)) {
            return Ok(Some(Function { is_unspecialised: true, ..self.make_function(name)? }));
        }
        // A compute program may first try whether it can render, and go on without.
        let finding = if self.is_for_graphics(name) {
            bad_call(Kind::UnsupportedFeature, format!("`{name}` is a graphics function, so assay gives nil for it"))
                .severity(Severity::Note)
                .help("assay does not render or trace rays: what the program does with it on a real device is not checked")
        } else {
            self.no_such_kernel(name).severity(Severity::Warning)
        };
        self.0.device.add_finding(finding);
        Ok(None)
    }

    /// [`make_function`](Self::make_function), with values for its function constants.
    #[track_caller]
    pub fn make_function_with_constants(&self, name: &str, constants: &FunctionConstantValues) -> Result<Function> {
        let descriptor =
            FunctionDescriptor { name: name.into(), constant_values: constants.clone(), ..Default::default() };
        self.make_function_with_descriptor(&descriptor)
    }

    /// Compiles the function that the descriptor names, with its options.
    #[track_caller]
    pub fn make_function_with_descriptor(&self, descriptor: &FunctionDescriptor) -> Result<Function> {
        let FunctionDescriptor { name, specialized_name, constant_values, compile_to_binary } = descriptor;
        let (device, module) = (&self.0.device, self.module(name)?);
        if *compile_to_binary && module.visible.is_none() {
            let finding = misuse(format!("the kernel `{name}` is compiled to binary")).kernel(name);
            return Err(device.recorded(finding.help("`compileToBinary` is only for `[[visible]]` functions")));
        }
        let constants = constant_values.resolve(&module).map_err(|error| device.recorded(error))?;
        let siblings = if module.has_imports { self.exports(Some(name), constant_values)? } else { Vec::new() };
        Ok(Function {
            device: device.clone(),
            name: specialized_name.as_ref().filter(|_| module.visible.is_some()).unwrap_or(name).as_str().into(),
            module,
            constants: Arc::new(constants),
            is_binary: *compile_to_binary,
            is_unspecialised: false,
            siblings: siblings.into(),
            libraries: self.0.libraries.clone(),
            origin: self.0.files.iter().find(|file| file.defines(name)).map(|file| file.origin.clone()),
        })
    }

    /// The install name that it was compiled with, if it is of dynamic type.
    pub fn install_name(&self) -> Option<&str> {
        self.0.install_name.as_deref()
    }

    pub(crate) fn device(&self) -> &Context {
        &self.0.device
    }

    pub(crate) fn libraries(&self) -> &[DynamicLibrary] {
        &self.0.libraries
    }

    /// What its sources offer to others, but for the one that defines the function `except`.
    #[track_caller]
    pub(crate) fn exports(&self, except: Option<&str>, values: &FunctionConstantValues) -> Result<Vec<Exports>> {
        let (device, mut exports) = (&self.0.device, Vec::new());
        for file in self.0.files.iter().filter(|file| !except.is_some_and(|name| file.defines(name))) {
            let module = file.exports().map_err(|error| device.recorded(error))?.clone();
            let constants = Arc::new(values.resolve(&module).map_err(|error| device.recorded(error))?);
            exports.push(Exports { module, constants });
        }
        Ok(exports)
    }

    /// The function constants of all its sources. This compiles the whole library; a [`Function`] knows its own.
    pub fn function_constants(&self) -> Result<Vec<FunctionConstant>> {
        let mut constants = Vec::new();
        for file in &self.0.files {
            constants.extend_from_slice(&file.whole(&self.0.device)?.constants);
        }
        Ok(constants)
    }

    #[track_caller]
    fn module(&self, name: &str) -> Result<Arc<Module>> {
        let device = &self.0.device;
        if let Some(module) = self.0.modules.lock().get(name) {
            return Ok(module.clone());
        }
        let mut owners = self.0.files.iter().filter(|file| file.defines(name));
        let Some(file) = owners.next() else {
            if self.is_for_graphics(name) {
                let feature = format!("the graphics function `{name}`");
                return Err(device.recorded(Error::Unsupported { feature, position: Some(call_site()) }));
            }
            return Err(device.recorded(self.no_such_kernel(name)));
        };
        if owners.next().is_some() {
            let finding = bad_call(Kind::CompileError, format!("more than one source defines a kernel named `{name}`"));
            return Err(device.recorded(finding.kernel(name).help("rename one of them, or list each source once")));
        }
        let module =
            Arc::new(file.compile(device, name).map_err(|error| device.recorded(Error::from_frontend(error)))?);
        self.0.modules.lock().insert(name.to_owned(), module.clone());
        Ok(module)
    }

    fn is_for_graphics(&self, name: &str) -> bool {
        self.0.files.iter().flat_map(|file| file.provider.graphics_names()).any(|known| known == name)
    }

    #[track_caller]
    fn no_such_kernel(&self, name: &str) -> Finding {
        let finding = bad_call(Kind::CompileError, format!("the library has no kernel named `{name}`"));
        let mut names = self.function_names();
        names.sort_by_cached_key(|known| strsim::levenshtein(known, name));
        let listed: Vec<_> = names.iter().take(MAX_LISTED_NAMES).map(|known| format!("`{known}`")).collect();
        let help = match names.len() - listed.len() {
            _ if names.is_empty() => "it has no kernels at all: mark the function with `kernel`".to_owned(),
            0 => format!("it has {}", listed.join(", ")),
            more => format!("the closest names are {}; there are {more} more", listed.join(", ")),
        };
        finding.help(help).help("on a real device, `makeFunction` returns nil for an unknown name")
    }
}

#[track_caller]
pub(crate) fn text_source(device: &Context, text: &str) -> Source {
    let call = call_site();
    let name = device.0.report.lock().name_source(text, call.clone());
    device.0.journal.record(|| Event::Source(name.clone(), text.to_owned(), call));
    Source::Text { name, text: text.to_owned() }
}
