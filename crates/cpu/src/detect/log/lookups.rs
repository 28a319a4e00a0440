//! Accesses whose addresses follow the data, to memory where nothing can race: tables, histograms and the like.
//! They never repeat, so a memo leaves them out, and all that they need is to be gathered.

use assay_codegen::abi::{MemorySite, Site};
use assay_engine::SIMD_WIDTH;

use super::narrow;
use crate::detect::shadow::{AccessInfo, Shadow};
use crate::lanes::lanes;
use crate::ranges::hull;

/// The records of one site, allocation and base.
pub struct Lookups<'a> {
    pub site: &'a Site,
    pub memory: &'a MemorySite,
    pub allocation: usize,
    pub base: u64,
    /// The place of each record's offsets, and its mask.
    pub records: Vec<(usize, u32)>,
    /// What the records have touched in all repeats.
    pub span: std::ops::Range<u64>,
}

impl Lookups<'_> {
    #[inline(always)]
    pub fn gather(&mut self, words: &[u64], shadow: &mut Shadow<'_>) {
        const VECTOR: usize = 8;
        let (mut lowest, mut highest) = ([u32::MAX; VECTOR], [0; VECTOR]);
        for &(place, mask) in &self.records {
            let mut offsets = *narrow(words, place);
            if mask != u32::MAX {
                let active = offsets[mask.trailing_zeros() as usize % SIMD_WIDTH];
                lanes(!mask).for_each(|lane| offsets[lane] = active);
            }
            for vector in offsets.as_chunks::<VECTOR>().0 {
                for at in 0..VECTOR {
                    (lowest[at], highest[at]) = (lowest[at].min(vector[at]), highest[at].max(vector[at]));
                }
            }
        }
        let (lowest, highest) = (lowest.into_iter().fold(u32::MAX, u32::min), highest.into_iter().fold(0, u32::max));
        let (access, info) = (&self.memory.access, AccessInfo::new(self.allocation, self.memory.action, false, 0));
        let span = self.base + u64::from(lowest)..self.base + u64::from(highest) + access.extent();
        self.span = hull(&self.span, &span);
        if !shadow.has_gathered(info, &span) {
            for &(place, mask) in &self.records {
                shadow.touch_lanes(info, access, self.base, narrow(words, place), mask);
            }
        }
    }
}
