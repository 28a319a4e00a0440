//! A `dispatch` step.

use std::collections::HashMap;

use metal_assay::{
    Buffer, ComputeCommandEncoder, ComputePipelineState, IndirectCommandBuffer, IndirectCommandBufferDescriptor,
    Library, ResourceUsage, Size,
};

use super::bindings::{self, Binding, Value};
use super::file::JobFile;
use super::linking::{Links, Pipeline, Specialized};
use super::node::{self, Mistake, Name, Node, Table};
use super::{Job, Stop};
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
    pub library: Option<Library>,
    pipelines: HashMap<PipelineKey, Pipeline>,
    failed: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct PipelineKey {
    kernel: Specialized,
    links: Links,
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
    fn pipeline(&mut self, job: &Job, step: &Table, indirect: bool) -> Result<Option<Pipeline>, Stop> {
        let name = step.require("dispatch")?.name()?;
        let made = job.file.calling(&name.span, || self.make_pipeline(job, step, name.clone(), indirect));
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
        kernel: Name,
        indirect: bool,
    ) -> Result<Option<Pipeline>, Stop> {
        let Some(library) = &self.library else { return Ok(None) };
        let kernel = Specialized::read(job, library, kernel, Some(step))?;
        let key = PipelineKey { kernel, links: Links::read(job, library, step)?, indirect };
        if let Some(pipeline) = self.pipelines.get(&key) {
            return Ok(Some(pipeline.clone()));
        }
        let pipeline = key.links.make_pipeline(job, library, step, &key.kernel, indirect)?;
        self.pipelines.insert(key, pipeline.clone());
        Ok(Some(pipeline))
    }
}

pub struct Grid {
    pub size: Size,
    pub counts_threads: bool,
    pub threads_per_threadgroup: Size,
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

pub struct Dispatch {
    pub pipeline: Pipeline,
    pub bindings: Vec<Binding>,
    pub grid: Grid,
    pub indirect: Option<Indirect>,
}

pub struct Indirect {
    commands: IndirectCommandBuffer,
    /// An indirect command has no `setBytes`, so such data lies in buffers that the job cannot name or `use`.
    byte_buffers: Vec<Buffer>,
}

impl Dispatch {
    /// `None` if a finding says why it cannot be encoded.
    pub(super) fn read(job: &Job, kernels: &mut Kernels, step: &Table) -> Result<Option<Self>, Stop> {
        let grid = Grid::read(step)?;
        let indirect = step.optional("indirect", Node::boolean)?.unwrap_or(false);
        let Some(pipeline) = kernels.pipeline(job, step, indirect)? else { return Ok(None) };
        let bindings = bindings::read(job, &pipeline, step)?;
        let span = step.require("dispatch")?.span();
        let record = || job.file.calling(&span, || Self::record(job, &pipeline.state, &bindings, &grid));
        let indirect = indirect.then(record).transpose()?;
        Ok(Some(Self { pipeline, bindings, grid, indirect }))
    }

    fn record(job: &Job, pipeline: &ComputePipelineState, bindings: &[Binding], grid: &Grid) -> Result<Indirect, Stop> {
        let commands = job.device.make_indirect_command_buffer(&IndirectCommandBufferDescriptor::default(), 1)?;
        let command = commands.indirect_compute_command_at(0)?;
        command.set_compute_pipeline_state(pipeline);
        let mut byte_buffers = Vec::new();
        for Binding { span, index, value } in bindings {
            job.file.calling(span, || {
                match value {
                    Value::Buffer { buffer, offset } => command.set_kernel_buffer(buffer, *offset, *index),
                    Value::Bytes(bytes, host_type) => {
                        let buffer = job.device.make_buffer_with_data(bytes)?;
                        buffer.set_host_type(host_type.clone(), 0..bytes.len());
                        command.set_kernel_buffer(&buffer, 0, *index);
                        byte_buffers.push(buffer);
                    }
                    Value::ArgumentBuffer(buffer) => {
                        command.set_kernel_buffer(buffer, 0, *index);
                        byte_buffers.push(buffer.clone());
                    }
                    Value::ThreadgroupMemory(length) => command.set_threadgroup_memory_length(*length, *index),
                    Value::Texture(_) | Value::Sampler(_) | Value::Table(_) | Value::Tensor(_) => {
                        let mistake = Mistake::new(
                            span.clone(),
                            "an indirect command cannot bind textures, samplers, tensors or tables",
                        );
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
        Ok(Indirect { commands, byte_buffers })
    }

    pub fn encode(&self, file: &JobFile, encoder: &ComputeCommandEncoder, times: u64) {
        encoder.clear_arguments();
        match self {
            Self { pipeline, bindings, grid, indirect: None } => {
                encoder.set_compute_pipeline_state(&pipeline.state);
                for Binding { span, index, value } in bindings {
                    file.calling(span, || match value {
                        Value::Buffer { buffer, offset } => encoder.set_buffer(buffer, *offset, *index),
                        Value::Bytes(bytes, host_type) => encoder.set_typed_bytes(bytes, host_type.clone(), *index),
                        Value::ArgumentBuffer(buffer) => encoder.set_buffer(buffer, 0, *index),
                        Value::ThreadgroupMemory(length) => encoder.set_threadgroup_memory_length(*length, *index),
                        Value::Table(table) => encoder.set_visible_function_table(table, *index),
                        Value::Tensor(tensor) => encoder.set_tensor(tensor, *index),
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
            Self { indirect: Some(Indirect { commands, byte_buffers }), .. } => {
                byte_buffers.iter().for_each(|buffer| encoder.use_resource(buffer, ResourceUsage::ReadWrite));
                (0..times).for_each(|_| encoder.execute_commands_in_buffer(commands, 0..1));
            }
        }
    }
}
