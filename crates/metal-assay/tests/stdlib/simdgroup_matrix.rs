//! Matrices that a SIMD-group shares.

use crate::harness::{Gpu, assert_same};

/// Small whole numbers, so that every type holds the results exactly.
fn input(row: usize, column: usize) -> f32 {
    ((row * 7 + column * 3 + row * column) % 7) as f32 - 3.0
}

/// Runs `body` on a 20-by-24 `in`, and compares the 8-by-8 `d` that it sets with `want(row, column)`.
#[track_caller]
fn check(name: &str, body: &str, want: impl Fn(usize, usize) -> f32) {
    let gpu = Gpu::new(&format!(
        "kernel void run(device const float* source, device float* out, uint lane [[thread_index_in_simdgroup]]) {{
            typedef {name} T;
            threadgroup T in[480], result[64];
            for (uint i = lane; i < 480; i += 32) in[i] = T(source[i]);
            threadgroup_barrier(mem_flags::mem_threadgroup);
            simdgroup_matrix<T, 8, 8> a, b, d;
            {body}
            simdgroup_store(d, result);
            threadgroup_barrier(mem_flags::mem_threadgroup);
            for (uint i = lane; i < 64; i += 32) out[i] = result[i];
        }}"
    ));
    let source: Vec<_> = (0..480).map(|i| input(i / 24, i % 24)).collect();
    let out = gpu.zeros::<f32>(64);
    gpu.kernel("run").input(&source).buffer(&out).threads(32, 32);
    assert_same(name, &out.to_vec(), (0..64).map(|i| want(i / 8, i % 8)));
}

#[test]
fn multiply_accumulate_with_an_origin_and_a_transpose() {
    let body = "simdgroup_load(a, in, 24, ulong2(3, 5));
        simdgroup_load(b, in, 24, ulong2(16, 9), true);
        simdgroup_multiply_accumulate(d, a, b, make_filled_simdgroup_matrix<T, 8>(2));";
    for name in ["float", "half", "bfloat"] {
        check(name, body, |r, c| 2.0 + (0..8).map(|k| input(5 + r, 3 + k) * input(9 + c, 16 + k)).sum::<f32>());
    }
}

#[test]
fn a_diagonal_scales() {
    let body = "simdgroup_load(a, source, 24); simdgroup_multiply(b, simdgroup_float8x8(2), a); d = b * simdgroup_float8x8(3);";
    check("float", body, |row, column| 6.0 * input(row, column));
}

#[test]
fn halves_accumulate_in_floats() {
    let body = "auto big = make_filled_simdgroup_matrix<half, 8>(1001); d = simdgroup_float8x8(1);
        simdgroup_multiply_accumulate(d, big, big, d);";
    check("float", body, |row, column| 8.0 * 1001.0 * 1001.0 + f32::from(row == column));
}

#[test]
fn a_transposed_store() {
    let body = "simdgroup_load(a, in, 24);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        simdgroup_store(a, in, 24, ulong2(10, 2), true);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        simdgroup_load(d, in + 2 * 24 + 10, 24);";
    check("float", body, |row, column| input(column, row));
}

#[test]
fn thread_elements_have_the_layout_of_apple_gpus() {
    // The lanes that hold the pairs of each row.
    const LANES: [[usize; 4]; 8] = [
        [0, 1, 8, 9],
        [2, 3, 10, 11],
        [4, 5, 12, 13],
        [6, 7, 14, 15],
        [16, 17, 24, 25],
        [18, 19, 26, 27],
        [20, 21, 28, 29],
        [22, 23, 30, 31],
    ];
    let body = "d.thread_elements()[0] = 2 * lane; d.thread_elements()[1] = 2 * lane + 1;";
    check("float", body, |row, column| (2 * LANES[row][column / 2] + column % 2) as f32);
}

#[test]
fn a_matrix_in_apples_own_form_is_multiplied() {
    let body = "simdgroup_load(a, in, 24);
        vec<float, 64> left, twice, ones;
        *(thread float2*)&left = a.thread_elements();
        *(thread float2*)&twice = simdgroup_float8x8(2).thread_elements();
        *(thread float2*)&ones = float2(1);
        threadgroup_barrier(mem_flags::mem_device_and_threadgroup);
        auto sum = __metal_simdgroup_matrix_8x8_multiply_accumulate(left, twice, ones, vec<float, 64>());
        d.thread_elements() = *(thread float2*)&sum;";
    check("float", body, |row, column| 2.0 * input(row, column) + 1.0);
}
