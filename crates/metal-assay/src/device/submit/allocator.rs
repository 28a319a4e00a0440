//! Metal 4's allocators, whose memory holds the commands until they have run.

use std::sync::Arc;

use assay_report::{Finding, Kind, Position, Severity};
use parking_lot::Mutex;

use super::CommandBuffer;
use crate::Device;
use crate::call_site::{bad_call, call_site, misuse};

/// The counterpart of `MTL4CommandAllocator`. A wrong call is a finding in the device's report.
#[derive(Clone)]
pub struct Metal4CommandAllocator(pub(super) Arc<Owner>);

/// What the host's handles share. A command buffer has only the state.
pub(super) struct Owner {
    pub device: Device,
    pub state: Arc<Mutex<AllocatorState>>,
}

#[derive(Default)]
pub(super) struct AllocatorState {
    /// Where the command buffer that it serves was begun.
    pub serving: Option<Position>,
    pub resets: u64,
    pub last_reset: Option<Position>,
    pub is_released: bool,
    /// On each queue, the last that was committed with its memory, and where.
    pub committed: Vec<(CommandBuffer, Position)>,
}

impl Metal4CommandAllocator {
    pub(crate) fn new(device: &Device) -> Self {
        Self(Arc::new(Owner { device: device.clone(), state: Arc::default() }))
    }

    /// Lets later command buffers reuse its memory. The host must have waited for all that were encoded with it.
    #[track_caller]
    pub fn reset(&self) {
        let mut state = self.0.state.lock();
        (state.resets, state.last_reset) = (state.resets + 1, Some(call_site()));
        let serving = state.serving.clone();
        drop(state);
        if let Some(begun) = serving {
            let finding = misuse("an allocator is reset while a command buffer is being encoded with it");
            let finding = finding.at(begun, "begun here").help("call `endCommandBuffer`, and wait for its work");
            self.0.device.add_finding(finding);
        }
        if let Some((commands, site)) = self.0.take_running() {
            let finding = bad_call(Kind::UseAfterFree, "an allocator is reset while its commands may still be running")
                .at(site, "committed here")
                .help("first wait for a shared event that is signalled after them, or keep an allocator for each frame")
                .help("on a real device later commands overwrite those, so the GPU may run the wrong ones or fault");
            commands.note(finding.into());
        }
    }
}

impl Owner {
    /// Forgets what was committed, and gives a command buffer that the host has not waited for, if that is checked.
    fn take_running(&self) -> Option<(CommandBuffer, Position)> {
        let committed = std::mem::take(&mut self.state.lock().committed);
        let is_checked = self.device.options().checks.contains(Kind::UseAfterFree);
        committed.into_iter().find(|(commands, _)| is_checked && !commands.is_known_to_have_finished())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.state.lock().is_released = true;
        if let Some((commands, site)) = self.take_running() {
            commands.note(released(site).into());
        }
    }
}

/// It is a warning, as Apple does not say whether the work keeps its allocator.
pub(super) fn released(committed: Position) -> Finding {
    Finding::new(Kind::UseAfterFree, "an allocator is released before its commands are known to have run")
        .severity(Severity::Warning)
        .at(committed, "committed here")
        .help(
            "they lie in its memory, and Metal 4 promises to keep nothing alive: hold it until the work has completed",
        )
}
