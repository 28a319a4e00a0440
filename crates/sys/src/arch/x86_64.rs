//! x86-64: the registers at a fault, what an instruction touches, and how to run one somewhere else.

use std::ops::Range;
use std::{ptr, slice};

use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, Decoder, DecoderOptions, FlowControl, InstructionBlock,
    InstructionInfoFactory, Mnemonic, OpAccess, Register,
};
use libc::ucontext_t;

use super::room::{ROOM, patch, put, room_for_code};
use crate::Access::{self, Read, Write};
use crate::memory::page_size;

/// How far a 32-bit displacement surely reaches.
pub(super) const REACH: usize = 1 << 30;
/// The bytes below the stack pointer that a function may be using.
pub(crate) const RED_ZONE: usize = 128;
/// The numbers of `select` in all its forms.
pub(crate) const SELECT_CALLS: &[libc::c_long] = &[libc::SYS_select, libc::SYS_pselect6];
/// The numbers of `poll` in all its forms.
pub(crate) const POLL_CALLS: &[libc::c_long] = &[libc::SYS_poll, libc::SYS_ppoll];

const MAX_INSTRUCTION_LENGTH: usize = 15;
/// `test byte [0], 0`, which faults and changes nothing.
const FAULT: [u8; 8] = [0xf6, 0x04, 0x25, 0, 0, 0, 0, 0];

/// The calling function's program counter, and its registers from which unwinding starts.
#[inline(always)]
pub(crate) fn unwinding_registers() -> (u64, framehop::UnwindRegsNative) {
    let (pc, stack, frame);
    // SAFETY: it only copies registers. The frame pointer comes first, as it may be picked for another result.
    unsafe {
        std::arch::asm!("mov {}, rbp", "mov {}, rsp", "lea {}, [rip]", out(reg) frame, out(reg) stack, out(reg) pc)
    };
    (pc, framehop::UnwindRegsNative::new(pc, stack, frame))
}

/// The registers of a thread that a fault has stopped.
pub struct Registers<'a>(pub &'a mut ucontext_t);

impl Registers<'_> {
    /// The address of the instruction that runs next.
    pub fn pc(&self) -> usize {
        self.get(libc::REG_RIP)
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.get(libc::REG_RSP)
    }

    /// Makes the thread go on at another instruction.
    pub fn set_pc(&mut self, address: usize) {
        self.0.uc_mcontext.gregs[libc::REG_RIP as usize] = address as i64;
    }

    /// What the access that faulted was to do.
    pub fn fault_kind(&self) -> Access {
        const IS_WRITE: usize = 2;
        if self.get(libc::REG_ERR) & IS_WRITE == 0 { Read } else { Write }
    }

    /// The third argument of a function that has only just been entered.
    pub fn third_argument(&self) -> usize {
        self.get(libc::REG_RDX)
    }

    fn get(&self, index: i32) -> usize {
        self.0.uc_mcontext.gregs[index as usize] as usize
    }

    /// What a register adds to an address. `None` for a vector, and for the segments of thread-local storage.
    fn value(&self, register: Register) -> Option<u64> {
        use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};
        const FIRST_EIGHT: [i32; 8] = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
        if matches!(register, Register::CS | Register::DS | Register::ES | Register::SS) {
            return Some(0);
        }
        let number = register.is_gpr().then(|| register.full_register().number())?;
        Some(self.get(FIRST_EIGHT.get(number).copied().unwrap_or(REG_R8 + number as i32 - 8)) as u64)
    }

    /// An AVX-512 mask, from the state that `xsave` stored.
    fn mask(&self, register: Register) -> u64 {
        const MASKS: u32 = 5;
        const COMPONENTS_IN_USE: usize = 512;
        static OFFSET: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let state = self.0.uc_mcontext.fpregs.cast::<u64>();
        // SAFETY: the thread ran an instruction with a mask, so the processor has this leaf and the kernel saved masks.
        unsafe {
            #[allow(unused_unsafe, reason = "newer versions of Rust count it as safe")]
            let offset = *OFFSET.get_or_init(|| std::arch::x86_64::__cpuid_count(0xd, MASKS).ebx as usize);
            let is_in_use = *state.byte_add(COMPONENTS_IN_USE) >> MASKS & 1 == 1;
            if is_in_use { *state.byte_add(offset).add(register.number()) } else { 0 }
        }
    }
}

/// A decoded instruction, with its address.
#[derive(Clone, Copy, PartialEq)]
pub struct Instruction(iced_x86::Instruction);

impl Instruction {
    /// Decodes the instruction at an address.
    ///
    /// # Safety
    /// An instruction starts at the address.
    pub unsafe fn at(address: usize) -> Option<Self> {
        // The next page may not be mapped, so it is only read for an instruction that reaches into it.
        [MAX_INSTRUCTION_LENGTH.min(page_size() - address % page_size()), MAX_INSTRUCTION_LENGTH].into_iter().find_map(
            |length| {
                // SAFETY: the bytes lie in pages that hold the instruction.
                let bytes = unsafe { slice::from_raw_parts(address as *const u8, length) };
                let instruction = Decoder::try_with_ip(64, bytes, address as u64, DecoderOptions::NONE).ok()?.decode();
                (!instruction.is_invalid()).then_some(Self(instruction))
            },
        )
    }

    /// The address of the next instruction.
    pub fn end(&self) -> usize {
        self.0.next_ip() as usize
    }

    /// The bytes that it is about to touch. Those of a gather, or of a mask that a vector holds, are left out.
    pub fn accesses(&self, registers: &Registers<'_>) -> Vec<(Access, Range<usize>)> {
        use Mnemonic::*;
        const BACKWARDS: usize = 1 << 10;
        let (instruction, mut accesses) = (&self.0, Vec::new());
        if matches!(
            instruction.mnemonic(),
            Vmaskmovps
                | Vmaskmovpd
                | Vpmaskmovd
                | Vpmaskmovq
                | Maskmovq
                | Maskmovdqu
                | Vmaskmovdqu
                | Vcompressps
                | Vcompresspd
                | Vpcompressb
                | Vpcompressw
                | Vpcompressd
                | Vpcompressq
                | Vexpandps
                | Vexpandpd
                | Vpexpandb
                | Vpexpandw
                | Vpexpandd
                | Vpexpandq
        ) {
            return accesses;
        }
        let is_repeated = instruction.has_rep_prefix()
            && instruction.is_string_instruction()
            && matches!(instruction.mnemonic(), Movsb | Movsw | Movsd | Movsq | Stosb | Stosw | Stosd | Stosq);
        let size = instruction.memory_size();
        for memory in InstructionInfoFactory::new().info(instruction).used_memory() {
            let kinds: &[Access] = match memory.access() {
                OpAccess::Read | OpAccess::CondRead => &[Read],
                OpAccess::Write | OpAccess::CondWrite => &[Write],
                OpAccess::ReadWrite | OpAccess::ReadCondWrite => &[Read, Write],
                _ => continue,
            };
            let Some(start) = memory.try_virtual_address(0, |register, _, _| registers.value(register)) else {
                continue;
            };
            let mut add = |offset: usize, length: usize| {
                let start = (start as usize).wrapping_add(offset);
                accesses.extend(kinds.iter().map(|&kind| (kind, start..start.saturating_add(length))));
            };
            if is_repeated {
                let length = registers.get(libc::REG_RCX).saturating_mul(size.size());
                let is_backwards = registers.get(libc::REG_EFL) & BACKWARDS != 0;
                add(if is_backwards { size.size().wrapping_sub(length) } else { 0 }, length);
            } else if instruction.has_op_mask() && !instruction.is_broadcast() && size.element_count() > 1 {
                let mask = registers.mask(instruction.op_mask());
                let chosen = (0..size.element_count()).filter(|element| mask >> element & 1 == 1);
                chosen.for_each(|element| add(element * size.element_size(), size.element_size()));
            } else {
                add(0, memory.memory_size().size());
            }
        }
        accesses
    }

    /// A copy of it that is followed by a fault: its address, and that of the fault. `None` for a jump or a call.
    pub fn displace(&self) -> Option<Range<usize>> {
        let near = self.0.is_ip_rel_memory_operand().then(|| self.end());
        let start = (self.0.flow_control() == FlowControl::Next).then(|| room_for_code(near))??;
        let code = encode(&[self.0], start)?;
        // SAFETY: the room is new, and longer than two instructions.
        unsafe { put(start, &[&code[..], &FAULT].concat()) };
        Some(start..start + code.len())
    }
}

/// Makes each call of a function go to `replacement`. First `keep` is given an address that does what the function did.
///
/// # Safety
/// The two have one signature, and nothing jumps into the function's first instructions.
pub(crate) unsafe fn redirect(function: usize, replacement: usize, keep: impl FnOnce(usize)) -> Option<()> {
    const JUMP: u8 = 0xe9;
    const JUMP_LENGTH: usize = 5;
    /// `jmp [rip]`, which the target follows.
    const FAR_JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
    // SAFETY: the addresses are those of the function's instructions, and of new room that is long enough. One store
    // within a cache line replaces the code, so another thread runs either all of the old or all of the new.
    unsafe {
        let first = Instruction::at(function)?;
        let entry = if first.0.code() == Code::Endbr64 { first.end() } else { function };
        let (mut moved, mut rest) = (Vec::new(), entry);
        while rest < entry + JUMP_LENGTH {
            let instruction = Instruction::at(rest)?;
            moved.push(instruction.0);
            rest = instruction.end();
        }
        moved.push(iced_x86::Instruction::with_branch(Code::Jmp_rel32_64, rest as u64).ok()?);
        let (original, relay) = (room_for_code(Some(entry))?, room_for_code(Some(entry))?);
        put(original, &encode(&moved, original)?);
        put(relay, &[&FAR_JUMP[..], &replacement.to_le_bytes()].concat());
        keep(original);

        let mut word = ptr::read_unaligned(entry as *const [u8; 8]);
        word[0] = JUMP;
        word[1..JUMP_LENGTH].copy_from_slice(&(relay.wrapping_sub(entry + JUMP_LENGTH) as u32).to_le_bytes());
        patch(entry..entry + word.len(), || {
            std::arch::asm!("mov [{}], {}", in(reg) entry, in(reg) u64::from_le_bytes(word), options(nostack));
        })
    }
}

fn encode(instructions: &[iced_x86::Instruction], address: usize) -> Option<Vec<u8>> {
    let block = InstructionBlock::new(instructions, address as u64);
    let code = BlockEncoder::encode(64, block, BlockEncoderOptions::NONE).ok()?.code_buffer;
    (code.len() + FAULT.len() <= ROOM).then_some(code)
}
