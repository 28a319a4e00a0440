//! `assay debug` in a terminal. The tests of the Python package drive its protocol.

use std::fs::File;

use crate::support::{Folder, Outcome};

const KERNELS: &str = "\
struct Pair { float low; int high; };
float scaled(float value, thread const Pair& by) {
    float product = value * by.low;
    return product + by.high;
}
kernel void sum(device const float* x, device float* y, uint i [[thread_position_in_grid]], uint own [[thread_index_in_threadgroup]]) {
    threadgroup float tile[64];
    Pair pair = { 0.5f, int(i) };
    tile[own] = scaled(x[i], pair);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float total = 0;
    for (uint n = 0; n < own % 4; n++)
        total += tile[63 - n];
    y[i] = total;
}
kernel void shift(device const float* y, device float* z, uint i [[thread_position_in_grid]]) {
    uint next = i + 1;
    z[i] = y[next];
}";

const JOB: &str = "source = 'k.metal'
buffers = { x = { type = 'float', count = 128, fill = 'iota' }, y = { type = 'float', count = 128 }, z = { type = 'float', count = 128 } }
step = [
    { dispatch = 'sum', threads = [128], threads_per_threadgroup = [64], bind = { x = 'x', y = 'y' } },
    { dispatch = 'shift', threads = [128], threads_per_threadgroup = [64], bind = { y = 'y', z = 'z' } },
]";

/// The commands are separated by semicolons, and the output must have the parts in their order.
#[track_caller]
fn debug(options: &str, commands: &str, parts: &[&str]) -> Outcome {
    let folder = Folder::with_kernel(KERNELS);
    folder.write("job.toml", JOB);
    folder.write("commands", commands.replace("; ", "\n"));
    let input = File::open(folder.path("commands")).unwrap();
    let outcome =
        Outcome::of(folder.command().args(["debug", "job.toml"]).args(options.split_whitespace()).stdin(input));
    parts.iter().fold(&*outcome.stdout, |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("`{part}` does not follow in:\n{}{}", outcome.stdout, outcome.stderr))
            .1
    });
    outcome
}

#[test]
fn a_condition_picks_a_thread_and_a_pass() {
    // tile[j] is 1.5 times the thread's position, so 190.5, 189 and 187.5 from the end of the second threadgroup.
    let parts = [
        "thread (71, 0, 0) of `sum`",
        "k.metal:15",
        "total = 190.5",
        "tile[61]@3 = [187.5, 189.0, 190.5]",
        "total = 379.5",
    ];
    debug(
        "",
        "break 15 if thread.x == 71 && n == 1; continue; print total; print tile[61]@3; next; print total",
        &parts,
    )
    .exits(1);
}

#[test]
fn lanes_show_each_value_and_the_active_mask() {
    let parts =
        ["active mask 0x88888888", "0: 0.0 (inactive)", "1: 94.5 (inactive)", "2: 187.5 (inactive)", "3: 187.5\n"];
    debug("", "break 15 if n == 2; continue; lanes total", &parts);
}

#[test]
fn steps_go_into_calls_and_out_of_them_and_back() {
    let commands = "thread 6; next; step; step; backtrace; print product; print by.high; frame 1; print pair; back; print value; finish; finish; back";
    let parts = [
        "thread (6, 0, 0)",
        "#0 scaled at k.metal:6\n#1 sum at k.metal:11",
        "product = 3.0",
        "by.high = 6",
        "pair = { low = 0.5, high = 6 }",
        "k.metal:5",
        "value = 6.0",
        "k.metal:12",
        "the thread has ended",
        "k.metal:17",
        "k.metal:16",
    ];
    debug("", commands, &parts).exits(1);
}

#[test]
fn it_stops_at_a_finding_and_goes_back_to_an_earlier_dispatch() {
    let parts = [
        "error[out-of-bounds]",
        "thread (127, 0, 0) of `shift`, dispatch 2",
        "next = 128",
        "of `sum`, dispatch 1",
        "y[127] = 0.0",
        "y[127] = 567.0",
    ];
    debug("", "continue; print next; break 16 if i == 127; reverse-continue; print y[127]; next; print y[127]", &parts);
    debug("--dispatch 1", "continue", &["there is no breakpoint or finding after this"]);
}

#[test]
fn a_wrong_command_is_named_and_the_next_one_runs() {
    let commands =
        "jump; break 99; break other.metal:3; print totl; thread 128; break 16 if totl > 1; continue; print 1 + 1";
    debug("", commands, &["the condition of breakpoint 1 has no value", "did you mean `total`", "1 + 1 = 2"])
        .exits(2)
        .says(&[
            "no command `jump`",
            "no code from line 99",
            "has code in other.metal",
            "no variable `totl`",
            "128 × 1 × 1 threads",
        ]);
    debug("--dispatch 3", "", &[]).exits(2).says(&["nothing to debug"]);
}
