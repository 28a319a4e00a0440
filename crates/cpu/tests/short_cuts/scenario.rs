//! One dispatch of a generated kernel, and all that it leaves behind.

use std::collections::BTreeSet;

use assay_cpu::Pipeline;
use assay_engine::{AccessKind, Binding, ByteSet, Dispatch, Grid, Memory, Outcome};
use assay_report::Kind;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::kernel::Kernel;

/// The kernel's buffers, in the order of its arguments.
pub const BUFFERS: [&str; 10] = ["in", "data", "out", "table", "marks", "bytes", "wide", "scratch", "counts", "reals"];

#[derive(Clone, Debug)]
pub struct Scenario {
    threadgroups: u32,
    /// The threads that the last threadgroup of each row lacks.
    short_by: u32,
    bug: Option<Index>,
    /// The threadgroup that has the bug, unless all do.
    chosen: Index,
    far: u32,
    /// `in` is bound to the buffer with this index, at this offset.
    alias: Option<(usize, u64)>,
    seed: u64,
    workers: usize,
    checks: Checks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Checks {
    Default,
    AllButDivergence,
    Bounds,
}

/// What a dispatch has found, and each buffer's bytes with those of them that are still unwritten.
pub struct Effects {
    pub outcome: Outcome,
    /// Whether a seed has ordered the threadgroups.
    pub is_shuffled: bool,
    pub buffers: Vec<(Vec<u8>, ByteSet)>,
}

impl Scenario {
    pub fn strategy() -> impl Strategy<Value = Self> {
        let grid = (200..400u32, select(&[0, 0, 2, 6][..]));
        let alias = option::weighted(0.1, (1..3usize, select(&[0, 4, 1024][..])));
        let bug = (option::weighted(0.75, any::<Index>()), any::<Index>(), select(&[1, 32, 64, 640, 5000][..]), alias);
        let checks =
            prop_oneof![7 => Just(Checks::Default), 2 => Just(Checks::AllButDivergence), 1 => Just(Checks::Bounds)];
        let schedule = (select(&[0, 0, 0, 1, 2][..]), 1..4usize, checks);
        (grid, bug, schedule).prop_map(
            |((threadgroups, short_by), (bug, chosen, far, alias), (seed, workers, checks))| Self {
                threadgroups,
                short_by,
                bug,
                chosen,
                far,
                alias,
                seed,
                workers,
                checks,
            },
        )
    }

    pub fn without_bug(&self) -> Self {
        Self { bug: None, alias: None, ..self.clone() }
    }

    pub fn is_correct(&self) -> bool {
        self.bug.is_none() && self.alias.is_none()
    }

    /// Where races go unchecked, only one worker gives a racy kernel the same values every time.
    pub fn workers(&self) -> usize {
        if self.checks == Checks::Bounds && !self.is_correct() { 1 } else { self.workers }
    }

    pub fn checks(&self) -> BTreeSet<Kind> {
        let is_checked = |kind: &Kind| match self.checks {
            Checks::Bounds => *kind == Kind::OutOfBounds,
            Checks::AllButDivergence if *kind == Kind::BarrierDivergence => false,
            _ => !kind.is_opt_in() && *kind != Kind::NonFinite,
        };
        Kind::ALL.iter().copied().filter(is_checked).collect()
    }

    fn grid(&self, kernel: &Kernel) -> Grid {
        let [width, height] = kernel.size;
        let rows = if height == 1 { 1 } else { 10 };
        let threads = [self.threadgroups / rows * width - self.short_by, rows * height, 1];
        Grid { threads, threads_per_threadgroup: [width, height, 1] }
    }

    /// Both ways run on these, so that their footprints name the same memory.
    pub fn memories(&self, kernel: &Kernel) -> [Memory; BUFFERS.len()] {
        let grid = self.grid(kernel);
        let [threads, groups] = [grid.threads, grid.threadgroups()].map(|[x, y, _]| (x * y) as usize);
        BUFFERS.map(|name| {
            let length = match name {
                "table" => 4 * 256,
                "marks" => 4 * groups,
                "bytes" => threads,
                "wide" => 16 * threads,
                "scratch" => 4 * 64 * groups,
                "counts" => 4 * 64,
                _ => 4 * threads,
            };
            Memory::zeroed(length).unwrap()
        })
    }

    pub fn run(&self, kernel: &Kernel, pipeline: &Pipeline, memories: &[Memory]) -> Effects {
        let grid = self.grid(kernel);
        let [threads, groups] = [grid.threads, grid.threadgroups()].map(|[x, y, _]| x * y);
        let bug = self.bug.map_or(0, |bug| 1 + bug.index(kernel.bugs() as usize) as u32);
        let chosen = self.chosen.index(groups as usize) as u32;
        for (name, memory) in BUFFERS.into_iter().zip(memories) {
            let word = |index: u32| match name {
                "marks" => bug * u32::from(index == chosen),
                "counts" | "wide" => 0,
                _ => index.wrapping_mul(0x9e37_79b9) >> 7,
            };
            let is_unwritten = matches!(name, "out" | "scratch");
            reset(memory, (0..).flat_map(|index| word(index).to_le_bytes()), is_unwritten);
        }
        let parameters = [bug, chosen, self.far, threads];
        let mut bindings = Vec::from_iter(memories.iter().map(|memory| Binding::Buffer { memory, offset: 0 }));
        if let Some((buffer, offset)) = self.alias {
            bindings[0] = Binding::Buffer { memory: &memories[buffer], offset };
        }
        bindings.push(Binding::Bytes(bytemuck::cast_slice(&parameters)));
        // The rest of the arguments are thread attributes.
        bindings.extend([Binding::None; 6]);
        let dispatch = Dispatch {
            grid,
            bindings: &bindings,
            resident: &[],
            textures: &[],
            check_alignment: true,
            wants_writes: true,
            has_strict_barriers: true,
            timeout: None,
            stop: None,
            seed: self.seed,
        };
        let outcome = pipeline.run(&dispatch).unwrap();
        Effects {
            outcome,
            is_shuffled: self.seed != 0,
            buffers: memories.iter().map(|memory| (contents(memory), memory.unwritten().clone())).collect(),
        }
    }
}

fn reset(memory: &Memory, bytes: impl Iterator<Item = u8>, is_unwritten: bool) {
    let (bytes, all) = (Vec::from_iter(bytes.take(memory.length())), 0..memory.length() as u64);
    memory.claim(0..bytes.len(), AccessKind::Write);
    // SAFETY: there are as many bytes as the memory has, and no dispatch is running.
    unsafe { memory.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
    *memory.unwritten() = if is_unwritten { all.clone().into() } else { ByteSet::default() };
    memory.replace_written_bits(all, []);
}

fn contents(memory: &Memory) -> Vec<u8> {
    // SAFETY: the memory has this length, and no dispatch is running.
    unsafe { std::slice::from_raw_parts(memory.as_ptr(), memory.length()) }.to_vec()
}
