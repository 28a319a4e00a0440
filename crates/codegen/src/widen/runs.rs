//! Loads elements at known places as a few runs, and sorts them out in registers.

use assay_engine::SIMD_WIDTH;
use assay_ir::Type;

use crate::text::{Builder, Operand, Ty};

/// The size of the widest vectors.
const MAX_RUN_BYTES: u64 = 64;

/// The bytes of the elements that vector units shuffle best.
pub const WORD: u64 = 4;

/// A row, and a number of elements from its start.
pub type Place = (usize, u64);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Runs {
    /// Where each lane of each wanted vector is.
    places: Vec<Place>,
    /// The bytes in an element.
    size: u64,
    /// The elements in each run.
    length: u64,
    pub starts: Vec<Place>,
}

impl Runs {
    /// The cheapest runs of one length that cover the places, and stay below `end`.
    pub fn new(places: Vec<Place>, size: u64, end: u64) -> Self {
        let mut sorted = places.clone();
        sorted.sort_unstable();
        let with_length = |length: u64| {
            let mut starts: Vec<Place> = Vec::new();
            for &(row, at) in &sorted {
                if starts.last().is_none_or(|&last| last.0 != row || at >= last.1 + length) {
                    starts.push((row, at.min(end - length)));
                }
            }
            (length, starts)
        };
        let longest = end.min(MAX_RUN_BYTES / size).min(SIMD_WIDTH as u64);
        let choices = (0..=longest.ilog2()).map(|shift| with_length(1 << shift));
        let cheapest = choices.min_by_key(|(length, starts)| starts.len() as u64 * (32 + length * size));
        let (length, starts) = cheapest.unwrap_or_default();
        Self { places, size, length, starts }
    }

    /// A vector for each field, or for each word if the fields are bytes that fill words.
    pub fn load(&self, b: &mut Builder, rows: &[Operand]) -> Vec<Operand> {
        let (length, starts) = (self.length as usize, &self.starts);
        let run = |&(row, at): &Place| {
            let place = b.at(&rows[row], (at * self.size) as usize);
            b.load(Ty::Vector(Type::Int(self.size as u32 * 8), length), &place)
        };
        let mut runs: Vec<_> = starts.iter().map(run).collect();
        let per_vector = SIMD_WIDTH / length;
        runs.resize(runs.len().next_multiple_of(per_vector), runs[0].ty.constant(0));
        let vectors: Vec<_> = runs.chunks(per_vector).map(|runs| b.concatenate(runs)).collect();
        let pick = |place: &Place| {
            let run = starts.partition_point(|start| start <= place) - 1;
            run * length + (place.1 - starts[run].1) as usize
        };
        let fields = self.places.len() / SIMD_WIDTH;
        let mut vector = |places: &[Place]| b.pick_among(&vectors, &Vec::from_iter(places.iter().map(pick)));
        if !self.is_transposed(vectors.len()) {
            return self.places.chunks(SIMD_WIDTH).map(vector).collect();
        }
        let by_lane = (0..self.places.len()).map(|at| self.places[at % fields * SIMD_WIDTH + at / fields]);
        let by_lane = Vec::from_iter(Vec::from_iter(by_lane).chunks(SIMD_WIDTH).map(&mut vector));
        let (per_word, ty) = ((WORD / self.size) as usize, Type::Int(self.size as u32 * 8));
        let as_words = |parts: &[Operand]| {
            let all = b.concatenate(parts);
            b.value(Ty::lanes(Type::I32), format_args!("bitcast {all} to {}", Ty::lanes(Type::I32)))
        };
        let words = Vec::from_iter(by_lane.chunks(per_word).map(as_words));
        let words = deinterleave(b, words);
        if self.size == 1 {
            return words;
        }
        let field = |index: usize| {
            let lowered = b.with_constant("lshr", &words[index / per_word], (index % per_word) as u64 * self.size * 8);
            b.resize(&lowered, ty, false)
        };
        (0..fields).map(field).collect()
    }

    /// Whether each lane has a power of two of whole words, and its fields are bytes, or picking each by itself from
    /// so many vectors would take more shuffles than transposing those.
    fn is_transposed(&self, vectors: usize) -> bool {
        let bytes = (self.places.len() / SIMD_WIDTH) as u64 * self.size;
        let follows = |(&(row, at), &next): (&Place, &Place)| next == (row, at + 1);
        let is_solid = self.places.iter().zip(&self.places[SIMD_WIDTH..]).all(follows);
        let fills_words = is_solid && bytes.is_power_of_two() && bytes >= WORD && bytes > self.size;
        fills_words && self.size <= WORD && (vectors > 2 || self.size == 1)
    }
}

/// Turns vectors that hold all words of the first lane, then those of the next, into one vector for each word.
fn deinterleave(b: &mut Builder, vectors: Vec<Operand>) -> Vec<Operand> {
    if vectors.len() == 1 {
        return vectors;
    }
    let [even, odd] = [0, 1].map(|first| {
        let half = |pair: &[Operand]| b.shuffle(&pair[0], &pair[1], (0..SIMD_WIDTH).map(|at| 2 * at + first));
        let halves = vectors.chunks(2).map(half).collect();
        deinterleave(b, halves)
    });
    even.into_iter().zip(odd).flat_map(<[Operand; 2]>::from).collect()
}
