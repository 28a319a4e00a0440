//! Signal handlers that stand in front of the host program's.
//!
//! They run on the thread's alternate stack if it has one, so that a stack overflow still reaches a handler. That stack
//! may be small, so a handler with much to do goes back [to the thread's own](on_interrupted_stack).

use std::ffi::c_int;
use std::ptr;

use libc::sigaction;
pub use libc::{SIGSEGV, siginfo_t, ucontext_t};

#[cfg(target_os = "linux")]
use crate::arch::{RED_ZONE, Registers};

const MAX_SIGNAL: c_int = if cfg!(target_os = "linux") { 64 } else { 31 };

/// It must [pass on](Intercepted::pass_on) what is not its own.
pub type SignalHandler = extern "C" fn(c_int, &mut siginfo_t, &mut ucontext_t);

/// A signal, and what was done with it before.
#[derive(Clone, Copy)]
pub struct Intercepted {
    /// Its number.
    pub signal: c_int,
    handler: SignalHandler,
    earlier: sigaction,
}

impl Intercepted {
    /// Installs `handler`.
    pub fn new(signal: c_int, handler: SignalHandler) -> Self {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that the flag asks for.
        unsafe {
            let [mut action, mut earlier] = std::mem::zeroed::<[sigaction; 2]>();
            (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
            // Another handler would take the alternate stack for free while this one has left it.
            libc::sigfillset(&mut action.sa_mask);
            sigaction(signal, &action, &mut earlier);
            Self { signal, handler, earlier }
        }
    }

    /// Puts the earlier handler back, unless yet another one has come in front. Returns whether it did.
    pub fn restore(&self) -> bool {
        // SAFETY: the action that is set has been in place before.
        let put_back = || unsafe { sigaction(self.signal, &self.earlier, ptr::null_mut()) == 0 };
        current_handler(self.signal) == self.handler as usize && put_back()
    }

    /// Does what would have been done.
    pub fn pass_on(&self, info: &mut siginfo_t, context: &mut ucontext_t) {
        let Self { signal, earlier, .. } = self;
        // SAFETY: the earlier handler gets what it would have got. Otherwise the signal comes again, without us.
        unsafe {
            if earlier.sa_flags & libc::SA_SIGINFO != 0 && earlier.sa_sigaction > libc::SIG_IGN {
                let mut unblocked = std::mem::zeroed();
                let is_blocked =
                    |other| [&context.uc_sigmask, &earlier.sa_mask].map(|set| libc::sigismember(set, other));
                for other in (1..=MAX_SIGNAL).filter(|&other| other != *signal && is_blocked(other) == [0, 0]) {
                    libc::sigaddset(&mut unblocked, other);
                }
                libc::pthread_sigmask(libc::SIG_UNBLOCK, &unblocked, ptr::null_mut());
                return std::mem::transmute::<usize, SignalHandler>(earlier.sa_sigaction)(*signal, info, context);
            }
            sigaction(*signal, earlier, ptr::null_mut());
            libc::raise(*signal);
        }
    }
}

/// The address of the function that a signal goes to.
pub fn current_handler(signal: c_int) -> usize {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut current = std::mem::zeroed::<sigaction>();
        sigaction(signal, ptr::null(), &mut current);
        current.sa_sigaction
    }
}

/// Why a `SIGSEGV` has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// An instruction has touched this address, whose page is mapped but protected.
    Protected(usize),
    /// An instruction has touched an address at which nothing is mapped, or is wrong in another way.
    Other,
    /// A process has sent it.
    Sent,
}

impl Fault {
    /// Reads what the handler was given.
    pub fn of(info: &siginfo_t) -> Self {
        const SEGV_ACCERR: c_int = 2;
        match info.si_code {
            ..=0 => Self::Sent,
            // SAFETY: a fault has an address.
            SEGV_ACCERR => Self::Protected(unsafe { info.si_addr() } as usize),
            _ => Self::Other,
        }
    }
}

/// Runs a part of a handler on the stack of the code that was interrupted, below what that is using.
///
/// # Safety
/// The interrupted stack has not overflowed, the handler is an [`Intercepted`], and `work` does not unwind.
#[cfg(target_os = "linux")]
pub unsafe fn on_interrupted_stack<R>(context: &mut ucontext_t, work: impl FnOnce(&mut Registers<'_>) -> R) -> R {
    /// Only the top of the stack matters, and what lies below it is as free as it was for the thread.
    const NOMINAL_SIZE: usize = 4096;
    let alternate = context.uc_stack.ss_sp as usize..context.uc_stack.ss_sp as usize + context.uc_stack.ss_size;
    let registers = &mut Registers(context);
    let interrupted = registers.stack_pointer();
    if !alternate.contains(&(psm::stack_pointer() as usize)) || alternate.contains(&interrupted) {
        return work(registers);
    }
    let top = (interrupted - RED_ZONE) / 16 * 16;
    // SAFETY: the top is aligned, nothing is live below it, and no other signal can come meanwhile.
    unsafe { psm::on_stack((top - NOMINAL_SIZE) as *mut u8, NOMINAL_SIZE, || work(registers)) }
}

/// An alternate stack for this thread's handlers, for as long as it lives.
pub struct AlternateStack(Vec<u8>);

impl AlternateStack {
    /// `None` if the thread has one already.
    pub fn provide() -> Option<Self> {
        const SIZE: usize = 64 << 10;
        // SAFETY: all zeros is a valid `stack_t`, and the memory stays until the stack is disabled again.
        unsafe {
            let mut current = std::mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            let mut stack = (current.ss_flags & libc::SS_DISABLE != 0).then(|| Self(Vec::with_capacity(SIZE)))?;
            let new = libc::stack_t { ss_sp: stack.0.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIZE };
            libc::sigaltstack(&new, ptr::null_mut());
            Some(stack)
        }
    }
}

impl Drop for AlternateStack {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: no handler is running on it, as this code is not.
        unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
    }
}
