//! The end of the process, and the limits of its children.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    #[cfg(target_os = "linux")]
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    #[cfg(target_os = "macos")]
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, image: usize) -> c_int;
}

/// Limits a child's CPU time in seconds, and its data and stack in bytes. It then leaves no core file.
///
/// A limit that cannot be set is one that the user has set lower. Only Linux can set those of another process.
#[cfg_attr(target_os = "macos", expect(unused_variables))]
pub fn restrict(child: &std::process::Child, seconds: u64, data: u64, stack: u64) {
    #[cfg(target_os = "linux")]
    for (resource, most) in
        [(libc::RLIMIT_CPU, seconds), (libc::RLIMIT_DATA, data), (libc::RLIMIT_STACK, stack), (libc::RLIMIT_CORE, 0)]
    {
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: the limit is only read.
        unsafe { libc::prlimit(child.id() as libc::pid_t, resource, &limit, std::ptr::null_mut()) };
    }
}

/// Has `handler` called with the status as the process exits, after the handlers that are registered later, and after
/// what the program has printed is written out. If it gives another status, the process ends with that at once.
///
/// The library that holds the handler must never be unloaded.
pub fn at_exit(handler: fn(i32) -> i32) {
    extern "C" fn call(status: c_int, handler: *mut c_void) {
        // SAFETY: the argument is the handler, and the two calls of the library have no preconditions.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            let verdict = std::mem::transmute::<*mut c_void, fn(i32) -> i32>(handler)(status);
            if verdict != status {
                libc::_exit(verdict);
            }
        }
    }
    // SAFETY: `call` takes its argument for what it is.
    unsafe {
        #[cfg(target_os = "linux")]
        on_exit(call, handler as *mut c_void);
        #[cfg(target_os = "macos")]
        {
            /// macOS does not tell the status.
            extern "C" fn call_with_zero(handler: *mut c_void) {
                call(0, handler);
            }
            __cxa_atexit(call_with_zero, handler as *mut c_void, 0);
        }
    }
}
