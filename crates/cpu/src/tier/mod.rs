//! The two ways to run a kernel's code, an interpreter and a JIT, and the budget that decides between them.
//!
//! Both see the engine only through the ABI of generated code, so they give the same values and the same events.

mod budget;
mod interpret;
pub mod jit;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use assay_codegen::abi::Site;
use assay_codegen::{LARGE_BUFFER, Layout, Rows, Widened, sheltered};
use assay_engine::{Binding, BuildError, Dispatch, Grid, SIMD_WIDTH};
use assay_ir::{Mode, Program, Storage};
use assay_log::log;
use assay_report::Kind;
use rustc_hash::FxHashMap;

use self::budget::Budget;
pub use self::interpret::{Frames, Interpreted, Runtime};
use self::jit::MachineCode;
use crate::tuning::Compile;

/// A kernel's code for one mode, in one tier.
pub struct Variant {
    pub code: Code,
    pub sites: Vec<Site>,
    pub frame_bytes: usize,
    pub may_suspend: bool,
}

pub enum Code {
    Interpreted(Interpreted),
    Machine(MachineCode),
}

/// Each size of threadgroup in a grid, with its code. The size of the first threadgroup comes first.
pub type Sizes = Vec<([u32; 3], Arc<Variant>)>;

/// How one run executes its code.
pub enum Tier {
    /// The run is given up if it would take more steps than `budget`.
    Interpreter {
        budget: u64,
    },
    Machine {
        elided: Option<Elided>,
    },
}

impl Tier {
    pub fn name(&self) -> &'static str {
        match self {
            Tier::Interpreter { .. } => "interpreter",
            Tier::Machine { elided: None } => "machine",
            Tier::Machine { elided: Some(_) } => "machine-elided",
        }
    }
}

/// Machine code for the first of a grid's sizes that neither checks nor logs its accesses to `slots`. A worker may
/// switch to it once a representative threadgroup has been clean there.
pub struct Elided {
    pub slots: Vec<usize>,
    pub variant: Arc<Variant>,
}

/// What machine code is made for. The slots are those whose checks are elided.
type Specification = (Mode, Layout, Vec<usize>);

/// All the code of one specialised kernel. Each variant is made once, when a dispatch first needs it.
pub struct Variants {
    /// The kernel with no check added.
    pub source: Program,
    pub checks: BTreeSet<Kind>,
    compile: Compile,
    /// By mode.
    programs: [OnceLock<Program>; 8],
    fixed_extents: [OnceLock<Vec<u64>>; 8],
    interpreted: [OnceLock<Arc<Variant>>; 8],
    budgets: Mutex<FxHashMap<(Mode, Layout, bool), Arc<Budget>>>,
    compiled: Mutex<FxHashMap<Specification, Arc<Variant>>>,
}

impl Variants {
    pub fn new(source: Program, checks: &BTreeSet<Kind>, compile: Compile) -> Self {
        let (programs, fixed_extents, interpreted, budgets, compiled) = <_>::default();
        Self { source, checks: checks.clone(), compile, programs, fixed_extents, interpreted, budgets, compiled }
    }

    /// The kernel with the instrumentation of a mode.
    pub fn program(&self, mode: Mode) -> &Program {
        self.programs[mode as usize].get_or_init(|| assay_codegen::instrument(&self.source, mode, &self.checks))
    }

    /// The budget of the variant for a grid's first threadgroup, and so for most.
    pub fn budget(&self, mode: Mode, dispatch: &Dispatch<'_>, elides_checks: bool) -> Arc<Budget> {
        let (layout, mut budgets) =
            (self.first_layout(mode, dispatch), self.budgets.lock().unwrap_or_else(PoisonError::into_inner));
        let new = || Budget::new(self.program(mode), layout, elides_checks, self.compile).into();
        budgets.entry((mode, layout, elides_checks)).or_insert_with(new).clone()
    }

    /// Returns the compiled variant that skips the checks on `slots`, compiling it once.
    pub fn elided(&self, mode: Mode, dispatch: &Dispatch<'_>, slots: Vec<usize>) -> Result<Elided, BuildError> {
        Ok(Elided { variant: self.compiled((mode, self.first_layout(mode, dispatch), slots.clone()))?, slots })
    }

    pub fn sizes(&self, mode: Mode, dispatch: &Dispatch<'_>, tier: &Tier) -> Result<Sizes, BuildError> {
        let sizes = threadgroup_sizes(&dispatch.grid);
        let variant = |size| match tier {
            Tier::Interpreter { .. } => Ok(self.interpreted(mode)),
            Tier::Machine { .. } => self.compiled((mode, self.layout(mode, dispatch, &sizes, size), Vec::new())),
        };
        sizes.iter().map(|&size| Ok((size, variant(size)?))).collect()
    }

    fn interpreted(&self, mode: Mode) -> Arc<Variant> {
        let make = || {
            let (bytecode, sites) = sheltered(|| assay_codegen::bytecode(self.program(mode)));
            Arc::new(Variant {
                code: Code::Interpreted(Interpreted::new(bytecode)),
                sites,
                frame_bytes: 0,
                may_suspend: true,
            })
        };
        self.interpreted[mode as usize].get_or_init(make).clone()
    }

    fn compiled(&self, specification: Specification) -> Result<Arc<Variant>, BuildError> {
        let mut variants = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(variant) = variants.get(&specification) {
            return Ok(variant.clone());
        }
        let (mode, layout, ref elided) = specification;
        let started = Instant::now();
        let variant = sheltered(|| {
            let Widened { ir, sites, frame_bytes, may_suspend } =
                assay_codegen::widen(self.program(mode), layout, elided);
            jit::compile(&ir)
                .map(|code| Arc::new(Variant { code: Code::Machine(code), sites, frame_bytes, may_suspend }))
        })?;
        log!(?mode, ?layout, ?elided, elapsed = ?started.elapsed(), "loaded machine code");
        variants.insert(specification, variant.clone());
        Ok(variant)
    }

    /// The layout of one of a grid's sizes. If any has a partial SIMD-group none counts as full, so that they may share
    /// code.
    fn layout(&self, mode: Mode, dispatch: &Dispatch<'_>, sizes: &[[u32; 3]], size: [u32; 3]) -> Layout {
        let program = self.program(mode);
        let extents = self.fixed_extents[mode as usize].get_or_init(|| assay_codegen::fixed_extents(program));
        let holds_all = |&slot: &usize| match program.slots[slot].storage {
            Storage::Argument(place) if extents[slot] != 0 => {
                matches!(dispatch.bindings[place], Binding::Bytes(bytes) if bytes.len() as u64 >= extents[slot])
            }
            _ => false,
        };
        Layout {
            rows: Rows::of_threadgroup(size, dispatch.grid.threads_per_threadgroup[0]),
            is_full: sizes.iter().all(|size| size.iter().product::<u32>().is_multiple_of(SIMD_WIDTH as u32)),
            bytes_slots: (0..extents.len().min(u64::BITS as usize)).filter(holds_all).map(|slot| 1 << slot).sum(),
            has_large_buffers: dispatch.memories().any(|memory| memory.length() as u64 >= LARGE_BUFFER),
        }
    }

    fn first_layout(&self, mode: Mode, dispatch: &Dispatch<'_>) -> Layout {
        self.layout(mode, dispatch, &threadgroup_sizes(&dispatch.grid), dispatch.grid.threadgroup_size([0; 3]))
    }
}

/// The sizes of threadgroup in a grid, the largest first. Every size occurs at a corner.
fn threadgroup_sizes(grid: &Grid) -> Vec<[u32; 3]> {
    let (count, first) = (grid.threadgroups(), grid.threadgroup_size([0; 3]));
    if grid.threadgroup_size(count.map(|count| count - 1)) == first {
        return vec![first];
    }
    let corner = |far: u32| [0, 1, 2].map(|axis| (far >> axis & 1) * (count[axis] - 1));
    let mut sizes: Vec<_> = (0..8).map(|far| grid.threadgroup_size(corner(far))).collect();
    sizes.sort_unstable_by(|one, other| other.cmp(one));
    sizes.dedup();
    sizes
}
