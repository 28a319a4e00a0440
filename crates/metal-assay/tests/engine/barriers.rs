//! Barriers and threadgroup memory.

use std::collections::BTreeSet;
use std::time::Duration;

use metal_assay::{Kind, Options, Profile};

use crate::harness::{Gpu, assert_same};

#[test]
fn a_scan_with_barriers_in_a_loop_and_in_a_helper() {
    let gpu = Gpu::new(
        "uint before(threadgroup uint* values, uint i, uint distance) {
            threadgroup_barrier(mem_flags::mem_threadgroup);
            uint value = i >= distance ? values[i - distance] : 0;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            return value;
        }
        kernel void scan(device uint* data, threadgroup uint* values, uint id [[thread_position_in_grid]],
                         uint i [[thread_position_in_threadgroup]], uint count [[threads_per_threadgroup]]) {
            values[i] = data[id];
            for (uint distance = 1; distance < count; distance *= 2) {
                uint value = before(values, i, distance);
                values[i] += value;
            }
            data[id] = values[i];
        }",
    );
    let input: Vec<u32> = (0..2500).map(|i| i * i % 97).collect();
    for size in [1, 7, 32, 33, 100, 256, 1024] {
        let data = gpu.buffer(&input);
        gpu.kernel("scan").buffer(&data).threadgroup_memory(0, size * 4).threads(input.len(), size);
        let want = (0..input.len()).map(|i| input[i / size * size..=i].iter().sum::<u32>());
        assert_same(&format!("in groups of {size}: data"), &data.to_vec(), want);
    }
}

#[test]
fn threads_that_returned_do_not_hold_up_a_barrier() {
    let gpu = Gpu::new(
        "kernel void fold(device uint* out, uint i [[thread_position_in_threadgroup]],
                          uint group [[threadgroup_position_in_grid]]) {
            threadgroup uint sums[256];
            sums[i] = i * i + group;
            for (uint live = 128; live > 0; live /= 2) {
                threadgroup_barrier(mem_flags::mem_threadgroup);
                if (i >= live) return;
                sums[i] += sums[i + live];
            }
            out[group] = sums[0];
        }",
    );
    let out = gpu.zeros::<u32>(50);
    gpu.kernel("fold").buffer(&out).threadgroups(50, 256);
    assert_same("out", &out.to_vec::<u32>(), (0..50).map(|group| (0..256).map(|i| i * i + group).sum()));
}

#[test]
fn what_a_thread_does_before_it_leaves_a_loop_precedes_the_later_barriers() {
    let loops = [
        "for (uint h = half_size; h > 0; h /= 2) { if (t >= h) { s[t] = v; return; } STEP }",
        "for (uint h = 64; h > 0; h /= 2) { if (t >= h) { s[t] = v; break; } STEP }",
        "for (uint h = half_size; h > 0; h /= 2) { if (t < h) { STEP } else { give(s + t, v); return; } }",
        "for (uint h = half_size;; h /= 2) { if (t >= h) { for (uint k = 0; k < v; k += 1000) s[t] = v; return; } STEP }",
        "uint h = half_size; while (true) { if (t < h) { STEP h /= 2; continue; } s[t] = v; return; }",
        "uint h = half_size; do { switch (t >= h) { case 1: s[t] = v; return; } STEP } while (h /= 2);",
        "for (uint h = half_size; h > 0; h /= 2) { for (uint k = h; k < 2 * h; k++) if (k == t) { s[t] = v; return; } STEP }",
    ];
    for body in loops {
        let gpu = Gpu::new(&format!(
            "#define STEP wait(); v += s[t + h]; if (h == 1) out[0] = v;
            void wait() {{ threadgroup_barrier(mem_flags::mem_threadgroup); }}
            void give(threadgroup uint* place, uint value) {{ *place = value; }}
            kernel void sum(device uint* out, constant uint& half_size, uint t [[thread_position_in_threadgroup]]) {{
                threadgroup uint s[128];
                uint v = t;
                {body}
            }}"
        ));
        let out = gpu.zeros::<u32>(1);
        gpu.kernel("sum").buffer(&out).value(64u32).threads(128, 128);
        assert_same(body, &out.to_vec::<u32>(), [(0..128).sum()]);
    }
}

#[test]
fn each_threadgroup_takes_its_own_number_of_barriers() {
    let gpu = Gpu::new(
        "kernel void rotate(device uint* out, uint id [[thread_position_in_grid]],
                            uint i [[thread_position_in_threadgroup]], uint group [[threadgroup_position_in_grid]]) {
            threadgroup uint ring[70], turns;
            uint kept[3] = {id, 2 * id, 3 * id}, value = i;
            if (i == 69) turns = group;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            for (uint turn = 0; turn < turns; turn++) {
                if (turn == 2) continue;
                ring[i] = value;
                threadgroup_barrier(mem_flags::mem_threadgroup);
                value = ring[(i + 1) % 70];
                threadgroup_barrier(mem_flags::mem_threadgroup);
            }
            out[id] = value + 100 * kept[i % 3];
        }",
    );
    let out = gpu.zeros::<u32>(70 * 9);
    gpu.kernel("rotate").buffer(&out).threadgroups(9, 70);
    let want = (0..70 * 9).map(|id: u32| {
        let (i, group) = (id % 70, id / 70);
        (i + group - u32::from(group > 2)) % 70 + 100 * id * (i % 3 + 1)
    });
    assert_same("out", &out.to_vec(), want);
}

#[test]
fn a_transpose_through_a_padded_tile() {
    let gpu = Gpu::new(
        "kernel void flip(device const short* in, device short* out, constant uint2& size,
                          uint2 at [[thread_position_in_threadgroup]], uint2 group [[threadgroup_position_in_grid]]) {
            threadgroup short tile[16][17];
            uint2 from = group * 16 + at, to = group.yx * 16 + at;
            if (all(from < size)) tile[at.y][at.x] = in[from.y * size.x + from.x];
            threadgroup_barrier(mem_flags::mem_threadgroup);
            if (all(to < size.yx)) out[to.y * size.y + to.x] = tile[at.x][at.y];
        }",
    );
    let (input, out) = ((0..45 * 37).collect::<Vec<i16>>(), gpu.zeros::<i16>(45 * 37));
    gpu.kernel("flip").input(&input).buffer(&out).value([45u32, 37]).threadgroups([3, 3], [16, 16]);
    assert_same("out", &out.to_vec(), (0..45 * 37).map(|i| input[i % 37 * 45 + i / 37]));
}

#[test]
fn threadgroup_allocations_do_not_overlap() {
    let gpu = Gpu::new(
        "kernel void mix3(device float* out, threadgroup uchar* bytes [[threadgroup(0)]],
                          threadgroup float4* vectors [[threadgroup(3)]], uint id [[thread_position_in_grid]],
                          uint i [[thread_position_in_threadgroup]]) {
            threadgroup uchar odd[41];
            threadgroup ulong longs[40];
            bytes[i] = i; odd[i + 1] = 2 * i; vectors[i] = float4(id) * float4(1, 2, 3, 4); longs[i] = ulong(i) << 40;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            uint j = 39 - i;
            out[id] = bytes[j] + odd[j + 1] + vectors[j].w + (longs[j] >> 38);
        }",
    );
    let out = gpu.zeros::<f32>(400);
    gpu.kernel("mix3").buffer(&out).threadgroup_memory(0, 40).threadgroup_memory(3, 640).threads(400, 40);
    let want = (0..400).map(|id| (7 * (39 - id % 40) + 4 * (id / 40 * 40 + 39 - id % 40)) as f32);
    assert_same("out", &out.to_vec(), want);
}

#[test]
fn a_barrier_orders_device_memory_in_a_threadgroup() {
    let gpu = Gpu::new(
        "kernel void mirror(device uint* scratch, device uint* out, uint id [[thread_position_in_grid]]) {
            scratch[id] = 3 * id;
            threadgroup_barrier(mem_flags::mem_device);
            out[id] = scratch[id ^ 127];
        }",
    );
    let out = gpu.zeros::<u32>(1024);
    gpu.kernel("mirror").input(&[0u32; 1024]).buffer(&out).threads(1024, 128);
    assert_same("out", &out.to_vec::<u32>(), (0..1024).map(|id| 3 * (id ^ 127)));
}

#[test]
fn scratch_that_is_reused_too_soon_is_a_race_with_the_values_of_simd_groups_in_step() {
    let gpu = Gpu::new(
        "kernel void twice(device int* out, uint i [[thread_position_in_grid]]) {
            threadgroup int scratch[32];
            if (i % 32 == 0) scratch[i / 32] = i;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            int sum = simd_sum(int(i) - simd_max(scratch[i % 32]));
            if (i % 32 == 0) scratch[i / 32] = sum;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            out[i] = simd_sum(scratch[i % 32]);
        }",
    );
    let out = gpu.zeros::<i32>(1024);
    let findings = gpu.kernel("twice").buffer(&out).findings(1024, 1024);
    assert_eq!(findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(), [Kind::DataRace]);
    assert_same("out", &out.to_vec(), [(0..1024).map(|i| i - 992).sum::<i32>(); 1024]);
}

#[test]
fn a_race_whose_values_in_step_never_end_a_loop_is_a_hang() {
    let gpu = Gpu::with_options(
        Options { timeout: Some(Duration::from_millis(20)), ..Options::default() },
        "kernel void late(device uint* out, uint i [[thread_position_in_grid]]) {
            threadgroup uint step;
            if (i == 0) step = 2;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            uint seen = step, count = 0;
            if (i == 0) step = 1;
            if (i >= 32) for (uint k = 0; k != 7; k += seen) count += k;
            out[i] = count;
        }",
    );
    let findings = gpu.kernel("late").buffer(&gpu.zeros::<u32>(64)).findings(64, 64);
    let kinds = BTreeSet::from_iter(findings.iter().map(|finding| finding.kind));
    assert_eq!(kinds, [Kind::DataRace, Kind::Hang].into());
}

/// Each SIMD-group reads what the other has written, twice. `body` calls `exchange`, and `is_first` holds in one.
fn exchange(device: &str, fence: &str, body: &str) -> (BTreeSet<Kind>, Vec<u32>) {
    let source = format!(
        "void sync() {{ threadgroup_barrier(mem_flags::mem_threadgroup); }}
        template <bool IS_FIRST> void exchange(threadgroup uint* shared, device uint* out, uint i, uint rounds) {{
            for (uint round = 0; round < rounds; round++) {{
                shared[i] = 100 * round + i;
                sync();
                out[i] += shared[IS_FIRST ? i + 32 : i - 32];
                {fence}
            }}
        }}
        template <typename F> void pick(bool which, F f) {{ if (which) f(true_type()); else f(false_type()); }}
        kernel void k(device uint* out, constant uint& two, uint i [[thread_position_in_threadgroup]]) {{
            threadgroup uint shared[64];
            bool is_first = i < 32;
            {body}
        }}"
    );
    let gpu = Gpu::with_options(Options { device: Profile::named(device).unwrap(), ..Options::default() }, &source);
    let out = gpu.buffer(&[0u32; 64]);
    let findings = gpu.kernel("k").buffer(&out).input(&[2u32]).findings(64, 64);
    (findings.iter().map(|finding| finding.kind).collect(), out.to_vec())
}

const PICKED: &str = "pick(is_first, [&](auto which) { exchange<which.value>(shared, out, i, two); });";

#[test]
fn simd_groups_meet_in_different_instantiations_of_a_template_on_apple_gpus_alone() {
    let branches = "if (is_first) exchange<true>(shared, out, i, 2); else exchange<false>(shared, out, i, 2);";
    for body in [PICKED, branches] {
        let (kinds, out) = exchange("m5", "sync();", body);
        assert_eq!(kinds, [].into(), "{body}");
        assert_same("out", &out, (0..64).map(|i| 100 + 2 * (i ^ 32)));
        assert!(exchange("mac2", "sync();", body).0.contains(&Kind::BarrierDivergence), "{body}");
    }
}

#[test]
fn a_race_between_instantiations_of_a_template_is_found() {
    assert_eq!(exchange("m5", "", PICKED).0, [Kind::DataRace].into());
    // Only the other instantiation writes while this one reads.
    let fence = "sync(); if (IS_FIRST) out[i] += shared[i + 32]; else shared[i] = 0; sync();";
    assert_eq!(exchange("m5", fence, PICKED).0, [Kind::DataRace].into());
}

#[test]
fn instantiations_of_a_template_diverge_unless_whole_simd_groups_pass_them_alike() {
    for body in [
        "pick(i < 16, [&](auto which) { exchange<which.value>(shared, out, i, two); });",
        "pick(is_first, [&](auto which) { exchange<which.value>(shared, out, i, two + which.value); }); out[i]++;",
        "if (is_first) exchange<true>(shared, out, i, two); exchange<false>(shared, out, i | 32, two);",
        "if (is_first) exchange<true>(shared, out, i, two); else exchange<true>(shared, out, i - 32, two);",
    ] {
        assert!(exchange("m5", "sync();", body).0.contains(&Kind::BarrierDivergence), "{body}");
    }
}
