//! A specialised kernel, and its code for each variant that has been dispatched.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use assay_codegen::gpu::{self, Level, Site, Variant};
use assay_codegen::{Usages, sheltered};
use assay_cpu::Compile;
use assay_cpu::repeats::Repeats;
use assay_engine::{AccessKind, Binding, ConstantValues, Dispatch, Executable, Needs, Outcome, SIMD_WIDTH};
use assay_ir::{Check, Event, Op, Program, Storage};
use assay_module::{Kernel, Module};
use assay_report::Kind;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi::{DIRECT_ARGUMENTS, Frame, Region};
use crate::driver::{Function, Gpu, Result};
use crate::ptx;

/// The driver sets aside this much, twice over with taints, for each thread that the GPU can hold.
const MAX_PRIVATE_BYTES: u64 = 16 << 10;
/// A dispatch of fewer threads is not worth compiling a kernel again for, until there have been this many.
const FEW_THREADS: u64 = 1 << 16;
const MANY_DISPATCHES: usize = 100;

pub struct Pipeline {
    /// The CPU's pipeline for this kernel, which explains what the GPU detects.
    pub twin: assay_cpu::Pipeline,
    /// The program with its private arrays in registers. Code with cells is several times as long, and would take the
    /// driver too long to compile if it were unrolled, so that is made from the twin's.
    unrolled: OnceLock<Option<(Program, Usages)>>,
    module: Arc<Module>,
    kernel: Kernel,
    constants: ConstantValues,
    pub checks: BTreeSet<Kind>,
    /// Whether it may have a fault that only the CPU explains, even where just bounds are checked.
    may_need_undoing: bool,
    /// Only the CPU logs, and finds a wait for another threadgroup that happens to end.
    fits_gpu: bool,
    may_wait: bool,
    /// How many of its dispatches the GPU has finished.
    pub dispatches: AtomicUsize,
    /// Footprints have not shown an earlier dispatch to be clean, so later ones have cells from the start.
    pub needs_cells: AtomicBool,
    /// A tainted value may have arisen in an earlier dispatch, so later ones track taint from the start.
    pub tracks_taint: AtomicBool,
    /// The CPU had to explain its last dispatch, so none is queued behind the next.
    pub was_suspect: AtomicBool,
    /// Apart from the twin's, whose footprints name other lines.
    pub repeats: Repeats,
    variants: Mutex<FxHashMap<Variant, Arc<Loaded>>>,
}

pub struct Loaded {
    pub function: Function,
    pub sites: Vec<Site>,
    /// The shared memory of the kernel's own variables, which lies before that of the arguments.
    pub shared_bytes: u64,
}

impl Pipeline {
    pub fn new(
        twin: assay_cpu::Pipeline,
        module: &Arc<Module>,
        kernel: &Kernel,
        constants: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Self {
        let program = twin.source();
        let is_for_the_cpu = |op: &Op| match op {
            Op::Check(Check::Subscript(..)) => true,
            Op::Notice(Event::Violation(rule)) => checks.contains(&rule.kind()),
            Op::Notice(Event::InvalidTexture(_)) => !checks.is_empty(),
            _ => false,
        };
        let may_need_undoing = program.operations().any(is_for_the_cpu);
        Self {
            unrolled: OnceLock::new(),
            module: module.clone(),
            kernel: kernel.clone(),
            constants: constants.clone(),
            checks: checks.clone(),
            may_need_undoing,
            fits_gpu: !program.logs() && program.private_bytes <= MAX_PRIVATE_BYTES * SIMD_WIDTH as u64,
            may_wait: twin.may_wait_for_other_threadgroups(),
            dispatches: 0.into(),
            // A digest has no origins.
            needs_cells: (program.slots.iter().any(|slot| slot.is_threadgroup)
                && program.accesses().any(|(slot, ..)| slot.is_none()))
            .into(),
            tracks_taint: twin.tuning().tracks_taints.into(),
            was_suspect: false.into(),
            repeats: Repeats::default(),
            variants: Mutex::default(),
            twin,
        }
    }

    /// What the code of a level is made from.
    pub fn program(&self, level: Level) -> (&Program, &Usages) {
        // Unrolling may take it past a limit.
        let lower = || {
            let program = assay_codegen::lower_one(
                &self.module,
                &self.kernel,
                &self.constants,
                &self.checks,
                true,
                <_>::default(),
            )
            .ok()?;
            let usages = Usages::new(&program);
            Some((program, usages))
        };
        let unrolled = level.unrolls().then(|| self.unrolled.get_or_init(lower).as_ref()).flatten();
        unrolled.map_or((self.twin.source(), self.twin.usages()), |(program, usages)| (program, usages))
    }

    pub fn suits_gpu(&self, dispatch: &Dispatch<'_>) -> bool {
        self.fits_gpu && !(self.may_wait && dispatch.grid.threadgroups() != [1; 3])
    }

    pub fn level(&self, dispatch: &Dispatch<'_>) -> Level {
        let is_empty = |(binding, &is_active): (&Binding<'_>, &bool)| {
            is_active && matches!(binding, Binding::None | Binding::Bytes([]))
        };
        let bounds = [Kind::OutOfBounds, Kind::Misaligned, Kind::NotResident];
        let is_strict = self.checks.iter().any(|&kind| kind.is_opt_in() || kind == Kind::NonFinite);
        if self.twin.checks_more_than_bounds() || dispatch.wants_writes || is_strict || self.may_need_undoing {
            match self.tracks_taint.load(Relaxed) {
                true => Level::Taint,
                false if self.is_worth_compiling_for(dispatch) && !self.needs_cells.load(Relaxed) => Level::Footprints,
                false => Level::Detect,
            }
        } else if bounds.iter().any(|kind| self.checks.contains(kind))
            || dispatch.bindings.iter().zip(&self.needs().active).any(is_empty)
        {
            Level::Bounds
        } else {
            Level::Unchecked
        }
    }

    /// Whether code without cells would pay.
    pub fn is_worth_compiling_for(&self, dispatch: &Dispatch<'_>) -> bool {
        match self.twin.tuning().compile {
            Compile::WhenItPays => threads(dispatch) >= FEW_THREADS || self.dispatches.load(Relaxed) >= MANY_DISPATCHES,
            compile => compile == Compile::Always,
        }
    }

    pub fn load(&self, gpu: &'static Gpu, variant: Variant) -> Result<Arc<Loaded>> {
        let mut variants = self.variants.lock();
        if let Some(loaded) = variants.get(&variant) {
            return Ok(loaded.clone());
        }
        let (program, _) = self.program(variant.level);
        let loaded = sheltered(|| {
            let code = gpu::write(program, &self.kernel, &self.checks, variant);
            let ptx = ptx::kernel(&code, variant.level, gpu.capability.min(ptx::USUAL_ARCHITECTURE))?;
            let function = Function::load(gpu, &ptx, gpu::ENTRY)?;
            Result::Ok(Arc::new(Loaded { function, sites: code.sites, shared_bytes: code.shared_bytes }))
        })?;
        variants.insert(variant, loaded.clone());
        Ok(loaded)
    }

    /// Runs a dispatch on the CPU, whose results then stand.
    pub fn run_on_cpu(&self, dispatch: &Dispatch<'_>) -> Result<Outcome> {
        dispatch.memories().for_each(|memory| memory.claim(0..memory.length(), AccessKind::Read));
        let outcome = self.twin.run(dispatch);
        let footprints = outcome.as_ref().map_or(&[][..], |outcome| &outcome.footprints);
        for memory in dispatch.memories() {
            let written = match footprints.iter().find(|footprint| footprint.memory == memory.id()) {
                Some(footprint) => [footprint.written.hull(), footprint.atomic_written.hull()],
                None => {
                    let may_write = self.twin.usages().of_memory(self.twin.source(), dispatch, memory.id()).writes();
                    [(may_write && footprints.is_empty()).then_some(0..memory.length() as u64), None]
                }
            };
            for bytes in written.into_iter().flatten() {
                memory.claim(bytes.start as usize..bytes.end as usize, AccessKind::Write);
            }
        }
        outcome
    }
}

impl Executable for Pipeline {
    fn needs(&self) -> &Needs {
        self.twin.needs()
    }
}

fn threads(dispatch: &Dispatch<'_>) -> u64 {
    dispatch.grid.threads.into_iter().fold(1, |all, count| all.saturating_mul(count.into()))
}

/// The variant of a program for threadgroups of this many threads.
pub fn variant(program: &Program, level: Level, is_direct: bool, threads: u32, capability: u32) -> Variant {
    let arguments = program.slots.iter().filter(|slot| matches!(slot.storage, Storage::Argument(_))).count();
    let parameter_bytes = size_of::<Frame>() + arguments.min(DIRECT_ARGUMENTS) * size_of::<Region>();
    // Up to 256 threads may each have all the registers that an instruction can name.
    Variant {
        level,
        is_direct,
        is_ampere: capability >= 80,
        is_in_lockstep: false,
        max_threads: threads.next_power_of_two().max(256),
        parameter_bytes,
    }
}
