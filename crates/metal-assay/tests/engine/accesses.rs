//! Accesses that machine code makes in ways of their own: bytes, the data of `setBytes`, and large buffers.

use metal_assay::{Kind, Options};

use crate::BOTH_CHECKS;
use crate::harness::{Gpu, assert_same};

fn with_checks(checks: &str, source: &str) -> Gpu {
    Gpu::with_options(Options { checks: checks.parse().unwrap(), ..Options::default() }, source)
}

#[test]
fn runs_of_bytes_keep_their_order_and_signs() {
    let bytes = Vec::from_iter((0..8192u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as i8));
    type Start = (&'static str, fn(usize) -> usize);
    let starts: [Start; 4] = [
        ("i * COUNT", |i| i),
        ("i / 4 * 34 + i % 4 * 8 + 2", |i| i / 4 * 34 + i % 4 * 8 + 2),
        ("i * i % 977", |i| i * i % 977),
        ("i * 101", |i| i * 101),
    ];
    for ((kind, (start, want)), count) in starts.iter().enumerate().flat_map(|start| [4, 6, 16].map(|n| (start, n))) {
        let gpu = Gpu::new(&format!(
            "#define COUNT {count}
            kernel void k(device const char* in, device float* out, uint i [[thread_position_in_grid]]) {{
                device const char* own = in + ({start});
                float sum = 0;
                _Pragma(\"clang loop unroll(full)\") for (short j = 0; j < COUNT; j++) sum += own[j] * float(j + 1);
                out[i] = sum;
            }}"
        ));
        let out = gpu.zeros::<f32>(70);
        gpu.kernel("k").input(&bytes).buffer(&out).threads(70, 64);
        let first = |i| want(i) * if kind == 0 { count } else { 1 };
        let sum = |i| (0..count).map(|j| f32::from(bytes[first(i) + j]) * (j + 1) as f32).sum::<f32>();
        assert_same(start, &out.to_vec(), (0..70).map(sum));
    }
}

#[test]
fn each_dispatch_reads_its_own_bytes_and_no_further() {
    for checks in BOTH_CHECKS {
        let gpu = with_checks(
            checks,
            "kernel void k(constant uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
                threadgroup_barrier(mem_flags::mem_none);
                out[i] = in[0] + (in[0] > 5 ? in[3] : 0);
            }",
        );
        let (function, out) = (gpu.library.make_function("k").unwrap(), gpu.zeros::<u32>(64));
        let pipeline = gpu.device.make_compute_pipeline_state(&function).unwrap();
        let runs: [(&[u32], _, _); 4] =
            [(&[6, 0, 0, 10], 16, false), (&[7, 0, 0, 20], 27, false), (&[2], 2, false), (&[9, 0, 0], 9, true)];
        for (bytes, want, overruns) in runs {
            let findings = gpu.submit(|encoder| {
                encoder.set_compute_pipeline_state(&pipeline);
                encoder.set_bytes(bytes, 0);
                encoder.set_buffer(&out, 0, 1);
                encoder.dispatch_threads(64, 64);
            });
            let kinds = Vec::from_iter(findings.iter().map(|finding| finding.kind));
            assert_eq!(kinds, Vec::from_iter(overruns.then_some(Kind::OutOfBounds)), "{bytes:?}");
            assert_same("out", &out.to_vec::<u32>(), [want; 64]);
        }
    }
}

/// Only a few pages of the buffer are ever touched.
#[test]
fn gathers_and_scatters_reach_all_of_a_large_buffer() {
    const WORDS: u64 = 5 << 28;
    const SOURCE: &str = "
        kernel void scatter(device uint* big, device const ulong* at, uint i [[thread_position_in_grid]]) { big[at[i]] = i + 1; }
        kernel void gather(device const uint* big, device const ulong* at, device uint* out, uint i [[thread_position_in_grid]]) {
            out[i] = big[at[i]];
        }";
    // A SIMD-group at the start, ones across 1 GiB and 4 GiB, one at the end, and one that is all over.
    let near =
        [0, (1 << 28) - 50, (1 << 30) - 50, WORDS - 96].map(|first| (0..32).map(move |lane| first + lane * 37 % 96));
    let places = Vec::from_iter(near.into_iter().flatten().chain((0..32).map(|lane| 1000 + lane * (WORDS / 33))));
    for checks in BOTH_CHECKS {
        let gpu = with_checks(checks, SOURCE);
        let (big, out) = (gpu.device.make_buffer(WORDS as usize * 4).unwrap(), gpu.zeros::<u32>(160));
        gpu.kernel("scatter").buffer(&big).input(&places).threads(160, 32);
        gpu.kernel("gather").buffer(&big).input(&places).buffer(&out).threads(160, 32);
        assert_same("out", &out.to_vec::<u32>(), 1..=160);

        let kinds_with = |index: usize, place: u64| {
            let mut places = places.clone();
            places[index] = place;
            let findings = gpu.kernel("scatter").buffer(&big).input(&places).findings(160, 32);
            Vec::from_iter(findings.iter().map(|finding| finding.kind))
        };
        assert_eq!(kinds_with(100, WORDS), [Kind::OutOfBounds]);
        assert_eq!(kinds_with(70, places[64] + (1 << 27)), []);
        assert_eq!(kinds_with(159, places[70]), Vec::from_iter((checks == "default").then_some(Kind::DataRace)));
    }
}
