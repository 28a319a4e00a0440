//! Takes kernels from a module's bitcode to programs that are ready to instrument.

mod cached;
mod file_names;

use std::collections::BTreeSet;

use assay_engine::{BuildError, ConstantValues};
use assay_ir::Program;
use assay_llvm::Context;
use assay_module::{Kernel, Module};
use assay_report::Kind;
use assay_report::coverage;

use self::cached::cached;
use crate::passes::{PassManager, coalesce, dead, origins, private, ranges};
use crate::prepare::{self, Marks, Specialisation, Unset};
use crate::shelter::sheltered;
use crate::{atomics, import, limits};

/// Specialises some kernels of a module, and hands each to `then` in order.
pub fn lower<T>(
    module: &Module,
    kernels: &[&Kernel],
    specialisation: Specialisation<'_>,
    mut then: impl FnMut(&Kernel, Result<Program, BuildError>) -> T,
) -> Result<Vec<T>, BuildError> {
    import_each(module, kernels, specialisation, |kernel, imported| {
        let program = imported.and_then(|imported| finish(imported, kernel, specialisation));
        then(kernel, file_names::as_reported(program, module))
    })
}

/// Specialises one kernel, in which function constants without a value read as 0.
pub fn lower_one(
    module: &Module,
    kernel: &Kernel,
    values: &ConstantValues,
    checks: &BTreeSet<Kind>,
    unrolls: bool,
    marks: Marks,
) -> Result<Program, BuildError> {
    let specialisation = Specialisation { values, unset: Unset::Undefined, checks, unrolls, marks };
    let lower = || {
        let kernel = file_names::as_in_bitcode(kernel, module);
        import_each(module, &[&kernel], specialisation, |_, imported| finish(imported?, &kernel, specialisation))?
            .remove(0)
    };
    file_names::as_reported(cached(module, kernel, specialisation, || sheltered(lower)), module)
}

fn finish(imported: Program, kernel: &Kernel, specialisation: Specialisation<'_>) -> Result<Program, BuildError> {
    let mut manager = PassManager::new("import", imported);
    tidy(&mut manager, kernel)?;
    let mut program = manager.finish("lowered");
    if specialisation.unset == Unset::Unknown {
        program.unset_constants.clear();
    }
    Ok(program)
}

/// The functions, lines and branches of all of a module, whose counters nothing will count.
pub fn coverage_map(module: &Module) -> Result<coverage::Map, BuildError> {
    let context = Context::default();
    let code = assay_llvm::Module::from_bitcode(&context, &module.bitcode).map_err(BuildError::Internal)?;
    let mut map = prepare::mark_branches(&code);
    map.positions_mut().for_each(|position| file_names::rename(position, module));
    Ok(map)
}

/// Prepares the bitcode for some kernels, and hands each to `then` as the importer reads it.
pub(crate) fn import_each<T>(
    module: &Module,
    kernels: &[&Kernel],
    specialisation: Specialisation<'_>,
    mut then: impl FnMut(&Kernel, Result<Program, BuildError>) -> T,
) -> Result<Vec<T>, BuildError> {
    let context = Context::default();
    let read = || {
        if kernels.len() == module.kernels.len() {
            return assay_llvm::Module::from_bitcode(&context, &module.bitcode);
        }
        let symbols = Vec::from_iter(kernels.iter().map(|kernel| kernel.symbol.as_str()));
        assay_llvm::Module::part_of_bitcode(&context, &module.bitcode, &symbols, &prepare::KEEP_ALIVE)
    };
    let prepare = |overflows: &prepare::Overflows| {
        let mut code = read().map_err(BuildError::Internal)?;
        prepare::prepare(&mut code, kernels, module, specialisation, overflows).map(|prepared| (code, prepared))
    };
    let (code, prepared) = match prepare(&<_>::default())? {
        (_, first) if !first.overflows.is_empty() => prepare(&first.overflows)?,
        first => first,
    };
    let program = |kernel, entry| {
        let source = import::Source {
            layout: code.layout(),
            kernel,
            constants: &module.constants,
            names: &prepared.names,
            components: &prepared.components,
            arrays: &prepared.arrays,
            unset_variables: &prepared.unset_variables,
            marked: &prepared.marked,
            is_optimised: module.is_optimised,
        };
        import::import(entry, source)
    };
    Ok(kernels
        .iter()
        .zip(code.functions_named(&prepared.entries))
        .map(|(kernel, entry)| then(kernel, program(kernel, entry)))
        .collect())
}

/// Runs the passes that all variants of a kernel share.
pub(crate) fn tidy(manager: &mut PassManager, kernel: &Kernel) -> Result<(), BuildError> {
    manager.run("origins", origins::trace);
    manager.run("ranges", ranges::drop_needless_checks);
    manager.run("dead", dead::remove);
    manager.run("coalesce", coalesce::coalesce);
    manager.run("dead", dead::remove);
    manager.run("private", private::lay_out)?;
    // The limits are those of compiling, and a program that is recorded is only interpreted.
    if manager.program().debug_info.functions.is_empty() {
        limits::check_program(manager.program(), kernel)?;
    }
    manager.run("atomics", atomics::classify);
    Ok(())
}
