//! A snapshot for each pass on the IR, of what it does to one small kernel.
//!
//! Each shows the program as a diff: `-` marks a line that the pass takes out, and `+` one that it adds. After a change
//! that is meant, `INSTA_UPDATE=always cargo test --workspace --lib -- snapshot` writes them anew.

use std::collections::BTreeSet;

use assay_frontend::{Options, Source, Unit};
use assay_ir::{Mode, Program};
use assay_module::{Kernel, Provider};
use assay_report::Kind;
use similar::TextDiff;

use crate::passes::PassManager;
use crate::prepare::{Specialisation, Unset};
use crate::{instrument, lower, shelter};

/// The program after each pass that makes this variant of the kernel `k`, looking for these kinds.
fn history(source: &str, mode: Mode, checks: &[Kind]) -> Vec<(&'static str, Program)> {
    let source = Source::Text { name: "k.metal".into(), text: format!("using namespace metal;\n{source}") };
    let module = Unit::open(&source, &Options::default()).unwrap().compile("k").unwrap();
    let checks = &BTreeSet::from_iter(checks.iter().copied());
    let specialisation = Specialisation {
        values: &<_>::default(),
        unset: Unset::Undefined,
        checks,
        unrolls: false,
        marks: <_>::default(),
    };
    let run = |kernel: &Kernel, imported: Result<Program, _>| {
        let mut manager = PassManager::with_history("import", imported.unwrap(), true);
        lower::tidy(&mut manager, kernel).unwrap();
        instrument::run_passes(&mut manager, mode, checks);
        manager.history().to_vec()
    };
    shelter::sheltered(|| lower::import_each(&module, &[&module.kernels[0]], specialisation, run)).unwrap().remove(0)
}

/// What the first run of a pass changes.
fn change(pass: &str, source: &str, mode: Mode, checks: &[Kind]) -> String {
    let history = history(source, mode, checks);
    let place = history.iter().position(|(name, _)| *name == pass).expect("the pass runs");
    let before = place.checked_sub(1).map(|place| history[place].1.to_string()).unwrap_or_default();
    let after = history[place].1.to_string();
    assert_ne!(before, after, "the kernel gives the pass something to do");
    let diff = TextDiff::from_lines(&before, &after);
    diff.iter_all_changes().map(|line| format!("{}{line}", line.tag())).collect()
}

macro_rules! snapshots {
    ($($test:ident: $pass:literal, $mode:ident, [$($check:ident),*], $source:literal;)*) => {$(
        #[test]
        fn $test() {
            let change = change($pass, $source, Mode::$mode, &[$(Kind::$check),*]);
            let mut settings = insta::Settings::clone_current();
            settings.set_description($source);
            settings.set_omit_expression(true);
            settings.set_prepend_module_to_snapshot(false);
            settings.bind(|| insta::assert_snapshot!(stringify!($test), change));
        }
    )*};
}

snapshots! {
    import: "import", Plain, [],
        "kernel void k(device half* a, uint i [[thread_position_in_grid]]) { if (i < 9) a[i] = simd_sum(i); }";
    origins: "origins", Plain, [],
        "kernel void k(device int* a) { for (device int* p = a; *p; p++) *p = 0; }";
    ranges: "ranges", Plain, [OutOfBounds],
        "struct S { int x[4], y[4]; };
        kernel void k(device S& s, uint i [[thread_position_in_grid]]) { s.x[i] = s.y[i % 4]; }";
    dead: "dead", Plain, [],
        "kernel void k(device int* a) { a[1] = a[0]; }";
    coalesce: "coalesce", Plain, [],
        "kernel void k(device int2* a) { a[1] = a[0]; }";
    private: "private", Plain, [],
        "kernel void k(device int* a) { short x[3]; int y[2]; x[a[0]] = 1; y[a[1]] = 2; }";
    atomics: "atomics", Plain, [],
        "kernel void k(device atomic_uint* a) {
            atomic_store_explicit(a, 0, memory_order_relaxed);
            atomic_fetch_add_explicit(a, 1, memory_order_relaxed);
        }";
    race_free_loads: "race-free loads", Detect, [],
        "kernel void k(threadgroup int* t, device int* a) {
            t[0] = t[1];
            threadgroup_barrier(mem_flags::mem_threadgroup);
            *a = t[2];
        }";
    stalls: "stalls", Detect, [Hang],
        "kernel void k(device atomic_uint* a) { while (!atomic_load_explicit(a, memory_order_relaxed)); }";
    exits: "exits", Detect, [BarrierDivergence],
        "kernel void k(device int* a, uint i [[thread_position_in_grid]]) {
            if (i > 9) return;
            threadgroup_barrier(mem_flags::mem_none);
            *a = 1;
        }";
    iterations: "iterations", Detect, [BarrierDivergence],
        "kernel void k(constant uint& n, uint i [[thread_position_in_grid]]) {
            for (uint j = 0; j < n; j++) if (j == i) threadgroup_barrier(mem_flags::mem_none);
        }";
    stored_nans: "stored NaNs", Detect, [Uninitialized],
        "kernel void k(device float* a) { a[0] /= a[1]; a[2] = a[3]; }";
    checks: "checks", Plain, [OutOfBounds],
        "struct S { int x[4], y; };
        kernel void k(device S& s, uint i [[thread_position_in_grid]]) { s.x[i] = 1; }";
    guards: "guards", Detect, [IntegerOverflow, InactiveLane],
        "kernel void k(device int* a) { *a = simd_shuffle(*a * 3, 1); }";
    blocks: "blocks", Trace, [],
        "kernel void k(device int* a) {
            a[0] = 1;
            a[1] = 2;
        }";
    taints_in_registers: "taints", Detect, [Uninitialized],
        "kernel void k(device int* a) { int x; if (a[0]) x = a[1]; a[2] = x; }";
    taints_in_memory: "taints", Taint, [Uninitialized],
        "kernel void k(device uint* a) { *a /= 3; }";
    taints_of_nans: "taints", TaintNans, [Uninitialized],
        "kernel void k(device float* a) { *a *= *a; }";
    drop_markers: "drop markers", Plain, [],
        "kernel void k(device int* a) { *a = 1; threadgroup_barrier(mem_flags::mem_device); }";
}

#[test]
fn only_a_counter_that_feeds_a_loop_is_a_work_queue() {
    let take = "atomic_fetch_add_explicit(next, 1, memory_order_relaxed)";
    let shared = "threadgroup uint i; for (;;) { if (t == 0) i = TAKE; BARRIER; if (i >= 99) break; a[i * 64 + t] = 1; BARRIER; }";
    for (body, takes_work) in [
        ("for (uint i; (i = TAKE) < 99;) a[i] = 1;", true),
        (shared, true),
        ("for (uint i = t; i < 99; i += 32) a[TAKE] = i;", false),
        ("while (TAKE != 0) a[t] = 1;", false),
    ] {
        let body = body.replace("TAKE", take).replace("BARRIER", "threadgroup_barrier(mem_flags::mem_threadgroup)");
        let head = "kernel void k(device atomic_uint* next, device int* a, uint t [[thread_index_in_threadgroup]])";
        let (_, program) = history(&format!("{head} {{ {body} }}"), Mode::Plain, &[]).pop().unwrap();
        assert_eq!(program.to_string().contains("takes work"), takes_work, "{program}");
    }
}
