//! Matrix constructors and arithmetic. A matrix is stored by column.

use rand::Rng;

use crate::support::{check_conditions, check_vectors, random};

/// `m` times `v`, where `m` has a column for each component of `v`.
fn times(m: &[f64], v: &[f64]) -> Vec<f64> {
    let rows = m.len() / v.len();
    (0..rows).map(|row| v.iter().enumerate().map(|(column, x)| m[column * rows + row] * x).sum()).collect()
}

/// By expansion along the first column.
fn determinant(m: &[f64]) -> f64 {
    let size = m.len().isqrt();
    let minor = |row| (size..m.len()).filter(|i| i % size != row).map(|i| m[i]).collect::<Vec<_>>();
    if size == 0 {
        1.0
    } else {
        (0..size).map(|row| (-1f64).powi(row as i32) * m[row] * determinant(&minor(row))).sum()
    }
}

#[test]
fn against_their_definitions() {
    let mut random = random();
    let rows: Vec<[f32; 16]> = (0..40).map(|_| [0; 16].map(|_| random.random_range(-1.0..1.0))).collect();
    let first = |count| (0..count).map(|i| format!("in[{i}]")).collect::<Vec<_>>().join(", ");
    let (four, six, nine, sixteen) = (first(4), first(6), first(9), first(16));
    check_vectors(
        &format!(
            "float2x2 m2({four}); float2x3 tall({six}); float3x2 flat({six}); float3x3 m3({nine}); float4x4 m4({sixteen});
             float3 v(in[9], in[10], in[11]), turned = v; turned *= m3;
             float2x3 changed = tall; changed *= m2; changed += tall; changed *= 2; changed -= tall;"
        ),
        &rows,
        1e-5,
        &[
            ("flat * v", &|m| times(&m[..6], &m[9..12])),
            ("m4 * m4[1]", &|m| times(&m, &m[4..8])),
            ("v * tall", &|m| [times(&m[..3], &m[9..12]), times(&m[3..6], &m[9..12])].concat()),
            ("turned", &|m| m[..9].chunks(3).flat_map(|column| times(column, &m[9..12])).collect()),
            ("(tall * flat)[2]", &|m| times(&m[..6], &m[4..6])),
            ("changed[1]", &|m| times(&m[..6], &m[2..4]).iter().zip(&m[3..]).map(|(p, x)| 2.0 * p + x).collect()),
            ("(3 * m2 - m2 * 0.5 + -m2)[1]", &|m| vec![1.5 * m[2], 1.5 * m[3]]),
            ("transpose(tall)[2]", &|m| vec![m[2], m[5]]),
            ("transpose(m4)[3]", &|m| vec![m[3], m[7], m[11], m[15]]),
            ("determinant(m2)", &|m| vec![determinant(&m[..4])]),
            ("determinant(m3)", &|m| vec![determinant(&m[..9])]),
            ("determinant(m4)", &|m| vec![determinant(&m)]),
        ],
    );
}

#[test]
fn constructors() {
    check_conditions(
        "float x = in[0] + 5; float2x2 braced = {{1, 2}, {3, x}}; half3x4 diagonal(x); float2x2 first = {x, 6, 7};",
        &[
            "all(braced[1] == float2(3, 5)) && all(half2x2(braced)[0] == half2(1, 2))",
            "all(first[0] == float2(5, 6)) && all(first[1] == float2(7, 0))",
            "all(diagonal[2] == half4(0, 0, 5, 0)) && all(diagonal[0] == half4(5, 0, 0, 0))",
            "all(float2x3(packed_float3(1, 2, x), float3(4))[0] == float3(1, 2, 5))",
        ],
    );
}
