//! Translates between the names that files have in a module's bitcode, and those to report.

use assay_engine::BuildError;
use assay_ir::Program;
use assay_module::{Kernel, Module};
use assay_report::Position;

/// The kernel, with its own position as the bitcode would spell it. No other of its positions reaches a program.
pub fn as_in_bitcode(kernel: &Kernel, module: &Module) -> Kernel {
    let mut kernel = kernel.clone();
    if let Some((own, _)) = module.file_names.iter().find(|(_, reported)| **reported == kernel.position.file) {
        kernel.position.file.clone_from(own);
    }
    kernel
}

pub fn rename(position: &mut Position, module: &Module) {
    if let Some(name) = module.file_names.get(&position.file) {
        position.file.clone_from(name);
    }
}

pub fn as_reported(mut lowered: Result<Program, BuildError>, module: &Module) -> Result<Program, BuildError> {
    let rename = |position: &mut Position| rename(position, module);
    match &mut lowered {
        Ok(program) => {
            let declarations = program.unset_variables.iter_mut().map(|variable| &mut variable.position);
            let marked = program.coverage.positions_mut().chain(program.debug_info.positions_mut());
            program.locations.iter_mut().flatten().chain(declarations).chain(marked).for_each(rename);
        }
        Err(BuildError::Invalid { position, .. } | BuildError::Unsupported { position, .. }) => {
            position.iter_mut().for_each(rename)
        }
        Err(BuildError::Machine(_) | BuildError::Internal(_)) => {}
    }
    lowered
}
