//! Operations that each lane does on its own. All is inlined, so that it gets the vectors of its caller.

use assay_engine::SIMD_WIDTH;
use assay_ir::{Binary, Cast, Math, Outcomes, Predicate, Type};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::Words;

#[inline(always)]
pub fn each(value: impl Fn(usize) -> u64) -> Words {
    let mut words = [0; SIMD_WIDTH];
    for (lane, word) in words.iter_mut().enumerate() {
        *word = value(lane);
    }
    words
}

#[inline(always)]
fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Exact for either type.
#[inline(always)]
fn real(ty: Type, bits: u64) -> f64 {
    if ty == Type::Float { float(bits).into() } else { f64::from_bits(bits) }
}

/// An expression on the lanes of some operands, as floats or as doubles.
macro_rules! reals {
    ($ty:expr, $($operand:ident),+ => $result:expr) => {
        if $ty == Type::Float {
            each(#[inline(always)] |lane| { $(let $operand = float($operand[lane]);)+ $result.to_bits().into() })
        } else {
            each(#[inline(always)] |lane| { $(let $operand = f64::from_bits($operand[lane]);)+ $result.to_bits() })
        }
    };
}

/// An expression on the lanes of some operands, cut to a type's width.
macro_rules! integers {
    ($ty:expr, $($operand:ident),+ => $result:expr) => {{
        let mask = $ty.mask();
        each(#[inline(always)] |lane| { $(let $operand = $operand[lane];)+ u64::from($result) & mask })
    }};
}

#[inline(always)]
pub fn binary(op: Binary, ty: Type, a: &Words, b: &Words) -> Words {
    let bits = u64::from(ty.bits());
    let count = |count: u64| if bits.is_power_of_two() { count & (bits - 1) } else { count % bits };
    match op {
        Binary::Add => integers!(ty, a, b => a.wrapping_add(b)),
        Binary::Sub => integers!(ty, a, b => a.wrapping_sub(b)),
        Binary::Mul => integers!(ty, a, b => a.wrapping_mul(b)),
        Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem => divide(op, ty, a, b),
        Binary::Shl => integers!(ty, a, b => a << count(b)),
        Binary::LShr => integers!(ty, a, b => a >> count(b)),
        Binary::AShr => integers!(ty, a, b => (ty.signed(a) >> count(b)) as u64),
        Binary::And => integers!(ty, a, b => a & b),
        Binary::Or => integers!(ty, a, b => a | b),
        Binary::Xor => integers!(ty, a, b => a ^ b),
        Binary::FAdd => reals!(ty, a, b => (a + b)),
        Binary::FSub => reals!(ty, a, b => (a - b)),
        Binary::FMul => reals!(ty, a, b => (a * b)),
        Binary::FDiv => reals!(ty, a, b => (a / b)),
    }
}

#[inline(always)]
fn divide(op: Binary, ty: Type, a: &Words, b: &Words) -> Words {
    let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
    // An inactive lane may hold the bits of a wider value.
    let b = &integers!(ty, b => (b & ty.mask()).max(1));
    let all = a.iter().chain(b).fold(0, |all, bits| all | bits);
    // A double holds the quotient of small integers closely enough, and vectors can divide those.
    let quotients = &if all <= (ty.mask() >> u32::from(is_signed)).min(i32::MAX as u64) {
        // SAFETY: the ratio lies between 0 and the dividend, which fits.
        integers!(ty, a, b => unsafe { (f64::from(a as i32) / f64::from(b as i32)).to_int_unchecked::<i32>() } as u32)
    } else if is_signed {
        integers!(ty, a, b => ty.signed(a).wrapping_div(ty.signed(b)) as u64)
    } else {
        integers!(ty, a, b => a / b)
    };
    match op {
        Binary::UDiv | Binary::SDiv => *quotients,
        _ => integers!(ty, a, b, quotients => a.wrapping_sub(quotients.wrapping_mul(b))),
    }
}

#[inline(always)]
pub fn compare(predicate: Predicate, ty: Type, a: &Words, b: &Words) -> Words {
    let Outcomes { less, equal, greater, unordered } = predicate.outcomes();
    if let Predicate::Int(predicate) = predicate {
        let sign = u64::from(predicate.is_signed()) << (ty.bits() - 1);
        return integers!(ty, a, b => (a ^ sign < b ^ sign) & less | (a == b) & equal | (a ^ sign > b ^ sign) & greater);
    }
    let holds =
        |a: f64, b: f64| (a < b) & less | (a == b) & equal | (a > b) & greater | (a.is_nan() | b.is_nan()) & unordered;
    integers!(ty, a, b => holds(real(ty, a), real(ty, b)))
}

#[inline(always)]
pub fn select(condition: &Words, yes: &Words, no: &Words) -> Words {
    integers!(Type::I64, condition, yes, no => if condition != 0 { yes } else { no })
}

#[inline(always)]
pub fn convert(cast: Cast, from: Type, to: Type, a: &Words) -> Words {
    let highest = (to.mask() >> 1) as i64;
    match (cast, to) {
        (Cast::Trunc | Cast::ZExt | Cast::Bits, _) => integers!(to, a => a),
        (Cast::SExt, _) => integers!(to, a => from.signed(a) as u64),
        (Cast::FloatToInt { signed: true }, _) => {
            integers!(to, a => (real(from, a) as i64).min(highest).max(!highest) as u64)
        }
        (Cast::FloatToInt { signed: false }, _) => integers!(to, a => (real(from, a) as u64).min(to.mask())),
        (Cast::IntToFloat { signed: true }, Type::Float) if from.bits() <= 32 => {
            integers!(to, a => (from.signed(a) as i32 as f32).to_bits())
        }
        (Cast::IntToFloat { signed: true }, Type::Float) => integers!(to, a => (from.signed(a) as f32).to_bits()),
        (Cast::IntToFloat { signed: true }, _) => integers!(to, a => (from.signed(a) as f64).to_bits()),
        (Cast::IntToFloat { signed: false }, Type::Float) => integers!(to, a => (a as f32).to_bits()),
        (Cast::IntToFloat { signed: false }, _) => integers!(to, a => (a as f64).to_bits()),
        (Cast::Resize, Type::Float) => integers!(to, a => (f64::from_bits(a) as f32).to_bits()),
        (Cast::Resize, _) => integers!(to, a => f64::from(float(a)).to_bits()),
        (Cast::HalfToFloat, _) => {
            let mut floats = [0.0; SIMD_WIDTH];
            a.map(|bits| f16::from_bits(bits as u16)).convert_to_f32_slice(&mut floats);
            integers!(to, floats => floats.to_bits())
        }
        (Cast::FloatToHalf, _) => {
            let mut halves = [f16::ZERO; SIMD_WIDTH];
            halves.convert_from_f32_slice(&a.map(float));
            integers!(to, halves => halves.to_bits())
        }
    }
}

#[inline(always)]
fn add_to_odd(left: f32, right: f32) -> u32 {
    let sum = left + right;
    let added = sum - left;
    let error = (left - (sum - added)) + (right - added);
    let is_too_far = (sum.to_bits() ^ error.to_bits()) >> 31;
    if error.abs() > 0.0 { sum.to_bits().wrapping_sub(is_too_far) | 1 } else { sum.to_bits() }
}

#[inline(always)]
pub fn math(op: Math, ty: Type, [a, b, c]: [&Words; 3]) -> Words {
    // These are library calls on some processors, which do not heed the flushing mode.
    let is_rounding = matches!(op, Math::Floor | Math::Ceil) && ty == Type::Float;
    let a =
        if is_rounding { &a.map(|bits| if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits }) } else { a };
    match op {
        Math::Fma => reals!(ty, a, b, c => a.mul_add(b, c)),
        Math::FmaToOdd => integers!(ty, a, b, c => add_to_odd(float(a) * float(b), float(c))),
        Math::FAbs => reals!(ty, a => a.abs()),
        Math::Sqrt => reals!(ty, a => a.sqrt()),
        Math::Floor => reals!(ty, a => a.floor()),
        Math::Ceil => reals!(ty, a => a.ceil()),
        Math::Trunc => reals!(ty, a => a.trunc()),
        Math::Rint | Math::NearbyInt | Math::RoundEven => reals!(ty, a => a.round_ties_even()),
        Math::Round => reals!(ty, a => a.round()),
        Math::CopySign => reals!(ty, a, b => a.copysign(b)),
        Math::MinNum => reals!(ty, a, b => a.min(b)),
        Math::MaxNum => reals!(ty, a, b => a.max(b)),
        Math::Canonicalize => *a,
        Math::SMin => integers!(ty, a, b => if ty.signed(a) < ty.signed(b) { a } else { b }),
        Math::SMax => integers!(ty, a, b => if ty.signed(a) > ty.signed(b) { a } else { b }),
        Math::UMin => integers!(ty, a, b => a.min(b)),
        Math::UMax => integers!(ty, a, b => a.max(b)),
        Math::Ctlz
        | Math::Cttz
        | Math::CtPop
        | Math::BitReverse
        | Math::BSwap
        | Math::Abs
        | Math::FShl
        | Math::FShr
        | Math::SAddSat
        | Math::SSubSat
        | Math::UAddSat
        | Math::USubSat => rare_math(op, ty, [a, b, c]),
    }
}

fn rare_math(op: Math, ty: Type, [a, b, c]: [&Words; 3]) -> Words {
    let (bits, highest) = (u64::from(ty.bits()), (ty.mask() >> 1) as i64);
    let clamped = |exact: i64| exact.clamp(!highest, highest) as u64;
    let joined = |high: u64, low: u64| u128::from(high) << bits | u128::from(low);
    match op {
        Math::Ctlz => integers!(ty, a => a.leading_zeros() + ty.bits() - u64::BITS),
        Math::Cttz => integers!(ty, a => a.trailing_zeros().min(ty.bits())),
        Math::CtPop => integers!(ty, a => a.count_ones()),
        Math::BitReverse => integers!(ty, a => a.reverse_bits() >> (64 - bits)),
        Math::BSwap => integers!(ty, a => a.swap_bytes() >> (64 - bits)),
        Math::Abs => integers!(ty, a => ty.signed(a).unsigned_abs()),
        Math::FShl => integers!(ty, a, b, c => (joined(a, b) << (c % bits) >> bits) as u64),
        Math::FShr => integers!(ty, a, b, c => (joined(a, b) >> (c % bits)) as u64),
        Math::SAddSat => integers!(ty, a, b => clamped(ty.signed(a).saturating_add(ty.signed(b)))),
        Math::SSubSat => integers!(ty, a, b => clamped(ty.signed(a).saturating_sub(ty.signed(b)))),
        Math::UAddSat => integers!(ty, a, b => a.saturating_add(b).min(ty.mask())),
        Math::USubSat => integers!(ty, a, b => a.saturating_sub(b)),
        _ => unreachable!("`math` computes {op:?} itself"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_whose_divisor_has_only_stale_bits_does_not_trap() {
        let mut divisors: Words = [2; _];
        divisors[1] = 1 << 32;
        for (op, quotient) in [(Binary::UDiv, 0x7fff_fffb), (Binary::SDiv, -5i32 as u32)] {
            assert_eq!(divide(op, Type::I32, &[(-10i32 as u32).into(); _], &divisors)[0], u64::from(quotient));
        }
    }
}
