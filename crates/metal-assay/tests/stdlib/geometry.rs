//! Geometric functions.

use rand::Rng;

use crate::support::{check_conditions, check_vectors, random};

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `p * a + q * b`
fn combine(p: f64, a: &[f64], q: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| p * a + q * b).collect()
}

#[test]
fn against_their_definitions() {
    let mut random = random();
    let rows: Vec<[f32; 8]> = (0..100).map(|_| [0; 8].map(|_| random.random_range(-1.0..1.0))).collect();
    let squared_distance = |v: [f64; 8]| (0..4).map(|i| (v[i] - v[i + 4]).powi(2)).sum::<f64>();
    check_vectors(
        "float4 a(in[0], in[1], in[2], in[3]), b(in[4], in[5], in[6], in[7]);",
        &rows,
        1e-5,
        &[
            ("dot(a, b)", &|v| vec![dot(&v[..4], &v[4..])]),
            ("dot(packed_float3(a.xyz), b.xyz)", &|v| vec![dot(&v[..3], &v[4..])]),
            ("length(a.xy)", &|v| vec![v[0].hypot(v[1])]),
            ("length_squared(a)", &|v| vec![dot(&v[..4], &v)]),
            ("fast::distance(a, b)", &|v| vec![squared_distance(v).sqrt()]),
            ("distance_squared(a, b)", &|v| vec![squared_distance(v)]),
            ("precise::normalize(a.xyz)", &|v| v[..3].iter().map(|x| x / dot(&v[..3], &v).sqrt()).collect()),
            ("cross(a.xyz, b.xyz)", &|v| {
                [(1, 2), (2, 0), (0, 1)].map(|(i, j)| v[i] * v[4 + j] - v[j] * v[4 + i]).to_vec()
            }),
            ("reflect(a, b)", &|v| combine(1.0, &v[..4], -2.0 * dot(&v[..4], &v[4..]), &v[4..])),
            ("faceforward(a.xy, a.zw, b.xy)", &|v| combine(-dot(&v[2..4], &v[4..]).signum(), &v[..2], 0.0, &v)),
            ("refract(a, b, 1.25)", &|v| {
                let cosine = dot(&v[..4], &v[4..]);
                let k = 1.0 - 1.5625 * (1.0 - cosine * cosine);
                if k < 0.0 { vec![0.0; 4] } else { combine(1.25, &v[..4], -1.25 * cosine - k.sqrt(), &v[4..]) }
            }),
        ],
    );
}

#[test]
fn of_halves() {
    check_conditions(
        "half2 v = half2(300, 400) + half(in[0]);",
        &["length(v) == 500", "all(normalize(v) == half2(0.6, 0.8))", "dot(v, half2(2, -1)) == 200"],
    );
}
