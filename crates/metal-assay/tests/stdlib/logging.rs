//! `os_log` from a kernel.

use crate::harness::Gpu;

#[test]
fn scalars_and_vectors_are_printed() {
    let gpu = Gpu::new(
        r#"constant os_log own("assay", "test");
        kernel void talk(uint i [[thread_position_in_grid]]) {
            if (i != 2) return;
            os_log_default.log("thread %u of %d: %.2f", i, short(-3), half(0.5) * i);
            own.log_error("%v2hld and %lu", int2(i, -1), ULONG_MAX);
        }"#,
    );
    gpu.kernel("talk").threads(4, 4);
    assert_eq!(gpu.device.take_log(), ["thread 2 of -3: 1.00", "2,-1 and 18446744073709551615"]);
}
