//! One run of a dispatch, with all that its workers share.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use assay_codegen::Usages;
use assay_engine::{Dispatch, SIMD_WIDTH};
use assay_ir::Program;

use super::{Backup, Constants};
use crate::tier::{Elided, Sizes, Tier};

pub struct Launch<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub program: &'a Program,
    pub constants: &'a Constants,
    pub usages: &'a Usages,
    pub sizes: Sizes,
    pub tier: Tier,
    pub schedule: Schedule,
    /// Those whose turn comes after this many do not run.
    pub max_threadgroups: u64,
    pub timeout: Option<Duration>,
    pub saving: Saving,
    pub backup: &'a Backup,
    /// Set by a worker that has given up, so that none waits for it.
    pub is_stopped: AtomicBool,
}

impl Launch<'_> {
    /// The number of SIMD-groups in the largest threadgroup.
    pub fn simdgroups(&self) -> u32 {
        self.sizes[0].0.iter().product::<u32>().div_ceil(SIMD_WIDTH as u32)
    }

    #[inline]
    pub fn elided(&self) -> Option<&Elided> {
        if let Tier::Machine { elided } = &self.tier { elided.as_ref() } else { None }
    }
}

/// Which threadgroups run, and on how many workers. The dispatch's seed picks their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// All threadgroups, on as many workers as would gain from it.
    Parallel,
    /// All threadgroups, on one worker.
    Serial,
    /// All threadgroups, on one worker and in the reverse order.
    Backwards,
    /// The threadgroup at this position, after any that it may depend on.
    UpTo([u32; 3]),
}

/// Which pages of device memory go to the [`Backup`] before they are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    /// None, so the run cannot be undone.
    Nothing,
    /// All but those of buffers in which another run would overwrite the same bytes without reading them.
    WhatMatters,
    Everything,
}
