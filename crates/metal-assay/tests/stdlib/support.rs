//! Evaluates many expressions in one kernel, as each pipeline takes time to compile.

use bytemuck::Pod;
use metal_assay::{Kind, Options};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::harness::{Gpu, assert_clean};

pub fn random() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

/// The value of each expression for each row of `rows`, by expression.
///
/// A row is seen as the array `in` of the Metal type `types.0`, after `setup` has run. Results have type `types.1`.
pub fn evaluate<In: Pod, Out: Pod, const N: usize>(
    types: (&str, &str),
    setup: &str,
    expressions: impl IntoIterator<Item = impl AsRef<str>>,
    rows: &[[In; N]],
) -> Vec<Vec<Out>> {
    evaluate_with(Options::default(), types, setup, expressions, rows)
}

pub fn evaluate_with<In: Pod, Out: Pod, const N: usize>(
    options: Options,
    types: (&str, &str),
    setup: &str,
    expressions: impl IntoIterator<Item = impl AsRef<str>>,
    rows: &[[In; N]],
) -> Vec<Vec<Out>> {
    let ((input, output), count) = (types, rows.len());
    let stores: Vec<_> = expressions
        .into_iter()
        .enumerate()
        .map(|(k, expression)| format!("out[{} + i] = {output}({});", k * count, expression.as_ref()))
        .collect();
    let gpu = Gpu::with_options(
        options,
        &format!(
        "kernel void evaluate(device const {input}* rows, device {output}* out, uint i [[thread_position_in_grid]]) {{
            device const {input}* in = rows + {N} * i;
            {setup}
            {}
        }}",
        stores.join("\n")
    ),
    );
    let out = gpu.zeros::<Out>(stores.len() * count);
    let mut findings = gpu.kernel("evaluate").input(rows.as_flattened()).buffer(&out).findings(count, 64);
    // Functions are tried outside their domains too, and their NaNs are compared with the reference.
    findings.retain(|finding| !matches!(finding.kind, Kind::NonFinite | Kind::FastMath));
    assert_clean(&findings);
    out.to_vec().chunks(count).map(<[Out]>::to_vec).collect()
}

/// Each `(expression, want)` gives `want`'s components for each row, within `tolerance` of the larger of 1 and itself.
#[track_caller]
pub fn check_vectors<const N: usize>(setup: &str, rows: &[[f32; N]], tolerance: f64, cases: &[VectorCase<N>]) {
    let widths: Vec<_> = cases.iter().map(|(_, want)| want(rows[0].map(f64::from)).len()).collect();
    let components = cases.iter().zip(&widths).flat_map(|((expression, _), &width)| {
        (0..width).map(move |k| if width == 1 { expression.to_string() } else { format!("({expression})[{k}]") })
    });
    let mut results = evaluate::<f32, f32, N>(("float", "float"), setup, components, rows).into_iter();
    for ((expression, want), width) in cases.iter().zip(widths) {
        for (k, got) in results.by_ref().take(width).enumerate() {
            for (row, got) in rows.iter().zip(got) {
                let want = want(row.map(f64::from))[k];
                let close = (f64::from(got) - want).abs() <= tolerance * want.abs().max(1.0);
                assert!(close, "({expression})[{k}] is {got}, not {want}, for {row:?}");
            }
        }
    }
}

pub type VectorCase<'a, const N: usize> = (&'a str, &'a dyn Fn([f64; N]) -> Vec<f64>);

/// Each condition holds in a kernel, after `setup`.
#[track_caller]
pub fn check_conditions(setup: &str, conditions: &[&str]) {
    let results = evaluate::<u32, u8, 1>(("uint", "bool"), setup, conditions, &[[0]]);
    let failed: Vec<_> = conditions.iter().zip(results).filter(|(_, got)| got[..] != [1]).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}
