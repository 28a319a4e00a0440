//! A workload on PoCL, which checks nothing, or on Oclgrind.

use std::ptr;

use anyhow::{Context as _, Error, Result, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::Runner;
use crate::workload::{Words, Workload};

/// Set to 1, these hold old and new versions of PoCL to one thread.
pub const THREAD_LIMITS: [&str; 2] = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"];

/// The names of the platforms.
pub const POCL: &str = "Portable Computing Language";
pub const OCLGRIND: &str = "Oclgrind";

/// What `oclgrind --data-races --uninitialized --num-threads 1` sets, for a program that uses OpenCL's loader.
pub const OCLGRIND_SETTINGS: [(&str, &str); 4] = [
    ("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
    ("OCLGRIND_DATA_RACES", "1"),
    ("OCLGRIND_UNINITIALIZED", "1"),
    ("OCLGRIND_NUM_THREADS", "1"),
];

/// The CPU device of a platform.
pub fn device(name: &str) -> Result<Device> {
    let mut platforms = get_platforms().unwrap_or_default().into_iter();
    let platform = platforms.find(|platform| platform.name().is_ok_and(|own| own == name));
    let platform = platform.with_context(|| format!("{name} is not installed; `make bench` installs it"))?;
    let device = Device::new(*platform.get_devices(CL_DEVICE_TYPE_CPU)?.first().context("there is no CPU device")?);
    ensure!(device.max_compute_units()? == 1, "{name} did not keep to one thread");
    Ok(device)
}

pub struct OpenCl<'a> {
    workload: &'a Workload,
    queue: CommandQueue,
    kernel: Kernel,
    buffers: Vec<Buffer<u32>>,
}

impl<'a> OpenCl<'a> {
    pub fn new(workload: &'a Workload, device: &Device) -> Result<Self> {
        let context = Context::from_device(device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        let source = include_str!("../kernels/kernels.cl");
        let program = Program::create_and_build_from_source(&context, source, "").map_err(Error::msg)?;
        let kernel = Kernel::create(&program, workload.kernel)?;
        let mut buffers = vec![];
        for (index, words) in (0..).zip(&workload.buffers) {
            // SAFETY: no host pointer is kept, the write blocks and fits, and this argument is a buffer.
            unsafe {
                let mut buffer = Buffer::create(&context, CL_MEM_READ_WRITE, words.len(), ptr::null_mut())?;
                queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, words, &[])?;
                kernel.set_arg(index, &buffer.get())?;
                buffers.push(buffer);
            }
        }
        for (index, scalar) in (buffers.len() as u32..).zip(&workload.scalars) {
            // SAFETY: this argument is a `uint`.
            unsafe { kernel.set_arg(index, scalar)? };
        }
        Ok(Self { workload, queue, kernel, buffers })
    }
}

impl Runner for OpenCl<'_> {
    fn run(&self) -> Result<()> {
        let (threads, threadgroup) = (self.workload.threads.as_ptr(), self.workload.threadgroup.as_ptr());
        // SAFETY: both sizes have three dimensions, and every workload stays inside its buffers.
        unsafe { self.queue.enqueue_nd_range_kernel(self.kernel.get(), 3, ptr::null(), threads, threadgroup, &[])? };
        Ok(self.queue.finish()?)
    }

    fn contents(&self) -> Result<Vec<Words>> {
        let mut contents = self.workload.buffers.clone();
        for (buffer, words) in self.buffers.iter().zip(&mut contents) {
            // SAFETY: the read blocks, and the lengths are the same.
            unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, words, &[])? };
        }
        Ok(contents)
    }
}
