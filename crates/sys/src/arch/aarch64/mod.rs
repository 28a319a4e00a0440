//! aarch64: the registers at a fault, and how to run an instruction somewhere else.

mod accesses;
mod gap;

use std::arch::asm;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::ucontext_t;

use self::accesses::Touched;
use super::room::{POOL, patch, put, room_for_code};
use crate::Access::{self, Read, Write};

/// How far `b` surely reaches.
pub(super) const REACH: usize = 120 << 20;
/// The bytes below the stack pointer that a function may be using.
pub(crate) const RED_ZONE: usize = 0;
/// The numbers of `select` in all its forms.
pub(crate) const SELECT_CALLS: &[libc::c_long] = &[libc::SYS_pselect6];
/// The numbers of `poll` in all its forms.
pub(crate) const POLL_CALLS: &[libc::c_long] = &[libc::SYS_ppoll];

/// The bytes of every instruction.
const LENGTH: usize = 4;
/// `ldr wzr` of the protected page that lies beyond any room. It faults, and changes nothing.
const FAULT: u32 = LOAD_LITERAL | ((POOL / LENGTH) as u32) << 5 | 31;

/// The calling function's program counter, and its registers from which unwinding starts.
#[inline(always)]
pub(crate) fn unwinding_registers() -> (u64, framehop::UnwindRegsNative) {
    let (pc, link, stack, frame);
    // SAFETY: it only copies registers. The link register comes first, as it may be picked for another result.
    unsafe {
        asm!("mov {}, x30", "mov {}, x29", "mov {}, sp", "adr {}, .", out(reg) link, out(reg) frame, out(reg) stack, out(reg) pc);
    }
    // A return address may be signed in its upper bits.
    let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
    (pc, framehop::UnwindRegsNative::new_with_ptr_auth_mask(mask, link, stack, frame))
}

/// The registers of a thread that a fault has stopped.
pub struct Registers<'a>(pub &'a mut ucontext_t);

impl Registers<'_> {
    /// The address of the instruction that runs next.
    pub fn pc(&self) -> usize {
        self.0.uc_mcontext.pc as usize
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.0.uc_mcontext.sp as usize
    }

    /// Makes the thread go on at another instruction.
    pub fn set_pc(&mut self, address: usize) {
        self.0.uc_mcontext.pc = address as u64;
    }

    /// What the access that faulted was to do. It is a read where the kernel does not tell.
    pub fn fault_kind(&self) -> Access {
        const SYNDROME: u32 = 0x4553_5201;
        const IS_WRITE: u32 = 1 << 6;
        const RECORDS: usize = 4096;
        let context = &self.0.uc_mcontext;
        // SAFETY: the context ends with this many bytes of records.
        let mut words = unsafe {
            std::slice::from_raw_parts((&raw const *context).add(1).byte_sub(RECORDS).cast::<u32>(), RECORDS / 4)
        };
        while let &[magic @ (1..), size @ (4..), first, ..] = words {
            if magic == SYNDROME {
                return if first & IS_WRITE == 0 { Read } else { Write };
            }
            words = words.get(size as usize / 4..).unwrap_or_default();
        }
        Read
    }

    /// The third argument of a function that has only just been entered.
    pub fn third_argument(&self) -> usize {
        self.0.uc_mcontext.regs[2] as usize
    }
}

/// The bits of an instruction, with its address.
#[derive(Clone, Copy, PartialEq)]
pub struct Instruction {
    bits: u32,
    address: usize,
}

impl Instruction {
    /// Reads the instruction at an address.
    ///
    /// # Safety
    /// An instruction starts at the address.
    pub unsafe fn at(address: usize) -> Option<Self> {
        // SAFETY: an instruction is aligned, and can be read.
        Some(Self { bits: unsafe { (address as *const u32).read() }, address })
    }

    /// The address of the next instruction.
    pub fn end(&self) -> usize {
        self.address + LENGTH
    }

    /// The bytes that it is about to touch. Those of SVE are left out.
    pub fn accesses(&self, registers: &Registers<'_>) -> Vec<(Access, Range<usize>)> {
        let libc::mcontext_t { regs, sp, pstate, .. } = &registers.0.uc_mcontext;
        let single = || Vec::from_iter(accesses::decode(self.bits, regs, *sp));
        let each = |Touched { kinds, start, length }| {
            kinds.iter().map(move |&kind| (kind, start as usize..start.saturating_add(length) as usize))
        };
        accesses::decode_block(self.bits, regs, *pstate).unwrap_or_else(single).into_iter().flat_map(each).collect()
    }

    /// A copy of it that is followed by a fault: its address, and that of the fault.
    ///
    /// `None` if it depends on its place. So it is for an exclusive access, whose pair would never succeed across a fault.
    pub fn displace(&self) -> Option<Range<usize>> {
        let can_move = !accesses::is_exclusive(self.bits) && !depends_on_place(self.bits);
        let start = can_move.then(|| room_for_code(None))??;
        // SAFETY: the room is new, and longer than two instructions.
        unsafe { put(start, [self.bits, FAULT].map(u32::to_le_bytes).as_flattened()) };
        Some(start..start + LENGTH)
    }

    /// Code at `start` that does what it does, and goes on where it would.
    fn relocated(&self, start: usize) -> Option<Vec<u32>> {
        let (bits, next) = (self.bits, |words: usize| branch(start + words * LENGTH, self.end()));
        let target = |low, width| self.address.wrapping_add_signed(accesses::signed(bits, low, width) as isize * 4);
        // The condition is kept, and leads over the way on to the way that it took.
        let conditional = |width: u32| {
            vec![
                bits & !(u32::MAX >> (32 - width) << 5) | 2 << 5,
                next(1),
                branch(start + 2 * LENGTH, target(5, width)),
            ]
        };
        Some(match bits {
            _ if bits & 0x1f00_0000 == ADDRESS => {
                let offset = (accesses::signed(bits, 5, 19) << 2 | i64::from(bits >> 29 & 3)) as isize;
                let (base, offset) =
                    if bits >> 31 == 1 { (self.address & !0xfff, offset << 12) } else { (self.address, offset) };
                with_literal(bits & 31, next(1), base.wrapping_add_signed(offset)).into()
            }
            _ if bits & 0xfc00_0000 == BRANCH => vec![branch(start, target(0, 26))],
            _ if bits & 0x7e00_0000 == COMPARE_AND_BRANCH => conditional(19),
            _ if bits & 0x7e00_0000 == TEST_AND_BRANCH => conditional(14),
            _ if depends_on_place(bits) => return None,
            _ => vec![bits, next(1)],
        })
    }
}

/// `adr` and `adrp`.
const ADDRESS: u32 = 0x1000_0000;
const BRANCH: u32 = 0x1400_0000;
const COMPARE_AND_BRANCH: u32 = 0x3400_0000;
const TEST_AND_BRANCH: u32 = 0x3600_0000;
const CONDITIONAL_BRANCH: u32 = 0x5400_0000;
const LOAD_LITERAL: u32 = 0x1800_0000;

fn depends_on_place(bits: u32) -> bool {
    let forms = [
        (0x1f00_0000, ADDRESS),
        (0x7c00_0000, BRANCH),
        (0x7c00_0000, COMPARE_AND_BRANCH),
        (0xfe00_0000, CONDITIONAL_BRANCH),
        (0x3b00_0000, LOAD_LITERAL),
    ];
    forms.iter().any(|&(mask, form)| bits & mask == form)
}

fn branch(from: usize, to: usize) -> u32 {
    BRANCH | (to.wrapping_sub(from) >> 2) as u32 & 0x03ff_ffff
}

/// Loads a value into a register, and then runs an instruction that does not fall through.
fn with_literal(register: u32, then: u32, value: usize) -> [u32; 4] {
    const IS_WIDE: u32 = 1 << 30;
    [LOAD_LITERAL | IS_WIDE | 2 << 5 | register, then, value as u32, (value >> 32) as u32]
}

/// Makes each call of a function of the C library go to `replacement`. First `keep` is given an address that does what the function did.
///
/// # Safety
/// The two have one signature, and nothing jumps back to the function's first instruction.
pub(crate) unsafe fn redirect(function: usize, replacement: usize, keep: impl FnOnce(usize)) -> Option<()> {
    /// The register that a linker's veneers may use too, and `br` with it.
    const SCRATCH: (u32, u32) = (16, 0xd61f_0200);
    let write = |room: usize, words: &[u32]| {
        // SAFETY: the room is new, and long enough.
        unsafe { patch(room..room + size_of_val(words), || words.as_ptr().copy_to(room as *mut u32, words.len())) }
    };
    // SAFETY: the address is that of the function's first instruction. One store replaces it, so another thread runs
    // either the old or the new.
    unsafe {
        let (original, relay) = (gap::take(function)?, gap::take(function)?);
        write(original, &Instruction::at(function)?.relocated(original)?)?;
        write(relay, &with_literal(SCRATCH.0, SCRATCH.1, replacement))?;
        keep(original);
        patch(function..function + LENGTH, || {
            AtomicU32::from_ptr(function as *mut u32).store(branch(function, relay), Ordering::Release);
        })
    }
}
