//! Threads, by `/proc`.

use std::fs;
use std::time::Duration;

use super::Activity;
use crate::arch::{POLL_CALLS, SELECT_CALLS};

/// The kernel's number for a thread.
pub type ThreadId = libc::pid_t;

/// The calling thread.
pub fn current() -> ThreadId {
    // SAFETY: it only names the thread. The C library has no function for this before version 2.30.
    unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
}

/// Whether the calling thread is the one that the process started with.
pub fn is_main() -> bool {
    current() as u32 == std::process::id()
}

/// What a thread of this process is doing.
pub fn activity(thread: ThreadId) -> Activity {
    let Some(status) = file(thread, "status") else { return Activity::Waiting(0) };
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
    let stops = field("voluntary_ctxt_switches:").parse().unwrap_or(0);
    if is_running(field("State:")) {
        return Activity::Running;
    }
    let call = file(thread, "syscall").unwrap_or_default();
    let words: Vec<_> = call.split_whitespace().collect();
    let has_children = || file(thread, "children").is_some_and(|children| !children.trim().is_empty());
    let [number, first, second, ..] = words[..] else {
        return if words == ["running"] { Activity::Running } else { Activity::Waiting(stops) };
    };
    match number.parse().unwrap_or(-1) {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Activity::Sleeping(stops),
        call if SELECT_CALLS.contains(&call) && first == "0x0" => Activity::Sleeping(stops),
        call if POLL_CALLS.contains(&call) && second == "0x0" => Activity::Sleeping(stops),
        libc::SYS_write | libc::SYS_writev | libc::SYS_wait4 | libc::SYS_waitid | -1 => Activity::Delayed(stops),
        call if (call == libc::SYS_read || POLL_CALLS.contains(&call)) && has_children() => Activity::Delayed(stops),
        _ => Activity::Waiting(stops),
    }
}

/// The threads that are running or ready to, but for this one and assay's own, whose names start with `assay-`.
pub fn running() -> Vec<ThreadId> {
    let (this, entries) = (current(), fs::read_dir("/proc/self/task").into_iter().flatten().flatten());
    let is_running = |&id: &ThreadId| {
        let stat = file(id, "stat").unwrap_or_default();
        let name_and_rest = stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(") "));
        name_and_rest.is_some_and(|(name, rest)| !name.starts_with("assay-") && is_running(rest))
    };
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|&id| id != this)
        .filter(is_running)
        .collect()
}

/// How long a thread has run. `None` if it has ended.
pub fn cpu_time(thread: ThreadId) -> Option<Duration> {
    /// The kernel's mark for the scheduler's clock of one thread, as in `pthread_getcpuclockid`.
    const OF_THREAD: libc::clockid_t = 6;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in the time.
    let is_alive = unsafe { libc::clock_gettime(!thread << 3 | OF_THREAD, &mut time) } == 0;
    is_alive.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// A thread that waits for the disk will go on by itself.
fn is_running(state: &str) -> bool {
    state.starts_with(['R', 'D'])
}

fn file(thread: ThreadId, name: &str) -> Option<String> {
    fs::read(format!("/proc/self/task/{thread}/{name}")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
