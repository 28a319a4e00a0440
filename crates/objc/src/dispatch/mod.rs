//! The parts of libdispatch that compute programs use: queues, groups, semaphores and data.

mod functions;
mod queue;

use std::ffi::c_void;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

pub use self::queue::{OS_dispatch_queue, Work, dispatch_get_global_queue, make_main_queue};
use crate::bridge::*;
use crate::foundation::{NSData, NSObject};
use crate::system::mach_absolute_time;

/// A `dispatch_time_t`: nanoseconds on the clock of `mach_absolute_time`, or 0 for now.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Time(u64);

/// A `dispatch_once_t *`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Once(&'static AtomicIsize);

plain! {
    Time = "dispatch_time_t", "Q";
    Once = "dispatch_once_t *", "^q";
}

impl Time {
    const FOREVER: u64 = u64::MAX;

    fn left(self) -> Duration {
        if self.0 == Self::FOREVER {
            Duration::MAX
        } else {
            Duration::from_nanos(self.0.saturating_sub(mach_absolute_time()))
        }
    }
}

#[function]
fn dispatch_time(start: Time, nanoseconds: i64) -> Time {
    match start.0 {
        Time::FOREVER => start,
        0 => Time(mach_absolute_time().saturating_add_signed(nanoseconds)),
        start => Time(start.saturating_add_signed(nanoseconds)),
    }
}

#[function]
fn dispatch_once(predicate: Once, work: Work) -> Result<()> {
    once(predicate, || work.call())
}

fn once(once: Once, work: impl FnOnce() -> Result<()>) -> Result<()> {
    const RUNNING: isize = 1;
    const DONE: isize = !0;
    static FINISHED: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
    match once.0.compare_exchange(0, RUNNING, Ordering::Acquire, Ordering::Acquire) {
        Ok(_) => {
            work()?;
            let _lock = FINISHED.0.lock();
            once.0.store(DONE, Ordering::Release);
            FINISHED.1.notify_all();
        }
        Err(DONE) => {}
        Err(_) => FINISHED.1.wait_while(&mut FINISHED.0.lock(), |()| once.0.load(Ordering::Acquire) != DONE),
    }
    Ok(())
}

#[derive(Default)]
pub struct OS_dispatch_semaphore {
    value: Mutex<isize>,
    raised: Condvar,
}

#[class(OS_dispatch_semaphore: NSObject)]
impl OS_dispatch_semaphore {}

#[function]
fn dispatch_semaphore_create(value: isize) -> Option<OS_dispatch_semaphore> {
    (value >= 0).then(|| OS_dispatch_semaphore { value: value.into(), raised: Condvar::new() })
}

#[function]
fn dispatch_semaphore_signal(semaphore: Id<OS_dispatch_semaphore>) -> isize {
    *semaphore.value.lock() += 1;
    semaphore.raised.notify_one().into()
}

#[function]
fn dispatch_semaphore_wait(semaphore: Id<OS_dispatch_semaphore>, deadline: Time) -> isize {
    let mut value = semaphore.value.lock();
    semaphore.raised.wait_while_for(&mut value, |value| *value == 0, deadline.left());
    let has_timed_out = *value == 0;
    *value -= isize::from(!has_timed_out);
    has_timed_out.into()
}

#[derive(Default)]
pub struct OS_dispatch_group {
    members: Mutex<Members>,
    emptied: Condvar,
}

#[derive(Default)]
struct Members {
    count: usize,
    notifications: Vec<(Id<OS_dispatch_queue>, queue::Task)>,
}

impl OS_dispatch_group {
    fn notify(&self, queue: Id<OS_dispatch_queue>, work: impl FnOnce() + Send + 'static) {
        self.change(|members| members.notifications.push((queue, Box::new(work))));
    }

    fn change(&self, change: impl FnOnce(&mut Members)) {
        let mut members = self.members.lock();
        change(&mut members);
        if members.count == 0 {
            members.notifications.drain(..).for_each(|(queue, work)| queue.submit(work));
            self.emptied.notify_all();
        }
    }
}

#[class(OS_dispatch_group: NSObject)]
impl OS_dispatch_group {}

#[function]
fn dispatch_group_create() -> OS_dispatch_group {
    OS_dispatch_group::default()
}

#[function]
fn dispatch_group_enter(group: Id<OS_dispatch_group>) {
    group.change(|members| members.count += 1)
}

#[function]
fn dispatch_group_leave(group: Id<OS_dispatch_group>) {
    group.change(|members| members.count = members.count.saturating_sub(1))
}

#[function]
fn dispatch_group_async(group: Id<OS_dispatch_group>, queue: Id<OS_dispatch_queue>, work: Work) {
    submit_in(group, &queue, move || drop(work.call()))
}

fn submit_in(group: Id<OS_dispatch_group>, queue: &OS_dispatch_queue, work: impl FnOnce() + Send + 'static) {
    dispatch_group_enter(group.clone());
    queue.submit(move || {
        work();
        dispatch_group_leave(group);
    });
}

#[function]
fn dispatch_group_notify(group: Id<OS_dispatch_group>, queue: Id<OS_dispatch_queue>, work: Work) {
    group.notify(queue, move || drop(work.call()))
}

#[function]
fn dispatch_group_wait(group: Id<OS_dispatch_group>, deadline: Time) -> isize {
    let mut members = group.members.lock();
    group.emptied.wait_while_for(&mut members, |members| members.count > 0, deadline.left());
    (members.count > 0).into()
}

#[class(OS_dispatch_data: NSData, default)]
impl NSData {}

/// The bytes are always copied, so they are given back at once.
#[function]
fn dispatch_data_create(
    bytes: Bytes,
    size: usize,
    _queue: Option<Id<OS_dispatch_queue>>,
    destructor: Option<Work>,
) -> Result<Id<OS_dispatch_data>> {
    let data = Id::new(NSData::new(bytes.take(size)?.into()));
    destructor.map_or(Ok(()), |destructor| destructor.call())?;
    Ok(data)
}

#[function]
fn dispatch_data_get_size(data: Id<OS_dispatch_data>) -> usize {
    data.get().len()
}

#[function]
fn dispatch_data_create_map(
    data: Id<OS_dispatch_data>,
    bytes: Out<*const c_void>,
    size: Out<usize>,
) -> Result<Id<OS_dispatch_data>> {
    bytes.put(data.get().as_ptr().cast())?;
    size.put(data.get().len())?;
    Ok(data)
}
