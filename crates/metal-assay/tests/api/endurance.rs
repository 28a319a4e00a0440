//! A long run from several threads keeps nothing but the record of each dispatch.

use std::thread;

use metal_assay::{CompileOptions, ComputePipelineState, Device, DispatchRecord, Options, Result};

const THREADS: usize = 4;
/// A power of two, so that the list of records grows by just what it needs.
const DISPATCHES: usize = 1 << 17;
/// For pools that are not yet full.
const SLACK: usize = 1 << 20;

/// Resident memory would also count what the allocator holds on to, such as each list that the records outgrew.
fn allocated_bytes() -> usize {
    // SAFETY: the call has no preconditions.
    let heap = unsafe { libc::mallinfo() };
    heap.uordblks as usize + heap.hblkhd as usize
}

/// Each dispatch has a new input, and one in 100 overruns it.
fn work(device: &Device, pipeline: &ComputePipelineState, count: usize) -> Result<()> {
    let (queue, total) = (device.make_command_queue(), device.make_buffer(4 * 65)?);
    for round in 0..count {
        let is_faulty = round % 100 == 0;
        let commands = queue.make_command_buffer();
        let encoder = commands.make_compute_command_encoder();
        encoder.set_compute_pipeline_state(pipeline);
        encoder.set_buffer(&total, 0, 0);
        encoder.set_buffer(&device.make_buffer_with_data(&[3; 64])?, 0, 1);
        encoder.dispatch_threads(64 + usize::from(is_faulty), 32);
        encoder.end_encoding();
        commands.commit()?;
        assert_eq!(commands.wait_until_completed().is_err(), is_faulty);
    }
    assert_eq!(total.to_vec::<u32>()[..64], [3 * count as u32; 64]);
    Ok(())
}

#[test]
#[ignore = "it measures the whole process, so `make test-endurance` runs it alone"]
fn memory_stays_flat() -> Result<()> {
    let source = "kernel void add(device uint* total, const device uint* x, uint i [[thread_position_in_grid]]) {
        total[i] += x[i];
    }";
    let device = Device::new(Options::default())?;
    let function = device.make_library(source, &CompileOptions::default())?.make_function("add")?;
    let pipeline = device.make_compute_pipeline_state(&function)?;
    let round = || {
        thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| work(&device, &pipeline, DISPATCHES / THREADS).unwrap());
            }
        });
        allocated_bytes()
    };
    // The first round compiles, and fills the pools.
    let [before, after] = [round(), round()];
    let (growth, records) = (after.saturating_sub(before), DISPATCHES * size_of::<DispatchRecord>());
    println!("{DISPATCHES} dispatches added {growth} bytes to {before}; their records take {records}");
    assert!(growth < records + SLACK);
    assert_eq!(device.report().dispatches.len(), 2 * DISPATCHES);
    Ok(())
}
