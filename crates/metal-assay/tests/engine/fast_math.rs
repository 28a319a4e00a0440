//! The warning of fast math does not depend on what a pipeline has run before. `tests/ui/fast_math` has its kinds.

use metal_assay::Kind;

use crate::harness::{Gpu, succeed};

#[test]
fn each_dispatch_gets_its_own_verdict() {
    let gpu = Gpu::new(
        "kernel void k(device const float3* in, device float* out, uint i [[thread_position_in_grid]]) {
            float sum = in[i].x + in[i].y, error = in[i].y - (sum - in[i].x);
            out[i] = select(sum, error, in[i].z != 0);
        }",
    );
    let pipeline = succeed(gpu.device.make_compute_pipeline_state(&succeed(gpu.library.make_function("k"))));
    let out = gpu.zeros::<f32>(4096);
    let (exact, unused, used) = ([2.0, 1.0, 1.0, 0.0], [1e8, 1.0, 0.0, 0.0], [1e8f32, 1.0, 1.0, 0.0]);
    let input = gpu.zeros::<[f32; 4]>(4096);
    for (last, is_found) in
        [(exact, false), (exact, false), (unused, false), (used, true), (exact, false), (used, true)]
    {
        let mut rows = vec![exact; 4096];
        rows[4000] = last;
        input.write(0, &rows).unwrap();
        let findings = gpu.submit(|encoder| {
            encoder.set_compute_pipeline_state(&pipeline);
            encoder.set_buffer(&input, 0, 0);
            encoder.set_buffer(&out, 0, 1);
            encoder.dispatch_threads(4096, 64);
        });
        let found = Vec::from_iter(findings.iter().map(|it| (it.kind, it.locations[0].label.contains("thread 4000"))));
        assert_eq!(found, Vec::from_iter(is_found.then_some((Kind::FastMath, true))), "{last:?}");
        assert_eq!(out.to_vec::<f32>()[4000], if last == unused { 1e8 } else { f32::from(last == used) });
    }
}

#[test]
fn a_vector_operator_is_checked_in_the_mode_of_each_call() {
    let error = "{ float2 sum = a + b; return b - (sum - a); }";
    let safe = error.replacen('{', "{\n#pragma METAL fp math_mode(safe)\n", 1);
    for (first, second) in [("safe", "usual"), ("usual", "safe")] {
        let gpu = Gpu::new(&format!(
            "float2 safe(float2 a, float2 b) {safe}
            float2 usual(float2 a, float2 b) {error}
            kernel void k(device float2* v) {{ v[0] = {first}(v[0], v[1]); v[2] = {second}(v[2], v[3]); }}"
        ));
        let pipeline = succeed(gpu.device.make_compute_pipeline_state(&succeed(gpu.library.make_function("k"))));
        let (lossy, exact, values) = ([1e8f32, 1e8, 1.0, 1.0], [2.0, 2.0, 1.0, 1.0], gpu.zeros::<f32>(8));
        for (input, lossy_in) in [([lossy, exact], first), ([exact, lossy], second)] {
            values.write(0, input.as_flattened()).unwrap();
            let findings = gpu.submit(|encoder| {
                encoder.set_compute_pipeline_state(&pipeline);
                encoder.set_buffer(&values, 0, 0);
                encoder.dispatch_threads(1, 1);
            });
            let kinds = Vec::from_iter(findings.iter().map(|finding| finding.kind));
            assert_eq!(kinds, Vec::from_iter((lossy_in == "usual").then_some(Kind::FastMath)), "{lossy_in}");
        }
    }
}
