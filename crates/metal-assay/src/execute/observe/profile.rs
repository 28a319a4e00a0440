//! Profiles a dispatch, and estimates its occupancy.

use assay_engine::{SIMD_WIDTH, Target};
use assay_module::ArgumentKind;
use assay_profile::threads_for_registers;
use assay_report::KernelProfile;

use crate::execute::Run;
use crate::execute::bind::Value;
use crate::{Error, Result};

/// What one core is taken to have, for all the threadgroups on it.
const THREADS: u64 = 1024;
const THREADGROUP_MEMORY: u64 = 32 << 10;

pub(super) fn of(run: &Run<'_>) -> Result<KernelProfile> {
    let (launch, kernel) = (run.launch, run.launch.kernel());
    // A GPU has the constants and the descriptors of a dispatch in registers.
    let descriptors = Vec::from_iter(run.bound.resident.iter().filter(|(_, it)| it.is_descriptor()).map(|(&id, _)| id));
    let is_counted = |target: &Target| match *target {
        Target::Argument(place) => {
            let argument = &kernel.arguments[place];
            matches!(argument.kind, ArgumentKind::Buffer { constant, reference, .. } if !(constant && reference))
                && !argument.data_type.is_tensor()
        }
        Target::Address(id) => !descriptors.contains(&id),
        Target::Variable { .. } => false,
    };
    let lines = launch.pipeline.for_profiles()?.profile(&run.dispatch(&run.lists()), &is_counted);

    let needs = launch.pipeline.executable.needs();
    let lengths =
        run.bound.values.iter().map(|value| if let Value::Threadgroup(length) = value { *length as u64 } else { 0 });
    let threadgroup_memory = needs.static_threadgroup_memory + lengths.sum::<u64>();
    let is_limited = launch.device().options().device.registers_limit_threadgroups();
    let room = if is_limited { threads_for_registers(needs.peak.registers) as u64 } else { THREADS };
    let size = run.shape.full_threadgroup().volume();
    let threadgroups =
        (room / size.next_multiple_of(SIMD_WIDTH as u64)).min(THREADGROUP_MEMORY / threadgroup_memory.max(1));
    Ok(KernelProfile {
        kernel: launch.device().0.filters.name_of(&kernel.name),
        dispatches: 1,
        registers: needs.peak.registers as u64,
        threadgroup_memory,
        occupancy: 100 * threadgroups.max(1) * size / THREADS,
        lines: lines.map_err(|error| Error::from_engine(error, kernel))?,
    })
}
