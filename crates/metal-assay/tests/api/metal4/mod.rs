//! The command API of Metal 4. Each fault comes with the twin that has only its cure.

mod calls;
mod memory;
mod stages;
mod tensors;

use std::cell::Cell;
use std::ops::Deref;
use std::time::Duration;

use metal_assay::{
    Buffer, ComputePipelineState, Kind, Metal4ArgumentTable, Metal4ArgumentTableDescriptor, Metal4CommandAllocator,
    Metal4CommandBuffer, Metal4CommandQueue, Metal4ComputeCommandEncoder as Encoder, ResidencySet, Resource,
    SharedEvent,
};

use crate::support::Gpu;

const COUNT: usize = 64;
const NEXT: &str = "
kernel void next(device const uint* in, device uint* out, uint i [[thread_position_in_grid]]) { out[i] = in[i] + 1; }";

/// A queue with all that it takes to run a kernel.
struct Host {
    gpu: Gpu,
    queue: Metal4CommandQueue,
    allocator: Metal4CommandAllocator,
    commands: Metal4CommandBuffer,
    table: Metal4ArgumentTable,
    /// The queue has it.
    set: ResidencySet,
    event: SharedEvent,
    signals: Cell<u64>,
    next: ComputePipelineState,
}

impl Deref for Host {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        &self.gpu
    }
}

impl Host {
    fn new() -> Self {
        let gpu = Gpu::with(&[("device", "m5")]);
        let (queue, set) = (gpu.make_metal4_command_queue().unwrap(), gpu.make_residency_set().unwrap());
        queue.add_residency_set(&set);
        Self {
            allocator: gpu.make_command_allocator().unwrap(),
            commands: gpu.make_command_buffer().unwrap(),
            table: gpu.make_argument_table(&slots(4)).unwrap(),
            event: gpu.make_shared_event(),
            signals: Cell::new(0),
            next: gpu.pipeline(NEXT),
            queue,
            set,
            gpu,
        }
    }

    fn resident<T: Resource>(&self, resource: T) -> T {
        self.set.add_allocation(&resource);
        self.set.commit();
        resource
    }

    fn buffers<const N: usize>(&self, labels: [&str; N]) -> [Buffer; N] {
        labels.map(|label| self.resident(self.words(label, COUNT)))
    }

    /// Dispatches a pipeline with what the table has.
    fn dispatch(&self, encoder: &Encoder, pipeline: &ComputePipelineState) {
        encoder.set_compute_pipeline_state(pipeline);
        encoder.set_argument_table(Some(&self.table));
        encoder.dispatch_threads(COUNT, 32);
    }

    /// Makes each number of `to` one more than that of `from`.
    fn step(&self, encoder: &Encoder, from: &Buffer, to: &Buffer) {
        self.table.set_address(from.gpu_address(), 0);
        self.table.set_address(to.gpu_address(), 1);
        self.dispatch(encoder, &self.next);
    }

    fn encoder(&self, encode: impl FnOnce(&Encoder)) {
        let encoder = self.commands.make_compute_command_encoder();
        encode(&encoder);
        encoder.end_encoding();
    }

    /// Encodes a command buffer of one encoder.
    fn record(&self, encode: impl FnOnce(&Encoder)) {
        self.commands.begin_command_buffer(&self.allocator);
        self.encoder(encode);
        self.commands.end_command_buffer();
    }

    fn commit(&self) {
        self.queue.commit(std::slice::from_ref(&self.commands)).unwrap();
    }

    fn wait(&self) {
        self.signals.set(self.signals.get() + 1);
        self.queue.signal_event(&self.event, self.signals.get()).unwrap();
        assert!(self.event.wait_until_signaled_value(self.signals.get(), Duration::MAX).unwrap());
    }

    fn run(&self, encode: impl FnOnce(&Encoder)) {
        self.record(encode);
        self.commit();
        self.wait();
    }
}

fn slots(count: usize) -> Metal4ArgumentTableDescriptor {
    Metal4ArgumentTableDescriptor {
        max_buffer_bind_count: count,
        max_texture_bind_count: count,
        max_sampler_state_bind_count: count,
        initialize_bindings: false,
    }
}

/// The program has just this finding, and none if it is told to be right.
#[track_caller]
fn twins(kind: Kind, phrases: &[&str], program: impl Fn(&Host, bool)) {
    let (faulty, fixed) = (Host::new(), Host::new());
    program(&faulty, false);
    faulty.only(kind, phrases);
    program(&fixed, true);
    fixed.assert_clean();
}
