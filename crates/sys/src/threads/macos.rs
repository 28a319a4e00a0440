//! Threads, by Mach's calls. Those do not tell what a thread waits for.

use std::time::Duration;

use super::Activity;

/// The port of a thread.
pub type ThreadId = libc::mach_port_t;

unsafe extern "C" {
    static mach_task_self_: libc::mach_port_t;
}

/// The calling thread.
pub fn current() -> ThreadId {
    // SAFETY: it only names the thread.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

/// Whether the calling thread is the one that the process started with.
pub fn is_main() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_main_np() == 1 }
}

fn info(thread: ThreadId) -> Option<libc::thread_extended_info> {
    let (flavour, mut count) = (libc::THREAD_EXTENDED_INFO as u32, libc::THREAD_EXTENDED_INFO_COUNT);
    // SAFETY: all zeros is a valid record, and the call fills as many words as that has.
    unsafe {
        let mut info = std::mem::zeroed::<libc::thread_extended_info>();
        (libc::thread_info(thread, flavour, (&raw mut info).cast(), &mut count) == libc::KERN_SUCCESS).then_some(info)
    }
}

/// What a thread of this process is doing. Its time stands in for the count of its stops.
pub fn activity(thread: ThreadId) -> Activity {
    match info(thread) {
        Some(info) if info.pth_run_state == libc::TH_STATE_RUNNING => Activity::Running,
        other => Activity::Waiting(other.map_or(0, |info| info.pth_user_time + info.pth_system_time)),
    }
}

/// The threads that are running or ready to, but for this one and assay's own, whose names start with `assay-`.
pub fn running() -> Vec<ThreadId> {
    let (mut list, mut count) = (std::ptr::null_mut(), 0);
    // SAFETY: the call gives this many ports in pages of their own, which are freed once they are copied.
    let all = unsafe {
        if libc::task_threads(mach_task_self_, &mut list, &mut count) != libc::KERN_SUCCESS {
            return Vec::new();
        }
        let all = std::slice::from_raw_parts(list, count as usize).to_vec();
        libc::vm_deallocate(mach_task_self_, list as usize, size_of_val(&all[..]));
        all
    };
    let is_hosts =
        |thread| info(thread).is_some_and(|info| !info.pth_name.map(|byte| byte as u8).starts_with(b"assay-"));
    all.into_iter()
        .filter(|&thread| thread != current() && is_hosts(thread) && activity(thread) == Activity::Running)
        .collect()
}

/// How long a thread has run. `None` if it has ended.
pub fn cpu_time(thread: ThreadId) -> Option<Duration> {
    info(thread).map(|info| Duration::from_nanos(info.pth_user_time + info.pth_system_time))
}
