//! `--profile`. The counts are derived by hand from 64 threads, which are two SIMD-groups.

use serde_json::{Value, json};

use crate::support::Folder;

const KERNEL: &str = "\
kernel void k(device const float* x, device float* y, device atomic_uint* count, uint i [[thread_position_in_grid]]) {
    threadgroup float tile[2048];
    float next = x[i];
    float apart = x[i * 32];
    float shifted = x[i + 1];
    tile[i * 32] = fma(next, apart, shifted);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float same = tile[0];
    if (i % 32 < 8)
        y[i] = same;
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}";

const JOB: &str = "source = 'k.metal'
buffers = { x = { type = 'float', count = 2048 }, y = { type = 'float', count = 64 }, count = { type = 'uint', count = 1 } }
step = [{ dispatch = 'k', threads = [64], threads_per_threadgroup = [64], bind = { x = 'x', y = 'y', count = 'count' } }]";

#[test]
fn each_line_has_its_exact_costs() {
    let folder = Folder::with_kernel(KERNEL);
    folder.write("job.toml", JOB);
    let profile = folder.assay("run job.toml --profile --format json").exits(0).list("profile").remove(0);
    let expected = [
        (
            3,
            json!({ "device_bytes_read": 256, "memory_lines": 2, "least_memory_lines": 2, "active_lanes": 64, "idle_lanes": 0 }),
        ),
        (4, json!({ "device_bytes_read": 256, "memory_lines": 64, "least_memory_lines": 2 })),
        (5, json!({ "memory_lines": 4, "least_memory_lines": 2 })),
        // All 32 words of a SIMD-group are in one bank, which takes 31 turns more than need be.
        (6, json!({ "threadgroup_bytes_written": 256, "bank_conflicts": 62, "flops": 128 })),
        (7, json!({ "barriers": 64 })),
        (8, json!({ "threadgroup_bytes_read": 256, "bank_conflicts": 0 })),
        (10, json!({ "device_bytes_written": 64, "active_lanes": 16, "idle_lanes": 48, "memory_lines": 2 })),
        (11, json!({ "atomics": 64 })),
    ];
    for (line, costs) in expected {
        let found =
            profile["lines"].as_array().unwrap().iter().find(|found| found["line"] == line + 2).unwrap_or(&Value::Null);
        costs
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, count)| assert_eq!(&found[name], count, "{name} of line {line}"));
    }
    // 8 KiB each leave room for four threadgroups of 64 threads, of a core's 1024.
    assert_eq!([&profile["threadgroup_memory"], &profile["occupancy"]], [8192, 25]);
    // An atomic reads and writes its 4 bytes.
    folder.assay("run job.toml --profile").says(&["from 128 flops and 1344 bytes", "64/2"]);
}

#[test]
fn no_observer_applies_an_update_twice() {
    let folder = Folder::with_kernel(
        "struct Table { device uint* far; };
        kernel void k(device uint4* x, device atomic_uint* count, constant Table& table, uint i [[thread_position_in_grid]]) {
            x[i] += 3;
            table.far[i] += 5;
            atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
        }",
    );
    folder.write(
        "job.toml",
        format!(
            "source = 'k.metal'
            buffers.x = {{ type = 'uint', count = 256, fill = 1 }}
            buffers.far = {{ type = 'uint', count = 64, fill = 1 }}
            buffers.count = {{ type = 'uint', values = [0] }}
            expect = {{ x.values = {:?}, far.values = {:?}, count.values = [64] }}
            [[step]]
            use = ['far']
            [[step]]
            dispatch = 'k'
            threads = [64]
            threads_per_threadgroup = [64]
            bind = {{ x = 'x', count = 'count', table = {{ address = 'far' }} }}",
            [4; 256], [6; 64]
        ),
    );
    for tier in ["never", "always"] {
        for observer in ["--profile", "--trace-thread 1", "--trace-element x[1]", "--coverage lcov.info"] {
            folder.assay_with(&[("ASSAY_COMPILE", tier)], &format!("run job.toml {observer}")).exits(0);
        }
    }
}
