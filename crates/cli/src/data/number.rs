//! Numbers, and their bytes in each scalar type.

use std::fmt;

use half::{bf16, f16};
use metal_assay::Scalar;

/// The scalar types, by their names in the language.
pub const SCALARS: [(&str, Scalar); 12] = [
    ("bool", Scalar::Bool),
    ("char", Scalar::Char),
    ("uchar", Scalar::Uchar),
    ("short", Scalar::Short),
    ("ushort", Scalar::Ushort),
    ("int", Scalar::Int),
    ("uint", Scalar::Uint),
    ("long", Scalar::Long),
    ("ulong", Scalar::Ulong),
    ("half", Scalar::Half),
    ("bfloat", Scalar::Bfloat),
    ("float", Scalar::Float),
];

pub fn scalar_name(scalar: Scalar) -> &'static str {
    SCALARS.iter().find(|(_, candidate)| *candidate == scalar).map_or("", |(name, _)| name)
}

/// The smallest and largest value of an integer type; `None` for a floating-point one.
fn integer_range(scalar: Scalar) -> Option<(i128, i128)> {
    let bits = 8 * scalar.size();
    match scalar {
        Scalar::Bool => Some((0, 1)),
        Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long => Some((-1 << (bits - 1), (1 << (bits - 1)) - 1)),
        Scalar::Uchar | Scalar::Ushort | Scalar::Uint | Scalar::Ulong => Some((0, (1 << bits) - 1)),
        Scalar::Half | Scalar::Bfloat | Scalar::Float => None,
    }
}

/// Holds any value of any scalar type exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn as_integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// Reads one element.
    pub fn load(scalar: Scalar, element: &[u8]) -> Self {
        let mut wide = [0; 8];
        wide[..element.len()].copy_from_slice(element);
        let bits = u64::from_le_bytes(wide);
        let unused = 64 - 8 * element.len();
        match scalar {
            Scalar::Half => Self::Float(f16::from_bits(bits as u16).into()),
            Scalar::Bfloat => Self::Float(bf16::from_bits(bits as u16).into()),
            Scalar::Float => Self::Float(f32::from_bits(bits as u32).into()),
            Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long => {
                Self::Integer(((bits << unused) as i64 >> unused).into())
            }
            _ => Self::Integer(bits.into()),
        }
    }

    /// Writes one element as a cast would: integers wrap, and floats round.
    pub fn store_wrapping(self, scalar: Scalar, element: &mut [u8]) {
        let bits: u64 = match scalar {
            Scalar::Bool => (self.as_integer() != 0).into(),
            Scalar::Half => f16::from_f64(self.as_f64()).to_bits().into(),
            Scalar::Bfloat => bf16::from_f64(self.as_f64()).to_bits().into(),
            Scalar::Float => (self.as_f64() as f32).to_bits().into(),
            _ => self.as_integer() as u64,
        };
        element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
    }

    /// Writes one element, or says why the type cannot hold it. Floats round.
    pub fn store(self, scalar: Scalar, element: &mut [u8]) -> Result<(), String> {
        self.store_wrapping(scalar, element);
        let name = || scalar_name(scalar);
        match integer_range(scalar) {
            Some(_) if self.as_f64().fract() != 0.0 => {
                Err(format!("{self} is not a whole number, which `{}` needs", name()))
            }
            Some((min, max)) if !(min..=max).contains(&self.as_integer()) => {
                Err(format!("{self} does not fit `{}`, which holds {min} to {max}", name()))
            }
            None if self.as_f64().is_finite() && Self::load(scalar, element).as_f64().is_infinite() => {
                Err(format!("{self} does not fit `{}`: it would become infinite", name()))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(formatter, "{value}"),
            // The fewest digits that name a `float`, not those of the `f64` that holds it.
            Self::Float(value) if f64::from(value as f32) == value => write!(formatter, "{:?}", value as f32),
            Self::Float(value) => write!(formatter, "{value:?}"),
        }
    }
}
