//! What only the CUDA engine does: queueing, moving memory, undoing. The other tests run on it with `ASSAY_ENGINE`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use metal_assay::EngineKind::{self, Cpu, Cuda};
use metal_assay::{
    Buffer, ComputeCommandEncoder, ComputePipelineState, DispatchType, Error, Finding, Kind, Options, StorageMode,
};

use crate::harness::{Gpu, assert_clean, assert_same, positions};

const KERNELS: &str = "
    #define THREAD uint i [[thread_position_in_grid]]
    kernel void add(device uint* data, THREAD) { data[i] += i; }
    kernel void clash(device uint* data, THREAD) { data[i] += 1; data[0] = i; }
    kernel void sparse(device uint* data, THREAD) { data[i * 2] = i + 1; }
    kernel void others(device uint* data, THREAD) { data[i * 2 + 1] = 7; }
    kernel void overrun(device uint* data, THREAD) { data[i + 5] = i; }
    kernel void endless(device uint* data, THREAD) { for (uint n = 1; n != 0; n += 2) data[i] = n; }
    kernel void discard(device uint* data, THREAD, uint l [[thread_index_in_threadgroup]]) {
        threadgroup uint tile[256];
        if (l < 100) tile[l] = i;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        uint loaded = tile[255 - l];
        data[i] += select(0u, loaded, 255 - l < 100);
    }
    kernel void sieve(device uint* data, THREAD) { for (uint p = i + 2, j = p * p; j < (1 << 20); j += p) data[j] = 1; }
    kernel void lockstep(device uint* data, THREAD, uint l [[thread_index_in_threadgroup]]) {
        threadgroup uint tile[256];
        volatile threadgroup uint* sums = tile;
        sums[l] = data[i];
        for (uint step = 16; step > 0; step /= 2) if (l % 32 < step) sums[l] += sums[l + step];
        data[i] = sums[l & ~31];
    }
    kernel void far_apart(device uint* data, uint group [[threadgroup_position_in_grid]], uint l [[thread_index_in_threadgroup]]) {
        if (l == 0 && group % ((1 << 22) - 1) == 0) data[0] = group;
    }
    kernel void waits(device atomic_uint* data, THREAD) {
        if (i == 0) atomic_store_explicit(data, 1, memory_order_relaxed);
        if (i == 1 << 19) while (atomic_load_explicit(data, memory_order_relaxed) == 0) {}
    }
    kernel void retries(device atomic_uint* data, THREAD) {
        uint seen = 0;
        while (!atomic_compare_exchange_weak_explicit(data + i % 4096, &seen, seen + 3, memory_order_relaxed, memory_order_relaxed)) {}
    }
    kernel void doubles(device int* data, THREAD) { data[i] += data[i]; }
    kernel void strided(device uint* data, constant uint& stride [[buffer(1)]], THREAD) { data[i * stride] = i; }
    kernel void place(device uint* data, uint3 at [[thread_position_in_grid]], uint3 size [[threads_per_grid]]) {
        data[(at.z * size.y + at.y) * size.x + at.x] = at.x + 7 * at.y + 11 * at.z;
    }";

const LEVELS: [&str; 3] = ["none", "bounds", "default"];

fn gpu(checks: &str) -> Gpu {
    let timeout = Some(Duration::from_secs(1));
    Gpu::with_options(Options { engine: Cuda, checks: checks.parse().unwrap(), timeout, ..Options::default() }, KERNELS)
}

fn pipeline(gpu: &Gpu, name: &str) -> ComputePipelineState {
    gpu.device.make_compute_pipeline_state(&gpu.library.make_function(name).unwrap()).unwrap()
}

fn encode(gpu: &Gpu, encoder: &ComputeCommandEncoder, kernels: &[&str], data: &Buffer, threads: usize) {
    let mut pipelines = std::collections::HashMap::new();
    encoder.set_buffer(data, 0, 0);
    for &name in kernels {
        encoder.set_compute_pipeline_state(pipelines.entry(name).or_insert_with(|| pipeline(gpu, name)));
        encoder.dispatch_threads(threads, 256);
    }
}

fn run(gpu: &Gpu, kernels: &[&str], data: &Buffer, threads: usize) -> Vec<Finding> {
    gpu.submit(|encoder| encode(gpu, encoder, kernels, data, threads))
}

fn engines(gpu: &Gpu) -> Vec<EngineKind> {
    gpu.device.report().dispatches.iter().map(|dispatch| dispatch.engine).collect()
}

fn kinds(findings: &[Finding]) -> Vec<Kind> {
    findings.iter().map(|finding| finding.kind).collect()
}

#[test]
#[ignore = "make gpu-bundle"]
fn the_host_and_many_queued_dispatches_see_each_others_writes() {
    for gpu in LEVELS.map(gpu) {
        let data = gpu.zeros::<u32>(10_000);
        assert_clean(&run(&gpu, &["add"; 600], &data, 10_000));
        // More runs of bytes than are copied one by one.
        (0..50).for_each(|i| data.write(i * 400, &[1u32]).unwrap());
        assert_eq!(data.read::<u32>(36..44).unwrap(), [9 * 600, 10 * 600]);
        assert_clean(&run(&gpu, &["add"], &data, 10_000));
        let before = |i| if i % 100 == 0 && i < 5000 { 1 } else { 600 * i };
        assert_same("data", &data.to_vec(), (0..10_000u32).map(|i| before(i) + i));
        assert_eq!(engines(&gpu), [Cuda; 601]);
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_raw_pointer_stays_current_both_ways() {
    for gpu in LEVELS.map(gpu) {
        let data = gpu.zeros::<u32>(4096);
        assert_clean(&run(&gpu, &["add"], &data, 4096));
        let words = data.as_ptr().unwrap().cast::<u32>();
        // SAFETY: the buffer has these words, and no work is running.
        unsafe { words.add(3).write(words.add(9).read()) };
        assert_clean(&run(&gpu, &["add"], &data, 4096));
        // SAFETY: as above.
        assert_eq!(unsafe { [3, 4].map(|i| words.add(i).read()) }, [9 + 3, 4 + 4]);
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn blits_copy_and_fill_what_is_on_the_gpu() {
    for gpu in LEVELS.map(gpu) {
        let (private, out) =
            (gpu.device.make_buffer_with_options(8192, StorageMode::Private).unwrap(), gpu.buffer(&[5u32; 2048]));
        assert_clean(&run(&gpu, &["place"], &private, 2048));
        let commands = gpu.device.make_command_queue().make_command_buffer();
        let blit = commands.make_blit_command_encoder();
        blit.fill(&private, 0..400, 1);
        blit.copy(&private, 0, &out, 16, 8000);
        blit.end_encoding();
        commands.commit().and_then(|()| commands.wait_until_completed()).unwrap();
        assert_clean(&run(&gpu, &["add"], &out, 2048));
        let copied = |i| match i {
            4..104 => 0x0101_0101,
            104..2004 => i - 4,
            _ => 5,
        };
        assert_same("out", &out.to_vec(), (0..2048u32).map(|i| copied(i) + i));
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_race_in_a_queue_is_undone_and_runs_once_on_the_cpu() {
    let (gpu, count) = (gpu("default"), 1 << 16);
    let data = gpu.zeros::<u32>(count);
    assert_eq!(kinds(&run(&gpu, &["add", "add", "clash", "add"], &data, count)).first(), Some(&Kind::DataRace));
    assert_same("data", &data.to_vec()[1..], (1..count as u32).map(|i| 3 * i + 1));
    assert_eq!(engines(&gpu), [Cuda, Cuda, Cpu, Cuda]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn garbage_that_is_discarded_stays_on_the_gpu() {
    let gpu = gpu("default");
    let data = gpu.zeros::<u32>(4096);
    assert_clean(&run(&gpu, &["add", "discard", "discard"], &data, 4096));
    let loaded = |i: u32| if 255 - i % 256 < 100 { i / 256 * 256 + 255 - i % 256 } else { 0 };
    assert_same("data", &data.to_vec(), (0..4096).map(|i| i + 2 * loaded(i)));
    assert_eq!(engines(&gpu), [Cuda; 3]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn unwritten_bytes_are_followed_from_one_dispatch_to_the_next() {
    let gpu = gpu("default");
    let data = gpu.zeros::<u32>(4096);
    data.mark_uninitialized();
    assert_clean(&run(&gpu, &["sparse", "others", "add"], &data, 2048));
    assert_eq!(engines(&gpu), [Cuda; 3]);
    data.mark_uninitialized();
    assert_eq!(kinds(&run(&gpu, &["sparse", "add"], &data, 2048)), [Kind::Uninitialized]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn the_gpu_explains_an_overrun_by_itself() {
    for gpu in ["bounds", "default"].map(gpu) {
        let count = 1 << 24;
        let data = gpu.zeros::<u32>(count);
        let [finding] = &run(&gpu, &["overrun"], &data, count)[..] else { panic!("one finding") };
        assert_eq!((finding.kind, finding.count), (Kind::OutOfBounds, 5));
        assert!(finding.locations[0].label.contains(&(count - 5).to_string()), "{finding:?}");
        assert_same("data", &data.to_vec()[5..], 0..count as u32 - 5);
        assert_eq!(engines(&gpu), [Cuda]);
    }
}

/// The pages that are touched in part outnumber the planes that one sweep can fill.
#[test]
#[ignore = "make gpu-bundle"]
fn footprints_are_exact_on_many_pages() {
    let (gpu, count) = (gpu("default"), 20 << 20);
    let data = gpu.zeros::<u32>(2 * count);
    let concurrently = |kernels: &[&str]| {
        let commands = gpu.device.make_command_queue().make_command_buffer();
        let encoder = commands.make_compute_command_encoder_with_dispatch_type(DispatchType::Concurrent);
        encode(&gpu, &encoder, kernels, &data, count);
        encoder.end_encoding();
        commands.commit().and_then(|()| commands.wait_until_completed())
    };
    concurrently(&["sparse", "others"]).unwrap();
    assert_same("data", &data.to_vec(), (0..count as u32).flat_map(|i| [i + 1, 7]));
    assert!(matches!(concurrently(&["sparse", "add"]), Err(Error::Findings(found)) if kinds(&found) == [Kind::Hazard]));
    assert_eq!(engines(&gpu), [Cuda; 4]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_kernel_ends_itself_at_the_timeout_and_the_gpu_goes_on() {
    for gpu in LEVELS.map(gpu) {
        let data = gpu.zeros::<u32>(1 << 22);
        assert_eq!(kinds(&run(&gpu, &["endless", "endless", "place"], &data, 1 << 22)), [Kind::Hang]);
        assert_same("data", &data.to_vec(), 0..1u32 << 22);
        assert_eq!(engines(&gpu), [Cuda; 2]);
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn an_interrupt_ends_a_kernel_that_has_no_timeout() {
    static STOP: AtomicBool = AtomicBool::new(false);
    let gpu = Gpu::with_options(Options { engine: Cuda, timeout: None, ..Options::default() }, KERNELS);
    let (data, commands) = (gpu.zeros::<u32>(256), gpu.device.make_command_queue().make_command_buffer());
    let encoder = commands.make_compute_command_encoder();
    encode(&gpu, &encoder, &["endless"], &data, 256);
    encoder.end_encoding();
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_secs(3));
        STOP.store(true, Relaxed);
    });
    let (result, _) =
        metal_assay::watch(Some(&STOP), || commands.commit().and_then(|()| commands.wait_until_completed()));
    assert!(matches!(result, Err(Error::Interrupted)), "{result:?}");
}

#[test]
#[ignore = "make gpu-bundle"]
fn grids_beyond_the_limits_of_cuda_are_folded() {
    for (threads, threadgroup) in
        [([3, 70_001, 2], [2, 1, 2]), ([32, 1, 66_000], [32, 1, 1]), ([1, 2, 256], [1, 1, 128])]
    {
        let gpu = gpu("default");
        let data = gpu.zeros::<u32>(threads.iter().product());
        gpu.kernel("place").buffer(&data).threads(threads, threadgroup);
        assert_same("data", &data.to_vec(), positions(threads.map(|n| n as u32)).map(|[x, y, z]| x + 7 * y + 11 * z));
        assert_eq!(engines(&gpu), [Cuda]);
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn harmless_races_stay_on_the_gpu_and_get_the_warnings_of_the_cpu() {
    for (kernel, threads, count) in [("sieve", 1024, 1 << 20), ("lockstep", 1 << 21, 1 << 21)] {
        let [(wanted, expected, _), (found, values, engines)] = [Cpu, Cuda].map(|engine| {
            let gpu = Gpu::with_options(Options { engine, ..Options::default() }, KERNELS);
            let data = gpu.buffer(&Vec::from_iter(0..count as u32));
            let summary = |it: &Finding| (it.kind, it.severity, it.message.clone(), it.count);
            (
                Vec::from_iter(run(&gpu, &[kernel], &data, threads).iter().map(summary)),
                data.to_vec::<u32>(),
                engines(&gpu),
            )
        });
        assert!(wanted.iter().any(|found| found.0 == Kind::DataRace), "{kernel}");
        assert_eq!((found, engines), (wanted, vec![Cuda]), "{kernel}");
        assert_same(kernel, &values, expected);
    }
}

#[test]
#[ignore = "make gpu-bundle"]
fn threadgroups_are_told_apart_however_many_they_are() {
    let gpu = gpu("default");
    let data = gpu.zeros::<u32>(1);
    let findings = gpu.submit(|encoder| {
        encode(&gpu, encoder, &["far_apart"], &data, 1);
        encoder.dispatch_threadgroups(1 << 22, 1);
    });
    assert_eq!(kinds(&findings), [Kind::DataRace]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_wait_that_happens_to_end_is_found_and_a_retry_is_none() {
    let gpu = gpu("default");
    assert_eq!(kinds(&run(&gpu, &["waits"], &gpu.zeros::<u32>(1), 1 << 20)), [Kind::Hang]);
    let data = gpu.zeros::<u32>(4096);
    assert_clean(&run(&gpu, &["retries"], &data, 1 << 17));
    assert_same("data", &data.to_vec(), [3u32 * 32; 4096]);
    assert_eq!(engines(&gpu), [Cpu, Cuda]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_repeated_dispatch_still_has_its_values_checked_and_can_be_undone() {
    let (gpu, count) = (gpu("default"), 1 << 16);
    let data = gpu.zeros::<i32>(count);
    data.write(4 * 5000, &[1i32 << 27, 1]).unwrap();
    let doubles = pipeline(&gpu, "doubles");
    let double = |encoder: &ComputeCommandEncoder| {
        encoder.set_compute_pipeline_state(&doubles);
        encoder.set_buffer(&data, 0, 0);
        encoder.dispatch_threads(count, 256);
    };
    (0..3).for_each(|_| assert_clean(&gpu.submit(double)));
    assert_eq!(kinds(&gpu.submit(double)), [Kind::IntegerOverflow]);
    assert_eq!(data.to_vec::<i32>()[5000..5002], [i32::MIN, 16]);
    assert_eq!(engines(&gpu), [Cuda, Cuda, Cuda, Cpu]);
}

#[test]
#[ignore = "make gpu-bundle"]
fn a_dispatch_is_no_repeat_once_its_addresses_have_another_input() {
    // The host changes the stride to 0, or a dispatch of the same queue does.
    for is_queued in [false, true] {
        let (gpu, count) = (gpu("default"), 1 << 16);
        let (data, stride) = (gpu.zeros::<u32>(count), gpu.buffer(&[1u32]));
        let [strided, place] = ["strided", "place"].map(|name| pipeline(&gpu, name));
        let scatter = |encoder: &ComputeCommandEncoder| {
            encoder.set_compute_pipeline_state(&strided);
            encoder.set_buffer(&data, 0, 0);
            encoder.set_buffer(&stride, 0, 1);
            encoder.dispatch_threads(count, 256);
        };
        (0..2).for_each(|_| assert_clean(&gpu.submit(scatter)));
        let findings = gpu.submit(|encoder| {
            if is_queued {
                encoder.set_compute_pipeline_state(&place);
                encoder.set_buffer(&stride, 0, 0);
                encoder.dispatch_threads(1, 1);
            } else {
                stride.write(0, &[0u32]).unwrap();
            }
            scatter(encoder);
        });
        assert!(kinds(&findings).contains(&Kind::DataRace), "{findings:?}");
    }
}
