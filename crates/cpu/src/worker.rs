//! Runs threadgroups, one at a time, and answers the calls that their code makes.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use assay_codegen::abi::{Context, Lanes, Region, SimdGroup, SiteKind};
use assay_codegen::{Deed, Label, LabelKind, Mode};
use assay_engine::{BuildError, LogMessage, SIMD_WIDTH, Thread};
use assay_report::Kind;
use rustc_hash::FxHashMap;

use crate::access::Request;
use crate::barriers::Barriers;
use crate::findings::Findings;
use crate::interpret::Frames;
use crate::journal::Journal;
use crate::pipeline::Variant;
use crate::plan::{Launch, Purpose};
use crate::races::{Judge, Turns};
use crate::regions::{Arena, Regions};
use crate::rehearsal::Rehearsals;
use crate::shadow::Shadow;
use crate::simdgroups::group_count;
use crate::stalls::Stalls;
use crate::values::{Privates, Values};
use crate::watch::Span;

/// Loop iterations between looks at the clock.
const FUEL: u32 = 1 << 12;

/// Generated code is given a pointer to the context, which its calls turn back into one to the worker.
#[repr(C)]
pub struct Worker<'a> {
    pub context: Context,
    pub launch: &'a Launch<'a>,
    pub regions: Regions<'a>,
    pub findings: Findings,
    /// It runs nothing more.
    pub is_stopped: bool,
    pub journal: Journal<'a>,
    pub shadow: Shadow<'a>,
    /// By access id, if footprints are wanted.
    pub spans: Vec<Option<Span<'a>>>,
    pub judge: Option<Judge<'a>>,
    pub turns: Turns,
    pub values: Values<'a>,
    pub privates: Privates,
    pub barriers: Barriers<'a>,
    pub checks_barriers: bool,
    pub stalls: Stalls<'a>,
    pub stale_polls: u32,
    /// Whether a service may have left something that the next threadgroup must not find.
    pub has_served: bool,
    pub watches_threadgroup_memory: bool,
    /// Which of the launch's sizes the running threadgroup has.
    pub size: usize,
    pub rehearsals: Rehearsals,
    pub variant: &'a Variant,
    pub frames: Frames,
    /// The steps that it has interpreted, and the threadgroups that it has run.
    pub effort: u64,
    threadgroups_run: u64,
    /// For each of the launch's sizes, in the order that they run in.
    groups: Vec<Vec<SimdGroup>>,
    /// The frames of machine code, and the size of each.
    pub machine_frames: (Arena, usize),
    pub private: Arena,
    /// The arguments so far of each thread's log message.
    log_arguments: FxHashMap<[u32; 3], Vec<u64>>,
    deadline: Option<Instant>,
}

impl<'a> Worker<'a> {
    #[inline(always)]
    pub fn new(launch: &'a Launch<'a>, deadline: Option<Instant>, is_alone: bool) -> Result<Self, BuildError> {
        let grid = launch.dispatch.grid;
        let most_groups = group_count(launch.sizes[0].0);
        let no_lanes = Lanes([0; SIMD_WIDTH]);
        let checks = |kind| launch.program.mode != Mode::Trace && launch.checks.contains(&kind);
        let mut shadow =
            Shadow::new(launch.backup, checks(Kind::DataRace) && matches!(launch.purpose, Purpose::Results));
        let may_defer = launch.may_defer();
        let mut journal = match launch.program.mode {
            Mode::Plain => Journal::default(),
            _ => Journal::new(may_defer && grid.threadgroups() != [1; 3]),
        };
        let variants =
            launch.sizes.iter().map(|(_, variant)| variant).chain(launch.rehearsed.iter().map(|code| &code.variant));
        let frame_bytes = variants.map(|variant| variant.frame_bytes).max().unwrap_or(0);
        Ok(Self {
            context: Context {
                threadgroup: [0; 3],
                threads_per_threadgroup: [0; 3],
                dispatch_threads_per_threadgroup: grid.threads_per_threadgroup,
                threadgroups_per_grid: grid.threadgroups(),
                threads_per_grid: grid.threads,
                fuel: FUEL,
                suspicion: 0,
                is_alone: is_alone.into(),
                passes_barriers: 0,
                passed_barriers: 0,
                cursor: journal.start(),
                limit: if may_defer { journal.limit() } else { journal.start() },
                attend,
                service,
                resolve,
                origins: no_lanes,
                indices: no_lanes,
                data: [no_lanes; _],
            },
            launch,
            regions: Regions::new(launch, &mut shadow)?,
            findings: Findings::default(),
            is_stopped: false,
            journal,
            shadow,
            spans: vec![None; if checks(Kind::Hazard) { launch.usages.accesses } else { 0 }],
            judge: match launch.purpose {
                Purpose::Judge { suspects, threadgroups_conflict } => {
                    Some(Judge::new(suspects, grid, threadgroups_conflict))
                }
                _ => None,
            },
            turns: Turns::default(),
            values: Values::default(),
            privates: Privates::new(launch.program, most_groups),
            barriers: Barriers::default(),
            checks_barriers: checks(Kind::BarrierDivergence),
            stalls: Stalls::default(),
            stale_polls: 0,
            has_served: false,
            watches_threadgroup_memory: true,
            size: 0,
            rehearsals: Rehearsals::default(),
            variant: &launch.sizes[0].1,
            groups: launch.sizes.iter().map(|_| Vec::new()).collect(),
            frames: Frames::default(),
            effort: 0,
            threadgroups_run: 0,
            machine_frames: (Arena::zeroed(frame_bytes as u64 * u64::from(most_groups))?, frame_bytes),
            private: Arena::zeroed(launch.program.private_bytes * u64::from(most_groups))?,
            log_arguments: FxHashMap::default(),
            deadline,
        })
    }

    /// Runs stretches of threadgroups, given by their linear indices. Returns whether there is time for more.
    pub fn run(&mut self, stretches: impl Iterator<Item = Range<u64>>) -> bool {
        let [width, height, _] = self.context.threadgroups_per_grid;
        let mut position = [0; 3];
        let (mut following, mut groups) = (0, std::mem::take(&mut self.groups));
        for (turn, stretch) in stretches.enumerate() {
            // Dividing costs as much as a small threadgroup does.
            if std::mem::replace(&mut following, stretch.end) != stretch.start {
                let (row, x) = (stretch.start / u64::from(width), stretch.start % u64::from(width));
                position = [x, row % u64::from(height), row / u64::from(height)].map(|at| at as u32);
            }
            if turn == 0 {
                self.context.threadgroup = position;
                self.check_time(&[], 0, 0);
            }
            for _ in stretch {
                if self.is_stopped {
                    break;
                }
                self.context.threadgroup = position;
                if self.launch.sizes.len() > 1 || groups[0].is_empty() {
                    self.resize(&mut groups);
                }
                if let Purpose::Trace(thread) = self.launch.purpose {
                    self.trace_threadgroup(thread, &mut groups[self.size]);
                } else {
                    self.run_threadgroup(&mut groups[self.size]);
                }
                self.threadgroups_run += 1;
                self.check_effort();
                position = match position {
                    [x, y, z] if x + 1 < width => [x + 1, y, z],
                    [_, y, z] if y + 1 < height => [0, y + 1, z],
                    [_, _, z] => [0, 0, z + 1],
                };
            }
            self.end_stretch();
        }
        self.groups = groups;
        !self.is_stopped
    }

    pub fn finish(&mut self) -> Findings {
        self.regions.written().for_each(|written| self.findings.wrote(written));
        self.gather_evidence();
        self.findings.evidence.effort = self.findings.evidence.effort.max(self.effort);
        std::mem::take(&mut self.findings)
    }

    /// Ends the dispatch, on all workers.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.launch.is_stopped.store(true, Relaxed);
    }

    /// Makes ready for the size of the threadgroup that is about to run.
    #[inline(never)]
    fn resize(&mut self, groups: &mut [Vec<SimdGroup>]) {
        let size = self.launch.dispatch.grid.threadgroup_size(self.context.threadgroup);
        if size != self.context.threads_per_threadgroup {
            self.end_stretch();
            self.size = self.launch.sizes.iter().position(|(other, _)| *other == size).unwrap_or_default();
            self.context.threads_per_threadgroup = size;
            self.barriers.resize(size);
            self.choose_checks();
            if groups[self.size].is_empty() {
                groups[self.size] = self.simdgroups(size);
            }
        }
    }

    #[cold]
    fn trace_threadgroup(&mut self, thread: [u32; 3], groups: &mut [SimdGroup]) {
        let full = self.context.dispatch_threads_per_threadgroup;
        let is_traced = [0, 1, 2].map(|axis| thread[axis] / full[axis]) == self.context.threadgroup;
        // Only through atomics can a correct threadgroup depend on those before it.
        if is_traced || self.launch.usages.slots.iter().any(|usage| usage.has(Deed::AtomicWrite)) {
            self.run_threadgroup(groups);
        }
        self.is_stopped |= is_traced;
    }

    #[inline(always)]
    fn run_threadgroup(&mut self, groups: &mut [SimdGroup]) {
        // When loops yield must not depend on which worker runs a threadgroup.
        self.context.fuel = FUEL;
        self.regions.clear_threadgroup_memory();
        let is_watched = self.launch.program.mode != Mode::Plain;
        if is_watched {
            self.start_checks();
        }
        let is_rehearsal = self.start_rehearsal();
        self.take_turns(groups, is_watched);
        if is_watched {
            self.end_checks(groups);
        }
        if is_rehearsal {
            self.end_rehearsal();
        }
    }

    fn check_time(&mut self, stack: &[assay_report::Position], group: u32, lane: usize) {
        let is_interrupted = self.launch.dispatch.stop.is_some_and(|stop| stop.load(Relaxed));
        if is_interrupted || self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.findings.time_out(stack, self.thread_in(group, lane));
            self.stop();
        }
        self.is_stopped |= self.launch.is_stopped.load(Relaxed);
    }

    /// Gives up interpreting if, at this rate, the dispatch would take longer than compiling it.
    #[inline]
    fn check_effort(&mut self) {
        let Some(allowance) = self.launch.allowance.filter(|_| !self.is_stopped) else { return };
        let all = self.context.threadgroups_per_grid.into_iter().map(u128::from).product::<u128>();
        let expected = match (self.threadgroups_run, self.launch.purpose) {
            (0, _) | (_, Purpose::Trace(_)) => self.effort.into(),
            (run, _) => all.saturating_mul((self.effort / run).into()),
        };
        if expected > allowance.into() {
            self.findings.evidence.effort = u64::MAX;
            self.stop();
        }
    }

    /// The thread in a lane of the SIMD-group with this index.
    pub fn thread_in(&self, group: u32, lane: usize) -> Thread {
        self.launch.dispatch.grid.thread_in(self.context.threadgroup, group, lane)
    }

    pub fn serve(&mut self, group: &SimdGroup, number: u32, mask: u32, origin: u32, base: i64) {
        let site = &self.variant.sites[number as usize];
        self.has_served = true;
        match &site.kind {
            SiteKind::Memory(memory) => {
                self.note_stumble(memory.slot);
                self.access(&Request { site, memory, group, base }, mask, origin);
            }
            SiteKind::Event(event) => self.event(number, event, group.index, mask),
            SiteKind::Forget { slot, bytes, variable } => {
                let length = self.launch.program.slots[*slot].length;
                let (bytes, label) =
                    (bytes.start.min(length)..bytes.end.min(length), Label::new(LabelKind::Unset, *variable));
                self.privates.forget(self.privates.variable(group.index, *slot), bytes, mask, group.mask, label);
            }
            SiteKind::Loop => {
                self.context.fuel = FUEL;
                self.check_time(&site.stack, group.index, mask.trailing_zeros() as usize);
                self.check_effort();
            }
            SiteKind::LogArgument => {
                for lane in lanes(mask) {
                    let thread = self.thread_in(group.index, lane).position_in_grid;
                    self.log_arguments.entry(thread).or_default().push(self.context.data[0].0[lane]);
                }
            }
            SiteKind::Log(format) => {
                for lane in lanes(mask) {
                    let thread = self.thread_in(group.index, lane);
                    let arguments = self.log_arguments.remove(&thread.position_in_grid).unwrap_or_default();
                    self.findings.log(LogMessage { thread, format: format.clone(), arguments });
                }
            }
        }
    }
}

/// The lanes of a mask, lowest first.
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    // Library calls such as `fold` may stay out of line, and so miss the caller's wider vectors.
    let mut mask = 0;
    for lane in 0..SIMD_WIDTH {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

unsafe extern "C" fn service(
    context: *mut Context,
    group: *mut SimdGroup,
    site: u32,
    mask: u32,
    origin: u32,
    base: i64,
) -> u32 {
    // SAFETY: generated code passes on the pointers of `take_turns`, and waits for this call.
    let (worker, group) = unsafe { (&mut *context.cast::<Worker<'_>>(), &*group) };
    worker.serve(group, site, mask, origin, base);
    worker.is_stopped.into()
}

unsafe extern "C" fn attend(context: *mut Context, record: *mut u64, region: *mut Region) -> u32 {
    // SAFETY: as in `service`. The region is one of the worker's, so a copy stands in while that is borrowed.
    unsafe {
        let mut copy = *region;
        let may_go_on = (*context.cast::<Worker<'_>>()).attend(record, &mut copy);
        ((*region).saved_from, (*region).saved_to) = (copy.saved_from, copy.saved_to);
        may_go_on.into()
    }
}

unsafe extern "C" fn resolve(context: *mut Context, origin: u32) -> *mut Region {
    // SAFETY: as in `service`.
    let worker = unsafe { &mut *context.cast::<Worker<'_>>() };
    worker.regions.resolve(origin, None, &mut worker.shadow).1
}
