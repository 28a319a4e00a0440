//! What a kernel or a host call needs, against what a device has.

use assay_engine::{FeatureUse, Needs};
use assay_module::{ArgumentKind, Kernel};
use assay_profile::{Profile, Support};
use assay_report::{Finding, Kind, Severity};

use crate::memory::context::{lack, severity, with_availability};

/// How many further lines that use a feature its finding shows.
const MAX_OTHER_USES: usize = 4;

/// What speaks against making a pipeline of the kernel on this device.
pub(super) fn check(profile: &Profile, kernel: &Kernel, needs: &Needs) -> Vec<Finding> {
    let describe = |uses: &[FeatureUse]| {
        let FeatureUse { feature, is_certain, .. } = uses[0];
        let mut finding = used(kernel, uses, &lack(profile, feature)).severity(severity(support_of(profile, &uses[0])));
        finding = with_availability(finding, profile, feature);
        if !is_certain {
            return finding.help("a function constant decides whether this is used: give it a value with `--constant`");
        }
        let family = feature.family();
        finding = finding.help(format!(
            "where `supportsFamily` is false for {family}, choose other code with a function constant or another kernel"
        ));
        if finding.is_error() { finding.help("on a real device, making the pipeline fails") } else { finding }
    };
    let lacking = by_feature(needs).filter(|uses| profile.support(uses[0].feature) != Support::Yes);
    lacking
        .map(describe)
        .chain(too_many_constants(profile, kernel, needs))
        .chain(assumed_layout(kernel, needs))
        .collect()
}

fn assumed_layout(kernel: &Kernel, needs: &Needs) -> Option<Finding> {
    let message =
        format!("`{}` counts on the layout of a cooperative tensor, which differs between chips", kernel.name);
    let finding = Finding::new(Kind::UnsupportedFeature, message).severity(Severity::Note).kernel(&kernel.name);
    let place = needs.assumed_layout.as_ref()?;
    Some(finding.at(place.clone(), "a slot is used here").help(
        "ask `get_multidimensional_index` which element a slot holds, or test its values with both `--device m4` and `--device m5`",
    ))
}

/// Whether a pipeline can be made of the kernel on this device, as far as features go.
pub(super) fn support(profile: &Profile, kernel: &Kernel, needs: &Needs) -> Support {
    let constants = too_many_constants(profile, kernel, needs).map(|_| Support::No);
    needs.features.iter().map(|one| support_of(profile, one)).chain(constants).max().unwrap_or(Support::Yes)
}

/// A note for each thing that keeps the kernel from some device.
pub(super) fn notes(kernel: &Kernel, needs: &Needs) -> Vec<Finding> {
    let note = |uses: &[FeatureUse]| {
        let lacking = Profile::ALL.iter().filter(|profile| profile.support(uses[0].feature) == Support::No);
        let lacking: Vec<_> = lacking.map(|profile| profile.name).collect();
        let (last, others) = lacking.split_last()?;
        Some(used(kernel, uses, &format!("which {} and {last} lack", others.join(", "))))
    };
    let constants = Profile::ALL.iter().filter_map(|profile| too_many_constants(profile, kernel, needs));
    by_feature(needs).filter_map(note).chain(constants).map(|finding| finding.severity(Severity::Note)).collect()
}

pub(super) fn by_feature(needs: &Needs) -> impl Iterator<Item = &[FeatureUse]> {
    needs.features.chunk_by(|one, other| one.feature == other.feature)
}

fn support_of(profile: &Profile, one: &FeatureUse) -> Support {
    profile.support(one.feature).min(if one.is_certain { Support::No } else { Support::Maybe })
}

fn used(kernel: &Kernel, uses: &[FeatureUse], lack: &str) -> Finding {
    let FeatureUse { feature, stack, is_certain } = &uses[0];
    let verb = if *is_certain { "uses" } else { "may use" };
    let finding = Finding::new(Kind::UnsupportedFeature, format!("`{}` {verb} {feature}, {lack}", kernel.name));
    let first = stack.iter().zip(["used here"].into_iter().chain(std::iter::repeat("called from here")));
    let others =
        uses[1..].iter().take(MAX_OTHER_USES).filter_map(|other| Some((other.stack.first()?, "also used here")));
    first
        .chain(others)
        .fold(finding.kernel(&kernel.name), |finding, (position, label)| finding.at(position.clone(), label))
}

fn too_many_constants(profile: &Profile, kernel: &Kernel, needs: &Needs) -> Option<Finding> {
    let active =
        kernel.arguments.iter().zip(&needs.active).filter_map(|(argument, &active)| active.then_some(argument));
    let constants = active.filter(|argument| matches!(argument.kind, ArgumentKind::Buffer { constant: true, .. }));
    let (name, limit, count) = (&kernel.name, profile.limits.max_constant_arguments, constants.clone().count());
    let first_over = constants.clone().nth(limit)?;
    let message = format!("`{name}` uses {count} `constant` arguments, but {} allows {limit}", profile.name);
    let finding = Finding::new(Kind::UnsupportedFeature, message).kernel(name);
    let finding = finding.at(first_over.position.clone(), "the first one too many");
    Some(finding.help("gather them in one structure, or declare some as `const device`"))
}
