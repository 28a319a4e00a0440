//! Packing to and from normalised integers.

use rand::Rng;

use crate::support::{evaluate, random};

#[derive(Clone, Copy)]
pub enum Norm {
    Unsigned,
    Signed,
    Srgb,
}
use Norm::{Signed, Srgb, Unsigned};

impl Norm {
    fn largest(self, bits: u32) -> f64 {
        f64::from((1 << (bits - u32::from(matches!(self, Signed)))) - 1)
    }

    /// The value of the low `bits` of `field`.
    pub fn decode(self, field: u32, bits: u32) -> f64 {
        let x = f64::from(field % (1 << bits)) / self.largest(bits);
        match self {
            Unsigned => x,
            Signed if x > 1.0 => (x - f64::from(1 << bits) / self.largest(bits)).max(-1.0),
            Signed => x,
            Srgb if x <= 0.04045 => x / 12.92,
            Srgb => ((x + 0.055) / 1.055).powf(2.4),
        }
    }

    pub fn encode(self, x: f64, bits: u32) -> u32 {
        let x = match self {
            Unsigned => x.clamp(0.0, 1.0),
            Signed => x.clamp(-1.0, 1.0),
            Srgb if x < 0.0031308 => (x * 12.92).clamp(0.0, 1.0),
            Srgb => (1.055 * x.powf(1.0 / 2.4) - 0.055).clamp(0.0, 1.0),
        };
        (x * self.largest(bits)).round_ties_even() as i32 as u32 % (1 << bits)
    }
}

/// The name for packing, the name for unpacking, and the fields from the lowest up.
type Format = (&'static str, &'static str, &'static [(Norm, u32)]);
const FORMATS: [Format; 8] = [
    ("unorm4x8", "unorm4x8", &[(Unsigned, 8); 4]),
    ("snorm4x8", "snorm4x8", &[(Signed, 8); 4]),
    ("unorm2x16", "unorm2x16", &[(Unsigned, 16); 2]),
    ("snorm2x16", "snorm2x16", &[(Signed, 16); 2]),
    ("srgb_unorm4x8", "unorm4x8_srgb", &[(Srgb, 8), (Srgb, 8), (Srgb, 8), (Unsigned, 8)]),
    ("unorm10a2", "unorm10a2", &[(Unsigned, 10), (Unsigned, 10), (Unsigned, 10), (Unsigned, 2)]),
    ("snorm10a2", "snorm10a2", &[(Signed, 10), (Signed, 10), (Signed, 10), (Signed, 2)]),
    ("unorm565", "unorm565", &[(Unsigned, 5), (Unsigned, 6), (Unsigned, 5)]),
];

#[test]
fn packing() {
    let mut random = random();
    // Multiples of 1/128 are exact as halves, and their products exact as floats.
    let mut rows: Vec<_> = (0..500).map(|_| [0; 4].map(|_| random.random_range(-160..160) as f32 / 128.0)).collect();
    rows.push([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    let cases: Vec<_> = FORMATS.iter().flat_map(|format| [("float", format), ("half", format)]).collect();
    let calls =
        cases.iter().map(|(t, (name, _, fields))| format!("pack_{t}_to_{name}({t}4(v).{})", &"xyzw"[..fields.len()]));
    let results = evaluate::<f32, u32, 4>(("float", "uint"), "float4 v(in[0], in[1], in[2], in[3]);", calls, &rows);
    for ((_, (name, _, fields)), got) in cases.iter().zip(results) {
        let want = rows.iter().map(|row| {
            fields.iter().zip(row).rfold(0, |word, (&(norm, bits), &x)| word << bits | norm.encode(x.into(), bits))
        });
        crate::harness::assert_same(name, &got, want);
    }
}

#[test]
fn unpacking() {
    let mut random = random();
    let rows: Vec<[u32; 1]> = (0..=255).map(|i| [i * 0x0101_0101]).chain((0..300).map(|_| [random.random()])).collect();
    let mut cases = vec![];
    for (t, tolerance) in [("float", 1e-6), ("half", 5e-4)] {
        for (_, name, fields) in FORMATS {
            let mut first = 0;
            for (k, &(norm, bits)) in fields.iter().enumerate() {
                cases.push((format!("unpack_{name}_to_{t}(in[0])[{k}]"), tolerance, norm, first, bits));
                first += bits;
            }
        }
    }
    let results = evaluate::<u32, f32, 1>(("uint", "float"), "", cases.iter().map(|case| &case.0), &rows);
    for ((call, tolerance, norm, first, bits), got) in cases.into_iter().zip(results) {
        for ([word], got) in rows.iter().zip(got) {
            let want = norm.decode(word >> first, bits);
            assert!((f64::from(got) - want).abs() <= tolerance, "{call} is {got}, not {want}, for {word:#x}");
        }
    }
}
