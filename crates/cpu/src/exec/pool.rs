//! Spreads a dispatch's threadgroups over threads.
//!
//! A worker takes a chunk of [batches](super::batches) at a time, in ascending order unless a seed says otherwise.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use assay_engine::BuildError;
use assay_sys::arch::FlushSubnormals;
use assay_sys::{affordable_stack, has_room_for_stacks};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use super::batches::Batches;
use super::order::Order;
use super::worker::{Stacks, Worker};
use super::{Backup, Launch, Merge, Observer, Output, Regions, Schedule};

/// Generated code keeps its spilled vectors on the stack.
const MIN_STACK: usize = 4 << 20;
const STACK: usize = 64 << 20;
/// The most threads in a chunk: few enough to share the work and to notice a timeout.
const CHUNK_THREADS: u64 = 1 << 14;
/// The most threads in a batch: few enough that a log of their accesses stays in the processor's first cache.
const BATCH_THREADS: u64 = 1 << 12;
/// How long the caller stays awake for the last helper, and a helper for the next dispatch.
/// Waking up would take about as long.
const MAX_SPIN: Duration = Duration::from_micros(200);

/// The results of all workers of one run.
pub struct Run<Report> {
    pub output: Output,
    pub report: Report,
    pub elapsed: Duration,
}

impl<Report> Run<Report> {
    pub fn map<T>(self, map: impl FnOnce(Report) -> T) -> Run<T> {
        Run { output: self.output, report: map(self.report), elapsed: self.elapsed }
    }
}

pub struct Pool {
    threads: usize,
    /// The calling thread works too, so this has one fewer. If it cannot be had, the caller works alone.
    helpers: OnceLock<Option<ThreadPool>>,
    /// The backup of the last dispatch, kept for its memory.
    spare_backup: Mutex<Option<Box<Backup>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, helpers: OnceLock::new(), spare_backup: Mutex::default() }
    }

    pub fn take_backup(&self) -> Box<Backup> {
        self.spare_backup.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default()
    }

    pub fn return_backup(&self, backup: Box<Backup>) {
        *self.spare_backup.lock().unwrap_or_else(PoisonError::into_inner) = Some(backup);
    }

    /// Runs a launch. `observer` makes the observer of each worker.
    pub fn run<'a, O: Observer<'a>>(
        &self,
        launch: &'a Launch<'a>,
        observer: impl Fn() -> O + Sync,
    ) -> Result<Run<O::Report>, BuildError> {
        let grid = launch.dispatch.grid;
        let total = grid.threadgroups().into_iter().fold(1u64, |total, count| total.saturating_mul(count.into()));
        let is_serial = total == 1
            || launch.schedule != Schedule::Parallel
            || launch.usages.is_contended(launch.program, launch.dispatch);
        let helpers = if is_serial { None } else { self.helpers() };
        let workers = helpers.map_or(1, |pool| pool.current_num_threads() as u64 + 1).min(total);
        let group_threads = grid.threads_per_threadgroup.into_iter().map(u64::from).product::<u64>();
        let finest = (total / (workers * 32)).max(1);
        let is_backwards = launch.schedule == Schedule::Backwards;
        // A seed orders single threadgroups.
        let takes_singles = is_backwards || launch.dispatch.seed != 0 || launch.max_threadgroups < total;
        let longest = if takes_singles { 1 } else { BATCH_THREADS / group_threads };
        let batches = Batches::new(grid.threadgroups(), longest.clamp(1, finest));
        let (total, most) =
            (batches.count.min(launch.max_threadgroups), CHUNK_THREADS / group_threads / batches.longest());
        // Chunks shrink, so that the workers end together.
        let chunk_end = |first: u64| batches.chunk_end(first, ((total - first) / (workers * 4)).min(most)).min(total);
        let order = Order::new(batches.count, launch.dispatch.seed);
        let batch = |turn| batches.at(order.at(if is_backwards { total - 1 - turn } else { turn }));

        let started = Instant::now();
        let (next, ended) = (AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            let (regions, stacks) = (Regions::new(launch)?, Stacks::new(launch)?);
            let _mode = FlushSubnormals::begin();
            let mut worker = Worker::new(launch, regions, stacks, workers == 1, observer());
            worker.start();
            let take = || next.fetch_update(Relaxed, Relaxed, |first| (first < total).then(|| chunk_end(first)));
            while take().is_ok_and(|first| worker.run((first..chunk_end(first)).map(batch))) {}
            Ok::<_, BuildError>(worker.finish())
        };
        let own_share = || match stacker::remaining_stack() {
            Some(MIN_STACK..) => work(),
            _ => stacker::grow(affordable_stack(STACK), work),
        };
        let mut others = Vec::from_iter((1..workers).map(|_| None));
        let (mut output, mut report) = match helpers {
            Some(pool) => pool.in_place_scope(|scope| {
                for share in &mut others {
                    scope.spawn(|_| {
                        *share = Some(work());
                        rayon::spawn(linger);
                        ended.fetch_add(1, Relaxed);
                    });
                }
                let (share, start) = (own_share(), Instant::now());
                while ended.load(Relaxed) + 1 < workers && start.elapsed() < MAX_SPIN {
                    std::thread::yield_now();
                }
                share
            }),
            None => own_share(),
        }?;
        for other in others.into_iter().flatten() {
            let (other_output, other_report) = other?;
            output.merge(other_output);
            report.merge(other_report);
        }
        Ok(Run { output, report, elapsed: started.elapsed() })
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || (self.threads > 1).then(|| pool(self.threads - 1)).flatten();
        self.helpers.get_or_init(start).as_ref()
    }

    /// Maps chunks of items on all threads. Each chunk repeats some work, and a large one takes much memory.
    pub fn map_chunks<T: Sync, U: Send>(&self, items: &[T], map: impl Fn(&[T]) -> Vec<U> + Sync) -> Vec<U> {
        let size = items.len().div_ceil(self.threads).clamp(4, 128);
        match (items.len() > size).then(|| pool(self.threads)).flatten() {
            Some(pool) => pool.install(|| items.par_chunks(size).flat_map_iter(&map).collect()),
            None => items.chunks(size).flat_map(map).collect(),
        }
    }
}

/// Keeps a helper awake until it has other work, or has waited long enough.
fn linger() {
    let start = Instant::now();
    while start.elapsed() < MAX_SPIN && rayon::yield_now() == Some(Yield::Idle) {
        std::thread::yield_now();
    }
}

/// Starts a pool, with fewer threads where their stacks would crowd out the work.
fn pool(threads: usize) -> Option<ThreadPool> {
    let mut counts = std::iter::successors(Some(threads), |&count| (count > 1).then_some(count / 2));
    let threads = counts.find(|count| has_room_for_stacks(count.saturating_mul(STACK)))?;
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK)
        .thread_name(|index| format!("assay-{index}"))
        .build()
        .ok()
}
