//! The accesses and barriers of the running threadgroup, as generated code writes them down.
//!
//! Most threadgroups do just what an earlier one did, only further on in each buffer. A journal that repeats one that
//! was found clean needs no second look, so it is kept until the threadgroup ends, and then compared with a [`Memo`].

mod filling;
mod memo;
mod read;

use assay_codegen::abi::{RECORD_HEAD, Site};
use assay_engine::SIMD_WIDTH;

use self::filling::Filling;
pub use self::memo::{Memo, lane_start};

/// In words. A longer journal is read as it comes.
const LONGEST: usize = 1 << 19;
const LONGEST_RECORD: usize = RECORD_HEAD + SIMD_WIDTH / 2;
const MOST_MEMOS: usize = 8;
/// Threadgroups that may match nothing before we take a break from trying.
const MOST_MISSES: u32 = 6;
const LONGEST_BREAK: u32 = 1 << 10;

/// An access or a barrier.
#[derive(Clone, Copy)]
pub struct Record<'j, 'a> {
    pub site: &'a Site,
    pub mask: u32,
    pub track: u32,
    /// `simdgroup_index_in_threadgroup`.
    pub group: u32,
    /// As the site's `Index` says.
    pub offsets: &'j [u64],
}

impl<'j, 'a> Record<'j, 'a> {
    /// The record that these words begin with.
    #[inline(always)]
    pub fn first(words: &'j [u64], sites: &'a [Site]) -> Self {
        let (site, mask) = (&sites[words[0] as u32 as usize], (words[0] >> 32) as u32);
        let (track, group) = (words[1] as u32, ((words[1] >> 32) as u16).into());
        Self { site, mask, track, group, offsets: &words[RECORD_HEAD..Self::length(words)] }
    }

    /// Of the record that these words begin with.
    #[inline(always)]
    fn length(words: &[u64]) -> usize {
        RECORD_HEAD + (words[1] >> 48) as usize
    }

    /// All that are in these words, each with the place of its offsets.
    #[inline(always)]
    pub fn all(words: &'j [u64], sites: &'a [Site]) -> impl Iterator<Item = (usize, Self)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (record, place) =
                ((next < words.len()).then(|| Self::first(&words[next..], sites))?, next + RECORD_HEAD);
            next = place + record.offsets.len();
            Some((place, record))
        })
    }
}

#[derive(Default)]
pub struct Journal<'a> {
    /// Only its capacity is used. Generated code holds a pointer into it, so it never moves.
    words: Vec<u64>,
    may_defer: bool,
    /// Whether nothing of the running threadgroup has been read yet, nor need be before its end.
    pub is_deferred: bool,
    /// The one that matched last comes first.
    pub memos: Vec<Memo<'a>>,
    /// At most one for each track.
    fillings: Vec<Filling<'a>>,
    /// Those of the whole threadgroup that it has passed.
    barriers: u32,
    misses: u32,
    /// Threadgroups left of the break, and how long that was.
    rest: u32,
    last_break: u32,
}

impl<'a> Journal<'a> {
    /// `may_defer` unless something needs each access as it happens, or there is no other threadgroup to repeat.
    pub fn new(may_defer: bool) -> Self {
        Self { words: Vec::with_capacity(LONGEST + LONGEST_RECORD), may_defer, ..Self::default() }
    }

    pub fn start(&mut self) -> *mut u64 {
        self.words.as_mut_ptr()
    }

    /// A record that ends after this must be dealt with before the next is written.
    pub fn limit(&mut self) -> *mut u64 {
        self.start().wrapping_add(LONGEST)
    }

    pub fn start_threadgroup(&mut self) {
        self.is_deferred = self.may_defer && self.rest == 0;
        (self.rest, self.barriers) = (self.rest.saturating_sub(1), 0);
    }

    pub fn hit(&mut self, memo: usize) {
        if memo != 0 {
            self.memos[..=memo].rotate_right(1);
        }
        self.misses = self.misses.saturating_sub(1);
    }

    /// A deferred journal has to be read after all.
    pub fn miss(&mut self) {
        self.is_deferred = false;
        self.misses += 1;
        if self.misses >= MOST_MISSES {
            self.last_break = (self.last_break * 2).clamp(MOST_MISSES, LONGEST_BREAK);
            (self.rest, self.misses) = (self.last_break, MOST_MISSES - 2);
        }
    }

    /// Returns the memo that had to make room.
    pub fn remember(&mut self, memo: Memo<'a>) -> Option<Memo<'a>> {
        self.memos.insert(0, memo);
        let words: usize = self.memos.iter().map(Memo::length).sum();
        (self.memos.len() > MOST_MEMOS || words > 2 * LONGEST).then(|| self.memos.pop()).flatten()
    }
}
