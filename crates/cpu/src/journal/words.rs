//! Some words of a journal, to be compared with those at the same places of another.

use std::ops::Range;

/// How many are compared in one pass of the loop.
const BATCH: usize = 8;

#[derive(Default)]
pub struct Words {
    /// The last batch is filled up with copies.
    batches: Vec<([u32; BATCH], [u64; BATCH])>,
    count: usize,
    /// No place is this high.
    end: usize,
}

impl Words {
    pub fn add(&mut self, journal: &[u64], places: Range<usize>) {
        for place in places {
            match self.batches.get_mut(self.count / BATCH) {
                Some((places, words)) => {
                    (places[self.count % BATCH], words[self.count % BATCH]) = (place as u32, journal[place])
                }
                None => self.batches.push(([place as u32; _], [journal[place]; _])),
            }
            (self.count, self.end) = (self.count + 1, self.end.max(place + 1));
        }
    }

    /// Whether a journal has each of them plus `shift`.
    #[inline(always)]
    pub fn are_in(&self, journal: &[u64], shift: u64) -> bool {
        if journal.len() < self.end {
            return false;
        }
        for (places, words) in &self.batches {
            for at in 0..BATCH {
                // SAFETY: every place is below the end.
                if unsafe { journal.get_unchecked(places[at] as usize) }.wrapping_sub(shift) != words[at] {
                    return false;
                }
            }
        }
        true
    }
}
