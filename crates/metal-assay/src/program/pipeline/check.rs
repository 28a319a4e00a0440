//! Checks a kernel against one device or all, without making a pipeline.

use assay_engine::Needs;
use assay_module::Kernel;
use assay_profile::{Profile, Support};
use assay_report::{DeviceRecord, KernelRecord, Survey};

use super::threads::ThreadLimit;
use super::{check_fits, check_limits, features, registers};
use crate::memory::Context;
use crate::{CheckOptions, Result};

/// The record of a kernel that does not compile.
pub(crate) fn failed_record(device: &Context, name: &str) -> KernelRecord {
    let max_total_threads_per_threadgroup = device.limits().max_threads_per_threadgroup;
    KernelRecord { name: name.to_owned(), ok: false, max_total_threads_per_threadgroup, registers: None, survey: None }
}

/// The record of a kernel that compiles, and why no pipeline can be made of it, if so.
pub(crate) fn check(
    device: &Context,
    kernel: &Kernel,
    needs: &Needs,
    options: CheckOptions,
) -> (KernelRecord, Result<()>) {
    let limit_on = |profile| ThreadLimit::declared(profile, kernel).lowered(profile, needs, device.options());
    let verdict = if options.all_devices {
        let notes = device.enforce(features::notes(kernel, needs));
        notes.and_then(|()| check_limits(device.limits(), kernel, needs))
    } else {
        check_fits(device, kernel, needs)
    };
    let support_on = |profile| if verdict.is_ok() { features::support(profile, kernel, needs) } else { Support::No };
    let record_on = |profile: &'static Profile| DeviceRecord {
        name: profile.name,
        support: support_on(profile).name(),
        max_total_threads_per_threadgroup: limit_on(profile).reported(),
        estimated: limit_on(profile).estimated.is_some(),
    };
    let can_run = |&profile: &&'static Profile| profile.is_apple_chip() && support_on(profile) != Support::No;
    let survey = || Survey {
        oldest_chip: Profile::ALL.iter().find(can_run).map(|profile| profile.name),
        features: features::by_feature(needs).map(|uses| uses[0].feature.name()).collect(),
        devices: Profile::ALL.iter().map(record_on).collect(),
    };
    let limit = limit_on(device.options().device);
    let record = KernelRecord {
        name: kernel.name.clone(),
        ok: verdict.is_ok(),
        max_total_threads_per_threadgroup: limit.reported(),
        registers: options.registers.then(|| registers::record(device, kernel, needs, limit)),
        survey: options.all_devices.then(survey),
    };
    (record, verdict)
}
