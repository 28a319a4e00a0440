//! The calling conventions of x86-64.
//!
//! `objc_msgSend` and its kin jump to the method, and so leave every argument where the caller put it.

use std::arch::naked_asm;

use crate::runtime::messages::look_up;

/// `$class` leaves the class to search in r10, and `$nil` the integer result for a nil receiver.
macro_rules! sender {
    ($name:ident, $receiver:literal, $selector:literal, $class:literal, $nil:literal) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                concat!("test ", $receiver, ", ", $receiver),
                "jz 3f",
                $class,
                concat!("test ", $receiver, ", ", $receiver),
                "jz 3f",
                concat!("mov r11, ", $selector),
                "and r11, 0xff0",
                "shr r11, 1",
                "add r11, [r10 + 16]",
                "mov r11, [r11]",
                "test r11, r11",
                "jz 2f",
                concat!("cmp [r11], ", $selector),
                "jne 2f",
                "jmp [r11 + 16]",
                "2:",
                concat!("mov r11, ", $selector),
                "jmp {miss}",
                "3:",
                $nil,
                "xor edx, edx",
                "xorps xmm0, xmm0",
                "xorps xmm1, xmm1",
                "ret",
                ".cfi_endproc",
                miss = sym miss,
            )
        }
    };
}

sender!(objc_msgSend, "rdi", "rsi", "mov r10, [rdi]", "xor eax, eax");
sender!(objc_msgSend_fpret, "rdi", "rsi", "mov r10, [rdi]", "xor eax, eax");
sender!(objc_msgSend_stret, "rsi", "rdx", "mov r10, [rsi]", "mov rax, rdi");
sender!(objc_msgSendSuper, "rdi", "rsi", "mov r10, [rdi + 8]; mov rdi, [rdi]", "xor eax, eax");
sender!(objc_msgSendSuper_stret, "rsi", "rdx", "mov r10, [rsi + 8]; mov rsi, [rsi]", "mov rax, rdi");
sender!(objc_msgSendSuper2, "rdi", "rsi", "mov r10, [rdi + 8]; mov r10, [r10 + 8]; mov rdi, [rdi]", "xor eax, eax");
sender!(
    objc_msgSendSuper2_stret,
    "rsi",
    "rdx",
    "mov r10, [rsi + 8]; mov r10, [r10 + 8]; mov rsi, [rsi]",
    "mov rax, rdi"
);

/// Looks up the selector in r11 for the class in r10, with the argument registers saved.
#[unsafe(naked)]
unsafe extern "C" fn miss() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rax; push rdi; push rsi; push rdx; push rcx; push r8; push r9",
        "sub rsp, 136",
        ".irp n, 0,1,2,3,4,5,6,7",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r10",
        "mov rsi, r11",
        "call {look_up}",
        "mov r11, rax",
        ".irp n, 0,1,2,3,4,5,6,7",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 136",
        "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi; pop rax; pop rbp",
        ".cfi_def_cfa rsp, 8",
        "jmp r11",
        ".cfi_endproc",
        look_up = sym look_up,
    )
}

const INTEGER_BYTES: u32 = 6 * 8;
const REGISTER_BYTES: u32 = INTEGER_BYTES + 8 * 16;

/// The `va_list` of the System V ABI.
#[repr(C)]
pub struct VaList {
    next_integer: u32,
    next_float: u32,
    pub(super) stack: *const u64,
    registers: *const u8,
}

impl VaList {
    /// The next integer or pointer.
    pub unsafe fn word(&mut self) -> u64 {
        if self.next_integer >= INTEGER_BYTES {
            return self.pop();
        }
        self.next_integer += 8;
        self.registers.add(self.next_integer as usize - 8).cast::<u64>().read()
    }

    pub unsafe fn double(&mut self) -> f64 {
        if self.next_float >= REGISTER_BYTES {
            return f64::from_bits(self.pop());
        }
        self.next_float += 16;
        self.registers.add(self.next_float as usize - 16).cast::<f64>().read()
    }
}

/// The body of a naked function that calls `$target` with a `va_list` of all its arguments.
macro_rules! variadic_entry {
    ($target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 200",
            ".cfi_def_cfa_offset 208",
            "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
            ".irp n, 0,1,2,3,4,5,6,7",
            "movups [rsp + 48 + 16 * \\n], xmm\\n",
            ".endr",
            "lea rdi, [rsp + 176]",
            "mov dword ptr [rdi], 0",
            "mov dword ptr [rdi + 4], 48",
            "lea rax, [rsp + 208]",
            "mov [rdi + 8], rax",
            "mov [rdi + 16], rsp",
            "call {target}",
            "add rsp, 200",
            ".cfi_def_cfa_offset 8",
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
        std::arch::naked_asm!("jmp [rip + {}@GOTPCREL]", sym $target)
    };
}
pub(crate) use jump_to;
