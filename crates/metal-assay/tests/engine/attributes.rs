//! Thread attributes, in grids of many shapes.

use std::array;

use crate::harness::{Gpu, assert_same, positions};

/// Threads, and threads per threadgroup.
const GRIDS: [([u32; 3], [u32; 3]); 12] = [
    ([1, 1, 1], [1, 1, 1]),
    ([5, 1, 1], [64, 1, 1]),
    ([1000, 1, 1], [256, 1, 1]),
    ([2100, 1, 1], [1024, 1, 1]),
    ([100, 1, 1], [33, 1, 1]),
    ([64, 6, 1], [32, 3, 1]),
    ([40, 9, 1], [32, 4, 1]),
    ([35, 11, 1], [16, 4, 1]),
    ([16, 20, 1], [8, 8, 1]),
    ([3, 100, 1], [1, 48, 1]),
    ([11, 7, 5], [5, 3, 3]),
    ([12, 12, 12], [8, 4, 8]),
];

const VECTORS: [&str; 7] = [
    "thread_position_in_grid",
    "threads_per_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threads_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "threadgroups_per_grid",
];

const SCALARS: [&str; 11] = [
    "thread_index_in_threadgroup",
    "thread_index_in_simdgroup",
    "simdgroup_index_in_threadgroup",
    "simdgroups_per_threadgroup",
    "dispatch_simdgroups_per_threadgroup",
    "thread_index_in_quadgroup",
    "quadgroup_index_in_threadgroup",
    "quadgroups_per_threadgroup",
    "dispatch_quadgroups_per_threadgroup",
    "threads_per_simdgroup",
    "thread_execution_width",
];

/// The values of `VECTORS`, cut to `axes` components, and of `SCALARS`.
fn expected(position: [u32; 3], threads: [u32; 3], full: [u32; 3], axes: usize) -> Vec<u32> {
    let group: [u32; 3] = array::from_fn(|axis| position[axis] / full[axis]);
    let local: [u32; 3] = array::from_fn(|axis| position[axis] % full[axis]);
    let shape: [u32; 3] = array::from_fn(|axis| full[axis].min(threads[axis] - group[axis] * full[axis]));
    let groups = array::from_fn(|axis| threads[axis].div_ceil(full[axis]));
    let vectors = [position, threads, local, group, shape, full, groups];
    let index = (local[2] * shape[1] + local[1]) * shape[0] + local[0];
    let [count, full_count] = [shape, full].map(|size| size.iter().product::<u32>());
    let split = |width| [index % width, index / width, count.div_ceil(width), full_count.div_ceil(width)];
    let vectors = vectors.iter().flat_map(|vector| &vector[..axes]).copied();
    vectors.chain([index]).chain(split(32)).chain(split(4)).chain([32, 32]).collect()
}

fn check(scalar: &str, axes: usize) {
    let vector = if axes == 1 { scalar.to_owned() } else { format!("{scalar}{axes}") };
    let parameters = VECTORS.iter().map(|name| (&*vector, name)).chain(SCALARS.iter().map(|name| (scalar, name)));
    let parameters: String = parameters.map(|(ty, name)| format!(", {ty} _{name} [[{name}]]")).collect();
    let stores: String = VECTORS.iter().chain(&SCALARS).map(|name| format!("put(out, _{name});")).collect();
    let width = VECTORS.len() * axes + SCALARS.len();
    let gpu = Gpu::new(&format!(
        "uint3 wide({scalar} v) {{ return uint3(v, 0, 0); }}
        uint3 wide({scalar}2 v) {{ return uint3(v.x, v.y, 0); }}
        uint3 wide({scalar}3 v) {{ return uint3(v); }}
        void put(device uint* thread& out, {scalar} v) {{ *out++ = v; }}
        template <int N> void put(device uint* thread& out, vec<{scalar}, N> v) {{
            for (int i = 0; i < N; i++) *out++ = v[i];
        }}
        kernel void all(device uint* out {parameters}) {{
            uint3 at = wide(_thread_position_in_grid), size = wide(_threads_per_grid);
            out += ((at.z * size.y + at.y) * size.x + at.x) * {width};
            {stores}
        }}"
    ));
    for (threads, threadgroup) in GRIDS.into_iter().filter(|(threads, _)| threads[axes..].iter().all(|&n| n == 1)) {
        let out = gpu.zeros::<u32>(positions(threads).count() * width);
        gpu.kernel("all").buffer(&out).threads(threads.map(|n| n as usize), threadgroup.map(|n| n as usize));
        let got: Vec<_> = out.to_vec::<u32>().chunks(width).map(<[u32]>::to_vec).collect();
        let want = positions(threads).map(|position| expected(position, threads, threadgroup, axes));
        assert_same(&format!("{threads:?} by {threadgroup:?}: thread"), &got, want);
    }
}

#[test]
fn as_uint3() {
    check("uint", 3);
}

#[test]
fn as_ushort2() {
    check("ushort", 2);
}

#[test]
fn as_uint() {
    check("uint", 1);
}

#[test]
fn a_ushort_position_wraps() {
    let gpu = Gpu::new(
        "kernel void count(device atomic_uint* hits, ushort i [[thread_position_in_grid]]) {
            atomic_fetch_add_explicit(hits + i, 1, memory_order_relaxed);
        }",
    );
    let hits = gpu.zeros::<u32>(1 << 16);
    gpu.kernel("count").buffer(&hits).threads(65_600, 100);
    assert_same("hits", &hits.to_vec::<u32>(), (0..1 << 16).map(|i| 1 + u32::from(i < 64)));
}
