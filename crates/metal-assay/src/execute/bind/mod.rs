//! Matches what the host bound with what the kernel declares.
//!
//! Only arguments that the specialised kernel still uses are checked, as in Metal.

mod argument_table;
mod tables;
mod textures;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use assay_engine::{Binding, Outcome, Target};
use assay_module::{Argument, ArgumentKind, Layout};
use assay_report::{Finding, Kind, counted};

use super::grid::SILENTLY_SKIPPED;
use super::place::argument_name;
use super::{Launch, Run, causes};
use crate::execute::arguments::{BufferArgument, Set};
use crate::memory::resource::Allocation;
use crate::{ResidencySet, ResourceUsage};

const VALIDATION_STOPS: &str = "Apple's API validation stops the program here";

/// The values of a kernel's arguments, and the memory that it may reach.
pub(super) struct Bound<'a> {
    /// One per argument.
    pub values: Vec<Value<'a>>,
    pub resident: BTreeMap<u32, Arc<Allocation>>,
}

pub(super) enum Value<'a> {
    Unused,
    Buffer {
        allocation: &'a Allocation,
        offset: usize,
    },
    Bytes(&'a [u8]),
    Threadgroup(usize),
    /// The handles of textures or samplers.
    Handles(Vec<u64>),
    /// A buffer that is not resident. It reads as 0 and loses its writes, and has been reported.
    Absent,
}

impl Value<'_> {
    pub fn is_array(&self) -> bool {
        matches!(self, Self::Buffer { allocation, .. } if allocation.is_array.load(Ordering::Relaxed))
    }
}

impl Bound<'_> {
    pub fn bindings(&self) -> Vec<Binding<'_>> {
        let bindings = self.values.iter().map(|value| match *value {
            Value::Unused => Binding::None,
            Value::Buffer { allocation, offset } => {
                Binding::Buffer { memory: &allocation.memory, offset: offset as u64 }
            }
            Value::Bytes(bytes) => Binding::Bytes(bytes),
            Value::Threadgroup(length) => Binding::Threadgroup(length as u64),
            Value::Handles(ref handles) => Binding::Bytes(bytemuck::cast_slice(handles)),
            Value::Absent => Binding::Bytes(&[]),
        });
        bindings.collect()
    }

    /// The device memory behind a target.
    pub fn allocation(&self, target: &Target) -> Option<&Allocation> {
        match *target {
            Target::Argument(place) => match self.values[place] {
                Value::Buffer { allocation, .. } => Some(allocation),
                _ => None,
            },
            Target::Address(id) => self.resident.get(&id).map(|allocation| &**allocation),
            Target::Variable { .. } => None,
        }
    }
}

/// Reports every bad argument, and gives the values unless one of them keeps the kernel from running.
pub(super) fn validate<'a>(
    launch: &'a Launch,
    sets: &[ResidencySet],
    findings: &mut Vec<Finding>,
) -> Option<Bound<'a>> {
    let is_resident = |it: &Arc<Allocation>| launch.binds_residently || sets.iter().any(|set| set.holds(it));
    let bound = launch.arguments.allocations().filter(is_resident);
    // A framework's set holds thousands of buffers, and most kernels can reach none of them.
    let can_reach = launch.pipeline.executable.needs().follows_addresses || launch.binds_indirectly();
    let declared =
        can_reach.then(|| launch.residency.allocations().chain(sets.iter().flat_map(ResidencySet::allocations)));
    let declared = declared.into_iter().flatten();
    let resident = declared
        .chain(bound)
        .flat_map(Allocation::with_descriptors)
        .map(|allocation| (allocation.id(), allocation))
        .collect();
    let mut binder = Binder { launch, sets, resident, findings };

    let arguments = launch.kernel().arguments.iter().zip(&launch.pipeline.executable.needs().active);
    let values: Vec<_> = arguments.map(|(argument, &active)| binder.value(argument, active)).collect();
    let values: Vec<_> = values.into_iter().collect::<Option<_>>()?;
    binder.check_threadgroup_total(&values)?;
    Some(Bound { values, resident: binder.resident })
}

/// Text that is only made if a message needs it.
struct Lazily<F>(F);

impl<F: Fn() -> String> std::fmt::Display for Lazily<F> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0())
    }
}

struct Binder<'a, 'f> {
    launch: &'a Launch,
    sets: &'f [ResidencySet],
    resident: BTreeMap<u32, Arc<Allocation>>,
    findings: &'f mut Vec<Finding>,
}

impl<'a> Binder<'a, '_> {
    fn value(&mut self, argument: &Argument, active: bool) -> Option<Value<'a>> {
        match argument.kind {
            ArgumentKind::Buffer { index, .. } if active => self.buffer(argument, index as usize),
            ArgumentKind::Threadgroup { index } if active => self.threadgroup(argument, index as usize),
            ArgumentKind::Texture { index } if active => self.textures(argument, index as usize),
            ArgumentKind::Sampler { index } if active => self.samplers(argument, index as usize),
            _ => Some(Value::Unused),
        }
    }

    /// A finding that points at the argument.
    fn finding(&self, kind: Kind, argument: &Argument, message: String, label: String) -> Finding {
        self.launch.finding(kind, message).buffer(&argument.name).at(argument.position.clone(), label)
    }

    /// Reports what keeps the kernel from running.
    fn refuse<T>(&mut self, finding: Finding) -> Option<T> {
        self.findings.push(finding.note("the dispatch was skipped"));
        None
    }

    fn missing(&self, argument: &Argument, table: &str, index: usize, bound: Vec<&usize>) -> Finding {
        let message = format!("nothing is bound to `{}`, which `{}` uses", argument.name, self.launch.kernel().name);
        let bound: Vec<_> = bound.into_iter().map(usize::to_string).collect();
        let bound = if bound.is_empty() { "none".to_owned() } else { bound.join(", ") };
        self.finding(Kind::InvalidBinding, argument, message, format!("{table} index {index}"))
            .at(self.launch.site.clone(), "dispatched here")
            .note(format!("{table} indices that are bound: {bound}"))
    }

    fn buffer(&mut self, argument: &Argument, index: usize) -> Option<Value<'a>> {
        let buffers = &self.launch.arguments.buffers;
        self.check_slots(argument, "buffer", buffers, index..index + 1)?;
        let Some(set) = buffers.get(&index) else {
            let finding = self
                .missing(argument, "buffer", index, buffers.keys().collect())
                .help(format!("bind a buffer or bytes at index {index}; bindings do not carry over between encoders"))
                .help(format!("{VALIDATION_STOPS}; without it the kernel may read zeros or fault"));
            return self.refuse(finding);
        };
        if let Some((given, help)) = tables::wrong_sort(argument, set) {
            let (message, label) =
                (format!("`{}` is given {given}", argument.name), format!("declared as `{}`", argument.data_type.name));
            let finding =
                self.finding(Kind::InvalidBinding, argument, message, label).at(set.site.clone(), "bound here");
            return self
                .refuse(finding.help(help).help(format!("{VALIDATION_STOPS}; without it the result is undefined")));
        }
        let (allocation, offset) = match &set.value {
            BufferArgument::Buffer { allocation, offset } => (allocation, *offset),
            BufferArgument::Bytes(bytes, _) => {
                self.check_length(argument, set, bytes.len())?;
                return Some(Value::Bytes(bytes));
            }
        };
        self.check_length(argument, set, allocation.length().saturating_sub(offset))?;

        let (name, data_type) = (Lazily(|| argument_name(argument, allocation.label())), &argument.data_type);
        if self.launch.binds_indirectly() && u32::try_from(offset).is_err() {
            let message =
                format!("{name} is bound in an indirect command at offset {offset}, which needs more than 32 bits");
            let finding = labelled(self.finding(Kind::InvalidBinding, argument, message, String::new()), allocation)
                .at(set.site.clone(), "bound here")
                .help("bind it on the encoder, or pass the offset as an argument")
                .help(format!("a Mac keeps only 32 bits of it, so the kernel would get offset {}", offset as u32));
            return self.refuse(finding);
        }
        let alignment = data_type.alignment;
        if !(offset as u64).is_multiple_of(alignment) {
            let message = format!("{name} is bound at offset {offset}, which is not a multiple of {alignment}");
            let label = format!("`{}` is aligned to {alignment} bytes", data_type.name);
            let finding = labelled(self.finding(Kind::Misaligned, argument, message, label), allocation)
                .at(set.site.clone(), "bound here")
                .help(format!("offsets are in bytes: element n starts at n * {}", data_type.size))
                .help(format!("{VALIDATION_STOPS}; without it the address may be rounded down"));
            return self.refuse(finding);
        }
        let profile = self.launch.device().options().device;
        let step = profile.limits.constant_offset_alignment;
        // Apple's own GPUs take any offset that suits the type, whatever the tables say.
        if matches!(argument.kind, ArgumentKind::Buffer { constant: true, .. })
            && !profile.has_unified_memory()
            && !offset.is_multiple_of(step)
        {
            let message = format!("{name} is bound at offset {offset}, which is not a multiple of {step}");
            let label = format!("on `{}`, a `constant` argument is aligned to {step} bytes", profile.name);
            let finding = labelled(self.finding(Kind::Misaligned, argument, message, label), allocation)
                .at(set.site.clone(), "bound here")
                .help("pad the data to that alignment, or declare the argument `device const`")
                .help(VALIDATION_STOPS);
            self.findings.push(finding);
        }
        if !self.resident.contains_key(&allocation.id()) {
            let kernel = &self.launch.kernel().name;
            if self.launch.is_metal4() {
                return self.outside_sets(argument, set, allocation);
            }
            if allocation.is_released() {
                let message = format!("`{kernel}` uses {name} through an indirect command buffer, but it was released");
                let finding = self
                    .finding(Kind::UseAfterFree, argument, message, "bound only inside the indirect command".to_owned())
                    .at(set.site.clone(), "bound here")
                    .at(self.launch.site.clone(), "executed here")
                    .help("an indirect command keeps nothing alive: hold the buffer while the command may be executed");
                self.findings.push(labelled(finding, allocation));
                return Some(Value::Absent);
            }
            let message = format!("`{kernel}` uses {name} through an indirect command buffer, but it is not resident");
            let finding = self
                .finding(Kind::NotResident, argument, message, "bound only inside the indirect command".to_owned())
                .at(self.launch.site.clone(), "executed here");
            self.findings.push(causes::not_resident(labelled(finding, allocation), "`executeCommandsInBuffer`"));
            return Some(Value::Absent);
        }
        Some(Value::Buffer { allocation, offset })
    }

    /// Checks that the `available` bytes hold one element.
    fn check_length(&mut self, argument: &Argument, set: &Set<BufferArgument>, available: usize) -> Option<()> {
        let data_type = &argument.data_type;
        if available as u64 >= data_type.size.max(1) {
            return Some(());
        }
        let given = counted(available as u64, "byte");
        let message = match &set.value {
            BufferArgument::Bytes(..) => format!("`{}` is given {given}", argument.name),
            BufferArgument::Buffer { allocation, offset } => {
                let name = argument_name(argument, allocation.label());
                match offset {
                    0 => format!("{name} has {given}"),
                    _ => format!("{name} has {given} after offset {offset} of {}", allocation.length()),
                }
            }
        };
        let message = format!("{message}, but one `{}` takes {}", data_type.name, data_type.size.max(1));
        let is_array = matches!(&set.value, BufferArgument::Buffer { allocation, .. } if allocation.is_array.load(Ordering::Relaxed));
        let mut finding = self
            .finding(
                Kind::InvalidBinding,
                argument,
                message,
                format!("needs {}", counted(data_type.size.max(1), "byte")),
            )
            .at(set.site.clone(), "bound here")
            .help(causes::too_short(data_type, available as u64, is_array))
            .help(format!("{VALIDATION_STOPS}; without it the kernel touches whatever follows"));
        if let BufferArgument::Buffer { allocation, .. } = &set.value {
            finding = labelled(finding, allocation);
        }
        // A large aggregate behind a pointer is data that the kernel indexes. Running shows which line overruns it.
        let by_pointer = matches!(argument.kind, ArgumentKind::Buffer { reference: false, .. });
        if by_pointer && available > 0 && matches!(data_type.layout, Layout::Struct(_) | Layout::Array(..)) {
            self.findings.push(finding);
            return Some(());
        }
        self.refuse(finding)
    }

    fn threadgroup(&mut self, argument: &Argument, index: usize) -> Option<Value<'a>> {
        let (name, data_type) = (&argument.name, &argument.data_type);
        let set = self.launch.arguments.threadgroup_lengths.get(&index).filter(|set| set.value > 0);
        let Some(&Set { value: length, ref site }) = set else {
            let message = format!("threadgroup memory `{name}` of `{}` has no length", self.launch.kernel().name);
            let finding = self
                .finding(Kind::InvalidBinding, argument, message, format!("threadgroup index {index}"))
                .at(self.launch.site.clone(), "dispatched here")
                .help(format!("call `setThreadgroupMemoryLength` for index {index} (in a job, `threadgroup_memory`)"))
                .help("on a real GPU its reads may give 0 and its writes vanish, with no error");
            return self.refuse(finding);
        };
        let step = self.launch.device().limits().threadgroup_memory_length_alignment;
        if !length.is_multiple_of(step) {
            let message =
                format!("threadgroup memory `{name}` has a length of {length}, which is not a multiple of {step}");
            let finding = self
                .finding(Kind::InvalidBinding, argument, message, format!("elements of `{}`", data_type.name))
                .at(site.clone(), "the length is set here")
                .help(format!("the length is in bytes: round it up to {}", length.div_ceil(step).saturating_mul(step)))
                .help(format!("{VALIDATION_STOPS}, although the kernel may work without it"));
            self.findings.push(finding);
        }
        Some(Value::Threadgroup(length))
    }

    fn check_threadgroup_total(&mut self, values: &[Value<'_>]) -> Option<()> {
        let lengths = values.iter().map(|value| if let Value::Threadgroup(length) = *value { length } else { 0 });
        let (set, declared) =
            (lengths.fold(0, usize::saturating_add), self.launch.pipeline.static_threadgroup_memory_length());
        let (total, limit) =
            (set.saturating_add(declared), self.launch.device().limits().max_threadgroup_memory_length);
        if total <= limit {
            return Some(());
        }
        let kernel = self.launch.kernel();
        let message =
            format!("`{}` needs {total} bytes of threadgroup memory, but the device has {limit}", kernel.name);
        let finding = self
            .launch
            .finding(Kind::InvalidDispatch, message)
            .at(self.launch.site.clone(), format!("the host sets {set} bytes"))
            .at(kernel.position.clone(), format!("the kernel declares {declared} bytes"))
            .help("use smaller tiles, or a narrower type such as `half`")
            .help(SILENTLY_SKIPPED);
        self.refuse(finding)
    }
}

/// Names the finding's buffer by its label, if it has one.
pub(super) fn labelled(mut finding: Finding, allocation: &Allocation) -> Finding {
    finding.buffer = allocation.label().or(finding.buffer);
    finding
}

/// Whether [`check_usage`] could find anything.
pub(super) fn limits_usage(run: &Run<'_>) -> bool {
    let launch = run.launch;
    !launch.pipeline.promises.immutable_buffers.is_empty()
        || run.bound.resident.keys().any(|&id| launch.residency.declared_read_only(id).is_some())
        || launch.arguments.textures.values().any(|set| set.value.descriptor().usage == ResourceUsage::Read)
}

/// The finding for a write to `target`, if that is a buffer which the pipeline's descriptor calls immutable.
fn written_though_immutable(launch: &Launch, target: &Target) -> Option<Finding> {
    let Target::Argument(place) = *target else { return None };
    let argument = &launch.kernel().arguments[place];
    let ArgumentKind::Buffer { index, .. } = argument.kind else { return None };
    launch.pipeline.promises.immutable_buffers.contains(&(index as usize)).then(|| {
        let message = format!("`{}` writes `{}`, whose mutability is immutable", launch.kernel().name, argument.name);
        (launch.finding(Kind::ApiMisuse, message).buffer(&argument.name))
            .at(argument.position.clone(), format!("buffer index {index}"))
            .at(launch.site.clone(), "dispatched here")
            .help("leave the mutability of this index in the pipeline's descriptor at its default")
    })
}

/// Finds writes to memory that the host has declared to be only read.
pub(super) fn check_usage(run: &Run<'_>, outcome: &Outcome) -> Vec<Finding> {
    let launch = run.launch;
    let undeclared = |target| {
        let allocation = run.bound.allocation(target)?;
        let declared = launch.residency.declared_read_only(allocation.id())?;
        if launch.binds_residently && launch.arguments.allocations().any(|bound| bound.id() == allocation.id()) {
            return None;
        }
        let (kernel, name) = (&launch.kernel().name, allocation.describe());
        let finding = launch
            .finding(Kind::ApiMisuse, format!("`{kernel}` writes {name}, which is declared for reading only"))
            .at(declared.clone(), "declared here")
            .at(launch.site.clone(), "dispatched here")
            .help("include writing in the usage of `useResource`, or later work may not wait for these writes");
        Some(labelled(finding, allocation))
    };
    let targets = outcome.written.iter().map(|written| &written.target);
    let of_texture = |target| textures::written_without_usage(run, target);
    let forbidden =
        |target| undeclared(target).or_else(|| of_texture(target)).or_else(|| written_though_immutable(launch, target));
    targets.filter_map(forbidden).collect()
}
