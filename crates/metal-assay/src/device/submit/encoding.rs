//! An encoder's hold on its command buffer.

use std::sync::Arc;

use super::CommandBuffer;
use super::schedule::Item;
use crate::call_site::{call_site, misuse};
use crate::execute::{Part, Pass};
use crate::memory::ordering::Synchronization;
use crate::memory::resource::Allocation;
use crate::{Device, Fence, Result, Stages};

#[derive(Clone)]
pub(crate) struct Encoding {
    command_buffer: CommandBuffer,
    number: usize,
}

impl Encoding {
    /// Opens the next encoder of a command buffer.
    #[track_caller]
    pub fn open(command_buffer: &CommandBuffer, pass: Pass) -> Self {
        let mut state = command_buffer.state_before_commit("an encoder is made for");
        command_buffer.close_encoder(&mut state, "an encoder is made");
        state.encoders += 1;
        state.open = Some((state.encoders, call_site()));
        state.items.push_back(Item::Pass(pass));
        Self { command_buffer: command_buffer.clone(), number: state.encoders }
    }

    pub fn device(&self) -> &Device {
        self.command_buffer.device()
    }

    /// Takes the result of a call that changes only the encoder's state.
    #[track_caller]
    pub fn accept(&self, result: Result<()>) {
        self.with_pass(|_| result);
    }

    /// Adds what a call has checked to the encoder's work, or else the reason why not to the findings.
    #[track_caller]
    pub fn encode<T>(&self, checked: Result<T>, add: impl FnOnce(T, &mut Pass)) {
        self.with_pass(|pass| checked.map(|checked| add(checked, pass)));
    }

    /// Keeps a resource alive until the command buffer has run, if that retains its references.
    pub fn retain(&self, allocation: &Arc<Allocation>) {
        if self.command_buffer.retained_references()
            && let Some(owner) = allocation.owner()
        {
            self.command_buffer.0.state.lock().retained.insert(allocation.id(), owner);
        }
    }

    #[track_caller]
    pub fn update_fence(&self, fence: &Fence) {
        let (owned, site) = (self.device().check_owns(&fence.0.device, "fence"), call_site());
        self.with_pass(|pass| owned.map(|()| pass.update_fence(fence, site)));
    }

    #[track_caller]
    pub fn wait_for_fence(&self, fence: &Fence) {
        let (owned, site) = (self.device().check_owns(&fence.0.device, "fence"), call_site());
        self.with_pass(|pass| owned.and_then(|()| pass.wait_for_fence(fence, site)));
    }

    /// For an encoder of Metal 4, makes the commands that follow belong to this stage.
    pub fn enter(&self, stage: Stages) {
        self.with_part(|part| part.stage != stage, |part| part.stage = stage);
    }

    /// For an encoder of Metal 4, adds a barrier or a call on a fence.
    #[track_caller]
    pub fn synchronize(&self, call: Result<Synchronization>) {
        self.accept(call.map(|call| self.with_part(|_| true, |part| part.synchronizations.push(call))));
    }

    /// Changes the last part of an open encoder, or a new one if the last has commands and `ends` there.
    fn with_part(&self, ends: impl FnOnce(&Part) -> bool, change: impl FnOnce(&mut Part)) {
        let mut state = self.command_buffer.0.state.lock();
        if state.open.as_ref().is_none_or(|&(open, _)| open != self.number) {
            return;
        }
        if let Some(Item::Pass(Pass { part: Some(last), commands, .. })) = state.items.back()
            && !commands.is_empty()
            && ends(last)
        {
            state.items.push_back(Item::Pass(Pass::of_part()));
        }
        if let Some(Item::Pass(Pass { part: Some(part), .. })) = state.items.back_mut() {
            change(part);
        }
    }

    #[track_caller]
    pub fn end(&self) {
        if !self.command_buffer.0.state.lock().ended_for_host.contains(&self.number) {
            self.accept(Ok(()));
        }
        self.command_buffer.0.state.lock().open.take_if(|(open, _)| *open == self.number);
    }

    #[track_caller]
    fn with_pass(&self, change: impl FnOnce(&mut Pass) -> Result<()>) {
        let mut state = self.command_buffer.0.state.lock();
        let is_open = state.open.as_ref().is_some_and(|&(open, _)| open == self.number);
        let result = match state.items.back_mut() {
            Some(Item::Pass(pass)) if is_open => change(pass),
            _ => Err(misuse("the encoder is used after its encoding has ended").help("make a new encoder").into()),
        };
        if let Err(error) = result {
            self.command_buffer.note(error);
        }
    }
}
