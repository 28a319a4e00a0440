//! The calling conventions of aarch64 Linux, where variadic arguments go where any others would.
//!
//! `objc_msgSend` and its kin jump to the method, and so leave every argument where the caller put it.

use std::arch::naked_asm;

use crate::runtime::messages::look_up;

/// `$class` leaves the class to search in x9.
macro_rules! sender {
    ($name:ident, $class:literal) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "cbz x0, 3f",
                $class,
                "cbz x0, 3f",
                "ubfx x10, x1, 4, 8",
                "ldr x11, [x9, 16]",
                "ldr x11, [x11, x10, lsl 3]",
                "cbz x11, 2f",
                "ldr x10, [x11]",
                "cmp x10, x1",
                "b.ne 2f",
                "ldr x16, [x11, 16]",
                "br x16",
                "2:",
                "b {miss}",
                "3:",
                "mov x1, 0",
                ".irp n, 0,1,2,3",
                "movi v\\n\\().2d, 0",
                ".endr",
                "ret",
                ".cfi_endproc",
                miss = sym miss,
            )
        }
    };
}

sender!(objc_msgSend, "ldr x9, [x0]");
// The address of a large result has a register of its own here. Programs may still name these two.
sender!(objc_msgSend_fpret, "ldr x9, [x0]");
sender!(objc_msgSend_stret, "ldr x9, [x0]");
sender!(objc_msgSendSuper, "ldp x0, x9, [x0]");
sender!(objc_msgSendSuper2, "ldp x0, x9, [x0]; ldr x9, [x9, 8]");

/// Looks up the selector in x1 for the class in x9, with the argument registers saved.
#[unsafe(naked)]
unsafe extern "C" fn miss() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -224]!",
        ".cfi_def_cfa_offset 224",
        ".cfi_offset x29, -224",
        ".cfi_offset x30, -216",
        "mov x29, sp",
        ".irp n, 0,1,2,3,4,5,6,7",
        "str q\\n, [sp, 16 + 16 * \\n]; str x\\n, [sp, 144 + 8 * \\n]",
        ".endr",
        "str x8, [sp, 208]",
        "mov x0, x9",
        "bl {look_up}",
        "mov x16, x0",
        ".irp n, 0,1,2,3,4,5,6,7",
        "ldr q\\n, [sp, 16 + 16 * \\n]; ldr x\\n, [sp, 144 + 8 * \\n]",
        ".endr",
        "ldr x8, [sp, 208]",
        "ldp x29, x30, [sp], 224",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "br x16",
        ".cfi_endproc",
        look_up = sym look_up,
    )
}

/// The `va_list` of the procedure call standard. Each offset counts up to 0, from below the end of its saved registers.
#[repr(C)]
pub struct VaList {
    pub(super) stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    next_integer: i32,
    next_float: i32,
}

impl VaList {
    /// The next integer or pointer.
    pub unsafe fn word(&mut self) -> u64 {
        if self.next_integer >= 0 {
            return self.pop();
        }
        self.next_integer += 8;
        self.integers_end.offset(self.next_integer as isize - 8).cast::<u64>().read()
    }

    pub unsafe fn double(&mut self) -> f64 {
        if self.next_float >= 0 {
            return f64::from_bits(self.pop());
        }
        self.next_float += 16;
        self.floats_end.offset(self.next_float as isize - 16).cast::<f64>().read()
    }
}

/// The body of a naked function that calls `$target` with a `va_list` of all its arguments.
macro_rules! variadic_entry {
    ($target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "stp x29, x30, [sp, -240]!",
            ".cfi_def_cfa_offset 240",
            ".cfi_offset x29, -240",
            ".cfi_offset x30, -232",
            "mov x29, sp",
            ".irp n, 0,1,2,3,4,5,6,7",
            "str q\\n, [sp, 48 + 16 * \\n]; str x\\n, [sp, 176 + 8 * \\n]",
            ".endr",
            "add x0, sp, 16",
            "add x9, sp, 240; add x10, sp, 176",
            "stp x9, x9, [x0]; str x10, [x0, 16]",
            "mov w9, -64; mov w10, -128",
            "stp w9, w10, [x0, 24]",
            "bl {target}",
            "ldp x29, x30, [sp], 240",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use variadic_entry;

/// The body of a naked function that is another name for `$target`, which a shared library defines.
macro_rules! jump_to {
    ($target:path) => {
        std::arch::naked_asm!("b {}", sym $target)
    };
}
pub(crate) use jump_to;
