//! Indirect command buffers: dispatches that are encoded once and executed many times.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use assay_engine::AccessKind;
use assay_report::{Finding, Kind, Position};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::call_site::{bad_call, call_site, misuse};
use crate::execute::EncoderState;
use crate::execute::arguments::Arguments;
use crate::execute::{Bytes, Command, Extent, Launch};
use crate::memory::ordering::{Barrier, Stamp, host_access};
use crate::memory::resource::{Allocation, Blueprint};
use crate::memory::{Context, MemoryAccess};
use crate::{Buffer, ComputePipelineState, HazardTrackingMode, ResourceOptions, Result, Size, StorageMode};

/// The counterpart of `MTLIndirectCommandBufferDescriptor`, for compute commands.
#[derive(Clone, Debug)]
pub struct IndirectCommandBufferDescriptor {
    /// Whether commands take their buffers from the encoder that executes them. By default they do not.
    pub inherit_buffers: bool,
    /// Whether commands take their pipeline from that encoder. By default they do not.
    pub inherit_pipeline_state: bool,
    /// How many buffer indices a command may use. By default, all.
    pub max_kernel_buffer_bind_count: usize,
}

impl Default for IndirectCommandBufferDescriptor {
    fn default() -> Self {
        let max_kernel_buffer_bind_count = <&crate::Profile>::default().limits.buffer_slots;
        Self { inherit_buffers: false, inherit_pipeline_state: false, max_kernel_buffer_bind_count }
    }
}

/// The counterpart of `MTLIndirectCommandBuffer`. Its commands are read when the command buffer runs.
#[derive(Clone)]
pub struct IndirectCommandBuffer(Arc<IndirectState>);

struct IndirectState {
    device: Context,
    descriptor: IndirectCommandBufferDescriptor,
    /// A byte for each command, which stands for it in the search for hazards.
    allocation: Arc<Allocation>,
    commands: Mutex<BTreeMap<usize, Slot>>,
}

/// Which commands to execute.
pub(crate) enum ExecutionRange {
    Direct(Range<usize>),
    /// An `MTLIndirectCommandBufferExecutionRange` in these bytes.
    Indirect(Arc<Allocation>, Range<usize>),
}

impl ExecutionRange {
    #[track_caller]
    pub fn indirect(device: &Context, buffer: &Buffer, offset: usize) -> Result<Self> {
        device.check_owns(&buffer.0.device, "buffer")?;
        let bytes = offset..offset.saturating_add(size_of::<[u32; 2]>());
        if offset.is_multiple_of(align_of::<u32>()) && buffer.0.contains(&bytes) {
            return Ok(Self::Indirect(buffer.0.clone(), bytes));
        }
        let finding =
            misuse(format!("a range of commands cannot be read at offset {offset} of {}", buffer.0.describe()));
        Err(finding.help("it is two 32-bit numbers, at an offset that is a multiple of 4").into())
    }

    pub fn read(&self, access: &MemoryAccess<'_>) -> Range<usize> {
        match self {
            Self::Direct(range) => range.clone(),
            Self::Indirect(allocation, bytes) => {
                let numbers: [u32; 2] = bytemuck::pod_read_unaligned(allocation.bytes(bytes.clone(), access));
                let [location, length] = numbers.map(|number| number as usize);
                location..location + length
            }
        }
    }
}

#[derive(Clone, Default)]
struct Slot {
    pipeline: Option<ComputePipelineState>,
    arguments: Arguments,
    /// The extent, the threads per threadgroup, and the call that gave them.
    dispatch: Option<(Extent, Size, Position)>,
    has_barrier: bool,
    /// The last encoder to execute it, and the call that did.
    execution: Option<(Arc<Stamp>, Position)>,
}

impl IndirectCommandBuffer {
    #[track_caller]
    pub(crate) fn new(
        device: &Context,
        descriptor: &IndirectCommandBufferDescriptor,
        max_command_count: usize,
        hazard_tracking_mode: HazardTrackingMode,
    ) -> Result<Self> {
        if max_command_count == 0 {
            return Err(device.recorded(misuse("an indirect command buffer needs room for at least one command")));
        }
        if let Some(limit) = device.limits().max_indirect_commands.filter(|&limit| max_command_count > limit) {
            let message = format!(
                "an indirect command buffer has at most {limit} commands on this device, not {max_command_count}"
            );
            return Err(device.recorded(misuse(message).help("spread the commands over several")));
        }
        let options = ResourceOptions { storage_mode: StorageMode::Private, hazard_tracking_mode };
        let blueprint = Blueprint { length: max_command_count, is_buffer: true, options };
        let allocation = Allocation::new(device, blueprint, None)?;
        allocation.holds_commands.store(true, Ordering::Relaxed);
        Ok(Self(Arc::new(IndirectState {
            device: device.clone(),
            descriptor: descriptor.clone(),
            allocation,
            commands: Mutex::default(),
        })))
    }

    /// How many commands it has room for.
    pub fn size(&self) -> usize {
        self.0.allocation.length()
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.0.allocation
    }

    /// What stands for a range of its commands, as far as it has them.
    pub(super) fn bytes(&self, range: Range<usize>) -> Bytes {
        Bytes::new(&self.0.allocation, Some(range.start.min(self.size())..range.end.min(self.size())))
    }

    /// The command at `index`, to be filled in.
    #[track_caller]
    pub fn indirect_compute_command_at(&self, index: usize) -> Result<IndirectComputeCommand> {
        self.check_range(&(index..index.saturating_add(1))).map_err(|error| self.0.device.recorded(error))?;
        Ok(IndirectComputeCommand { buffer: self.clone(), index })
    }

    /// Empties a range of commands. Executing an empty command does nothing.
    #[track_caller]
    pub fn reset(&self, range: Range<usize>) -> Result<()> {
        self.check_range(&range).map_err(|error| self.0.device.recorded(error))?;
        let (mut commands, mut is_idle) = (self.0.commands.lock(), true);
        for (&index, slot) in commands.range(range.clone()) {
            is_idle &= self.check_idle(index, slot);
        }
        if is_idle {
            self.check_blits(range.clone());
        }
        commands.retain(|index, _| !range.contains(index));
        Ok(())
    }

    #[track_caller]
    pub(crate) fn check_execution(&self, device: &Context, range: &Range<usize>) -> Result<()> {
        device.check_owns(&self.0.device, "indirect command buffer")?;
        self.check_range(range)
    }

    #[track_caller]
    fn check_range(&self, range: &Range<usize>) -> Result<()> {
        if range.start <= range.end && range.end <= self.size() {
            return Ok(());
        }
        Err(misuse(self.outside(range)).into())
    }

    fn outside(&self, range: &Range<usize>) -> String {
        format!("commands {range:?} are outside an indirect command buffer of {}", self.size())
    }

    /// Reports a change to a command that the GPU may still be executing. Returns whether it is not.
    #[track_caller]
    fn check_idle(&self, index: usize, slot: &Slot) -> bool {
        let device = &self.0.device;
        if let Some((stamp, executed)) = &slot.execution
            && device.options().checks.contains(Kind::Hazard)
            && !device.observed().contains(stamp.number)
        {
            let message = format!("the CPU changes indirect command {index} while the GPU may still be executing it");
            let finding = bad_call(Kind::Hazard, message)
                .at(executed.clone(), "executed here")
                .help(
                    "call `waitUntilCompleted` first, or keep an indirect command buffer for each submission in flight",
                )
                .help("on a real GPU the earlier submission may run the changed command, with no error");
            stamp.add_finding(device, finding);
            return false;
        }
        true
    }

    /// Reports a change to commands that a blit may still be copying or emptying.
    #[track_caller]
    fn check_blits(&self, range: Range<usize>) {
        host_access(&self.0.allocation, AccessKind::Write, std::iter::once(range));
    }

    /// Carries out a blit's change to a range of commands.
    pub(super) fn replace(&self, range: Range<usize>, from: Option<(Self, usize)>) {
        let copies = from.map(|(source, first)| {
            let slots = source.0.commands.lock();
            let moved = |(index, slot): (&usize, &Slot)| (index - first + range.start, slot.clone());
            Vec::from_iter(slots.range(first..first + range.len()).map(moved))
        });
        let mut commands = self.0.commands.lock();
        commands.retain(|index, _| !range.contains(index));
        commands.extend(copies.into_iter().flatten());
    }

    pub(crate) fn inherits_buffers(&self) -> bool {
        self.0.descriptor.inherit_buffers
    }

    /// The barriers and dispatches in `range`, as the encoder executes them at `site`.
    pub(crate) fn commands(
        &self,
        range: Range<usize>,
        encoder: &EncoderState,
        site: &Position,
        stamp: &Arc<Stamp>,
    ) -> Vec<Result<Command>> {
        if range.end > self.size() {
            return vec![Err(Finding::new(Kind::ApiMisuse, self.outside(&range))
                .at(site.clone(), "executed here")
                .into())];
        }
        let IndirectCommandBufferDescriptor { inherit_buffers, inherit_pipeline_state, .. } = self.0.descriptor;
        let launch = |index: usize, slot: &Slot| {
            let Slot { pipeline, mut arguments, dispatch, .. } = slot.clone();
            let (extent, threads_per_threadgroup, encoded_at) = dispatch?;
            if inherit_buffers {
                arguments.buffers = encoder.arguments.buffers.clone();
            }
            let pipeline = if inherit_pipeline_state { encoder.pipeline.clone() } else { pipeline };
            Some(usable_pipeline(pipeline, index, site).map(|pipeline| Launch {
                pipeline,
                arguments,
                residency: encoder.residency.clone(),
                binds_residently: inherit_buffers && !encoder.residency.is_metal4,
                extent,
                threads_per_threadgroup,
                site: site.clone(),
                encoded_at: Some(encoded_at),
            }))
        };
        let commands = |(&index, slot): (&usize, &mut Slot)| {
            slot.execution = Some((stamp.clone(), site.clone()));
            let barrier = slot.has_barrier.then_some(Ok(Command::Barrier(Barrier::ALL)));
            barrier.into_iter().chain(launch(index, slot).map(|launch| launch.map(Command::Dispatch)))
        };
        self.0.commands.lock().range_mut(range).flat_map(commands).collect()
    }
}

fn usable_pipeline(
    pipeline: Option<ComputePipelineState>,
    index: usize,
    site: &Position,
) -> Result<ComputePipelineState> {
    let finding = match pipeline {
        Some(pipeline) if pipeline.supports_indirect_commands => return Ok(pipeline),
        Some(pipeline) => {
            let name = pipeline.function().name();
            Finding::new(Kind::ApiMisuse, format!("the pipeline of `{name}` does not support indirect command buffers"))
                .kernel(name)
                .help("make it from a descriptor with `supportIndirectCommandBuffers` set")
        }
        None => Finding::new(Kind::ApiMisuse, format!("indirect command {index} has no pipeline"))
            .help("call `setComputePipelineState` on the command, or on the encoder if the pipeline is inherited"),
    };
    Err(finding.at(site.clone(), "executed here").into())
}

/// The counterpart of `MTLIndirectComputeCommand`. A wrong call is a finding in the device's report.
///
/// As in Metal there is no `set_bytes`: such data goes in a buffer.
#[derive(Clone)]
pub struct IndirectComputeCommand {
    buffer: IndirectCommandBuffer,
    index: usize,
}

impl IndirectComputeCommand {
    /// Chooses the kernel. The pipeline must support indirect command buffers.
    #[track_caller]
    pub fn set_compute_pipeline_state(&self, pipeline: &ComputePipelineState) {
        let IndirectState { device, descriptor, .. } = &*self.buffer.0;
        if descriptor.inherit_pipeline_state {
            let finding = misuse("a pipeline is set on an indirect command that inherits its pipeline");
            return device.add_finding(finding.help("set it on the encoder, or turn `inheritPipelineState` off"));
        }
        let (owned, mut slot) = (device.check_owns(&pipeline.function().device, "pipeline"), self.slot());
        self.accept(owned.map(|()| slot.pipeline = Some(pipeline.clone())));
    }

    /// Binds a buffer. That does not make it resident: the encoder must call `use_resource` for it.
    #[track_caller]
    pub fn set_kernel_buffer(&self, buffer: &Buffer, offset: usize, index: usize) {
        let IndirectState { device, descriptor, .. } = &*self.buffer.0;
        if descriptor.inherit_buffers {
            let finding = misuse("a buffer is bound in an indirect command that inherits its buffers");
            return device.add_finding(finding.help("bind it on the encoder, or turn `inheritBuffers` off"));
        }
        let count = descriptor.max_kernel_buffer_bind_count;
        if index >= count {
            let finding = misuse(format!("buffer index {index} is bound, but `maxKernelBufferBindCount` is {count}"));
            return device.add_finding(finding.help("set it to the highest index plus one"));
        }
        self.accept(self.slot().arguments.set_buffer(device, buffer, offset, index));
    }

    /// Gives `[[threadgroup(index)]]` a length in bytes.
    #[track_caller]
    pub fn set_threadgroup_memory_length(&self, length: usize, index: usize) {
        self.accept(self.slot().arguments.set_threadgroup_length(&self.buffer.0.device, length, index));
    }

    /// Makes this command and those after it wait for those before it.
    #[track_caller]
    pub fn set_barrier(&self) {
        self.slot().has_barrier = true;
    }

    /// Undoes [`set_barrier`](Self::set_barrier).
    #[track_caller]
    pub fn clear_barrier(&self) {
        self.slot().has_barrier = false;
    }

    /// Makes it a dispatch of exactly this many threads.
    #[track_caller]
    pub fn concurrent_dispatch_threads(&self, threads: impl Into<Size>, threads_per_threadgroup: impl Into<Size>) {
        self.slot().dispatch = Some((Extent::Threads(threads.into()), threads_per_threadgroup.into(), call_site()));
    }

    /// Makes it a dispatch of this many whole threadgroups.
    #[track_caller]
    pub fn concurrent_dispatch_threadgroups(
        &self,
        threadgroups: impl Into<Size>,
        threads_per_threadgroup: impl Into<Size>,
    ) {
        self.slot().dispatch =
            Some((Extent::Threadgroups(threadgroups.into()), threads_per_threadgroup.into(), call_site()));
    }

    /// Empties the command.
    #[track_caller]
    pub fn reset(&self) -> Result<()> {
        self.buffer.reset(self.index..self.index + 1)
    }

    /// The command, for the host to change.
    #[track_caller]
    fn slot(&self) -> MappedMutexGuard<'_, Slot> {
        let slot = MutexGuard::map(self.buffer.0.commands.lock(), |commands| commands.entry(self.index).or_default());
        if self.buffer.check_idle(self.index, &slot) {
            self.buffer.check_blits(self.index..self.index + 1);
        }
        slot
    }

    fn accept(&self, result: Result<()>) {
        if let Err(error) = result {
            self.buffer.0.device.recorded(error);
        }
    }
}
