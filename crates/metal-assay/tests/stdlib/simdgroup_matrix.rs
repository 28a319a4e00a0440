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

/// A GPU loads such tiles four at a time where they are aligned, and joins their products.
#[test]
fn blocks_of_tiles_are_multiplied_from_any_place() {
    for (left, right) in [("half", "half"), ("bfloat", "bfloat"), ("float", "half"), ("float", "bfloat")] {
        let kernel = |(name, a, b): (&str, &str, &str)| {
            format!(
                "template <bool A, bool B> kernel void {name}(device const float* source, device {left}* x, device {right}* y,
                        constant uint& skip, device float* out, uint lane [[thread_index_in_simdgroup]]) {{
                    threadgroup {left} near_x[1100];
                    threadgroup {right} near_y[1100];
                    for (uint i = lane; i < 1100; i += 32) near_x[i] = x[i] = {left}(source[i]), near_y[i] = y[i] = {right}(source[i + 5]);
                    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
                    simdgroup_float8x8 sums[9];
                    for (uint i = 0; i < 9; i++) sums[i] = make_filled_simdgroup_matrix<float, 8>(float(i));
                    for (uint k = 0; k < 3; k++) {{
                        simdgroup_matrix<{left}, 8, 8> a[3];
                        simdgroup_matrix<{right}, 8, 8> b[3];
                        for (uint i = 0; i < 3; i++) simdgroup_load(a[i], {a} + skip, 32, 8 * (A ? ulong2(i, k) : ulong2(k, i)), A);
                        for (uint j = 0; j < 3; j++) simdgroup_load(b[j], {b} + skip, 32, 8 * (B ? ulong2(k, j) : ulong2(j, k)), B);
                        for (uint i = 0; i < 9; i++) simdgroup_multiply_accumulate(sums[i], a[i / 3], b[i % 3], sums[i]);
                    }}
                    for (uint i = 0; i < 9; i++) simdgroup_store(sums[i], out, 24, 8 * ulong2(i % 3, i / 3));
                }}
                template [[host_name(\"{name}_0\")]] kernel decltype({name}<false, false>) {name}<false, false>;
                template [[host_name(\"{name}_1\")]] kernel decltype({name}<true, true>) {name}<true, true>;\n"
            )
        };
        let gpu = Gpu::new(&String::from_iter([("near", "near_x", "near_y"), ("far", "x", "y")].map(kernel)));
        let source = Vec::from_iter((0..1105).map(|i| input(i / 32, i % 32)));
        for (name, is_transposed) in [("near_0", false), ("near_1", true), ("far_0", false), ("far_1", true)] {
            for skip in [0, 3, 8] {
                let (x, y, out) = (gpu.zeros::<f32>(1100), gpu.zeros::<f32>(1100), gpu.zeros::<f32>(24 * 24));
                gpu.kernel(name)
                    .input(&source)
                    .buffer(&x)
                    .buffer(&y)
                    .input(&[skip as u32])
                    .buffer(&out)
                    .threads(32, 32);
                let at = |row: usize, column: usize| {
                    skip + if is_transposed { column * 32 + row } else { row * 32 + column }
                };
                let product =
                    |row, column| (0..24).map(|k| source[at(row, k)] * source[5 + at(k, column)]).sum::<f32>();
                let want = (0..24 * 24).map(|i| (i / 24 / 8 * 3 + i % 24 / 8) as f32 + product(i / 24, i % 24));
                assert_same(&format!("{name} of {left} and {right}, at {skip}"), &out.to_vec(), want);
            }
        }
    }
}

#[test]
fn a_float_keeps_its_bits_and_its_infinity_beside_a_half() {
    let body = "a = make_filled_simdgroup_matrix<float, 8>(lane == 0 ? source[0] / (source[0] + 3) : 1048577.0f);
        simdgroup_multiply(d, a, make_filled_simdgroup_matrix<half, 8>(half(source[0] + 5)));";
    check("float", body, |row, _| if row == 0 { f32::NEG_INFINITY } else { 16.0 * 1_048_577.0 });
}
