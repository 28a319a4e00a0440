//! Pipelines: kernels that are specialised and known to fit the device.

mod check;
mod features;
mod lifetime;
mod names;
mod promises;
mod registers;
mod threads;

use std::sync::{Arc, OnceLock};

use assay_cpu::{Profiled, Recorded};
use assay_engine::{BuildError, Executable, Needs, SIMD_WIDTH};
use assay_module::{FunctionConstant, Kernel};
use assay_profile::Limits;
use assay_report::journal::Event;
use assay_report::{Finding, Kind};
use parking_lot::Mutex;

pub(crate) use self::check::{check, failed_record};
use self::lifetime::{Lifetime, Owner};
use self::promises::Promises;
pub(crate) use self::registers::register_pressure;
pub(crate) use self::threads::{LimitSource, ThreadLimit};
use crate::call_site::{call_site, misuse};
use crate::memory::Context;
use crate::program::linking::Linkage;
use crate::{DynamicLibrary, Error, Function, FunctionType, LinkedFunctions, Result, Size};

/// The counterpart of `MTLComputePipelineDescriptor`.
#[derive(Clone, Debug)]
pub struct ComputePipelineDescriptor {
    /// Whether an indirect command may use the pipeline.
    pub support_indirect_command_buffers: bool,
    /// The largest threadgroup that will be dispatched. The compiler makes the kernel's registers fit it.
    pub max_total_threads_per_threadgroup: Option<usize>,
    /// The visible functions that the kernel may call.
    pub linked_functions: LinkedFunctions,
    /// Where the functions that it only declares are looked for, before the libraries that it was compiled against.
    pub preloaded_libraries: Vec<DynamicLibrary>,
    /// Whether further pipelines may be made of this one by adding binary functions.
    pub support_adding_binary_functions: bool,
    /// How deep calls through pointers and recursive calls may nest. The default is 1.
    pub max_call_stack_depth: usize,
    /// A promise that each threadgroup has a multiple of 32 threads.
    pub thread_group_size_is_multiple_of_thread_execution_width: bool,
    /// A promise that each threadgroup has this size. As in Metal, a size of 0 promises nothing.
    pub required_threads_per_threadgroup: Option<Size>,
    /// The indices of the buffers that the kernel promises not to write.
    pub immutable_buffers: Vec<usize>,
}

impl Default for ComputePipelineDescriptor {
    fn default() -> Self {
        Self {
            support_indirect_command_buffers: false,
            max_total_threads_per_threadgroup: None,
            linked_functions: LinkedFunctions::default(),
            preloaded_libraries: Vec::new(),
            support_adding_binary_functions: false,
            max_call_stack_depth: 1,
            thread_group_size_is_multiple_of_thread_execution_width: false,
            required_threads_per_threadgroup: None,
            immutable_buffers: Vec::new(),
        }
    }
}

/// The counterpart of `MTLComputePipelineState`.
#[derive(Clone)]
pub struct ComputePipelineState {
    function: Function,
    pub(crate) linkage: Arc<Linkage>,
    pub(crate) limit: ThreadLimit,
    pub(crate) executable: Arc<dyn Executable>,
    pub(crate) supports_indirect_commands: bool,
    pub(crate) promises: Arc<Promises>,
    for_footprints: Arc<OnceLock<Option<Arc<dyn Executable>>>>,
    for_profiles: Arc<OnceLock<Result<Profiled, BuildError>>>,
    for_recordings: Arc<OnceLock<Result<Recorded, BuildError>>>,
    /// Its number in the report's coverage, if it counts.
    pub(crate) counted_as: Option<usize>,
    pub(crate) label: Arc<Mutex<Option<String>>>,
    pub(crate) lifetime: Arc<Lifetime>,
    _owner: Option<Arc<Owner>>,
}

impl ComputePipelineState {
    #[track_caller]
    pub(crate) fn new(
        device: &Context,
        function: &Function,
        descriptor: &ComputePipelineDescriptor,
        parent: Option<&Linkage>,
    ) -> Result<Self> {
        device.check_owns(&function.device, "function")?;
        if function.function_type() != FunctionType::Kernel {
            let finding = misuse(format!("a pipeline is made of `{}`, which is a visible function", function.name()));
            return Err(finding.help("make it of a kernel, and list this function in `linkedFunctions`").into());
        }
        let linkage = Arc::new(Linkage::new(device, function, descriptor, parent)?);
        let function = &linkage.link()?;
        let kernel = function.kernel();
        let profile = device.options().device;
        let mut limit = ThreadLimit::declared(profile, kernel);
        if let Some(threads) = descriptor.max_total_threads_per_threadgroup {
            if !(1..=limit.exact).contains(&threads) {
                let message = format!("the descriptor asks for {threads} threads per threadgroup");
                let help = format!("`{}` allows from 1 to {} on this device", kernel.name, limit.exact);
                return Err(misuse(message).kernel(&kernel.name).help(help).into());
            }
            (limit.exact, limit.source) = (threads, LimitSource::Descriptor);
        }
        let checks = device.options().checks.for_engine(device.selects(&kernel.name));
        let executable = device.0.engine.build(&function.module, kernel, &function.constants, &checks);
        let executable = executable.map_err(|error| Error::from_engine(error, kernel))?;
        check_constants(function, executable.needs())?;
        check_specialised(function)?;
        check_fits(device, kernel, executable.needs())?;
        let limit = limit.lowered(profile, executable.needs(), device.options());
        let supports_indirect_commands = descriptor.support_indirect_command_buffers;
        let promises = Arc::new(Promises::new(kernel, descriptor));
        let (function, for_footprints, label) = (function.clone(), Arc::default(), Arc::default());
        let counted_as = (device.options().coverage && device.selects(&kernel.name)).then(|| {
            let map = &executable.needs().coverage;
            let number = device.0.report.lock().coverage.add(map);
            device.0.journal.record(|| Event::Mapped(number, map.clone()));
            number
        });
        let (for_profiles, for_recordings) = <_>::default();
        let lifetime = Lifetime::new(device, &kernel.name);
        let _owner = Some(Arc::new(Owner(lifetime.clone())));
        Ok(Self {
            function,
            linkage,
            limit,
            executable,
            supports_indirect_commands,
            promises,
            for_footprints,
            for_profiles,
            for_recordings,
            counted_as,
            label,
            lifetime,
            _owner,
        })
    }

    /// A handle that does not keep it alive in Metal's sense.
    pub(crate) fn unretained(&self) -> Self {
        Self { _owner: None, ..self.clone() }
    }

    /// The kernel with no checks but bounds, for a run that only asks which bytes it touches.
    pub(crate) fn for_footprints(&self) -> Option<&dyn Executable> {
        let (function, checks) = (&self.function, [Kind::OutOfBounds, Kind::Hazard].into());
        let build =
            || function.device.0.engine.build(&function.module, function.kernel(), &function.constants, &checks);
        self.for_footprints.get_or_init(|| build().ok()).as_deref()
    }

    pub(crate) fn for_profiles(&self) -> Result<&Profiled> {
        let (Function { device, module, constants, .. }, kernel) = (&self.function, self.function.kernel());
        let built = self.for_profiles.get_or_init(|| device.0.cpu.for_profiles(module, kernel, constants));
        built.as_ref().map_err(|error| Error::from_engine(error.clone(), kernel))
    }

    pub(crate) fn for_recordings(&self) -> Result<&Recorded> {
        let (Function { device, module, constants, .. }, kernel) = (&self.function, self.function.kernel());
        let built = self.for_recordings.get_or_init(|| device.0.cpu.for_recordings(module, kernel, constants));
        built.as_ref().map_err(|error| Error::from_engine(error.clone(), kernel))
    }

    /// The function that it runs, which has the reflection.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Threads in a SIMD-group.
    pub fn thread_execution_width(&self) -> usize {
        SIMD_WIDTH
    }

    /// The largest threadgroup to dispatch.
    ///
    /// Unless the kernel or the descriptor declares it, register use may lower it on chips before Apple9. That is
    /// an estimate, so a larger threadgroup still runs, with a warning.
    pub fn max_total_threads_per_threadgroup(&self) -> usize {
        self.limit.reported()
    }

    /// Whether an indirect command may use it.
    pub fn support_indirect_command_buffers(&self) -> bool {
        self.supports_indirect_commands
    }

    /// Bytes of the threadgroup variables that the kernel declares.
    pub fn static_threadgroup_memory_length(&self) -> usize {
        self.executable.needs().static_threadgroup_memory as usize
    }
}

/// Refuses a kernel that no dispatch could run on this device.
fn check_fits(device: &Context, kernel: &Kernel, needs: &Needs) -> Result<()> {
    check_limits(device.limits(), kernel, needs)?;
    device.enforce(features::check(device.options().device, kernel, needs))
}

fn check_limits(limits: &Limits, kernel: &Kernel, needs: &Needs) -> Result<()> {
    let (name, most) = (&kernel.name, limits.max_threads_per_threadgroup);
    if let Some(threads) = kernel.max_total_threads_per_threadgroup.filter(|&threads| threads as usize > most) {
        let message = format!("`{name}` declares {threads} threads per threadgroup, but the device has {most}");
        let finding = Finding::new(Kind::InvalidDispatch, message).kernel(name).at(kernel.position.clone(), "");
        let finding = finding.help(format!("lower `max_total_threads_per_threadgroup` to {most}"));
        return Err(finding.help("on a real device, making the pipeline fails").into());
    }
    let (declared, limit) = (needs.static_threadgroup_memory, limits.max_threadgroup_memory_length);
    if declared > limit as u64 {
        let message = format!("`{name}` declares {declared} bytes of threadgroup memory, but the device has {limit}");
        let finding = Finding::new(Kind::InvalidDispatch, message).kernel(name).at(kernel.position.clone(), "");
        let finding = finding.help("use smaller tiles, or a narrower type such as `half`");
        return Err(finding.help("on a real device, making the pipeline fails").into());
    }
    Ok(())
}

#[track_caller]
fn check_specialised(function: &Function) -> Result<()> {
    let is_named = |constant: &&FunctionConstant| function.kernel().constants.contains(&constant.index);
    let Some(constant) = function.function_constants().iter().find(is_named).filter(|_| function.is_unspecialised)
    else {
        return Ok(());
    };
    let name = function.name();
    let finding =
        misuse(format!("a pipeline is made of `{name}`, which uses function constants and is not specialised"))
            .kernel(name)
            .at(constant.position.clone(), "it uses this one")
            .help("make the function with `constantValues`, even if they are empty")
            .help("on a real device the program aborts here, with or without validation");
    function.device.enforce(vec![finding])
}

#[track_caller]
fn check_constants(function: &Function, needs: &Needs) -> Result<()> {
    let site = call_site();
    let unset = function.function_constants().iter().filter(|constant| needs.unset_constants.contains(&constant.index));
    let findings: Vec<_> = unset
        .map(|constant| {
            let (kernel, name) = (function.name(), &constant.name);
            Finding::new(Kind::CompileError, format!("`{kernel}` uses function constant `{name}`, which has no value"))
                .kernel(kernel)
                .at(constant.position.clone(), format!("function constant {}", constant.index as u16))
                .at(site.clone(), "the pipeline is made here")
                .help(format!("give it a value, or use it only where `is_function_constant_defined({name})`"))
        })
        .collect();
    if function.constants.is_empty() && !findings.is_empty() {
        return Err(Error::Findings(findings));
    }
    // Published hosts leave one out of a specialisation, and run on real devices.
    let help = "a real device makes the pipeline, with a value that Metal does not define; here it is 0";
    let lenient = |finding: Finding| finding.severity(assay_report::Severity::Warning).help(help);
    function.device.enforce(findings.into_iter().map(lenient).collect())
}
