//! Constructs that the generated kernels lack.

use crate::harness::{Gpu, assert_same};

/// `body` returns the value of thread `i`, given `zero`, which is 0 but not known to be.
#[track_caller]
fn check(declarations: &str, body: &str, want: impl Fn(u32) -> u32) {
    let gpu = Gpu::new(&format!(
        "{declarations}
        uint value(uint i, uint zero) {{ {body} }}
        kernel void each(device uint* out, constant uint& zero, uint i [[thread_position_in_grid]]) {{
            out[i] = value(i, zero);
        }}"
    ));
    let out = gpu.zeros::<u32>(100);
    gpu.kernel("each").buffer(&out).value(0).threads(100, 64);
    assert_same(body, &out.to_vec(), (0..100).map(want));
}

#[test]
fn a_switch_into_a_loop() {
    let body = "uint sum = 0, n = i / 3;
        switch (i % 3) { case 0: do { sum += 100; case 1: sum += 10; case 2: sum += 1; } while (n--); }
        return sum;";
    check("", body, |i| i / 3 * 111 + [111, 11, 1][i as usize % 3]);
}

#[test]
fn tail_recursion() {
    let declarations = "uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }
        struct Halves { uint sum; void add(uint n) thread { sum += n; if (n > 1) add(n / 2); } };";
    check(declarations, "Halves halves{}; halves.add(i); return halves.sum * 100 + gcd(i, 60);", |i| {
        (2 * i - i.count_ones()) * 100 + (1..=60).rfind(|divisor| i % divisor == 0 && 60 % divisor == 0).unwrap()
    });
}

#[test]
fn bit_fields_unions_and_bools() {
    let declarations = "struct Bits { uint low : 3; int middle : 7; ulong high : 40; bool flag; };
        union Word { float real; uchar4 bytes; };";
    let body = "Bits bits[2] = {{i, int(i), ulong(i) << 30, i % 2 == 1}, {}};
        bits[i % 2].low++;
        Word word = {float(i)};
        word.bytes[i % 2] = 1;
        return bits[zero].low + bits[0].middle + (bits[0].high >> 31) + bits[zero].flag + as_type<uint>(word.real);";
    check(declarations, body, |i| {
        let (low, middle) = ((i + 1 - i % 2) % 8, (i as i32) << 25 >> 25);
        (low + i / 2 + i % 2 + (i as f32).to_bits() + (1 << (i % 2 * 8))).wrapping_add_signed(middle)
    });
}

#[test]
fn values_left_unset_on_paths_that_do_not_use_them() {
    let declarations = "uint partial(uint i) { switch (i % 2) { case 0: return 5; case 1: return i; } }";
    let body = "uint a, b[4]; thread uint* p;
        if (i % 3) { a = partial(i); p = &b[i % 4]; *p = 7; }
        for (uint k = 0; k < i % 3; k++) a += *p;
        return i % 3 ? a : 1;";
    check(declarations, body, |i| if i % 3 == 0 { 1 } else { [5, i][i as usize % 2] + 7 * (i % 3) });
}

#[test]
fn destructors_run_on_every_way_out() {
    let declarations = "struct Count { thread uint& n; ~Count() { n++; } };";
    let body = "uint n = 0;
        for (uint k = 0; k < 6; k++) {
            Count outer{n};
            if (k == i % 5) continue;
            Count inner{n};
            if (k == i % 7) break;
        }
        return n;";
    check(declarations, body, |i| {
        let passes = if i % 7 == i % 5 { 6 } else { (i % 7 + 1).min(6) };
        2 * passes - u32::from(i % 5 < passes)
    });
}

#[test]
fn a_large_private_array() {
    let body = "ushort sieve[3000] = {};
        for (uint k = i; k < 3000; k += i + 1) sieve[k] = k;
        uint sum = 0;
        for (ushort n : sieve) sum += n;
        return sum;";
    check("", body, |i| (i..3000).step_by(i as usize + 1).sum());
}

#[test]
fn constant_tables_of_structures_and_matrices_by_varying_index() {
    let declarations = "struct Entry { uchar tag; half2 pair; long wide; };
        constant Entry entries[] = {{1, half2(2, 3), -4}, {5, half2(6, 7), 8}, {9}};
        constant float3x3 twice = float3x3(2);";
    let body = "Entry e = entries[i % 3];
        float3x3 m = twice;
        m[i % 3][i / 3 % 3] += 1;
        return e.tag + e.pair[i % 2] + e.wide + m[i % 2][i % 2];";
    check(declarations, body, |i| {
        let entry = [[-1, 0], [19, 20], [9, 9]][i as usize % 3][i as usize % 2];
        (entry + 2 + i32::from(i % 3 == i % 2 && i / 3 % 3 == i % 2)) as u32
    });
}

#[test]
fn a_simdgroup_waits_for_a_later_one_of_its_threadgroup() {
    let gpu = Gpu::new(
        "kernel void relay(device uint* out, uint i [[thread_position_in_grid]],
                           uint simdgroup [[simdgroup_index_in_threadgroup]]) {
            threadgroup atomic_uint turn;
            if (i == 0) atomic_store_explicit(&turn, 3, memory_order_relaxed);
            threadgroup_barrier(mem_flags::mem_threadgroup);
            while (atomic_load_explicit(&turn, memory_order_relaxed) != simdgroup) {}
            simdgroup_barrier(mem_flags::mem_threadgroup);
            if (simd_is_first()) out[simdgroup] = atomic_fetch_sub_explicit(&turn, 1, memory_order_relaxed) + 10;
        }",
    );
    let out = gpu.zeros::<u32>(4);
    gpu.kernel("relay").buffer(&out).threads(128, 128);
    assert_eq!(out.to_vec::<u32>(), [10, 11, 12, 13]);
}

/// Only the pages that are touched take up memory.
#[test]
fn offsets_beyond_32_bits() {
    let gpu = Gpu::new(
        "kernel void far(device uint* data, device uint* out, uint i [[thread_position_in_grid]]) {
            data[(1u << 30) + i] = i + 1;
            if (i % 2) data[(i << 24) + 100] = 1000;
            threadgroup_barrier(mem_flags::mem_device);
            out[i] = data[(1ul << 30) + (i ^ 1)] + data[(ulong(63 - i) << 24) + 100];
        }",
    );
    let (data, out) = (gpu.device.make_buffer((1 << 32) + 4096).unwrap(), gpu.zeros::<u32>(64));
    gpu.kernel("far").buffer(&data).buffer(&out).threads(64, 64);
    assert_same("out", &out.to_vec::<u32>(), (0..64).map(|i| (i ^ 1) + 1 + 1000 * (1 - i % 2)));
    assert_same("data", &data.read::<u32>(1 << 32..(1 << 32) + 256).unwrap(), 1..=64);
}

#[test]
fn a_vector_read_from_the_middle_of_a_private_array() {
    let body = "uint parts[8];
        for (uint k = 0; k < 8; k++) parts[k] = k * i;
        uint4 run = *(thread uint4*)(parts + i % 4);
        return run.x + run.w;";
    check("", body, |i| (2 * (i % 4) + 3) * i);
}

#[test]
fn functions_passed_as_arguments() {
    let declarations = "uint twice(uint x) { return 2 * x; }
        template <class F> uint apply(F f, uint x) { return f(x); }
        uint twice_more(uint x) { return apply(twice, x) + 1; }";
    check(declarations, "return apply(twice_more, i);", |i| 2 * i + 1);
}

#[test]
fn a_conversion_of_a_device_object_goes_on_to_another_type() {
    let gpu = Gpu::new(
        "struct Flag {
            int x;
            constexpr operator bool() thread { return false; }
            constexpr operator bool() const device { return x > 1; }
        };
        kernel void k(device Flag* own, const device Flag* other, device float* out) {
            Flag local{5};
            out[0] = float(own[0]);
            out[1] = other[0];
            out[2] = half(own[1]) + float(local);
        }",
    );
    let out = gpu.zeros::<f32>(3);
    gpu.kernel("k").input(&[2, 1]).input(&[3]).buffer(&out).threads(1, 1);
    assert_eq!(out.to_vec::<f32>(), [1.0, 1.0, 0.0]);
}

#[test]
fn a_template_of_an_operator_is_not_considered_for_vectors() {
    let declarations = "struct Pair { uint2 v; };
        template <class T> T operator*(const thread T& a, uint b) { return {a.v * b + 1}; }";
    check(declarations, "return (Pair{uint2(i)} * 3u).v.y;", |i| 3 * i + 1);
}

#[test]
fn a_copy_of_a_bool_keeps_its_byte() {
    let gpu = Gpu::new(
        "template <class T> T same(T x) { return x; }
        kernel void k(const device bool* from, device bool* to, uint i [[thread_position_in_grid]]) { to[i] = same(from[i]); }",
    );
    let (bytes, out) = ([0u8, 1, 2, 156], gpu.zeros::<u8>(4));
    gpu.kernel("k").input(&bytes).buffer(&out).threads(4, 4);
    assert_eq!(out.to_vec::<u8>(), bytes);
}
