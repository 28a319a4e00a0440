//! The log of some threadgroups that had no race on device memory and read nothing unwritten, and what they touched.

use std::ops::Range;

use assay_codegen::abi::{Index, MemorySite, Site, SiteKind};
use assay_engine::SIMD_WIDTH;
use assay_ir::{AccessType, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lookups::Lookups;
use super::words::Words;
use super::{Entries, Record, lane_start, narrow};
use crate::detect::shadow::{Digest, RangeMask, Shadow, UPDATED, base_of_lanes, reads};
use crate::lanes::{lanes, lanes_where};
use crate::ranges::{NOTHING, hull};

/// Adding this many ranges takes longer than asking whether that is needed.
const MANY_RANGES: usize = 16;

pub struct Memo<'a> {
    /// The digest of its one threadgroup, if that has race candidates in threadgroup memory.
    pub racy_digest: Option<Digest>,
    /// Site numbers mean something in one variant only.
    sites: &'a [Site],
    words: Vec<u64>,
    ends: Vec<usize>,
    streams: Vec<Stream<'a>>,
    lookups: Vec<Lookups<'a>>,
    /// The words that must be repeated as they are: all but the offsets into device memory.
    fixed: Words,
    /// Streams of one buffer, of which one writes.
    neighbours: Vec<(usize, usize)>,
}

/// The accesses through one argument, or of one site, which may move together from one threadgroup to the next.
struct Stream<'a> {
    allocation: usize,
    /// The first record, which shows how far the stream has moved.
    first: Movable,
    /// The starts of the rows, in the records that have rows.
    starts: Words,
    /// The records that have an offset for each lane.
    scattered: Vec<Movable>,
    /// For each kind of access: its bitmap, its bytes, and a bit for each bitmap to compare those with.
    kinds: Vec<(usize, RangeMask, u8)>,
    span: Range<u64>,
    /// By access id.
    spans: FxHashMap<u32, (&'a Site, Range<u64>)>,
    /// How far the stream has moved, in bytes.
    shift: i64,
    /// The least shift so far, and the greatest.
    shifts: (i64, i64),
    /// The shifts at which the stream has been added, if it takes long to add and nothing can race with it.
    added: Option<FxHashSet<i64>>,
}

/// A record whose offsets may move.
#[derive(Clone, Copy)]
struct Movable {
    /// The place of the offsets in the log.
    place: usize,
    /// `None` if the record has an offset for each lane.
    rows: Option<usize>,
    mask: u32,
}

impl Movable {
    fn end(self) -> usize {
        self.place + self.rows.unwrap_or(SIMD_WIDTH / 2)
    }

    /// Where the lowest active lane, or its row, starts.
    #[inline(always)]
    fn anchor(self, words: &[u64]) -> u64 {
        let lane = self.mask.trailing_zeros() as usize % SIMD_WIDTH;
        match self.rows {
            Some(rows) => words[self.place + lane * rows / SIMD_WIDTH],
            None => narrow(words, self.place)[lane].into(),
        }
    }

    /// Compares a record that has an offset for each lane. Inactive lanes may have any offset.
    #[inline(always)]
    fn has_moved_by(self, old: &[u64], new: &[u64], shift: i64) -> bool {
        let (old, new) = (narrow(old, self.place), narrow(new, self.place));
        let difference = |lane: usize| old[lane].wrapping_add(shift as u32) ^ new[lane];
        let mut differences = 0;
        for lane in 0..SIMD_WIDTH {
            differences |= difference(lane);
        }
        (differences == 0 || self.mask & lanes_where(|lane| difference(lane) != 0) == 0) && i32::try_from(shift).is_ok()
    }
}

impl<'a> Memo<'a> {
    /// `None` if what a repeat reads could be unwritten, although this was not.
    pub fn new(
        Entries { words, ends }: Entries<'_>,
        sites: &'a [Site],
        shadow: &Shadow<'_>,
        racy_digest: Option<Digest>,
        splits_streams: bool,
    ) -> Option<Self> {
        let ((fixed, streams, lookups, neighbours), mut done) = (<_>::default(), 0);
        let mut memo = Self {
            racy_digest,
            sites,
            words: words.to_vec(),
            ends: ends.to_vec(),
            streams,
            lookups,
            fixed,
            neighbours,
        };
        let (mut streams, mut ranges) = (FxHashMap::default(), Vec::<[Vec<_>; 4]>::new());
        for (place, record) in Record::all(words, sites) {
            let SiteKind::Memory(memory) = &record.site.kind else { continue };
            let index = record.allocation(memory, shadow);
            let allocation = &shadow.allocations[index];
            if allocation.space == Space::Threadgroup {
                continue;
            }
            if allocation.has_unwritten && reads(memory.action) {
                return None;
            }
            let rows = if let Index::Rows(walk) = &memory.index { Some(walk.rows) } else { None };
            let movable = Movable { place, rows, mask: record.mask };
            memo.fixed.add(words, std::mem::replace(&mut done, movable.end())..place);
            if memory.is_lookup && rows.is_none() && !allocation.is_paged() {
                memo.add_lookup(record, memory, index, place);
                continue;
            }
            let stream =
                *streams.entry((memory.slot, index, splits_streams.then_some(memory.id))).or_insert(memo.streams.len());
            if stream == memo.streams.len() {
                let (starts, scattered, kinds, spans, shift, shifts, added) = <_>::default();
                ranges.push(<_>::default());
                let span = NOTHING;
                memo.streams.push(Stream {
                    allocation: index,
                    first: movable,
                    starts,
                    scattered,
                    kinds,
                    span,
                    spans,
                    shift,
                    shifts,
                    added,
                });
            }
            memo.streams[stream].add(record, memory, &mut ranges[stream][AccessType::of(memory.action) as usize]);
            match rows {
                Some(_) => memo.streams[stream].starts.add(words, place..movable.end()),
                None => memo.streams[stream].scattered.push(movable),
            }
        }
        memo.fixed.add(words, done..words.len());
        for (stream, ranges) in memo.streams.iter_mut().zip(ranges) {
            let masks = ranges.map(RangeMask::new);
            // What races with a read also races with a write of the same bytes.
            let is_update = masks[AccessType::Read as usize].ranges == masks[AccessType::Write as usize].ranges;
            for (kind, bytes) in AccessType::ALL.into_iter().zip(masks).filter(|(_, bytes)| !bytes.ranges.is_empty()) {
                let bitmap = match kind {
                    AccessType::Read if is_update => continue,
                    AccessType::Write if is_update => UPDATED,
                    _ => kind as usize,
                };
                stream.kinds.push((bitmap, bytes, shadow.rivals(stream.allocation, kind)));
            }
            let is_long = stream.kinds.iter().any(|(_, bytes, _)| bytes.ranges.len() >= MANY_RANGES);
            stream.added = (is_long && !shadow.allocations[stream.allocation].is_paged()).then(<_>::default);
        }
        for (one, other) in (0..memo.streams.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
            let pair = [&memo.streams[one], &memo.streams[other]];
            if pair[0].allocation == pair[1].allocation && pair.iter().any(|stream| stream.writes()) {
                memo.neighbours.push((one, other));
            }
        }
        Some(memo)
    }

    fn add_lookup(&mut self, record: Record<'_, 'a>, memory: &'a MemorySite, allocation: usize, place: usize) {
        let (site, base, entry) = (record.site, base_of_lanes(record.offsets), (place, record.mask));
        let is_alike =
            |known: &Lookups| std::ptr::eq(known.site, site) && (known.allocation, known.base) == (allocation, base);
        match self.lookups.iter_mut().find(|known| is_alike(known)) {
            Some(known) => known.records.push(entry),
            None => self.lookups.push(Lookups { site, memory, allocation, base, records: vec![entry], span: NOTHING }),
        }
    }

    /// The length of the log, in words.
    pub fn length(&self) -> usize {
        self.words.len()
    }

    /// Whether a log differs from this one only in its offsets into device memory.
    #[inline(always)]
    pub fn resembles(&self, Entries { words, ends }: Entries<'_>, sites: &[Site]) -> bool {
        let is_as_long = words.len() == self.words.len() && ends.iter().eq(&self.ends);
        is_as_long && std::ptr::eq(sites, self.sites) && self.fixed.are_in(words, 0)
    }

    /// Whether a log that resembles this one has each stream moved, and none moved onto another.
    #[inline(always)]
    pub fn matches(&mut self, words: &[u64]) -> bool {
        for stream in &mut self.streams {
            let shift = stream.first.anchor(words).wrapping_sub(stream.first.anchor(&self.words));
            stream.shift = shift as i64;
            let mut has_moved = stream.starts.are_in(words, shift);
            for movable in &stream.scattered {
                has_moved &= movable.has_moved_by(&self.words, words, stream.shift);
            }
            if !has_moved {
                return false;
            }
        }
        let keep_apart = |&(one, other): &(usize, usize)| {
            let [one, other] = [&self.streams[one], &self.streams[other]];
            let [near, far] = [one, other].map(|stream| moved(&stream.span, stream.shift));
            one.shift == other.shift || near.end <= far.start || far.end <= near.start
        };
        self.neighbours.iter().all(keep_apart)
    }

    /// Adds what the log that has just matched touched to what the threadgroups before it did.
    #[inline(always)]
    pub fn repeat(&mut self, words: &[u64], shadow: &mut Shadow<'_>) {
        for lookups in &mut self.lookups {
            lookups.gather(words, shadow);
        }
        for stream in &self.streams {
            for (_, bytes, rivals) in &stream.kinds {
                shadow.compare_with_earlier(stream.allocation, *rivals, bytes, stream.shift);
            }
        }
        for stream in &mut self.streams {
            if stream.added.as_mut().is_some_and(|added| !added.insert(stream.shift)) {
                continue;
            }
            for (bitmap, bytes, _) in &stream.kinds {
                shadow.add_to_earlier(stream.allocation, *bitmap, bytes, stream.shift);
            }
            stream.shifts = (stream.shifts.0.min(stream.shift), stream.shifts.1.max(stream.shift));
        }
    }

    /// Each access with its id and allocation, and the span that it has touched in all repeats.
    pub fn into_spans(self) -> impl Iterator<Item = (&'a Site, u32, usize, Range<u64>)> {
        let streams =
            self.streams.into_iter().flat_map(|Stream { allocation, spans, shifts: (least, most), .. }| {
                spans.into_iter().map(move |(id, (site, span))| {
                    (site, id, allocation, hull(&moved(&span, least), &moved(&span, most)))
                })
            });
        let lookups = self.lookups.into_iter().filter(|lookups| !lookups.span.is_empty());
        streams.chain(lookups.map(|Lookups { site, memory, allocation, span, .. }| (site, memory.id, allocation, span)))
    }
}

impl<'a> Stream<'a> {
    fn writes(&self) -> bool {
        self.kinds.iter().any(|&(bitmap, ..)| AccessType::ALL.get(bitmap).is_none_or(|kind| kind.writes()))
    }

    fn add(&mut self, record: Record<'_, 'a>, memory: &MemorySite, ranges: &mut Vec<Range<u64>>) {
        let (mut span, size) = (NOTHING, memory.access.extent());
        let mut add = |bytes: Range<u64>| {
            span = hull(&span, &bytes);
            match ranges.last_mut().filter(|last| last.start <= bytes.end && bytes.start <= last.end) {
                Some(last) => *last = hull(last, &bytes),
                None => ranges.push(bytes),
            }
        };
        match &memory.index {
            Index::Rows(walk)
                if record.mask == u32::MAX && walk.stride == Some(size) && memory.access.bytes() == size =>
            {
                record.offsets.iter().for_each(|&start| add(start..start + walk.extent));
            }
            _ => {
                for start in lanes(record.mask).map(|lane| lane_start(memory, record.offsets, lane)) {
                    memory
                        .access
                        .fields
                        .iter()
                        .for_each(|field| add(start + field.offset..start + field.offset + field.size));
                }
            }
        }
        self.span = hull(&self.span, &span);
        self.spans.entry(memory.id).and_modify(|known| known.1 = hull(&known.1, &span)).or_insert((record.site, span));
    }
}

fn moved(range: &Range<u64>, shift: i64) -> Range<u64> {
    range.start.wrapping_add_signed(shift)..range.end.wrapping_add_signed(shift)
}
