//! The access log: the accesses and barriers of the running threadgroup, as generated code writes them down.
//!
//! Most threadgroups do just what an earlier one did, only further on in each buffer. A log that repeats one that
//! was found clean needs no second look, so it is kept, and compared with a [`Memo`] later: that of a whole
//! batch of threadgroups if one matches, or else that of each threadgroup.

mod filling;
mod lookups;
mod memo;
mod memos;
mod words;

use std::ops::Range;

use assay_codegen::abi::{Index, MemorySite, RecordHeader, Site};
use assay_engine::SIMD_WIDTH;

pub use self::filling::Filling;
pub use self::memo::Memo;
pub use self::memos::Memos;
use crate::detect::shadow::{Digest, Shadow, base_of_lanes};
use crate::lanes::lanes;

/// The capacity of a log whose reading is deferred, in words. A longer log is read as it comes.
const MAX_WORDS: usize = 1 << 19;
/// Where nothing is deferred, a short log will do, and is quicker to come by.
const SHORT: usize = 1 << 10;
/// The most words in a record.
pub const MAX_RECORD: usize = 3 + SIMD_WIDTH / 2;
/// The most words in a batch. Longer logs gain nothing from being taken in together.
pub const MAX_BATCH: usize = 1 << 11;

/// An access or a barrier.
#[derive(Clone, Copy)]
pub struct Record<'j, 'a> {
    header: u64,
    pub site: &'a Site,
    pub mask: u32,
    /// The number of the allocation, unless the site has a slot.
    reached: u32,
    /// `simdgroup_index_in_threadgroup`.
    pub group: u32,
    /// The offsets of the rows or the lanes, as the site's `Index` says.
    pub offsets: &'j [u64],
}

impl<'j, 'a> Record<'j, 'a> {
    /// The record that these words begin with.
    #[inline(always)]
    pub fn first(words: &'j [u64], sites: &'a [Site]) -> Self {
        let RecordHeader { group, site, mask, has_allocation, words: count } = RecordHeader::of_word(words[0]);
        let (reached, offsets) =
            (if has_allocation { words[1] as u32 } else { 0 }, &words[1 + usize::from(has_allocation)..][..count]);
        Self { header: words[0], site: &sites[site as usize], mask, reached, group, offsets }
    }

    /// The length in words of the record that these words begin with.
    #[inline(always)]
    fn length(words: &[u64]) -> usize {
        let head = RecordHeader::of_word(words[0]);
        1 + usize::from(head.has_allocation) + head.words
    }

    /// The number of the allocation that an access goes to.
    #[inline(always)]
    pub fn allocation(&self, memory: &MemorySite, shadow: &Shadow<'_>) -> usize {
        memory.slot.map_or(self.reached, |slot| shadow.slot_allocations[slot]) as usize
    }

    #[inline(always)]
    pub fn add_to(&self, digest: &mut Digest) {
        digest.add(self.header);
        match self.offsets.len() == SIMD_WIDTH / 2 {
            true => digest.add_lanes(narrow(self.offsets, 0), self.mask),
            false => self.offsets.iter().for_each(|&start| digest.add(start)),
        }
    }

    /// Ranges that together hold all the bytes of an access.
    #[inline(always)]
    pub fn spans(&self, memory: &'j MemorySite) -> impl Iterator<Item = Range<u64>> + use<'j> {
        let (offsets, mask) = (self.offsets, self.mask);
        let rows = if let Index::Rows(walk) = &memory.index { Some(walk) } else { None };
        let of_rows = rows
            .into_iter()
            .flat_map(move |walk| offsets.iter().map(|&start| start..start.saturating_add(walk.extent)));
        let starts = lanes(if rows.is_some() { 0 } else { mask }).map(move |lane| lane_start(memory, offsets, lane));
        of_rows.chain(starts.map(|start| start..start + memory.access.extent()))
    }

    /// The records in these words, each with the place of its offsets.
    #[inline(always)]
    pub fn all(words: &'j [u64], sites: &'a [Site]) -> impl Iterator<Item = (usize, Self)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let record = (next < words.len()).then(|| Self::first(&words[next..], sites))?;
            next += Self::length(&words[next..]);
            Some((next - record.offsets.len(), record))
        })
    }
}

/// Where one lane's access starts, given the offsets of a record.
#[inline(always)]
pub fn lane_start(memory: &MemorySite, offsets: &[u64], lane: usize) -> u64 {
    match &memory.index {
        Index::Rows(walk) => offsets[walk.row(lane)] + u64::from(walk.bytes[lane]),
        _ => base_of_lanes(offsets) + u64::from(narrow(offsets, 0)[lane]),
    }
}

/// The offsets at a place, of a record that has one for each lane.
#[inline(always)]
fn narrow(words: &[u64], place: usize) -> &[u32; SIMD_WIDTH] {
    bytemuck::cast_slice(&words[place..]).first_chunk().unwrap_or(&[0; _])
}

/// The logs of one or more whole threadgroups.
#[derive(Clone, Copy)]
pub struct Entries<'j> {
    pub words: &'j [u64],
    /// Where the log of each threadgroup ends.
    pub ends: &'j [usize],
}

#[derive(Default)]
pub struct AccessLog<'a> {
    /// Only the capacity is used. Generated code holds a pointer into the words, so they never move.
    words: Vec<u64>,
    may_defer: bool,
    /// Whether nothing of the running threadgroup has been read yet, nor need be before its end.
    pub is_deferred: bool,
    /// Where the threadgroups end that have yet to be taken in. The running one comes after them.
    pub ends: Vec<usize>,
    /// The linear index of the first of those, which the others follow.
    pub first_index: u64,
    /// The memos of single threadgroups.
    pub singles: Memos<'a>,
    /// The memos of whole batches.
    pub batches: Memos<'a>,
    /// How the last threadgroup that was read has filled each threadgroup variable, if it has.
    pub fillings: Vec<Filling<'a>>,
    /// How many threadgroup barriers the running threadgroup has passed.
    pub barriers: u32,
}

impl<'a> AccessLog<'a> {
    /// `may_defer` unless something needs each access as it happens, or there is no other threadgroup to repeat.
    pub fn new(may_defer: bool) -> Self {
        let length = if may_defer { MAX_WORDS } else { SHORT };
        Self { words: Vec::with_capacity(length + MAX_RECORD), may_defer, ..Self::default() }
    }

    pub fn start(&mut self) -> *mut u64 {
        self.words.as_mut_ptr()
    }

    /// A record that ends after the limit must be dealt with before the next is written.
    pub fn limit(&mut self) -> *mut u64 {
        self.start().wrapping_add(if self.may_defer { MAX_WORDS } else { SHORT })
    }

    #[inline]
    pub fn start_threadgroup(&mut self) {
        (self.is_deferred, self.barriers) = (self.may_defer && self.singles.is_due(), 0);
    }
}
