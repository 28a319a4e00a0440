//! The memos that a worker keeps, and when it stops looking for repeats.

use super::{LONGEST, Memo};

const MOST_MEMOS: usize = 8;
/// Journals that may match nothing before we take a break from trying.
const MOST_MISSES: u32 = 6;
const LONGEST_BREAK: u32 = 1 << 10;

#[derive(Default)]
pub struct Memos<'a> {
    /// The one that matched last comes first.
    pub list: Vec<Memo<'a>>,
    misses: u32,
    /// Journals left of the break, and how long that was.
    rest: u32,
    last_break: u32,
}

impl<'a> Memos<'a> {
    pub fn is_resting(&self) -> bool {
        self.rest != 0
    }

    /// Returns whether the next journal is worth comparing.
    pub fn is_due(&mut self) -> bool {
        let rest = self.rest.saturating_sub(1);
        std::mem::replace(&mut self.rest, rest) == 0
    }

    pub fn hit(&mut self, memo: usize) {
        if memo != 0 {
            self.list[..=memo].rotate_right(1);
        }
        self.misses = self.misses.saturating_sub(1);
    }

    pub fn miss(&mut self) {
        self.misses += 1;
        if self.misses >= MOST_MISSES {
            self.last_break = (self.last_break * 2).clamp(MOST_MISSES, LONGEST_BREAK);
            (self.rest, self.misses) = (self.last_break, MOST_MISSES - 2);
        }
    }

    /// Returns the memo that had to make room.
    pub fn remember(&mut self, memo: Memo<'a>) -> Option<Memo<'a>> {
        self.list.insert(0, memo);
        let words: usize = self.list.iter().map(Memo::length).sum();
        (self.list.len() > MOST_MEMOS || words > 2 * LONGEST).then(|| self.list.pop()).flatten()
    }
}
