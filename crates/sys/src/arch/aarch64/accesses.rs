//! The bytes that a load or a store of A64 touches.
//!
//! The decoders in the registry give an instruction's operands but not its size, which is most of the work here.

use crate::Access::{self, Read, Write};

#[derive(Debug, PartialEq)]
pub struct Touched {
    pub kinds: &'static [Access],
    pub start: u64,
    pub length: u64,
}

pub fn signed(bits: u32, low: u32, width: u32) -> i64 {
    ((bits << (32 - low - width)) as i32 >> (32 - width)).into()
}

/// `ldxr`, `stxp` and their like.
pub fn is_exclusive(bits: u32) -> bool {
    let is_swap_of_pair = bits >> 31 == 0 && bits >> 21 & 1 == 1;
    bits & 0x3f80_0000 == 0x0800_0000 && !is_swap_of_pair
}

pub fn decode(bits: u32, registers: &[u64; 31], stack_pointer: u64) -> Option<Touched> {
    let field = |low: u32, width: u32| u64::from(bits >> low & ((1 << width) - 1));
    let is_set = |place| field(place, 1) == 1;
    let register = |low| registers.get(field(low, 5) as usize).copied();
    let (size, is_vector, is_wide) = (field(30, 2), is_set(26), field(30, 1));
    let direction = |is_load| if is_load { &[Read][..] } else { &[Write] };
    let (usual, both) = (direction(is_set(22)), &[Read, Write][..]);

    let (kinds, offset, length) = match bits {
        _ if bits & !31 == 0xd50b_7420 => {
            let length = zeroed_block();
            return Some(Touched { kinds: &[Write], start: register(0)? / length * length, length });
        }
        // Exclusive, ordered, and compare and swap.
        _ if bits & 0x3f00_0000 == 0x0800_0000 => match (is_set(23), is_set(21)) {
            (_, false) => (usual, 0, 1 << size),
            (true, true) => (both, 0, 1 << size),
            (false, true) => (if is_exclusive(bits) { usual } else { both }, 0, 8 << is_wide),
        },
        // Ordered, with an offset.
        _ if bits & 0x3f20_0c00 == 0x1900_0000 => (direction(field(22, 2) != 0), signed(bits, 12, 9), 1 << size),
        // A pair.
        _ if bits & 0x3800_0000 == 0x2800_0000 => {
            let scale = 2 + if is_vector { size } else { size >> 1 };
            (usual, if field(23, 2) == 1 { 0 } else { signed(bits, 15, 7) << scale }, 2 << scale)
        }
        // Several vectors.
        _ if bits & 0xbf00_0000 == 0x0c00_0000 => {
            let count = [4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2].get(field(12, 4) as usize)?;
            (usual, 0, count * (8 << is_wide))
        }
        // One element of several vectors.
        _ if bits & 0xbf00_0000 == 0x0d00_0000 => {
            let scale = match field(14, 2) {
                3 => field(10, 2),
                2 => 2 + field(10, 1),
                small => small,
            };
            (usual, 0, ((field(13, 1) << 1 | field(21, 1)) + 1) << scale)
        }
        // One register.
        _ if bits & 0x3a00_0000 == 0x3800_0000 => {
            let scale = if is_vector && is_set(23) { 4 } else { size };
            let kinds = if is_vector { usual } else { direction(field(22, 2) != 0) };
            match (is_set(24), is_set(21), field(10, 2)) {
                (true, ..) => (kinds, (field(10, 12) << scale) as i64, 1 << scale),
                (_, false, 1) => (kinds, 0, 1 << scale),
                (_, false, _) => (kinds, signed(bits, 12, 9), 1 << scale),
                (_, true, 2) => {
                    let index = register(16).unwrap_or(0);
                    let index = match field(13, 3) {
                        0b010 => i64::from(index as u32),
                        0b110 => i64::from(index as i32),
                        _ => index as i64,
                    };
                    (kinds, index << (field(12, 1) * scale), 1 << scale)
                }
                // `ldapr` is among the atomics.
                (_, true, 0) => (if field(12, 4) == 0b1100 { &[Read] } else { both }, 0, 1 << size),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(Touched { kinds, start: register(5).unwrap_or(stack_pointer).wrapping_add_signed(offset), length })
}

/// What is left to do of a copy or a fill of a block, each of which is three instructions in a row.
pub fn decode_block(bits: u32, registers: &[u64; 31], flags: u64) -> Option<Vec<Touched>> {
    if bits & 0xfb20_0c00 != 0x1900_0400 {
        return None;
    }
    let register = |low: u32| registers.get((bits >> low & 31) as usize).copied();
    let (is_fill, count) = (bits >> 22 & 3 == 3, register(5)? as i64);
    let is_first = bits >> (if is_fill { 14 } else { 22 }) & 3 == 0;
    // The first one sets the carry flag on a processor that then moves the addresses, and not just the count.
    let (is_negative, moves_addresses) = (flags >> 31 & 1 == 1, flags >> 29 & 1 == 1);
    let points_to_end = !is_first && if moves_addresses { is_negative } else { count < 0 };
    let length = count.unsigned_abs();
    let touched = |kinds, low| {
        Some(Touched { kinds, start: register(low)?.wrapping_sub(if points_to_end { length } else { 0 }), length })
    };
    Some([touched(&[Read][..], 16).filter(|_| !is_fill), touched(&[Write], 0)].into_iter().flatten().collect())
}

/// The bytes that `dc zva` clears.
fn zeroed_block() -> u64 {
    let words: u64;
    // SAFETY: it only copies a register.
    unsafe { std::arch::asm!("mrs {}, dczid_el0", out(reg) words, options(nostack, nomem)) };
    4 << (words & 15)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bits of an instruction, from the assembler.
    macro_rules! assembled {
        ($text:literal) => {{
            let bits: u32;
            // SAFETY: the instruction is read as data, and jumped over.
            unsafe {
                std::arch::asm!(".arch armv8.8-a", "ldr {0:w}, 2f", "b 3f", concat!("2: ", $text), "3:", out(reg) bits);
            }
            ($text, bits)
        }};
    }

    #[test]
    fn each_form_gives_its_bytes() {
        let mut registers = [0; 31];
        (registers[1], registers[2]) = (1000, 0x1_ffff_fffe);
        let (read, write, both) = (&[Read][..], &[Write][..], &[Read, Write][..]);
        let cases = [
            (assembled!("ldr x0, [x1, 16]"), read, 1016, 8),
            (assembled!("strb w0, [sp, 3]"), write, 503, 1),
            (assembled!("ldrsh x0, [x1, -2]!"), read, 998, 2),
            (assembled!("str q0, [x1], 16"), write, 1000, 16),
            (assembled!("ldur q0, [x1, -16]"), read, 984, 16),
            (assembled!("ldr s0, [x1, w2, sxtw 2]"), read, 992, 4),
            (assembled!("str x0, [x1, w2, uxtw]"), write, 1000 + 0xffff_fffe, 8),
            (assembled!("ldp q0, q1, [x1, -32]"), read, 968, 32),
            (assembled!("stp w0, w3, [x1], 8"), write, 1000, 8),
            (assembled!("ldpsw x0, x3, [x1, 8]"), read, 1008, 8),
            (assembled!("ld1 {{v0.16b, v1.16b, v2.16b}}, [x1]"), read, 1000, 48),
            (assembled!("st4 {{v0.2s, v1.2s, v2.2s, v3.2s}}, [x1], 32"), write, 1000, 32),
            (assembled!("ld1r {{v0.8h}}, [x1]"), read, 1000, 2),
            (assembled!("st3 {{v0.d, v1.d, v2.d}}[1], [x1]"), write, 1000, 24),
            (assembled!("ldar w0, [x1]"), read, 1000, 4),
            (assembled!("ldapr x0, [x1]"), read, 1000, 8),
            (assembled!("stlurh w0, [x1, -4]"), write, 996, 2),
            (assembled!("ldaddal w0, w3, [x1]"), both, 1000, 4),
            (assembled!("casb w0, w3, [x1]"), both, 1000, 1),
            (assembled!("casp x4, x5, x6, x7, [x1]"), both, 1000, 16),
            (assembled!("ldxp w0, w3, [x1]"), read, 1000, 8),
        ];
        for ((text, bits), kinds, start, length) in cases {
            assert_eq!(decode(bits, &registers, 500), Some(Touched { kinds, start, length }), "{text}");
            assert_eq!(is_exclusive(bits), text.starts_with("ldx"), "{text}");
        }
        assert_eq!(decode(assembled!("add x0, x1, x2").1, &registers, 0), None);
    }

    #[test]
    fn a_block_operation_gives_the_bytes_that_are_left() {
        let (negative, carry) = (1 << 31, 1 << 29);
        let cases = [
            (assembled!("cpyfp [x1]!, [x2]!, x3!"), 100, negative | carry, Some(5000), 1000),
            (assembled!("cpyfm [x1]!, [x2]!, x3!"), -100, 0, Some(4900), 900),
            (assembled!("cpym [x1]!, [x2]!, x3!"), 100, 0, Some(5000), 1000),
            (assembled!("cpym [x1]!, [x2]!, x3!"), 100, carry, Some(5000), 1000),
            (assembled!("cpye [x1]!, [x2]!, x3!"), 100, negative | carry, Some(4900), 900),
            (assembled!("setp [x1]!, x3!, xzr"), 100, 0, None, 1000),
            (assembled!("setm [x1]!, x3!, x2"), -100, 0, None, 900),
        ];
        for ((text, bits), count, flags, source, target) in cases {
            let mut registers = [0; 31];
            registers[1..4].copy_from_slice(&[1000, 5000, i64::cast_unsigned(count)]);
            let read = source.map(|start| Touched { kinds: &[Read], start, length: 100 });
            let all = read.into_iter().chain([Touched { kinds: &[Write], start: target, length: 100 }]);
            assert_eq!(decode_block(bits, &registers, flags), Some(all.collect()), "{text}");
        }
    }
}
