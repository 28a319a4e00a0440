//! Runs threadgroups, one at a time, and answers the calls that their code makes.

use std::time::Instant;

use assay_codegen::abi::{Context, Lanes, Region, SimdGroup, SiteKind, State};
use assay_engine::{BuildError, LogMessage, SIMD_WIDTH, Thread};
use rustc_hash::FxHashMap;

use crate::access::Request;
use crate::findings::Findings;
use crate::pipeline::{Launch, Variant, threadgroup_size};
use crate::regions::{Arena, Regions};
use crate::schedule::Order;

/// Loop iterations between looks at the clock.
const FUEL: u32 = 1 << 12;

/// Generated code is given a pointer to the context, which its calls turn back into one to the worker.
#[repr(C)]
pub struct Worker<'a> {
    pub context: Context,
    pub launch: &'a Launch<'a>,
    pub regions: Regions<'a>,
    pub findings: Findings,
    /// No other worker runs this dispatch.
    pub is_alone: bool,
    variant: &'a Variant,
    /// For each of the launch's sizes, in the order that they run in.
    groups: Vec<Vec<SimdGroup>>,
    /// By SIMD-group index.
    frames: Vec<Arena>,
    private: Arena,
    /// The arguments so far of each thread's log message.
    log_arguments: FxHashMap<[u32; 3], Vec<u64>>,
    deadline: Option<Instant>,
    timed_out: bool,
}

impl<'a> Worker<'a> {
    pub fn new(launch: &'a Launch<'a>, deadline: Option<Instant>, is_alone: bool) -> Result<Self, BuildError> {
        let grid = launch.dispatch.grid;
        let most_groups = group_count(launch.sizes[0].0);
        let no_lanes = Lanes([0; SIMD_WIDTH]);
        Ok(Self {
            context: Context {
                threadgroup: [0; 3],
                threads_per_threadgroup: [0; 3],
                dispatch_threads_per_threadgroup: grid.threads_per_threadgroup,
                threadgroups_per_grid: grid.threadgroups(),
                threads_per_grid: grid.threads,
                fuel: FUEL,
                service,
                resolve,
                allocate_frame,
                origins: no_lanes,
                indices: no_lanes,
                data: [no_lanes; _],
            },
            launch,
            regions: Regions::new(launch)?,
            findings: Findings::default(),
            is_alone,
            variant: &launch.sizes[0].1,
            groups: launch.sizes.iter().map(|_| Vec::new()).collect(),
            frames: (0..most_groups).map(|_| Arena::default()).collect(),
            private: Arena::zeroed(launch.program.private_bytes * u64::from(most_groups))?,
            log_arguments: FxHashMap::default(),
            deadline,
            timed_out: false,
        })
    }

    /// Runs the threadgroups with these linear indices. Returns whether there is time for more.
    pub fn run(&mut self, threadgroups: impl Iterator<Item = u64>) -> bool {
        let [width, height, _] = self.context.threadgroups_per_grid.map(u64::from);
        let mut following = u64::MAX;
        for (turn, index) in threadgroups.enumerate() {
            let position = match self.context.threadgroup {
                // Dividing costs as much as a small threadgroup does.
                [x, y, z] if index == following && u64::from(x) + 1 < width => [x + 1, y, z],
                _ => [index % width, index / width % height, index / width / height].map(|at| at as u32),
            };
            following = index + 1;
            self.context.threadgroup = position;
            if turn == 0 && self.is_late() {
                self.findings.time_out(&[], self.thread([0; 3]));
            }
            if self.timed_out {
                break;
            }
            self.run_threadgroup(threadgroup_size(&self.launch.dispatch.grid, position));
        }
        !self.timed_out
    }

    pub fn finish(mut self) -> Findings {
        self.regions.written().for_each(|written| self.findings.wrote(written));
        self.findings
    }

    fn run_threadgroup(&mut self, size: [u32; 3]) {
        let which = self.launch.sizes.iter().position(|(other, _)| *other == size).unwrap_or_default();
        let mut groups = std::mem::take(&mut self.groups[which]);
        if groups.is_empty() {
            groups = self.simdgroups(size);
        }
        self.variant = &self.launch.sizes[which].1;
        self.context.threads_per_threadgroup = size;
        self.regions.clear_threadgroup_memory();
        let (start, resume, regions) = (self.variant.code.start, self.variant.code.resume, self.regions.table());
        // Suspended code holds on to these pointers, so nothing else touches the worker until all of it has ended.
        let (worker, first) = (std::ptr::from_mut(self), groups.as_mut_ptr());
        let all = || (0..groups.len()).map(|index| first.wrapping_add(index));
        // SAFETY: the code was made for these rows and regions, and checks each access against them. A frame is
        // resumed only in the state that its suspension set, and lives in the worker.
        unsafe {
            for group in all() {
                start(worker.cast(), regions, group);
            }
            // Threads that have ended neither take part in a barrier nor block it.
            let any = |state| all().any(|group| (*group).state == state);
            while let Some(ready) = [State::Spinning, State::AtBarrier].into_iter().find(|&state| any(state))
                && !(*worker).timed_out
            {
                all().filter(|&group| (*group).state == ready).for_each(|group| resume((*group).frame));
            }
        }
        self.groups[which] = groups;
    }

    fn simdgroups(&mut self, size: [u32; 3]) -> Vec<SimdGroup> {
        let (count, threads) = (group_count(size), size.iter().product::<u32>());
        let order = Order::new(count.into(), self.launch.dispatch.seed);
        let private = self.private.as_mut_ptr();
        let group = |index: u32| {
            let first = index * SIMD_WIDTH as u32;
            let mut at = [first % size[0], first / size[0] % size[1], first / size[0] / size[1]];
            let by_lane: [_; SIMD_WIDTH] = std::array::from_fn(|_| {
                let next = match at {
                    [x, y, z] if x + 1 < size[0] => [x + 1, y, z],
                    [_, y, z] if y + 1 < size[1] => [0, y + 1, z],
                    [_, _, z] => [0, 0, z + 1],
                };
                std::mem::replace(&mut at, next)
            });
            let position = [0, 1, 2].map(|axis| by_lane.map(|at| at[axis]));
            let mask = u32::MAX >> (SIMD_WIDTH as u32).saturating_sub(threads - first);
            let private = private.wrapping_add(index as usize * self.launch.program.private_bytes as usize);
            SimdGroup { position, mask, index, state: State::Done, private, frame: std::ptr::null_mut() }
        };
        (0..count).map(|turn| order.at(turn.into()) as u32).map(group).collect()
    }

    fn is_late(&mut self) -> bool {
        self.timed_out = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.timed_out
    }

    fn thread(&self, position_in_threadgroup: [u32; 3]) -> Thread {
        let (threadgroup, size) = (self.context.threadgroup, self.context.dispatch_threads_per_threadgroup);
        let position_in_grid = [0, 1, 2].map(|axis| threadgroup[axis] * size[axis] + position_in_threadgroup[axis]);
        Thread { position_in_grid, threadgroup, position_in_threadgroup }
    }

    pub fn thread_in(&self, group: &SimdGroup, lane: usize) -> Thread {
        self.thread([0, 1, 2].map(|axis| group.position[axis][lane]))
    }

    fn serve(&mut self, group: &SimdGroup, site: u32, mask: u32, origin: u32, base: i64) {
        let site = &self.variant.sites[site as usize];
        match &site.kind {
            SiteKind::Memory(memory) => {
                self.access(&Request { site: memory, stack: &site.stack, group, base }, mask, origin)
            }
            SiteKind::Loop => {
                self.context.fuel = FUEL;
                if self.is_late() {
                    self.findings.time_out(&site.stack, self.thread_in(group, mask.trailing_zeros() as usize));
                }
            }
            SiteKind::LogArgument => {
                for lane in lanes(mask) {
                    let thread = self.thread_in(group, lane).position_in_grid;
                    self.log_arguments.entry(thread).or_default().push(self.context.data[0].0[lane]);
                }
            }
            SiteKind::Log(format) => {
                for lane in lanes(mask) {
                    let thread = self.thread_in(group, lane);
                    let arguments = self.log_arguments.remove(&thread.position_in_grid).unwrap_or_default();
                    self.findings.log(LogMessage { thread, format: format.clone(), arguments });
                }
            }
        }
    }
}

fn group_count(size: [u32; 3]) -> u32 {
    size.iter().product::<u32>().div_ceil(SIMD_WIDTH as u32)
}

/// The lanes of a mask, lowest first.
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

unsafe extern "C" fn service(
    context: *mut Context,
    group: *mut SimdGroup,
    site: u32,
    mask: u32,
    origin: u32,
    base: i64,
) -> u32 {
    // SAFETY: generated code passes on the pointers of `run_threadgroup`, and waits for this call.
    let (worker, group) = unsafe { (&mut *context.cast::<Worker<'_>>(), &*group) };
    worker.serve(group, site, mask, origin, base);
    worker.timed_out.into()
}

unsafe extern "C" fn resolve(context: *mut Context, origin: u32) -> *mut Region {
    // SAFETY: as in `service`.
    let worker = unsafe { &mut *context.cast::<Worker<'_>>() };
    worker.regions.resolve(origin, None).1
}

unsafe extern "C" fn allocate_frame(context: *mut Context, group: *mut SimdGroup, size: u64) -> *mut u8 {
    // SAFETY: as in `service`.
    let (worker, index) = unsafe { (&mut *context.cast::<Worker<'_>>(), (*group).index) };
    let frame = &mut worker.frames[index as usize];
    frame.grow(size);
    frame.as_mut_ptr()
}
