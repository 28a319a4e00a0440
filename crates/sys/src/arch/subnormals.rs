//! The processor's treatment of subnormal floats.

use std::arch::asm;
use std::marker::PhantomData;

/// While this lives, its thread's arithmetic reads and gives subnormal numbers as zero.
pub struct FlushSubnormals {
    before: u64,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl FlushSubnormals {
    /// Changes the thread's mode.
    pub fn begin() -> Self {
        let before = mode();
        set_mode(before | FLUSH);
        Self { before, _stays_on_its_thread: PhantomData }
    }
}

impl Drop for FlushSubnormals {
    fn drop(&mut self) {
        set_mode(self.before);
    }
}

/// The bits of MXCSR for "flush to zero" and "denormals are zero", or that of FPCR for both. 16-bit floats are left alone.
const FLUSH: u64 = if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 };

fn mode() -> u64 {
    let mut mode = 0;
    // SAFETY: it only copies a register into the variable.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", inout(reg) mode, options(nostack));
    }
    mode
}

fn set_mode(mode: u64) {
    // SAFETY: no reserved bit is set and no exception unmasked. The bits change only the values of subnormal floats, on
    // which the safety of no code here rests.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("msr fpcr, {}", in(reg) mode, options(nostack));
    }
}
