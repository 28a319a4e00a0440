//! Sources that name AIR's functions by `asm` labels, as they do for asynchronous copies.

use metal_assay::{Error, Kind};

use crate::harness::{Gpu, assert_clean, assert_same};

const COPIES: &str = r#"struct Event;
thread Event* copy(ulong, ulong, threadgroup void*, const device void*, ulong) __asm("air.simdgroup_async_copy_1d.p3i8.p1i8");
thread Event* copy(ulong, ulong, device void*, const threadgroup void*, ulong) __asm("air.simdgroup_async_copy_1d.p1i8.p3i8");
thread Event* copy(ulong, ulong, threadgroup void*, ulong, ulong, ulong2, const device void*, ulong, ulong, ulong2, long2, int)
    __asm("air.simdgroup_async_copy_2d.p3i8.p1i8");
void wait(int, thread Event**) __asm("air.wait_simdgroup_events");
#line 1
"#;

#[test]
fn a_label_gives_a_declaration_the_meaning_of_its_function() {
    let gpu = Gpu::new(
        r#"int3 larger(int3, int3) __asm("air.max.s.v3i32");
        uint zeros(uint, bool) __asm__("air.clz.i32");
        float absent(float) __asm("air.absent.f32");
        kernel void k(device int3* v) { v[0] = larger(v[0], v[1]) + int(zeros(0xffff, false)); }
        kernel void other(device float* x) { *x = absent(*x); }"#,
    );
    let values = gpu.buffer(&[1, -2, 3, 0, -4, 5, 2, 0]);
    gpu.kernel("k").buffer(&values).threads(1, 1);
    assert_eq!(values.to_vec::<i32>()[..3], [17, 21, 19]);
    let error = gpu.library.make_function("other").unwrap_err();
    assert!(
        matches!(&error, Error::Unsupported { position: Some(at), feature } if at.line == 5 && feature.contains("air.absent"))
    );
}

#[test]
fn a_tile_is_padded_with_zeros_or_its_edge() {
    let gpu = Gpu::new(&format!(
        "{COPIES}kernel void k(device ushort* in, device ushort* out, constant int& mode, uint group [[simdgroup_index_in_threadgroup]]) {{
            threadgroup ushort tile[8 * 6];
            if (group == 0) {{
                thread Event* event = copy(2, 2, tile, 8, 1, ulong2(8, 6), in, 10, 1, ulong2(5, 3), long2(0), mode);
                wait(1, &event);
            }}
            threadgroup_barrier(mem_flags::mem_threadgroup);
            if (group == 1) copy(2, 2, out, tile, 48);
        }}"
    ));
    let (input, out) = (Vec::from_iter(1..=25u16), gpu.zeros::<u16>(48));
    for clamps in [false, true] {
        gpu.kernel("k").input(&input).buffer(&out).value(i32::from(clamps)).threads(64, 64);
        let element =
            |(y, x): (usize, usize)| if clamps || x < 5 && y < 3 { input[y.min(2) * 10 + x.min(4)] } else { 0 };
        assert_same("the tile", &out.to_vec::<u16>(), (0..48).map(|at| element((at / 8, at % 8))));
    }
    let findings = gpu.kernel("k").input(&input[..24]).buffer(&out).value(0).findings(64, 64);
    assert_eq!(findings[0].kind, Kind::OutOfBounds);
}

#[test]
fn reading_a_target_before_the_wait_is_reported_at_the_copy() {
    // Two copies are in flight, from one call in a loop.
    let source = |awaited: &str| {
        format!(
            "{COPIES}kernel void k(device float* in, device float* out, uint i [[thread_position_in_grid]]) {{
                threadgroup float tiles[2][32];
                thread Event* events[2];
                for (int pass = 0; pass <= 12; ++pass) {{
                    if (pass < 12) events[pass % 2] = copy(4, 4, tiles[pass % 2], in + pass * 32, 32);
                    if (pass == 0) continue;
                    {awaited};
                    threadgroup_barrier(mem_flags::mem_threadgroup);
                    out[i] += tiles[1 - pass % 2][31 - i];
                    threadgroup_barrier(mem_flags::mem_threadgroup);
                }}
            }}"
        )
    };
    let input = Vec::from_iter((0..12 * 32).map(|i| i as f32));
    let gpu = Gpu::new(&source("wait(1, &events[1 - pass % 2])"));
    let out = gpu.zeros::<f32>(32);
    gpu.kernel("k").input(&input).buffer(&out).threads(32, 32);
    assert_same("the sums", &out.to_vec::<f32>(), (0..32).map(|i| input.chunks(32).map(|row| row[31 - i]).sum()));
    for wrong in ["", "wait(1, &events[pass % 2])"] {
        let findings = Gpu::new(&source(wrong)).kernel("k").input(&input).input(&[0f32; 32]).findings(32, 32);
        let early = findings.iter().find(|finding| finding.message.contains("asynchronous copy")).unwrap();
        assert_eq!((early.kind, early.is_error(), early.position().unwrap().line), (Kind::Uninitialized, true, 5));
    }
}

#[test]
fn a_target_in_device_memory_is_unwritten_until_the_wait_or_the_end() {
    let source = |awaited: &str, stored: &str| {
        format!(
            "{COPIES}kernel void k(device uint* far, device uint* out, uint i [[thread_position_in_grid]]) {{
                threadgroup uint tile[32];
                if (i >= 32) return;
                tile[i] = i;
                threadgroup_barrier(mem_flags::mem_threadgroup);
                thread Event* event = copy(4, 4, far, tile, 32);
                {awaited};
                simdgroup_barrier(mem_flags::mem_device);
                out[i] = {stored};
            }}"
        )
    };
    for (awaited, stored) in [("wait(1, &event)", "far[31 - i]"), ("", "31 - i")] {
        let gpu = Gpu::new(&source(awaited, stored));
        let (far, out) = (gpu.zeros::<u32>(32), gpu.zeros::<u32>(32));
        // Threads that return early are only a warning.
        assert!(!gpu.kernel("k").buffer(&far).buffer(&out).findings(64, 64).iter().any(|it| it.is_error()));
        assert_same("the target", &far.to_vec::<u32>(), 0..32);
        assert_same("the output", &out.to_vec::<u32>(), (0..32).rev());
        assert_clean(&gpu.kernel("k").input(&[0u32; 32]).buffer(&far).findings(32, 32));
    }
    let gpu = Gpu::new(&source("", "far[31 - i]"));
    let findings = gpu.kernel("k").input(&[0u32; 32]).input(&[0u32; 32]).findings(32, 32);
    assert!(findings.iter().any(|it| it.kind == Kind::Uninitialized && it.buffer.as_deref() == Some("far")));
}
