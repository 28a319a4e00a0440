//! How well the addresses of one access of a SIMD-group suit the memory.

use std::ops::Range;

use assay_engine::SIMD_WIDTH;
use assay_ir::Access;

use crate::lanes::lanes;

/// Bytes in a line of device memory, and in one word of each bank of threadgroup memory.
pub const LINE: u64 = 128;
const WORD: u64 = 4;
const BANKS: usize = (LINE / WORD) as usize;

/// What an access takes, and the least that one of as many bytes could.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub taken: u32,
    pub least: u32,
}

/// The bytes that some lanes touch, in ascending runs that do not overlap.
fn runs(access: &Access, offsets: &[u64; SIMD_WIDTH], mask: u32) -> Vec<Range<u64>> {
    let pieces = access.pieces();
    let of_lane = |lane: usize| {
        pieces.iter().map(move |piece| {
            offsets[lane].saturating_add(piece.offset)..offsets[lane].saturating_add(piece.offset + piece.size)
        })
    };
    let mut runs = Vec::from_iter(lanes(mask).flat_map(of_lane));
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| (next.start <= run.end).then(|| run.end = run.end.max(next.end)).is_some());
    runs
}

/// The number of each unit of this size that the runs touch, once.
fn units(runs: &[Range<u64>], size: u64) -> impl Iterator<Item = u64> {
    let mut last = None;
    runs.iter()
        .flat_map(move |run| run.start / size..run.end.div_ceil(size))
        .filter(move |&unit| last.replace(unit) != Some(unit))
}

/// In lines.
pub fn in_device_memory(access: &Access, offsets: &[u64; SIMD_WIDTH], mask: u32) -> Fit {
    let runs = runs(access, offsets, mask);
    let bytes: u64 = runs.iter().map(|run| run.end - run.start).sum();
    Fit { taken: units(&runs, LINE).count() as u32, least: bytes.div_ceil(LINE) as u32 }
}

/// In turns. Each bank serves one word in a turn, to all lanes that want it.
pub fn in_threadgroup_memory(access: &Access, offsets: &[u64; SIMD_WIDTH], mask: u32) -> Fit {
    let mut words = [0; BANKS];
    units(&runs(access, offsets, mask), WORD).for_each(|word| words[word as usize % BANKS] += 1);
    Fit { taken: words.into_iter().max().unwrap_or(0), least: words.into_iter().sum::<u32>().div_ceil(BANKS as u32) }
}
