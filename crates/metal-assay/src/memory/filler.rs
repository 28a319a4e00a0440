//! Tells which bytes of a framework's memory nothing has written.
//!
//! The engine knows what kernels write. Operators, NumPy and native code write unseen, so the memory starts out filled
//! with a pattern, and bytes that have lost it count as written.

use std::ops::Range;

use assay_engine::ByteSet;

/// A NaN as a `float`, and as each of two `half`s or `bfloat`s. No operator makes it from other values.
const WORD: [u8; 4] = 0x7fa5_ff9d_u32.to_le_bytes();
/// Among this many written words, one that has the pattern is taken for a random integer that happens to equal it.
const WORDS_PER_COINCIDENCE: u64 = 1 << 16;
/// Compared at once.
static BLOCK: [[u8; 4]; 256] = [WORD; _];

/// Gives new memory the pattern.
pub fn fill(bytes: &mut [u8]) {
    for chunk in bytes.chunks_mut(size_of_val(&BLOCK)) {
        chunk.copy_from_slice(&BLOCK.as_flattened()[..chunk.len()]);
    }
}

fn has_pattern(contents: &[u8], range: &Range<u64>) -> bool {
    let pattern = &BLOCK.as_flattened()[range.start as usize % WORD.len()..];
    let mut chunks = contents[range.start as usize..range.end as usize].chunks(size_of_val(&BLOCK) - WORD.len());
    chunks.all(|chunk| *chunk == pattern[..chunk.len()])
}

/// Those of the bytes that were `known` to be unwritten which still have the pattern.
pub fn still_unwritten(known: ByteSet, contents: &[u8]) -> ByteSet {
    const SIZE: u64 = WORD.len() as u64;
    if known.count() >= SIZE && known.ranges().all(|range| has_pattern(contents, &range)) {
        return known;
    }
    // A single byte may well have been given the pattern's value, so only whole words stay.
    let (words, mut runs) = (contents.as_chunks().0, Vec::new());
    for range in known.ranges() {
        let mut at = range.start.div_ceil(SIZE);
        let inside = words.get(at as usize..(range.end / SIZE) as usize).unwrap_or_default();
        for run in inside.chunk_by(|one, next| (*one == WORD) == (*next == WORD)) {
            let end = at + run.len() as u64;
            runs.extend((run[0] == WORD).then_some(at * SIZE..end * SIZE));
            at = end;
        }
    }
    let left = ByteSet::from_iter(runs);
    if left.count() * WORDS_PER_COINCIDENCE < known.count() { ByteSet::default() } else { left }
}
