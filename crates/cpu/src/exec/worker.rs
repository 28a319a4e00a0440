//! Runs threadgroups on one thread, one at a time.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use assay_codegen::abi::{Context, Lanes, SimdGroup};
use assay_engine::{BuildError, SIMD_WIDTH};
use assay_ir::AccessType;
use assay_report::Position;
use rustc_hash::FxHashMap;

use super::regions::Arena;
use super::timer::{Expiry, Timer};
use super::{Executor, Launch, Observer, Output, Regions, Schedule, service};
use crate::tier::{Frames, Tier};

/// Loop iterations between looks at the clock.
pub const FUEL: u32 = 1 << 12;

/// Generated code is given a pointer to the executor's context, which its calls turn back into one to the worker.
#[repr(C)]
pub struct Worker<'a, O> {
    pub exec: Executor<'a>,
    pub observer: O,
    pub stacks: Stacks,
    /// The arguments so far of each thread's log message.
    pub log_arguments: FxHashMap<[u32; 3], Vec<u64>>,
    /// For each of the launch's sizes, the SIMD-groups in the order that they run in.
    groups: Vec<Vec<SimdGroup>>,
    threadgroups_run: u64,
    timer: Timer,
}

/// What the SIMD-groups of a threadgroup each keep to themselves.
pub struct Stacks {
    pub private: Arena,
    /// The frames of machine code, which have `frame_bytes` each.
    pub machine_frames: Arena,
    pub frame_bytes: usize,
    pub interpreter_frames: Frames,
}

impl Stacks {
    #[inline(always)]
    pub fn new(launch: &Launch<'_>) -> Result<Self, BuildError> {
        let variants = launch.sizes.iter().map(|(_, variant)| variant).chain(launch.elided().map(|code| &code.variant));
        let frame_bytes = variants.map(|variant| variant.frame_bytes).max().unwrap_or(0);
        let groups = u64::from(launch.simdgroups());
        Ok(Self {
            private: Arena::zeroed(launch.program.private_bytes * groups)?,
            machine_frames: Arena::zeroed(frame_bytes as u64 * groups)?,
            frame_bytes,
            interpreter_frames: Frames::default(),
        })
    }
}

impl<'a, O: Observer<'a>> Worker<'a, O> {
    /// A worker is large, and moving it takes a tenth of a small dispatch. So all that may fail is made beforehand, and
    /// the context comes last, which lets the compiler build it in place.
    #[inline(always)]
    pub fn new(launch: &'a Launch<'a>, regions: Regions<'a>, stacks: Stacks, is_alone: bool, observer: O) -> Self {
        let (grid, no_lanes) = (launch.dispatch.grid, Lanes([0; SIMD_WIDTH]));
        let (threadgroups, variant, mut output) = (grid.threadgroups(), &*launch.sizes[0].1, Output::default());
        output.counts = vec![0; launch.program.counters()];
        let counts = output.counts.as_mut_ptr();
        Self {
            observer,
            stacks,
            log_arguments: FxHashMap::default(),
            groups: launch.sizes.iter().map(|_| Vec::new()).collect(),
            threadgroups_run: 0,
            timer: Timer::new(launch.timeout, threadgroups),
            exec: Executor {
                launch,
                regions,
                output,
                variant,
                size: 0,
                is_stopped: false,
                items_taken: 0,
                context: Context {
                    threadgroup: [0; 3],
                    threads_per_threadgroup: [0; 3],
                    dispatch_threads_per_threadgroup: grid.threads_per_threadgroup,
                    threadgroups_per_grid: threadgroups,
                    threads_per_grid: grid.threads,
                    fuel: FUEL,
                    failed_guards: 0,
                    is_alone: is_alone.into(),
                    passes_barriers: 0,
                    passed_barriers: 0,
                    counts,
                    cursor: std::ptr::null_mut(),
                    limit: std::ptr::null_mut(),
                    attend: service::attend::<O>,
                    service: service::serve::<O>,
                    resolve: service::resolve::<O>,
                    origins: no_lanes,
                    indices: no_lanes,
                    data: [no_lanes; _],
                },
            },
        }
    }

    /// Shows the observer what it starts with. This is not part of `new`, so that the worker can be built in place.
    pub fn start(&mut self) {
        self.observer.start(&mut self.exec);
        for (slot, region) in self.exec.regions.slots_mut().iter_mut().enumerate() {
            self.observer.map_region(region, Some(slot));
        }
    }

    /// Runs batches of threadgroups, given by their linear indices. Returns whether there is time for more.
    pub fn run(&mut self, batches: impl Iterator<Item = Range<u64>>) -> bool {
        let [width, height, _] = self.exec.context.threadgroups_per_grid;
        let mut position = [0; 3];
        let (mut following, mut groups) = (0, std::mem::take(&mut self.groups));
        for (turn, batch) in batches.enumerate() {
            // Dividing costs as much as a small threadgroup does.
            if std::mem::replace(&mut following, batch.end) != batch.start {
                let (row, x) = (batch.start / u64::from(width), batch.start % u64::from(width));
                position = [x, row % u64::from(height), row / u64::from(height)].map(|at| at as u32);
            }
            if turn == 0 {
                self.exec.context.threadgroup = position;
                self.check_time(&[], 0, 0);
            }
            for _ in batch {
                if self.exec.is_stopped {
                    break;
                }
                self.exec.context.threadgroup = position;
                if self.exec.launch.sizes.len() > 1 || groups[0].is_empty() {
                    self.resize(&mut groups);
                }
                if let Schedule::UpTo(last) = self.exec.launch.schedule {
                    self.run_threadgroup_if_needed(last, &mut groups[self.exec.size]);
                } else {
                    self.run_threadgroup(&mut groups[self.exec.size]);
                }
                self.threadgroups_run += 1;
                self.check_budget();
                position = match position {
                    [x, y, z] if x + 1 < width => [x + 1, y, z],
                    [_, y, z] if y + 1 < height => [0, y + 1, z],
                    [_, _, z] => [0, 0, z + 1],
                };
            }
            self.observer.end_batch(&mut self.exec);
        }
        self.groups = groups;
        !self.exec.is_stopped
    }

    pub fn finish(&mut self) -> (Output, O::Report) {
        self.exec.regions.written().for_each(|written| self.exec.output.wrote(written));
        let report = self.observer.finish(&self.exec);
        (std::mem::take(&mut self.exec.output), report)
    }

    /// Makes ready for the size of the threadgroup that is about to run.
    #[inline(never)]
    fn resize(&mut self, groups: &mut [Vec<SimdGroup>]) {
        let (launch, exec) = (self.exec.launch, &mut self.exec);
        let size = launch.dispatch.grid.threadgroup_size(exec.context.threadgroup);
        if size != exec.context.threads_per_threadgroup {
            self.observer.end_batch(exec);
            let index = launch.sizes.iter().position(|(other, _)| *other == size).unwrap_or_default();
            (exec.size, exec.variant, exec.context.threads_per_threadgroup) = (index, &launch.sizes[index].1, size);
            self.observer.resize(exec);
            if groups[index].is_empty() {
                groups[index] = self.simdgroups(size);
            }
        }
    }

    #[cold]
    fn run_threadgroup_if_needed(&mut self, last: [u32; 3], groups: &mut [SimdGroup]) {
        let is_last = last == self.exec.context.threadgroup;
        // Only through atomics can a correct threadgroup depend on those before it.
        if is_last || self.exec.launch.usages.slots.iter().any(|usage| usage.has(AccessType::AtomicWrite)) {
            self.run_threadgroup(groups);
        }
        self.exec.is_stopped |= is_last;
    }

    #[inline(always)]
    fn run_threadgroup(&mut self, groups: &mut [SimdGroup]) {
        // When loops yield must not depend on which worker runs a threadgroup.
        self.exec.context.fuel = FUEL;
        self.exec.regions.clear_threadgroup_memory();
        self.observer.start_threadgroup(&mut self.exec);
        self.take_turns(groups);
        self.observer.end_threadgroup(&mut self.exec, groups);
    }

    /// Ends the dispatch if it has hung or was interrupted, and blames this lane at this place.
    pub fn check_time(&mut self, stack: &[Position], group: u32, lane: usize) {
        let exec = &mut self.exec;
        let is_interrupted = exec.launch.dispatch.stop.is_some_and(|stop| stop.load(Relaxed));
        let expiry =
            if is_interrupted { Some(Expiry::Hang) } else { self.timer.check(self.threadgroups_run, exec.items_taken) };
        if let Some(expiry) = expiry {
            if let Expiry::TooLong(whole) = expiry {
                exec.output.too_long = Some(whole);
            }
            exec.output.time_out(stack, exec.thread_in(group, lane));
            exec.stop();
        }
        exec.is_stopped |= exec.launch.is_stopped.load(Relaxed);
    }

    /// Gives up interpreting if, at this rate, the dispatch would take longer than compiling it.
    #[inline]
    pub fn check_budget(&mut self) {
        let exec = &mut self.exec;
        let (&Tier::Interpreter { budget }, false) = (&exec.launch.tier, exec.is_stopped) else { return };
        let all = exec.context.threadgroups_per_grid.into_iter().map(u128::from).product::<u128>();
        let expected = match (self.threadgroups_run, exec.launch.schedule) {
            (0, _) | (_, Schedule::UpTo(_)) => exec.output.steps.into(),
            (run, _) => all.saturating_mul((exec.output.steps / run).into()),
        };
        if expected > budget.into() {
            exec.output.is_over_budget = true;
            exec.stop();
        }
    }
}
