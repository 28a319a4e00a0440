//! A specialised kernel, and its code for each variant that has been dispatched.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use assay_codegen::gpu::{self, Level, Site, Variant};
use assay_codegen::{Usages, sheltered};
use assay_engine::{AccessKind, Binding, Dispatch, Executable, Needs, Outcome, SIMD_WIDTH};
use assay_ir::{Program, Storage};
use assay_module::Kernel;
use assay_report::Kind;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi::{DIRECT_ARGUMENTS, Frame, Region};
use crate::driver::{Function, Gpu, Result};
use crate::ptx;

/// The driver sets aside this much, twice over with taints, for each thread that the GPU can hold.
const MAX_PRIVATE_BYTES: u64 = 16 << 10;
/// With no more threads than this, a GPU is mostly idle.
const FEW_THREADS: u64 = 1 << 16;

pub struct Pipeline {
    /// The CPU's pipeline for this kernel, which explains what the GPU detects.
    twin: assay_cpu::Pipeline,
    /// What the GPU runs, if that is not the twin's own program.
    unrolled: Option<Program>,
    kernel: Kernel,
    pub checks: BTreeSet<Kind>,
    pub usages: Usages,
    /// Only code that detects can hand a subscript that leaves its array to the CPU.
    checks_subscripts: bool,
    /// Whether a GPU can run it at all.
    fits_gpu: bool,
    /// Whether one of its threadgroups may wait for another, if that is checked.
    may_wait: bool,
    /// A tainted value may have arisen in an earlier dispatch, so later ones track taint from the start.
    pub tracks_taint: AtomicBool,
    /// The CPU had to explain its last dispatch, so none is queued behind the next.
    pub was_suspect: AtomicBool,
    variants: Mutex<FxHashMap<Variant, Arc<Loaded>>>,
}

pub struct Loaded {
    pub function: Function,
    pub sites: Vec<Site>,
    /// The shared memory of the kernel's own variables, which lies before that of the arguments.
    pub shared_bytes: u64,
}

impl Pipeline {
    pub fn new(twin: assay_cpu::Pipeline, unrolled: Option<Program>, kernel: &Kernel, checks: &BTreeSet<Kind>) -> Self {
        let program = unrolled.as_ref().unwrap_or(twin.source());
        Self {
            kernel: kernel.clone(),
            checks: checks.clone(),
            usages: Usages::new(program),
            may_wait: twin.may_wait_for_other_threadgroups(),
            checks_subscripts: program.checks_subscripts(),
            fits_gpu: !program.logs() && program.private_bytes <= MAX_PRIVATE_BYTES * SIMD_WIDTH as u64,
            tracks_taint: twin.starts_by_tracking_taints().into(),
            was_suspect: false.into(),
            variants: Mutex::default(),
            twin,
            unrolled,
        }
    }

    pub fn program(&self) -> &Program {
        self.unrolled.as_ref().unwrap_or(self.twin.source())
    }

    /// Only the CPU finds a wait that happens to end, so it gets such a kernel's small dispatches.
    pub fn suits_gpu(&self, dispatch: &Dispatch<'_>) -> bool {
        let is_probed = self.may_wait && dispatch.grid.threadgroups() != [1; 3] && threads(dispatch) <= FEW_THREADS;
        self.fits_gpu && !is_probed
    }

    pub fn level(&self, dispatch: &Dispatch<'_>) -> Level {
        let is_empty = |(binding, &is_active): (&Binding<'_>, &bool)| {
            is_active && matches!(binding, Binding::None | Binding::Bytes([]))
        };
        let bounds = [Kind::OutOfBounds, Kind::Misaligned, Kind::NotResident];
        let is_strict = self.checks.iter().any(|&kind| kind.is_opt_in() || kind == Kind::NonFinite);
        if self.twin.checks_more_than_bounds() || dispatch.wants_writes || is_strict || self.checks_subscripts {
            if self.tracks_taint.load(Relaxed) { Level::Taint } else { Level::Detect }
        } else if bounds.iter().any(|kind| self.checks.contains(kind))
            || dispatch.bindings.iter().zip(&self.needs().active).any(is_empty)
        {
            Level::Bounds
        } else {
            Level::Unchecked
        }
    }

    pub fn load(&self, gpu: &'static Gpu, variant: Variant) -> Result<Arc<Loaded>> {
        let mut variants = self.variants.lock();
        if let Some(loaded) = variants.get(&variant) {
            return Ok(loaded.clone());
        }
        let loaded = sheltered(|| {
            let code = gpu::write(self.program(), &self.kernel, &self.checks, variant);
            let ptx = ptx::kernel(&code.ir, variant.level, gpu.capability.min(ptx::USUAL_ARCHITECTURE))?;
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
                    let may_write = self.usages.of_memory(self.program(), dispatch, memory.id()).writes();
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
pub fn variant(program: &Program, level: Level, is_direct: bool, threads: u32) -> Variant {
    let arguments = program.slots.iter().filter(|slot| matches!(slot.storage, Storage::Argument(_))).count();
    let parameter_bytes = size_of::<Frame>() + arguments.min(DIRECT_ARGUMENTS) * size_of::<Region>();
    // Up to 256 threads may each have all the registers that an instruction can name.
    Variant { level, is_direct, max_threads: threads.next_power_of_two().max(256), parameter_bytes }
}
