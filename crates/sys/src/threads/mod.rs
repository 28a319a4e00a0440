//! What the threads of this process are doing, as the kernel tells it.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod native;

pub use native::{ThreadId, activity, cpu_time, current, is_main, running};

/// What a thread is doing. Each number counts the thread's stops, and so tells one stop from the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// It runs, or is ready to.
    Running,
    /// It sleeps for a set time.
    Sleeping(u64),
    /// It is held up by its output or by a child process, such as the compiler.
    Delayed(u64),
    /// It waits for another thread, or has ended.
    Waiting(u64),
}
