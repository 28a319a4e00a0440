//! Lets one threadgroup stand for all of its size, for the memory that they all use alike.
//!
//! Where nothing that differs between threadgroups decides who touches which bytes of a threadgroup variable, one that
//! is clean there shows that all are. Those after it are excused from being watched. If it needed no service either,
//! they may run code that has no checks for that memory, which is compiled once the kernel has run for long enough.

use std::sync::Arc;

use assay_codegen::Space;

use crate::pipeline::Variant;
use crate::worker::Worker;

/// Code for the first of a launch's sizes, once a threadgroup has rehearsed these slots.
pub struct Rehearsed {
    pub slots: Vec<usize>,
    pub variant: Arc<Variant>,
}

/// What a worker's rehearsals have shown.
#[derive(Default)]
pub struct Rehearsals {
    /// A bit for each of the launch's sizes of which a threadgroup has been clean.
    clean: u8,
    /// Whether the running threadgroup has needed a service for a slot of the rehearsed code.
    has_stumbled: bool,
    may_run_unchecked: bool,
}

impl Worker<'_> {
    /// Returns whether the threadgroup that is starting is a rehearsal.
    #[inline(always)]
    pub fn start_rehearsal(&mut self) -> bool {
        let is_rehearsal = self.rehearsals.clean >> self.size & 1 == 0 && self.shadow.troubles == 0;
        if is_rehearsal {
            self.rehearsals.has_stumbled = false;
            // Read at each barrier, its journal spares the loads of what has been filled. No other will be like it.
            self.journal.is_deferred &= !self.shadow.tracks.iter().any(|track| track.is_used_alike);
        }
        is_rehearsal
    }

    /// An access has gone to the service.
    pub fn note_stumble(&mut self, slot: Option<usize>) {
        let is_rehearsed = |rehearsed: &Rehearsed| slot.is_some_and(|slot| rehearsed.slots.contains(&slot));
        self.rehearsals.has_stumbled |= self.launch.rehearsed.as_ref().is_some_and(is_rehearsed);
    }

    pub fn end_rehearsal(&mut self) {
        self.end_stretch();
        if self.shadow.troubles == 0 {
            self.rehearsals.clean |= 1 << self.size;
            self.rehearsals.may_run_unchecked |= self.size == 0 && !self.rehearsals.has_stumbled;
            self.choose_checks();
        }
    }

    /// Picks the code for the present size of threadgroup, and the threadgroup memory to watch.
    pub fn choose_checks(&mut self) {
        let rehearsed = self.launch.rehearsed.as_ref().filter(|_| self.size == 0 && self.rehearsals.may_run_unchecked);
        self.variant = rehearsed.map_or(&self.launch.sizes[self.size].1, |rehearsed| &rehearsed.variant);
        let (tracks, is_clean) = (&mut self.shadow.tracks, self.rehearsals.clean >> self.size & 1 == 1);
        tracks.iter_mut().for_each(|track| track.is_excused = is_clean && track.is_used_alike);
        self.watches_threadgroup_memory =
            tracks.iter().any(|track| track.space == Space::Threadgroup && !track.is_excused);
        self.update_attention(true);
    }
}
