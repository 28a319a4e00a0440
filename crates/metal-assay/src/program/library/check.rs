//! Checks the kernels of a library against the device, without running them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use assay_engine::{BuildError, ConstantValues, Needs};
use assay_frontend::{Part, Role, link, with_stand_ins};
use assay_module::{Kernel, Module};
use assay_report::KernelRecord;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::{File, Library};
use crate::program::pipeline;
use crate::watch::check_interrupt;
use crate::{Error, FunctionConstantValues, Result};

/// How many separate kernels are lowered between two looks for Ctrl-C.
const BATCH: usize = 64;
/// As much as a main thread has.
const STACK: usize = 8 << 20;

/// What [`Library::check_with_options`] adds to each kernel's record.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckOptions {
    /// Its estimated register use.
    pub registers: bool,
    /// How it fares on every device. A feature that some of them lack is then only a note.
    pub all_devices: bool,
}

/// A source, with the values of its function constants.
type Specialised<'a> = (&'a File, &'a FunctionConstantValues);

impl Library {
    /// Compiles every kernel that [`Options::kernel`](crate::Options::kernel) selects and checks it against the
    /// device, without running it. This fills [`Report::kernels`](crate::Report::kernels).
    ///
    /// A function constant without a value counts as unknown. One kernel's failure does not stop the others.
    #[track_caller]
    pub fn check(&self, constants: &FunctionConstantValues) -> Result<()> {
        self.check_with_options(constants, CheckOptions::default())
    }

    /// Does as [`Library::check`], and puts more in each kernel's record.
    #[track_caller]
    pub fn check_with_options(&self, constants: &FunctionConstantValues, options: CheckOptions) -> Result<()> {
        self.check_beside(constants, options, &[])
    }

    /// Compiles what a check needs and reports nothing, so that threads may do it for many libraries in any order.
    #[doc(hidden)]
    pub fn compile_for_check(&self) {
        let whole = self.0.files.iter().filter(|file| !file.provider.has_separate_kernels());
        whole.for_each(|file| _ = file.compile_whole());
    }

    /// Checks a library beside `others`, in which it looks, in order, for what its sources declare and do not define.
    #[track_caller]
    #[doc(hidden)]
    pub fn check_beside(
        &self,
        constants: &FunctionConstantValues,
        options: CheckOptions,
        others: &[(&Self, &FunctionConstantValues)],
    ) -> Result<()> {
        let mut errors = Vec::new();
        for file in &self.0.files {
            let libraries = [(self, constants)].into_iter().chain(others.iter().copied());
            let files = libraries.flat_map(|(library, values)| library.0.files.iter().map(move |file| (file, values)));
            let siblings = Vec::from_iter(files.filter(|(other, _)| !std::ptr::eq(*other, file)));
            if let Err(error) = self.check_file((file, constants), &siblings, options, &mut errors) {
                let selected = file.provider.kernel_names().iter().filter(|name| self.0.device.selects(name));
                selected.for_each(|name| self.record(pipeline::failed_record(&self.0.device, name)));
                errors.push(error);
            }
        }
        let mut findings = Vec::new();
        for error in errors {
            match error {
                Error::Findings(more) => findings.extend(more),
                other => return Err(other),
            }
        }
        if findings.is_empty() { Ok(()) } else { Err(Error::Findings(findings)) }
    }

    /// Fails if the file does, and adds the failures of single kernels to `errors`.
    #[track_caller]
    fn check_file(
        &self,
        (file, values): Specialised,
        siblings: &[Specialised],
        options: CheckOptions,
        errors: &mut Vec<Error>,
    ) -> Result<()> {
        let device = &self.0.device;
        if file.provider.has_separate_kernels() {
            return self.check_each((file, values), options, errors);
        }
        let mut module = file.whole(device)?.clone();
        module.kernels.retain(|kernel| device.selects(&kernel.name));
        let mut constants = values.resolve(&module).map_err(|error| device.recorded(error))?;
        if module.has_imports && !module.kernels.is_empty() {
            module = with_stand_ins(&self.linked(&module, siblings, &mut constants)?).map_err(Error::from_frontend)?;
        }
        for (kernel, needs) in module.kernels.iter().zip(device.0.engine.check(&module, &constants)) {
            errors.extend(self.judge(kernel, needs, options).err());
        }
        Ok(())
    }

    /// Checks the kernels of a binary library, several at a time, and lists those that are refused by feature.
    #[track_caller]
    fn check_each(&self, (file, values): Specialised, options: CheckOptions, errors: &mut Vec<Error>) -> Result<()> {
        let (device, mut refused) = (&self.0.device, BTreeMap::<String, Vec<&String>>::new());
        let lower = |name: &&String| {
            let mut module = file.provider.compile(name).map_err(Error::from_frontend)?;
            if module.has_imports {
                module = with_stand_ins(&module).map_err(Error::from_frontend)?;
            }
            let needs = device.0.engine.check(&module, &values.resolve(&module)?).remove(0);
            Ok::<_, Error>((module.kernels.remove(0), needs))
        };
        let threads = device.options().threads.map_or(0, NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build().ok();
        let names = Vec::from_iter(file.provider.kernel_names().iter().filter(|name| device.selects(name)));
        for batch in names.chunks(BATCH) {
            check_interrupt()?;
            let lowered: Vec<_> = match &pool {
                Some(pool) => pool.install(|| batch.par_iter().with_max_len(1).map(lower).collect()),
                None => batch.iter().map(lower).collect(),
            };
            for (&name, lowered) in batch.iter().zip(lowered) {
                let lowered = lowered.inspect_err(|_| self.record(pipeline::failed_record(device, name)));
                let lowered = lowered.map_err(|error| device.recorded(error));
                match lowered.and_then(|(kernel, needs)| self.judge(&kernel, needs, options)) {
                    Err(Error::Unsupported { feature, .. }) => refused.entry(feature).or_default().push(name),
                    other => errors.extend(other.err()),
                }
            }
        }
        let describe = |(feature, names): (String, Vec<&String>)| match names.len() - 1 {
            0 => format!("{feature} (in `{}`)", names[0]),
            more => format!("{feature} (in `{}` and {more} more)", names[0]),
        };
        let features = Vec::from_iter(refused.into_iter().map(describe));
        errors.extend((!features.is_empty()).then(|| Error::unsupported(features.join(", "))));
        Ok(())
    }

    /// Records a kernel, and fails if no pipeline can be made of it.
    #[track_caller]
    fn judge(&self, kernel: &Kernel, needs: Result<Needs, BuildError>, options: CheckOptions) -> Result<()> {
        let device = &self.0.device;
        let (record, verdict) = match needs {
            Ok(needs) => pipeline::check(device, kernel, &needs, options),
            Err(error) => (pipeline::failed_record(device, &kernel.name), Err(Error::from_engine(error, kernel))),
        };
        self.record(record);
        verdict.map_err(|error| device.recorded(error))
    }

    /// The module with what its siblings define. Their function constants are added to `constants`.
    #[track_caller]
    fn linked(&self, module: &Module, siblings: &[Specialised], constants: &mut ConstantValues) -> Result<Module> {
        let mut parts = Vec::new();
        for (sibling, values) in siblings {
            // A sibling that does not compile says so in its own check.
            let Ok(exports) = sibling.exports() else { continue };
            let values = values.resolve(exports).map_err(|error| self.0.device.recorded(error))?;
            let place = parts.len();
            constants.extend(values.into_iter().map(|(index, value)| (Part::constant_index(place, index), value)));
            parts.push(Part { module: Arc::as_ref(exports), role: Role::Library });
        }
        link(module, &parts, 1).map(|linked| linked.module).map_err(|error| Error::Internal(format!("{error:?}")))
    }

    fn record(&self, record: KernelRecord) {
        self.0.device.note_kernel(&record.name);
        self.0.device.0.report.lock().kernels.push(record);
    }
}
