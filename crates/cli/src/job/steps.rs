//! The `[[step]]` list.

use std::collections::HashMap;
use std::ops::Range;

use metal_assay::{CommandQueue, DispatchType, Fence};

use super::dispatch::{self, Dispatch, Kernels};
use super::node::{Node, Result, Table};
use super::resources::Resource;
use super::{Job, Stop, linking};
use crate::failure::unless_findings;

const CALLS: &[&str] = &["dispatch", "use", "encoder", "barrier", "update_fence", "wait_for_fence", "commit"];

/// Each is kept until its command buffer ends, and has an entry in the report.
const MAX_CALLS: u64 = 1_000_000;

pub enum Call {
    Dispatch(Box<Dispatch>),
    Use(Vec<(String, Resource)>),
    Encoder(DispatchType),
    Barrier,
    UpdateFence(String, Fence),
    WaitForFence(String, Fence),
}

pub struct Step {
    span: Range<usize>,
    pub call: Call,
    pub repeat: u64,
}

/// The steps of one command buffer.
pub struct Submission {
    pub steps: Vec<Step>,
    pub repeat: u64,
}

pub(super) fn read(job: &Job, kernels: &mut Kernels, root: &Table) -> std::result::Result<Vec<Submission>, Stop> {
    let mut submissions = Vec::new();
    let mut steps = Vec::new();
    let mut fences = HashMap::new();
    let (mut calls_committed, mut calls_open) = (0_u64, 0_u64);
    for node in root.get("step").into_iter().flat_map(Node::items) {
        let table = node.table()?;
        table.allow(&[CALLS, dispatch::KEYS, linking::KEYS].concat())?;
        let (key, value) =
            table.exactly_one(CALLS).map_err(|mistake| mistake.help("each `[[step]]` makes one call"))?;
        let repeat = table.optional("repeat", Node::unsigned)?.unwrap_or(1);
        if key == "commit" {
            table.allow(&["commit", "repeat"])?;
            if value.boolean()? {
                submissions.push(Submission { steps: std::mem::take(&mut steps), repeat });
                calls_committed = calls_committed.saturating_add(calls_open.max(1).saturating_mul(repeat));
                calls_open = 0;
            }
        } else {
            let call = if key == "dispatch" {
                Dispatch::read(job, kernels, &table)?.map(|dispatch| Call::Dispatch(Box::new(dispatch)))
            } else {
                table.allow(&[key])?;
                read_encoder_call(job, &mut fences, key, value)?
            };
            steps.extend(call.map(|call| Step { span: value.span(), call, repeat }));
            calls_open = calls_open.saturating_add(repeat);
        }
        if calls_committed.saturating_add(calls_open) > MAX_CALLS {
            let culprit = table.get("repeat").unwrap_or(value);
            return Err(culprit.mistake(format!("a job may make {MAX_CALLS} calls at most, repeats included")).into());
        }
    }
    submissions.push(Submission { steps, repeat: 1 });
    Ok(submissions)
}

fn read_encoder_call(job: &Job, fences: &mut HashMap<String, Fence>, key: &str, value: Node) -> Result<Option<Call>> {
    let mut fence = || -> Result<Fence> {
        Ok(fences.entry(value.name()?.text.to_owned()).or_insert_with(|| job.device.make_fence()).clone())
    };
    Ok(match key {
        "use" => {
            let resources = value
                .items()
                .into_iter()
                .map(|node| Ok((node.name()?.text.into(), job.resources.find(&node.name()?)?.clone())));
            Some(Call::Use(resources.collect::<Result<_>>()?))
        }
        "encoder" => {
            let types = [("serial", DispatchType::Serial), ("concurrent", DispatchType::Concurrent)];
            Some(Call::Encoder(value.name()?.keyword("encoder type", types)?))
        }
        "update_fence" => Some(Call::UpdateFence(value.name()?.text.into(), fence()?)),
        "wait_for_fence" => Some(Call::WaitForFence(value.name()?.text.into(), fence()?)),
        _ => value.boolean()?.then_some(Call::Barrier),
    })
}

pub(super) fn run(job: &Job, submissions: &[Submission]) -> metal_assay::Result<()> {
    let queue = job.device.make_command_queue();
    submissions
        .iter()
        .try_for_each(|submission| (0..submission.repeat).try_for_each(|_| submit(job, &queue, &submission.steps)))
}

fn submit(job: &Job, queue: &CommandQueue, steps: &[Step]) -> metal_assay::Result<()> {
    let Some(last) = steps.last() else { return Ok(()) };
    let commands = queue.make_command_buffer();
    let mut encoder = job.file.calling(&steps[0].span, || commands.make_compute_command_encoder());
    for step in steps {
        job.file.calling(&step.span, || match &step.call {
            Call::Dispatch(dispatch) => dispatch.encode(job.file, &encoder, step.repeat),
            Call::Use(resources) => resources.iter().for_each(|(_, resource)| resource.make_resident(&encoder)),
            Call::Encoder(dispatch_type) => {
                encoder.end_encoding();
                encoder = commands.make_compute_command_encoder_with_dispatch_type(*dispatch_type);
            }
            Call::Barrier => encoder.memory_barrier(),
            Call::UpdateFence(_, fence) => encoder.update_fence(fence),
            Call::WaitForFence(_, fence) => encoder.wait_for_fence(fence),
        });
    }
    let outcome = job.file.calling(&last.span, || {
        encoder.end_encoding();
        commands.commit()?;
        unless_findings(commands.wait_until_completed())
    });
    outcome.map(drop)
}
