//! `--trace-thread` and `--trace-element`.

use crate::support::{Folder, assert_contains};

const KERNELS: &str = "\
struct Body { float4 position; long id; half mass; };
kernel void clip(device float* data, uint2 at [[thread_position_in_grid]]) {
    uint i = at.y * 4 + at.x;
    float value = data[i];
    if (value > 5) {
        data[i] = value - 0.5f;
    } else {
        data[i + 100] = value;
    }
}
kernel void place(device Body* bodies, uint i [[thread_position_in_grid]]) {
    threadgroup int ids[2];
    ids[i] = -3 - int(i);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    bodies[i].position = float4(1, 2, 3, i);
    bodies[i].id = ids[1 - i] * 10000000000;
    bodies[i].mass = 1.5h;
}";

const JOB: &str = "source = 'k.metal'
buffers.data = { type = 'float', count = 8, fill = 'iota' }
buffers.bodies = { type = 'uchar', count = 64 }
step = [
    { dispatch = 'clip', threads = [4, 2], threads_per_threadgroup = [2, 2], bind.data = 'data' },
    { dispatch = 'place', threads = [2], threads_per_threadgroup = [2], bind.bodies = 'bodies' },
]";

fn folder() -> Folder {
    let folder = Folder::with_kernel(KERNELS);
    folder.write("job.toml", JOB);
    folder
}

#[test]
fn a_trace_shows_the_branch_that_was_taken_and_its_values() {
    let outcome = folder().assay("run job.toml --trace-thread 3,1,0 --format json").exits(1);
    let (trace, traces) = (&outcome.stderr, outcome.list("traces"));
    let parts =
        ["thread (3, 1, 0) of `clip`", "6 | float value = data[i];", "load data[7] = 7.0", "store data[7] = 6.5"];
    assert_contains(trace, &parts);
    assert!(parts.map(|part| trace.find(part)).is_sorted() && !trace.contains("i + 100"), "{trace}");
    assert_eq!(traces.len(), 1, "the grid of `place` has no such thread");
}

#[test]
fn values_have_their_declared_types() {
    let outcome = folder().assay("run job.toml --trace-thread 1 --kernel pl*").exits(0).says(&[
        "in dispatch 2",
        "wait at the barrier",
        "store bodies[1].position = (1.0, 2.0, 3.0, 1.0)",
        "store bodies[1].id = -30000000000",
        "store bodies[1].mass = 1.5",
        "store ids[1] = -4\n",
    ]);
    assert!(!outcome.stderr.contains("clip") && outcome.stdout.is_empty());
}

#[test]
fn a_faulty_access_is_marked() {
    folder().assay("run job.toml --trace-thread 2,0").exits(1).says(&["store data[102] is faulty, and is dropped"]);
}

#[test]
fn a_thread_that_does_not_exist_is_a_wrong_call() {
    let folder = folder();
    folder.assay("run job.toml --trace-thread 4").exits(2).says(&["thread (4, 0, 0) is outside the grid of every"]);
    folder.assay("run job.toml --trace-thread 3 --kernel place").exits(2).says(&["of `--kernel place`"]);
    for wrong in ["-1", "1,2,3,4", "1,", "x"] {
        folder.assay(&format!("run job.toml --trace-thread {wrong}")).exits(2).says(&["X,Y,Z"]);
    }
}

const SUMS: &str = "\
struct Range { float low, high; };
kernel void square(device float* x, uint i [[thread_position_in_grid]]) {
    float value = x[i];
    x[i] = value * value;
}
kernel void sum(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    threadgroup float tile[32];
    tile[i] = x[i] + 1;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float total = 0, unrelated = x[0];
    for (uint n = 0; n < 3; n++)
        total += tile[(i + n + 1) % 32];
    float2 both = float2(total, -total);
    Range range = { both.y, both.x };
    simdgroup_float8x8 matrix;
    simdgroup_load(matrix, x, 2);
    y[i] = range.high;
    y[32 + i] = unrelated + matrix.thread_elements()[0];
}";

fn sums() -> Folder {
    let folder = Folder::with_kernel(SUMS);
    folder.write(
        "job.toml",
        "source = 'k.metal'
        buffers = { x = { type = 'float', count = 32, fill = 'iota' }, y = { type = 'float', count = 65 } }
        step = [
            { dispatch = 'square', threads = [32], threads_per_threadgroup = [32], bind.x = 'x' },
            { dispatch = 'sum', threads = [32], threads_per_threadgroup = [32], bind = { x = 'x', y = 'y' } },
        ]",
    );
    folder
}

/// The events of all traces.
fn events(options: &str) -> Vec<String> {
    let traces = sums().assay(&format!("run job.toml --format json {options}")).exits(0).list("traces");
    let steps = traces.iter().flat_map(|trace| trace["steps"].as_array().unwrap());
    steps.flat_map(|step| step["events"].as_array().unwrap()).map(|event| event.as_str().unwrap().into()).collect()
}

#[test]
fn variables_go_by_their_names() {
    // tile[j] is j * j + 1, and thread 2 adds 10, 17 and 26.
    let rows = [
        "[  0.0,   1.0,   4.0,   9.0,  16.0,  25.0,  36.0,  49.0]",
        "[196.0, 225.0, 256.0, 289.0, 324.0, 361.0, 400.0, 441.0]",
    ];
    let values = ["total = 53.0", "both = (53.0, -53.0)", "range = { low = -53.0, high = 53.0 }", "matrix ="];
    sums().assay("run job.toml --trace-thread 2").exits(0).says(&values).says(&rows);
}

#[test]
fn a_trace_is_cut_down_to_lines_variables_passes_and_a_dispatch() {
    assert_eq!(
        events("--trace-thread 2 --trace-variables total"),
        ["total = 0.0", "total = 10.0", "total = 27.0", "total = 53.0"]
    );
    assert_eq!(
        events("--trace-thread 2 --trace-lines 14 --trace-passes 13:2"),
        ["load tile[4] = 17.0", "total = 27.0"]
    );
    assert_eq!(events("--trace-thread 3 --dispatch 1 --trace-variables x"), ["load x[3] = 3.0", "store x[3] = 9.0"]);
}

#[test]
fn an_element_is_followed_through_threadgroup_memory_and_an_earlier_dispatch() {
    let outcome = sums().assay("run job.toml --trace-element y[2]").exits(0).says(&[
        "y[2] = 53.0 was written by thread (2, 0, 0) of `sum`, in dispatch 2",
        "total = 53.0  // before that 27.0, 10.0",
        "load tile[5] = 26.0  // one of 3 from tile[3] to tile[5]",
        "store tile[5] = 26.0  // in thread (5, 0, 0)",
        "x[5] = 25.0 was written by thread (5, 0, 0) of `square`, in dispatch 1",
        "value = 5.0",
    ]);
    assert!(!outcome.stderr.contains("unrelated"), "{}", outcome.stderr);
}

#[test]
fn an_element_that_nothing_writes_is_a_wrong_call() {
    for element in ["y[64]", "y[65]", "z[0]"] {
        sums()
            .assay(&format!("run job.toml --trace-element {element}"))
            .exits(2)
            .says(&["was not written by any dispatch"]);
    }
    sums().assay("run job.toml --trace-element y").exits(2).says(&["as in y[60]"]);
}

#[test]
fn a_kernel_that_hangs_is_traced_and_profiled_without_waiting_for_the_timeout() {
    let folder = Folder::with_body("", "volatile device uint* flag = x; while (*flag == 0) {}");
    let outcome = folder.assay("run job.toml --timeout 0 --trace-thread 0 --trace-lines 1 --profile").exits(1);
    outcome.says(&["trace: thread (0, 0, 0)", "profile: `k`", "error[hang]"]);
}
