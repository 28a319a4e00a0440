//! Runs one kernel twice: with a grid that overruns its buffers, and with the right one.

use metal_assay::{CompileOptions, Device, Error};

const SOURCE: &str = "
#include <metal_stdlib>
using namespace metal;

kernel void saxpy(device const float* x [[buffer(0)]],
                  device float* y [[buffer(1)]],
                  constant float& a [[buffer(2)]],
                  uint i [[thread_position_in_grid]]) {
    y[i] = a * x[i] + y[i];
}";

const COUNT: usize = 1000;

fn saxpy(device: &Device, threads: usize) -> Result<Vec<f32>, Error> {
    let library = device.make_library(SOURCE, &CompileOptions::default())?;
    let pipeline = device.make_compute_pipeline_state(&library.make_function("saxpy")?)?;
    let x = device.make_buffer_with_data(&[2.0f32; COUNT])?;
    let y = device.make_buffer_with_data(&[1.0f32; COUNT])?;

    let commands = device.make_command_queue().make_command_buffer();
    let encoder = commands.make_compute_command_encoder();
    encoder.set_compute_pipeline_state(&pipeline);
    encoder.set_buffer(&x, 0, 0);
    encoder.set_buffer(&y, 0, 1);
    encoder.set_bytes(&[3.0f32], 2);
    encoder.dispatch_threads(threads, 256);
    encoder.end_encoding();
    commands.commit()?;
    commands.wait_until_completed()?;
    Ok(y.to_vec())
}

fn main() -> Result<(), Error> {
    for threads in [1024, COUNT] {
        let device = Device::system_default()?;
        match saxpy(&device, threads) {
            Ok(y) => println!("{threads} threads: y[{}] = {}", COUNT - 1, y[COUNT - 1]),
            Err(Error::Findings(_)) => println!("{threads} threads:\n{}", device.report().to_human(false)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
