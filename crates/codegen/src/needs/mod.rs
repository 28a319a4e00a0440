//! What a kernel asks of the device and of each dispatch.

mod features;
mod registers;

use assay_engine::Needs;
use assay_ir::{Program, Storage, Structure};
use assay_module::Kernel;

/// What a dispatch of this kernel must provide.
pub fn needs(program: &Program, kernel: &Kernel) -> Needs {
    let structure = Structure::new(program);
    let (peak, barrier) = registers::estimate(program, &structure, kernel);
    let mut needs = Needs {
        active: vec![false; kernel.arguments.len()],
        unset_constants: program.unset_constants.clone(),
        follows_addresses: program.accesses().any(|(slot, ..)| slot.is_none()),
        features: features::uses(program, &structure),
        assumed_layout: program.assumed_layout.and_then(|location| program.stack(location).first().cloned()),
        coverage: program.coverage.clone(),
        peak,
        barrier,
        ..Needs::default()
    };
    for slot in &program.slots {
        match slot.storage {
            Storage::Argument(place) => needs.active[place] = true,
            Storage::Threadgroup => needs.static_threadgroup_memory += slot.length,
            _ => {}
        }
    }
    needs.features.extend(features::of_arguments(kernel, &needs.active));
    needs.features.sort_by_key(|used| (used.feature, !used.is_certain));
    needs
}
