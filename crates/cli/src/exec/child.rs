//! Waits for the program, and outlives the signals that end it, so that there is still a report.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, c_void, siginfo_t};

/// The `si_code` of a signal that no process has sent.
const FROM_THE_KERNEL: c_int = if cfg!(target_os = "linux") { 0x80 } else { 0 };

static CHILD: AtomicI32 = AtomicI32::new(0);

/// Gives its status as a shell does: 128 plus the signal, if one ended it.
pub fn run(command: &mut Command) -> io::Result<u8> {
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    let before = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].map(|signal| {
        // SAFETY: all zeros is a valid `sigaction`, and the handler only reads an atomic and calls `kill`.
        unsafe {
            let [mut action, mut before] = std::mem::zeroed::<[libc::sigaction; 2]>();
            (action.sa_sigaction, action.sa_flags) = (forward as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(signal, &action, &mut before);
            (signal, before)
        }
    });
    let status = child.wait();
    for (signal, action) in before {
        // SAFETY: this is the action that the signal had.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
    let status = status?;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}

extern "C" fn forward(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, and `kill` may be called in a handler.
    unsafe {
        // What comes from the terminal, such as Ctrl-C, has reached the program too.
        if (*info).si_code != FROM_THE_KERNEL {
            libc::kill(CHILD.load(Ordering::Relaxed), signal);
        }
    }
}
