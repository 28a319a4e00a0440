//! Writes the first command buffer whose kernels have an error as a job folder, if `ASSAY_CAPTURE` names one.
//!
//! Each encoder is recorded before it runs, with the contents that its resources then have. A job has no blits, so
//! recording starts afresh after one. It ends with the faulty encoder. If the options pick a dispatch, the job has that
//! one alone, faulty or not.

mod resources;
mod sources;
mod values;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use assay_module::Layout;
use assay_report::Finding;
use toml::{Table, Value};

use self::resources::Resources;
use self::sources::Sources;
use crate::execute::Pass;
use crate::execute::arguments::BufferArgument;
use crate::execute::{Command, Extent, IndirectGrid, Launch};
use crate::memory::Context;
use crate::memory::MemoryAccess;
use crate::memory::ordering::Stamp;
use crate::memory::resource::Allocation;
use crate::memory::tensor::TensorView;
use crate::{DispatchType, Fence, ResidencySet, Size};

const JOB: &str = "job.toml";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

fn directory() -> Option<&'static Path> {
    static DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();
    DIRECTORY
        .get_or_init(|| std::env::var_os("ASSAY_CAPTURE").filter(|name| !name.is_empty()).map(Into::into))
        .as_deref()
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn number(value: usize) -> Value {
    Value::Integer(i64::try_from(value).unwrap_or(i64::MAX))
}

fn size(size: Size) -> Value {
    size.axes().map(number).to_vec().into()
}

fn tensor(view: &TensorView) -> Table {
    let numbers = |numbers: &[usize]| Vec::from_iter(numbers.iter().copied().map(number)).into();
    table([
        ("offset", number(view.offset)),
        ("type", view.descriptor.data_type.name().into()),
        ("extents", numbers(&view.descriptor.dimensions)),
        ("strides", numbers(&view.strides)),
    ])
}

#[derive(Default)]
pub(crate) struct Capture {
    steps: Vec<Table>,
    resources: Resources,
    sources: Sources,
    fences: Vec<Fence>,
    /// The ids of what the current encoder has declared.
    used: BTreeSet<u32>,
    /// Steps whose threadgroup counts lie in a buffer, which an earlier dispatch may yet write.
    counted: Vec<(usize, IndirectGrid)>,
    /// What the job cannot say.
    omitted: BTreeSet<&'static str>,
}

impl Capture {
    pub fn if_wanted(device: &Context) -> Option<Self> {
        directory().filter(|_| !IS_TAKEN.load(Relaxed) && device.options().dispatch.is_none()).map(|_| Self::default())
    }

    /// Writes a dispatch that is about to run.
    pub fn one(launch: &Launch, sets: &[ResidencySet], access: &MemoryAccess<'_>) {
        if directory().is_some() {
            let mut capture = Self::default();
            if launch.pipeline.executable.needs().follows_addresses || launch.binds_indirectly() {
                capture.declare(sets.iter().flat_map(ResidencySet::allocations), access);
            }
            capture.dispatch(launch, access);
            capture.read_counts(access);
            capture.finish(&launch.pipeline.function().device, "A captured dispatch.");
        }
    }

    pub fn before(&mut self, pass: &Pass, sets: &[ResidencySet], stamp: &Arc<Stamp>, access: &MemoryAccess<'_>) {
        if pass.commands.iter().any(|command| matches!(command, Command::Blit(..))) {
            *self = Self::default();
            return;
        }
        // Indirect commands run at the same time, which only a concurrent encoder can show.
        let is_serial = pass.dispatch_type == DispatchType::Serial;
        let is_spelled_out =
            is_serial && pass.commands.iter().any(|command| matches!(command, Command::Indirect { .. }));
        self.step("encoder", if is_serial && !is_spelled_out { "serial" } else { "concurrent" });
        self.used.clear();
        self.declare(sets.iter().flat_map(ResidencySet::allocations), access);
        for (key, fence) in pass.fences() {
            let known = self.fences.iter().position(|known| known.is(fence));
            self.step(key, format!("fence-{}", known.unwrap_or(self.fences.len())));
            self.fences.extend(known.is_none().then(|| fence.clone()));
        }
        for command in &pass.commands {
            self.command(command, stamp, access);
            if is_spelled_out {
                self.step("barrier", true);
            }
        }
    }

    fn step(&mut self, key: &str, value: impl Into<Value>) {
        self.steps.push(table([(key, value.into())]));
    }

    fn command(&mut self, command: &Command, stamp: &Arc<Stamp>, access: &MemoryAccess<'_>) {
        match command {
            Command::Dispatch(launch) => self.dispatch(launch, access),
            Command::Barrier(_) => self.step("barrier", true),
            Command::Indirect { buffer, range, encoder, site } => {
                let commands = buffer.commands(range.read(access), encoder, site, stamp);
                commands.iter().flatten().for_each(|command| self.command(command, stamp, access));
            }
            Command::Blit(..) => {}
        }
    }

    fn declare(&mut self, allocations: impl Iterator<Item = Arc<Allocation>>, access: &MemoryAccess<'_>) {
        let new = allocations.filter(|allocation| self.used.insert(allocation.id()));
        let names: Vec<_> = new.filter_map(|allocation| self.resources.memory(&allocation, access)).collect();
        if !names.is_empty() {
            self.step("use", names);
        }
    }

    fn dispatch(&mut self, launch: &Launch, access: &MemoryAccess<'_>) {
        let (function, arguments) = (launch.pipeline.function(), &launch.arguments);
        self.declare(launch.residency.allocations(), access);
        self.sources.add(function);
        if function.module.has_imports || !launch.pipeline.linkage.handles.is_empty() {
            self.omitted.insert("linked functions, dynamic libraries and function tables");
        }

        let mut bind = Table::new();
        for argument in function.arguments() {
            use assay_module::ArgumentKind::{Buffer, Sampler, Texture};
            let count = if let Layout::Array(_, count) = argument.data_type.layout { count as usize } else { 1 };
            let slots = |index: u32| index as usize..index as usize + count;
            let names = |names: Option<Vec<String>>| {
                names.map(|names| if let [name] = &names[..] { name.clone().into() } else { names.into() })
            };
            let (index, value) = match argument.kind {
                Buffer { index, .. } => (
                    Some(index),
                    arguments.buffers.get(&(index as usize)).and_then(|set| match &set.value {
                        BufferArgument::Buffer { allocation, offset } => {
                            let name = self.resources.memory(allocation.bound_contents(), access)?;
                            let mut bound = table([("buffer", name.into()), ("offset", number(*offset))]);
                            bound.extend(allocation.tensor.get().map(tensor).unwrap_or_default());
                            Some(bound.into())
                        }
                        BufferArgument::Bytes(bytes, _) => values::declared(argument, bytes)
                            .or_else(|| Some(self.resources.bytes(&function.device, bytes, access))),
                    }),
                ),
                Texture { index } => {
                    let texture = |slot| Some(self.resources.texture(&arguments.textures.get(&slot)?.value, access));
                    (None, names(slots(index).map(texture).collect()))
                }
                Sampler { index } => {
                    let sampler = |slot| Some(self.resources.sampler(&arguments.samplers.get(&slot)?.value));
                    (None, names(slots(index).map(sampler).collect()))
                }
                _ => continue,
            };
            let key = index
                .filter(|_| argument.name.is_empty())
                .map_or_else(|| argument.name.clone(), |index| index.to_string());
            bind.extend(value.map(|value| (key, value)));
        }

        let (key, extent) = match &launch.extent {
            Extent::Threads(threads) => ("threads", *threads),
            Extent::Threadgroups(threadgroups) => ("threadgroups", *threadgroups),
            Extent::Indirect(grid) => {
                self.counted.push((self.steps.len(), grid.clone()));
                ("threadgroups", 1.into())
            }
        };
        let lengths = arguments.threadgroup_lengths.iter().map(|(index, set)| (index.to_string(), number(set.value)));
        let mut step = table([
            ("dispatch", function.kernel().name.clone().into()),
            (key, size(extent)),
            ("threads_per_threadgroup", size(launch.threads_per_threadgroup)),
            ("threadgroup_memory", lengths.collect::<Table>().into()),
            ("constants", values::constants(function).into()),
            ("indirect", launch.binds_indirectly().into()),
            ("bind", bind.into()),
        ]);
        step.retain(|_, value| value.as_bool() != Some(false) && !value.as_table().is_some_and(Table::is_empty));
        self.steps.push(step);
    }

    /// `fault` is the first error that the encoder's kernels gave.
    pub fn after(&mut self, device: &Context, fault: Option<Finding>, access: &MemoryAccess<'_>) {
        self.read_counts(access);
        if let Some(fault) = fault {
            let (kind, message) = (fault.kind.name(), fault.message.replace('\n', " "));
            self.finish(
                device,
                &format!("A captured command buffer. `assay run job.toml` should report:\n# {kind}: {message}"),
            );
        }
    }

    fn read_counts(&mut self, access: &MemoryAccess<'_>) {
        for (place, grid) in self.counted.drain(..) {
            let (step, (count, group)) = (&mut self.steps[place], grid.read(access));
            step.remove("threadgroups");
            step.insert(if group.is_some() { "threads" } else { "threadgroups" }.into(), size(count));
            step.extend(group.map(|group| ("threads_per_threadgroup".into(), size(group))));
        }
    }

    fn finish(&self, device: &Context, heading: &str) {
        if let Some(directory) = directory()
            && !self.steps.is_empty()
            && !IS_TAKEN.swap(true, Relaxed)
            && let Err(error) = publish(directory, |draft| self.write(draft, device, heading))
        {
            eprintln!("assay: cannot write the capture in {}: {error}", directory.display());
        }
    }

    fn write(&self, directory: &Path, device: &Context, heading: &str) -> io::Result<()> {
        let mut file = File::create(directory.join(JOB))?;
        let mut job = table([("device", device.options().device.name.into()), ("step", self.steps.clone().into())]);
        job.extend(self.sources.write(directory)?);
        job.extend(self.resources.write(directory)?);
        writeln!(file, "# {heading}")?;
        if device.options().seed != 0 {
            writeln!(file, "# It ran with --seed {}.", device.options().seed)?;
        }
        for what in self.omitted.union(&self.resources.omitted) {
            writeln!(file, "# Not captured: {what}.")?;
        }
        write!(file, "\n{job}")
    }
}

/// Moves whole files into `directory`, and the job last. Of several processes, the first one wins.
fn publish(directory: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = directory.join(".partial");
    match fs::create_dir_all(directory).and_then(|()| fs::create_dir(&draft)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
        claim => claim?,
    }
    let fill = || {
        write(&draft)?;
        let mut names = fs::read_dir(&draft)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort_by_key(|name| name == JOB);
        names.iter().try_for_each(|name| fs::rename(draft.join(name), directory.join(name)))
    };
    let outcome = if directory.join(JOB).exists() { Ok(()) } else { fill() };
    outcome.and(fs::remove_dir_all(&draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capture_is_whole_or_absent_and_the_first_stays() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let cut_short = |draft: &Path| fs::write(draft.join(JOB), "half").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(publish(folder.path(), cut_short).is_err());
        assert_eq!(fs::read_dir(&folder)?.count(), 0);
        for text in ["first", "second"] {
            publish(folder.path(), |draft| fs::write(draft.join(JOB), text))?;
        }
        assert_eq!((fs::read_to_string(folder.path().join(JOB))?, fs::read_dir(&folder)?.count()), ("first".into(), 1));
        Ok(())
    }
}
