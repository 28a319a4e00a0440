//! Integer functions of every width, against 128-bit arithmetic.

use rand::Rng;

use crate::harness::assert_same;
use crate::support::{check_conditions, evaluate, random};

#[derive(Clone, Copy)]
struct Type {
    bits: u32,
    signed: bool,
}

impl Type {
    fn unsigned(self, x: i128) -> i128 {
        x & ((1 << self.bits) - 1)
    }

    fn wrap(self, x: i128) -> i128 {
        if self.signed { x << (128 - self.bits) >> (128 - self.bits) } else { self.unsigned(x) }
    }

    fn saturate(self, x: i128) -> i128 {
        let low = if self.signed { -1 << (self.bits - 1) } else { 0 };
        x.clamp(low, low + (1 << self.bits) - 1)
    }

    /// An offset and a count of bits that fit in the type.
    fn field(self, c: i128) -> (u32, u32) {
        let offset = c as u32 % self.bits;
        (offset, (c as u32 & 127) % (self.bits - offset + 1))
    }
}

type Reference = fn(Type, i128, i128, i128) -> i128;
const CASES: &[(&str, Reference)] = &[
    ("abs(a)", |_, a, _, _| a.abs()),
    ("absdiff(a, b)", |_, a, b, _| (a - b).abs()),
    ("addsat(a, b)", |t, a, b, _| t.saturate(a + b)),
    ("subsat(a, b)", |t, a, b, _| t.saturate(a - b)),
    ("hadd(a, b)", |_, a, b, _| (a + b) >> 1),
    ("rhadd(a, b)", |_, a, b, _| (a + b + 1) >> 1),
    ("mulhi(a, b)", |t, a, b, _| a.wrapping_mul(b) >> t.bits),
    ("madhi(a, b, c)", |t, a, b, c| (a.wrapping_mul(b) >> t.bits) + c),
    ("madsat(a, b, c)", |t, a, b, c| t.saturate(a.saturating_mul(b).saturating_add(c))),
    ("max(a, b)", |_, a, b, _| a.max(b)),
    ("min(a, b)", |_, a, b, _| a.min(b)),
    ("clamp(a, min(b, c), max(b, c))", |_, a, b, c| a.clamp(b.min(c), b.max(c))),
    ("max3(a, b, c)", |_, a, b, c| a.max(b).max(c)),
    ("min3(a, b, c)", |_, a, b, c| a.min(b).min(c)),
    ("median3(a, b, c)", |_, a, b, c| a + b + c - a.max(b).max(c) - a.min(b).min(c)),
    ("clz(a)", |t, a, _, _| (t.unsigned(a).leading_zeros() + t.bits - 128).into()),
    ("ctz(a)", |t, a, _, _| a.trailing_zeros().min(t.bits).into()),
    ("popcount(a)", |t, a, _, _| t.unsigned(a).count_ones().into()),
    ("reverse_bits(a)", |t, a, _, _| a.reverse_bits() >> (128 - t.bits)),
    ("rotate(a, b)", |t, a, b, _| {
        let count = b as u32 % t.bits;
        a << count | t.unsigned(a) >> (t.bits - count)
    }),
    ("extract_bits(a, offset, count)", |t, a, _, c| match t.field(c) {
        (_, 0) => 0,
        (offset, bits) => Type { bits, ..t }.wrap(a >> offset),
    }),
    ("insert_bits(a, b, offset, count)", |t, a, b, c| {
        let (offset, count) = t.field(c);
        let mask = ((1 << count) - 1) << offset;
        a & !mask | b << offset & mask
    }),
    ("select(a, b, c > 0)", |_, a, b, c| if c > 0 { b } else { a }),
    ("(V(a) << V(b)).y", |t, a, b, _| a << (b as u32 % t.bits)),
    ("(V(a) >> uint2(b)).y", |t, a, b, _| a >> (b as u32 % t.bits)),
    ("madsat(V(c, a), V(a, b), V(b, c)).y", |t, a, b, c| t.saturate(a.saturating_mul(b).saturating_add(c))),
];

fn check(name: &str, bits: u32, signed: bool) {
    let (t, mut random) = (Type { bits, signed }, random());
    let edges = [0, 1, 2, -1, -2, 1 << (bits - 1), (1 << (bits - 1)) - 1, 1 << (bits / 2), bits.into()];
    let mut rows: Vec<[i128; 3]> = (0..729).map(|i| [edges[i % 9], edges[i / 9 % 9], edges[i / 81]]).collect();
    rows.extend((0..2000).map(|_| [0; 3].map(|_| (random.random::<i64>() >> random.random_range(0..64)).into())));
    let setup = format!(
        "typedef vec<{name}, 2> V; {name} a = in[0], b = in[1], c = in[2];
         uint offset = uint(c) % {bits}, count = (uint(c) & 127) % ({bits} - offset + 1);"
    );
    let calls = CASES.iter().map(|(call, _)| format!("{name}({call})"));
    let input: Vec<_> = rows.iter().map(|row| row.map(|x| x as u64)).collect();
    for ((call, want), got) in CASES.iter().zip(evaluate::<u64, u64, 3>(("ulong", "ulong"), &setup, calls, &input)) {
        let want = rows.iter().map(|row| row.map(|x| t.wrap(x))).map(|[a, b, c]| t.wrap(want(t, a, b, c)) as u64);
        assert_same(&format!("{call} of {name}"), &got, want);
    }
}

#[test]
fn signed() {
    for (name, bits) in [("char", 8), ("short", 16), ("int", 32), ("long", 64)] {
        check(name, bits, true);
    }
}

#[test]
fn unsigned() {
    for (name, bits) in [("uchar", 8), ("ushort", 16), ("uint", 32), ("ulong", 64)] {
        check(name, bits, false);
    }
}

#[test]
fn other_overloads() {
    check_conditions(
        "int n = in[0] - 3000;",
        &[
            "mul24(n, 2000) == -6000000 && mad24(uint(-n), 2000u, 7u) == 6000007",
            "clz(int8_t(n + 3001)) == 7 && abs(int8_t(n + 2995)) == 5",
            "all(extract_bits(int2(n, 0x70), 4, 3) == int2(-4, -1))",
            "all(insert_bits(uint3(n + 3000), uint3(1, 2, 7), 4, 2) == uint3(16, 32, 48))",
        ],
    );
}
