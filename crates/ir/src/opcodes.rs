//! The operators that each lane applies to its own values.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::Type;

/// Defines an enum whose variants have the names that LLVM's text form gives them.
macro_rules! opcodes {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl $type {
            /// Every variant, in the order of the declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in LLVM, and in the text form of a program.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

opcodes! {
    /// An operator on two values of one type. Shift counts wrap, and a division that would trap divides by 1.
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv",
    }
}

impl Binary {
    /// Whether it takes floats or doubles.
    pub fn is_float(self) -> bool {
        matches!(self, Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv)
    }

    /// Whether it is a signed quotient or remainder.
    #[inline]
    pub fn is_signed_division(self) -> bool {
        matches!(self, Binary::SDiv | Binary::SRem)
    }

    /// Whether it is a division that a processor may trap on. `divisor` is the right operand's bits, if they are known.
    pub fn may_trap(self, ty: Type, divisor: Option<u64>) -> bool {
        (self.is_signed_division() || matches!(self, Binary::UDiv | Binary::URem))
            && divisor.is_none_or(|bits| ty.signed(bits) <= 0)
    }
}

opcodes! {
    /// A comparison of integers, as unsigned or as signed.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// Whether it reads its operands as signed.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }
}

opcodes! {
    /// A comparison of floats or doubles. An ordered one (`o`) fails for a NaN, and an unordered one (`u`) holds.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

/// Whether a comparison holds in each case that its left operand can be in, relative to its right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Outcomes {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// Either operand is NaN.
    pub unordered: bool,
}

impl Predicate {
    /// The cases in which it holds.
    #[inline]
    pub fn outcomes(self) -> Outcomes {
        use {FloatPredicate as F, IntPredicate as I, Predicate::*};
        let [less, equal, greater] = match self {
            Int(I::Ult | I::Slt) | Float(F::Olt | F::Ult) => [true, false, false],
            Int(I::Ule | I::Sle) | Float(F::Ole | F::Ule) => [true, true, false],
            Int(I::Ugt | I::Sgt) | Float(F::Ogt | F::Ugt) => [false, false, true],
            Int(I::Uge | I::Sge) | Float(F::Oge | F::Uge) => [false, true, true],
            Int(I::Eq) | Float(F::Oeq | F::Ueq) => [false, true, false],
            Int(I::Ne) | Float(F::One | F::Une) => [true, false, true],
            Float(F::Ord | F::True) => [true; 3],
            Float(F::Uno | F::False) => [false; 3],
        };
        let unordered = matches!(self, Float(F::Uno | F::Ueq | F::Ugt | F::Uge | F::Ult | F::Ule | F::Une | F::True));
        Outcomes { less, equal, greater, unordered }
    }

    /// Whether it holds for operands in this order.
    pub fn holds(self, order: Ordering) -> bool {
        match order {
            Ordering::Less => self.outcomes().less,
            Ordering::Equal => self.outcomes().equal,
            Ordering::Greater => self.outcomes().greater,
        }
    }

    /// Whether it asks which operand is the greater.
    pub fn is_ordering(self) -> bool {
        self.holds(Ordering::Less) != self.holds(Ordering::Greater)
    }
}

/// A conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the rest are named as in LLVM")]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    /// Keeps the bits, under another type of the same width.
    Bits,
    /// Saturates; NaN gives 0.
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
    /// Converts between float and double.
    Resize,
    /// Reads a 16-bit integer as a `half`.
    HalfToFloat,
    /// Gives the bits of a `half` as a 16-bit integer.
    FloatToHalf,
}

opcodes! {
    /// An LLVM intrinsic that works lane by lane. None gives poison for any operand.
    ///
    /// `fma_to_odd` is our own. It takes floats whose product is exact, and makes an inexact sum odd. That keeps it off
    /// the points halfway between two halves, so rounding it again is as good as rounding once.
    Math {
        FAbs = "fabs", Sqrt = "sqrt", Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint",
        NearbyInt = "nearbyint", Round = "round", RoundEven = "roundeven", Canonicalize = "canonicalize",
        CopySign = "copysign", MinNum = "minnum", MaxNum = "maxnum", Fma = "fma", FmaToOdd = "fma_to_odd",
        Ctlz = "ctlz", Cttz = "cttz", CtPop = "ctpop", BitReverse = "bitreverse", BSwap = "bswap", Abs = "abs",
        SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax", FShl = "fshl", FShr = "fshr",
        SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
    }
}

impl Math {
    /// How many operands it takes, and whether they are floats or doubles.
    pub fn signature(self) -> (usize, bool) {
        use Math::*;
        match self {
            FAbs | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Canonicalize => (1, true),
            CopySign | MinNum | MaxNum => (2, true),
            Fma | FmaToOdd => (3, true),
            Ctlz | Cttz | CtPop | BitReverse | BSwap | Abs => (1, false),
            SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat => (2, false),
            FShl | FShr => (3, false),
        }
    }
}

opcodes! {
    /// How values are combined across lanes, or with memory. Floats are given and taken as their bits.
    Combine {
        Add = "add", Mul = "mul", SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        And = "and", Or = "or", Xor = "xor", FAdd = "fadd", FMul = "fmul", FMin = "fmin", FMax = "fmax",
    }
}

impl Combine {
    /// Whether it reads its operands as floats.
    pub fn is_float(self) -> bool {
        matches!(self, Combine::FAdd | Combine::FMul | Combine::FMin | Combine::FMax)
    }

    /// The bits that change no result.
    #[inline]
    pub fn identity(self) -> u32 {
        match self {
            Combine::Add | Combine::UMax | Combine::Or | Combine::Xor => 0,
            Combine::Mul => 1,
            Combine::UMin | Combine::And => u32::MAX,
            Combine::SMin => i32::MAX as u32,
            Combine::SMax => i32::MIN as u32,
            Combine::FAdd => (-0f32).to_bits(),
            Combine::FMul => 1f32.to_bits(),
            Combine::FMin | Combine::FMax => f32::NAN.to_bits(),
        }
    }
}
