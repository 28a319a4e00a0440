//! A source whose kernels are compiled on demand.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;
use std::time::SystemTime;

use assay_cache::Key;
use assay_module::{Diagnostic, Error, Module, Provider};
use serde::{Deserialize, Serialize};

use crate::compile::{Program, Selection};
use crate::dependencies::{self, Manifest};
use crate::placeholder::Placeholder;
use crate::preprocess::Preprocessed;
use crate::rejection::Rejection;
use crate::{Options, Source, Toolchain, clang, limits};

/// A preprocessed source whose kernels are compiled on demand. It is `Send` and `Sync`.
///
/// Files are read when it is opened; later changes to them do not affect it. Results are cached on disk, errors in the
/// source too, and when nothing has changed clang is not started.
pub struct Unit {
    toolchain: Toolchain,
    options: Options,
    preprocessed: Preprocessed,
    summary: Summary,
    placeholder: Option<Placeholder>,
    /// Parsed only when something is missing from the cache.
    program: OnceLock<Program>,
}

/// What the cache holds of a unit, beside its preprocessed text.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// Covers everything that the modules depend on.
    content: Key,
    kernel_names: Vec<String>,
    visible_names: Vec<String>,
    graphics_names: Vec<String>,
    warnings: Vec<Diagnostic>,
    /// Whether the program can see the name of its own source.
    reads_its_name: bool,
}

impl Unit {
    /// Preprocesses `source` and lists its kernels. Most compile errors appear only when compiling.
    pub fn open(source: &Source, options: &Options) -> Result<Self, Error> {
        let Some((placeholder, renamed)) = Placeholder::of(source) else { return Self::open_as_named(source, options) };
        let mut unit = Self::open_as_named(&renamed, options).map_err(|error| placeholder.restore_error(error))?;
        if unit.summary.reads_its_name {
            return Self::open_as_named(source, options);
        }
        unit.summary.warnings = placeholder.restore(&unit.summary.warnings)?;
        Ok(Self { placeholder: Some(placeholder), ..unit })
    }

    fn open_as_named(source: &Source, options: &Options) -> Result<Self, Error> {
        let toolchain = Toolchain::find()?;
        let start = SystemTime::now();
        let main = dependencies::main_file(source)?;
        let request = Key::of((toolchain.identity, source, options, &main));
        let unit = |toolchain, preprocessed, summary, program| Self {
            toolchain,
            options: options.clone(),
            preprocessed,
            summary,
            placeholder: None,
            program,
        };

        let manifest = Manifest::load(request);
        if let Some((files, summary, text)) = manifest.find::<Result<Summary, Rejection>>() {
            let text = String::from_utf8_lossy(&text).into_owned();
            let preprocessed = Preprocessed { source: source.clone(), text, files };
            return Ok(unit(toolchain, preprocessed, summary?, OnceLock::new()));
        }

        let expansion = clang::preprocess(&toolchain, source, options)?;
        let files = dependencies::gather(source, options, main, &expansion);
        let preprocessed = Preprocessed { source: source.clone(), text: expansion.text, files };
        let parsed = expansion.outcome.and_then(|warnings| {
            let program = parse(&toolchain, &preprocessed, options)?;
            let summary = Summary {
                content: Key::of((request, &preprocessed.text, &preprocessed.files)),
                kernel_names: program.kernel_names(),
                visible_names: program.visible_names(),
                graphics_names: program.graphics_names(),
                warnings: [warnings, program.warnings()].concat(),
                reads_its_name: preprocessed.reads_its_name(),
            };
            Ok((summary, program))
        });
        if let Some(entry) = Rejection::keepable(parsed.as_ref().map(|(summary, _)| summary))
            && !dependencies::changed_since(&preprocessed.files, start)
        {
            manifest.store(&preprocessed.files, &entry, preprocessed.text.as_bytes());
        }
        parsed.map(|(summary, program)| unit(toolchain, preprocessed, summary, program.into()))
    }

    fn module(&self, selection: Selection) -> Result<Module, Error> {
        let module = self.module_as_compiled(selection);
        let Some(placeholder) = &self.placeholder else { return module };
        let module = module.map_err(|error| placeholder.restore_error(error))?;
        let reflection = placeholder.restore(&module)?;
        Ok(Module { bitcode: module.bitcode, file_names: BTreeMap::from([placeholder.names()]), ..reflection })
    }

    fn module_as_compiled(&self, selection: Selection) -> Result<Module, Error> {
        let key = Key::of((self.summary.content, selection));
        if let Some((module, bitcode)) = key.load::<Result<Module, Rejection>>() {
            return Ok(Module { bitcode, ..module? });
        }
        let program =
            self.program.get_or_init(|| Program::new(self.preprocessed.tokens(), self.options.language_version));
        let module = program.compile(&self.toolchain, &self.options, selection);
        if let Some(entry) = Rejection::keepable(module.as_ref()) {
            key.store(&entry, module.as_ref().map_or(&[], |module| &module.bitcode));
        }
        module
    }
}

fn parse(toolchain: &Toolchain, preprocessed: &Preprocessed, options: &Options) -> Result<Program, Error> {
    let tokens = preprocessed.tokens();
    limits::check_nesting(&tokens)?;
    let program = Program::new(tokens, options.language_version);
    if !program.is_balanced() {
        // The list of kernels cannot be trusted, and clang can say what is wrong.
        program.compile(toolchain, options, Selection::All)?;
    }
    Ok(program)
}

impl Provider for Unit {
    fn warnings(&self) -> &[Diagnostic] {
        &self.summary.warnings
    }

    fn kernel_names(&self) -> &[String] {
        &self.summary.kernel_names
    }

    fn visible_names(&self) -> &[String] {
        &self.summary.visible_names
    }

    fn graphics_names(&self) -> &[String] {
        &self.summary.graphics_names
    }

    fn compile(&self, name: &str) -> Result<Module, Error> {
        let module = self.module(Selection::Only(name))?;
        if module.kernels.is_empty() && module.visible.is_none() {
            Err(Error::NoSuchKernel(name.into()))
        } else {
            Ok(module)
        }
    }

    fn compile_all(&self) -> Result<Module, Error> {
        self.module(Selection::All)
    }

    fn compile_exports(&self) -> Result<Module, Error> {
        self.module(Selection::Only(""))
    }
}

impl fmt::Debug for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unit").field("kernel_names", &self.kernel_names()).finish_non_exhaustive()
    }
}
