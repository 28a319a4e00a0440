//! A `dispatch` step.

use std::collections::HashMap;

use metal_assay::{
    Buffer, ComputeCommandEncoder, ComputePipelineDescriptor, ComputePipelineState, FunctionConstantValues,
    IndirectCommandBuffer, IndirectCommandBufferDescriptor, Library, ResourceUsage, Size,
};

use super::bindings::{self, Binding, Value};
use super::file::JobFile;
use super::node::{self, Mistake, Node, Table};
use super::{Job, Stop, typed};
use crate::failure::unless_findings;

/// What may stand beside `dispatch`.
pub const KEYS: &[&str] = &[
    "threads",
    "threadgroups",
    "threads_per_threadgroup",
    "threadgroup_memory",
    "constants",
    "bind",
    "indirect",
    "repeat",
];

/// The job's library, and the pipelines made of it so far.
pub struct Kernels {
    library: Option<Library>,
    pipelines: HashMap<PipelineKey, ComputePipelineState>,
    failed: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct PipelineKey {
    kernel: String,
    constants: Vec<(u32, Vec<u8>)>,
    indirect: bool,
}

impl Kernels {
    /// `None` stands for a library that did not compile.
    pub fn new(library: Option<Library>) -> Self {
        Self { failed: library.is_none(), library, pipelines: HashMap::new() }
    }

    pub fn all_were_made(&self) -> bool {
        !self.failed
    }

    /// `None` if a finding says why there is none.
    fn pipeline(&mut self, job: &Job, step: &Table, indirect: bool) -> Result<Option<ComputePipelineState>, Stop> {
        let name = step.require("dispatch")?.name()?;
        let made = job.file.calling(&name.span, || self.make_pipeline(job, step, name.text, indirect));
        let made = match made {
            Err(Stop::Host(error)) => unless_findings(Err(error))?,
            other => other?,
        };
        self.failed |= made.is_none();
        Ok(made)
    }

    fn make_pipeline(
        &mut self,
        job: &Job,
        step: &Table,
        kernel: &str,
        indirect: bool,
    ) -> Result<Option<ComputePipelineState>, Stop> {
        let Some(library) = &self.library else { return Ok(None) };
        let plain = library.make_function(kernel)?;
        let declared = plain.function_constants();
        let constants = step.each("constants", |key, node| {
            let by_name = declared.iter().map(|constant| (constant.name.as_str(), constant));
            let constant = typed::find_constant(declared, key.text)
                .map_or_else(|| key.choose("function constant", by_name), Ok)?;
            Ok((constant.index, typed::encode_constant(node, constant)?))
        })?;
        let key = PipelineKey { kernel: kernel.into(), constants, indirect };
        if let Some(pipeline) = self.pipelines.get(&key) {
            return Ok(Some(pipeline.clone()));
        }

        let mut values = FunctionConstantValues::new();
        for (index, bytes) in &key.constants {
            values.set_at_index(bytes, *index);
        }
        let function = library.make_function_with_constants(kernel, &values)?;
        let descriptor = ComputePipelineDescriptor { support_indirect_command_buffers: indirect, ..Default::default() };
        let pipeline = job.device.make_compute_pipeline_state_with_descriptor(&function, &descriptor)?;
        self.pipelines.insert(key, pipeline.clone());
        Ok(Some(pipeline))
    }
}

pub struct Grid {
    size: Size,
    counts_threads: bool,
    threads_per_threadgroup: Size,
}

impl Grid {
    fn read(step: &Table) -> node::Result<Self> {
        let (unit, size) = step.exactly_one(&["threads", "threadgroups"])?;
        Ok(Self {
            size: size.size()?,
            counts_threads: unit == "threads",
            threads_per_threadgroup: step.require("threads_per_threadgroup")?.size()?,
        })
    }
}

pub enum Dispatch {
    Direct {
        pipeline: ComputePipelineState,
        bindings: Vec<Binding>,
        grid: Grid,
    },
    Indirect {
        commands: IndirectCommandBuffer,
        /// An indirect command has no `setBytes`, so such data lies in buffers that the job cannot name or `use`.
        byte_buffers: Vec<Buffer>,
    },
}

impl Dispatch {
    /// `None` if a finding says why it cannot be encoded.
    pub(super) fn read(job: &Job, kernels: &mut Kernels, step: &Table) -> Result<Option<Self>, Stop> {
        let grid = Grid::read(step)?;
        let indirect = step.optional("indirect", Node::boolean)?.unwrap_or(false);
        let Some(pipeline) = kernels.pipeline(job, step, indirect)? else { return Ok(None) };
        let bindings = bindings::read(job, pipeline.function(), step)?;
        if !indirect {
            return Ok(Some(Self::Direct { pipeline, bindings, grid }));
        }
        let span = step.require("dispatch")?.span();
        job.file.calling(&span, || Self::record(job, &pipeline, &bindings, &grid)).map(Some)
    }

    fn record(job: &Job, pipeline: &ComputePipelineState, bindings: &[Binding], grid: &Grid) -> Result<Self, Stop> {
        let commands = job.device.make_indirect_command_buffer(&IndirectCommandBufferDescriptor::default(), 1)?;
        let command = commands.indirect_compute_command_at(0)?;
        command.set_compute_pipeline_state(pipeline);
        let mut byte_buffers = Vec::new();
        for Binding { span, index, value } in bindings {
            job.file.calling(span, || {
                match value {
                    Value::Buffer { buffer, offset } => command.set_kernel_buffer(buffer, *offset, *index),
                    Value::Bytes(bytes) => {
                        let buffer = job.device.make_buffer_with_data(bytes)?;
                        command.set_kernel_buffer(&buffer, 0, *index);
                        byte_buffers.push(buffer);
                    }
                    Value::ArgumentBuffer(buffer) => {
                        command.set_kernel_buffer(buffer, 0, *index);
                        byte_buffers.push(buffer.clone());
                    }
                    Value::ThreadgroupMemory(length) => command.set_threadgroup_memory_length(*length, *index),
                    Value::Texture(_) | Value::Sampler(_) => {
                        let mistake =
                            Mistake::new(span.clone(), "an indirect command cannot bind textures or samplers");
                        return Err(Stop::from(mistake.help("pass it as a member of a struct, and `use` it")));
                    }
                }
                Ok(())
            })?;
        }
        if grid.counts_threads {
            command.concurrent_dispatch_threads(grid.size, grid.threads_per_threadgroup);
        } else {
            command.concurrent_dispatch_threadgroups(grid.size, grid.threads_per_threadgroup);
        }
        Ok(Self::Indirect { commands, byte_buffers })
    }

    pub fn encode(&self, file: &JobFile, encoder: &ComputeCommandEncoder, times: u64) {
        encoder.clear_arguments();
        match self {
            Self::Direct { pipeline, bindings, grid } => {
                encoder.set_compute_pipeline_state(pipeline);
                for Binding { span, index, value } in bindings {
                    file.calling(span, || match value {
                        Value::Buffer { buffer, offset } => encoder.set_buffer(buffer, *offset, *index),
                        Value::Bytes(bytes) => encoder.set_bytes(bytes, *index),
                        Value::ArgumentBuffer(buffer) => encoder.set_buffer(buffer, 0, *index),
                        Value::ThreadgroupMemory(length) => encoder.set_threadgroup_memory_length(*length, *index),
                        Value::Texture(texture) => encoder.set_texture(texture, *index),
                        Value::Sampler(sampler) => encoder.set_sampler_state(sampler, *index),
                    });
                }
                for _ in 0..times {
                    if grid.counts_threads {
                        encoder.dispatch_threads(grid.size, grid.threads_per_threadgroup);
                    } else {
                        encoder.dispatch_threadgroups(grid.size, grid.threads_per_threadgroup);
                    }
                }
            }
            Self::Indirect { commands, byte_buffers } => {
                byte_buffers.iter().for_each(|buffer| encoder.use_resource(buffer, ResourceUsage::ReadWrite));
                (0..times).for_each(|_| encoder.execute_commands_in_buffer(commands, 0..1));
            }
        }
    }
}
