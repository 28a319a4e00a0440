//! Dispatch queues. Each starts threads while it has work, and the main queue is a serial one like any other.

use std::collections::VecDeque;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

use super::Time;
use crate::bridge::*;
use crate::foundation::NSObject;
use crate::runtime::{StaticObject, with_pool};
use crate::system::processor_count;

/// How many blocks of a concurrent queue run at once. They may wait for each other, so this is not the core count.
const WIDTH: usize = 64;
const STACK_SIZE: usize = 8 << 20;

pub type Work = Block<()>;

/// A `dispatch_queue_attr_t`. Its lowest bit says that the queue is concurrent.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Attributes(usize);

plain!(Attributes = "dispatch_queue_attr_t", "^v";);

pub struct OS_dispatch_queue(Arc<Queue>, CString);

struct Queue {
    width: usize,
    state: Mutex<State>,
    advanced: Condvar,
}

pub type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    /// The tasks in order, each with whether it is a barrier. One without work is a caller that waits for its turn.
    waiting: VecDeque<(Option<Task>, bool)>,
    running: usize,
    is_exclusive: bool,
    started: u64,
    /// The thread whose call waits for work that has the queue to itself.
    owner: Option<ThreadId>,
}

impl Queue {
    /// Starts all that may start.
    fn advance(self: &Arc<Self>, state: &mut State) {
        while let Some(&(_, is_barrier)) = state.waiting.front()
            && state.running < if is_barrier || state.is_exclusive { 1 } else { self.width }
        {
            (state.running, state.is_exclusive, state.started) = (state.running + 1, is_barrier, state.started + 1);
            if let Some((Some(work), _)) = state.waiting.pop_front() {
                let queue = self.clone();
                let run = move || {
                    let _turn = Turn(&queue);
                    with_pool(work);
                };
                thread::Builder::new()
                    .stack_size(STACK_SIZE)
                    .spawn(run)
                    .unwrap_or_else(|_| metal_assay::out_of_threads());
            }
        }
        self.advanced.notify_all();
    }

    /// Gives how many must have started for this one to have.
    fn push(self: &Arc<Self>, work: Option<Box<dyn FnOnce() + Send>>, is_barrier: bool) -> u64 {
        let mut state = self.state.lock();
        state.waiting.push_back((work, is_barrier));
        let ticket = state.started + state.waiting.len() as u64;
        self.advance(&mut state);
        ticket
    }

    fn wait_for_turn(self: &Arc<Self>, is_barrier: bool) -> Turn<'_> {
        let ticket = self.push(None, is_barrier);
        let mut state = self.state.lock();
        self.advanced.wait_while(&mut state, |state| state.started < ticket);
        state.owner = (is_barrier || self.width == 1).then(|| thread::current().id());
        Turn(self)
    }
}

/// Lets the queue go on when it is dropped.
struct Turn<'a>(&'a Arc<Queue>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.running, state.owner) = (state.running - 1, None);
        self.0.advance(&mut state);
    }
}

impl OS_dispatch_queue {
    pub fn new(label: &std::ffi::CStr, is_concurrent: bool) -> Self {
        let width = if is_concurrent { WIDTH } else { 1 };
        Self(Arc::new(Queue { width, state: Mutex::default(), advanced: Condvar::new() }), label.into())
    }

    pub fn submit(&self, work: impl FnOnce() + Send + 'static) {
        self.0.push(Some(Box::new(work)), false);
    }

    pub fn submit_barrier(&self, work: impl FnOnce() + Send + 'static) {
        self.0.push(Some(Box::new(work)), true);
    }

    /// Does the work on this thread.
    pub fn in_turn<R>(&self, is_barrier: bool, work: impl FnOnce() -> R) -> R {
        let _turn = self.0.wait_for_turn(is_barrier);
        work()
    }
}

#[class(OS_dispatch_queue: NSObject)]
impl OS_dispatch_queue {}

#[function]
fn dispatch_queue_create(label: CText, attributes: Attributes) -> OS_dispatch_queue {
    OS_dispatch_queue::new(label.get().unwrap_or_default(), attributes.0 & 1 != 0)
}

#[function]
pub fn dispatch_get_global_queue(_priority: isize, _flags: usize) -> Id<OS_dispatch_queue> {
    shared!(OS_dispatch_queue::new(c"global", true))
}

#[function]
fn dispatch_get_main_queue() -> Id<OS_dispatch_queue> {
    // SAFETY: the loader has had `make_main_queue` put the queue there.
    unsafe { Id::retain(_dispatch_main_q.object()) }.expect("it is not nil")
}

/// Bindings take this symbol's address for the main queue, as Apple's header does.
#[unsafe(no_mangle)]
static _dispatch_main_q: StaticObject = StaticObject::new();

pub fn make_main_queue() {
    _dispatch_main_q.define::<OS_dispatch_queue>(OS_dispatch_queue::new(c"main", false));
}

#[function]
fn dispatch_queue_get_label(queue: Id<OS_dispatch_queue>) -> CText {
    CText::lent(Some(&queue.1))
}

/// Whether this thread is inside a `dispatch_sync` on the queue, so that another would wait for ever.
#[function]
fn assay_holds_queue(queue: Id<OS_dispatch_queue>) -> bool {
    queue.0.state.lock().owner == Some(thread::current().id())
}

#[function]
fn dispatch_main() {
    loop {
        thread::park();
    }
}

#[function]
fn dispatch_async(queue: Id<OS_dispatch_queue>, work: Work) {
    queue.submit(move || drop(work.call()))
}

#[function]
fn dispatch_barrier_async(queue: Id<OS_dispatch_queue>, work: Work) {
    queue.submit_barrier(move || drop(work.call()))
}

#[function]
fn dispatch_after(deadline: Time, queue: Id<OS_dispatch_queue>, work: Work) {
    after(deadline, queue, move || drop(work.call()))
}

pub fn after(deadline: Time, queue: Id<OS_dispatch_queue>, work: impl FnOnce() + Send + 'static) {
    let later = move || {
        thread::sleep(deadline.left());
        queue.submit(work);
    };
    thread::Builder::new().spawn(later).unwrap_or_else(|_| metal_assay::out_of_threads());
}

#[function]
fn dispatch_sync(queue: Id<OS_dispatch_queue>, work: Work) -> Result<()> {
    queue.in_turn(false, || work.call())
}

#[function]
fn dispatch_barrier_sync(queue: Id<OS_dispatch_queue>, work: Work) -> Result<()> {
    queue.in_turn(true, || work.call())
}

#[function]
fn dispatch_apply(count: usize, queue: Option<Id<OS_dispatch_queue>>, work: Block<(usize,)>) {
    apply(count, queue, |index| drop(work.call(index)))
}

pub fn apply(count: usize, queue: Option<Id<OS_dispatch_queue>>, work: impl Fn(usize) + Sync) {
    let _turn = queue.as_ref().map(|queue| queue.0.wait_for_turn(false));
    let threads = queue.as_ref().map_or(WIDTH, |queue| queue.0.width).min(processor_count()).min(count);
    let next = AtomicUsize::new(0);
    let indices = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < count);
    let run = || indices().for_each(&work);
    thread::scope(|scope| {
        // Where a thread cannot be started, the others do its share.
        (1..threads)
            .for_each(|_| drop(thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || with_pool(run))));
        run();
    });
}
