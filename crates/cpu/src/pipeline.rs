//! A specialised kernel, and its code for each mode and layout that has been dispatched.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use assay_codegen::abi::{LONGEST_REHEARSED, Site};
use assay_codegen::{Layout, Mode, Program, Rows, Storage, Usage, Usages, Widened, sheltered};
use assay_engine::{Binding, BuildError, Dispatch, Executable, Grid, Memory, Needs, Outcome, SIMD_WIDTH};
use assay_frontend::Kernel;
use assay_report::Kind;
use rustc_hash::FxHashMap;

use crate::interpret::Interpreted;
use crate::investigate::{self, Habits};
use crate::jit::{self, Machine};
use crate::regions::Constants;
use crate::rehearsal::Rehearsed;
use crate::schedule::Pool;
use crate::tier::Allowance;

/// The kinds that plain code cannot find.
const WATCHED: [Kind; 7] = {
    use Kind::*;
    [DataRace, Uninitialized, InactiveLane, BarrierDivergence, Hang, IntegerOverflow, Hazard]
};

/// A specialised kernel.
pub struct Pipeline {
    pub(crate) checks: BTreeSet<Kind>,
    pub(crate) constants: Constants,
    pub(crate) usages: Usages,
    pub(crate) habits: Habits,
    pub(crate) pool: Arc<Pool>,
    source: Program,
    /// By mode.
    programs: [OnceLock<Program>; 5],
    interpreted: [OnceLock<Arc<Variant>>; 5],
    needs: Needs,
    allowances: Mutex<FxHashMap<(Mode, Layout, bool), Arc<Allowance>>>,
    compiled: Mutex<FxHashMap<Specification, Arc<Variant>>>,
}

/// That of machine code. The slots are those that are rehearsed.
type Specification = (Mode, Layout, Vec<usize>);

/// Each size of threadgroup in a grid, with its code.
pub type Sizes = Vec<([u32; 3], Arc<Variant>)>;

pub struct Variant {
    pub code: Code,
    pub sites: Vec<Site>,
    pub frame_bytes: usize,
    pub may_suspend: bool,
}

pub enum Code {
    Interpreted(Interpreted),
    Machine(Machine),
}

impl Pipeline {
    pub(crate) fn new(kernel: &Kernel, source: Program, checks: &BTreeSet<Kind>, pool: Arc<Pool>) -> Self {
        Self {
            checks: checks.clone(),
            constants: Constants::new(&source),
            usages: Usages::new(&source),
            habits: Habits::default(),
            pool,
            needs: source.needs(kernel),
            source,
            programs: <_>::default(),
            interpreted: <_>::default(),
            allowances: Mutex::default(),
            compiled: Mutex::default(),
        }
    }

    /// Runs it once.
    pub fn run(&self, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError> {
        investigate::run(self, dispatch)
    }

    /// Its program, with no check added.
    pub fn source(&self) -> &Program {
        &self.source
    }

    /// Whether stuck loops are looked for, and one of its own polls what another threadgroup may write.
    pub fn may_wait_for_other_threadgroups(&self) -> bool {
        let polls = self.source.accesses().any(|(.., access)| access.volatile);
        polls && self.checks.contains(&Kind::Hang) && self.program(Mode::Watch).polls_device_memory
    }

    /// Whether it looks for more than bounds.
    pub fn is_watched(&self) -> bool {
        WATCHED.iter().any(|kind| self.checks.contains(kind))
    }

    pub(crate) fn program(&self, mode: Mode) -> &Program {
        self.programs[mode as usize].get_or_init(|| self.source.instrument(mode, &self.checks))
    }

    pub(crate) fn usage_of_memories<'a>(
        &'a self,
        dispatch: &'a Dispatch<'a>,
    ) -> impl Iterator<Item = (&'a Memory, Usage)> {
        dispatch.memories().map(|memory| (memory, self.usages.of_memory(&self.source, dispatch, memory.id())))
    }

    /// That of the variant for a grid's first threadgroup, and so for most.
    pub(crate) fn allowance(&self, mode: Mode, grid: &Grid, is_rehearsed: bool) -> Arc<Allowance> {
        let (layout, mut allowances) =
            (first_layout(grid), self.allowances.lock().unwrap_or_else(PoisonError::into_inner));
        let new = || Allowance::new(self.program(mode), layout, is_rehearsed).into();
        allowances.entry((mode, layout, is_rehearsed)).or_insert_with(new).clone()
    }

    /// The slots that one threadgroup of a dispatch could rehearse for the others.
    pub(crate) fn rehearsable(&self, mode: Mode, dispatch: &Dispatch<'_>) -> Vec<usize> {
        let program = self.program(mode);
        let length = |slot: usize| match program.slots[slot].storage {
            Storage::Argument(place) => match dispatch.bindings[place] {
                Binding::Threadgroup(length) => length,
                _ => u64::MAX,
            },
            _ => program.slots[slot].length,
        };
        let is_fit =
            |&slot: &usize| self.usages.is_used_alike(slot, program, dispatch) && length(slot) <= LONGEST_REHEARSED;
        let may_gain =
            dispatch.grid.threadgroups() != [1; 3] && !program.may_stall && matches!(mode, Mode::Plain | Mode::Watch);
        let slots = Vec::from_iter((0..program.slots.len()).filter(|_| may_gain).filter(is_fit));
        if slots.iter().any(|&slot| program.slots[slot].is_threadgroup) { slots } else { Vec::new() }
    }

    pub(crate) fn rehearsed(&self, mode: Mode, grid: &Grid, slots: Vec<usize>) -> Result<Rehearsed, BuildError> {
        Ok(Rehearsed { variant: self.compiled((mode, first_layout(grid), slots.clone()))?, slots })
    }

    pub(crate) fn sizes(&self, mode: Mode, grid: &Grid, is_interpreted: bool) -> Result<Sizes, BuildError> {
        let sizes = threadgroup_sizes(grid);
        let variant = |size| match is_interpreted {
            true => Ok(self.interpreted(mode)),
            false => self.compiled((mode, layout(grid, &sizes, size), Vec::new())),
        };
        sizes.iter().map(|&size| Ok((size, variant(size)?))).collect()
    }

    fn interpreted(&self, mode: Mode) -> Arc<Variant> {
        let make = || {
            let (script, sites) = sheltered(|| assay_codegen::script(self.program(mode)));
            Arc::new(Variant {
                code: Code::Interpreted(Interpreted::new(script)),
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
        let (mode, layout, ref rehearsed) = specification;
        let variant = sheltered(|| {
            let Widened { ir, sites, frame_bytes, may_suspend } =
                assay_codegen::widen(self.program(mode), layout, rehearsed);
            jit::compile(&ir)
                .map(|code| Arc::new(Variant { code: Code::Machine(code), sites, frame_bytes, may_suspend }))
        })?;
        variants.insert(specification, variant.clone());
        Ok(variant)
    }
}

impl Executable for Pipeline {
    fn needs(&self) -> &Needs {
        &self.needs
    }
}

/// That of one of a grid's sizes. If any has a partial SIMD-group none counts as full, so that they may share their code.
fn layout(grid: &Grid, sizes: &[[u32; 3]], size: [u32; 3]) -> Layout {
    Layout {
        rows: Rows::of_threadgroup(size, grid.threads_per_threadgroup[0]),
        is_full: sizes.iter().all(|size| size.iter().product::<u32>().is_multiple_of(SIMD_WIDTH as u32)),
    }
}

fn first_layout(grid: &Grid) -> Layout {
    layout(grid, &threadgroup_sizes(grid), grid.threadgroup_size([0; 3]))
}

/// Every size occurs at a corner.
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
