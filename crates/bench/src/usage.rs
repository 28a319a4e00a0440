//! What a whole process takes, with its threads and its children.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

/// Runs a program, which must exit with this status. Gives its CPU seconds and its peak resident MiB.
pub fn measure(command: &mut Command, wanted_status: i32) -> Result<[f64; 2]> {
    let (child, mut status) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.id() as i32, 0);
    // SAFETY: all zeros is a valid `rusage`, and the call only fills that and the status.
    let (ended, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(child, &mut status, 0, &mut usage), usage)
    };
    let has_verdict = ended == child && libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == wanted_status;
    ensure!(has_verdict, "{command:?} did not exit with {wanted_status}");
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    Ok([seconds[0] + seconds[1], usage.ru_maxrss as f64 / 1024.0])
}
