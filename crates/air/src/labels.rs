//! Sources that name AIR's functions by `asm` labels.

use assay_frontend::Unit;
use assay_llvm::Context;
use assay_module::{Diagnostic, Error, Module, Provider};

use crate::functions;

/// A source in whose modules each `air.*` function is defined, as it is in a binary library.
pub struct Labelled(pub Unit);

fn defined(module: Module) -> Result<Module, Error> {
    if !module.has_imports || memchr::memmem::find(&module.bitcode, functions::PREFIX.as_bytes()).is_none() {
        return Ok(module);
    }
    let mut code = assay_llvm::Module::from_bitcode(&Context::default(), &module.bitcode).map_err(Error::Internal)?;
    functions::define(&mut code)?;
    let has_imports = assay_frontend::imports(&code).next().is_some();
    Ok(Module { bitcode: code.bitcode(), has_imports, ..module })
}

impl Provider for Labelled {
    fn warnings(&self) -> &[Diagnostic] {
        self.0.warnings()
    }

    fn kernel_names(&self) -> &[String] {
        self.0.kernel_names()
    }

    fn visible_names(&self) -> &[String] {
        self.0.visible_names()
    }

    fn graphics_names(&self) -> &[String] {
        self.0.graphics_names()
    }

    fn compile(&self, name: &str) -> Result<Module, Error> {
        self.0.compile(name).and_then(defined)
    }

    fn compile_all(&self) -> Result<Module, Error> {
        self.0.compile_all().and_then(defined)
    }

    fn compile_exports(&self) -> Result<Module, Error> {
        self.0.compile_exports().and_then(defined)
    }
}
