//! The pattern of the wrong elements of a buffer, which often points to the cause.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::data::Number;

/// An element by its index.
type Elements<'a> = &'a dyn Fn(u64) -> Number;

pub struct Differences<'a> {
    name: &'a str,
    /// The buffer's axes, if it has more than one.
    shape: Option<Vec<u64>>,
    compared: Range<u64>,
    /// The wrong elements. No two runs touch.
    runs: Vec<Range<u64>>,
}

impl<'a> Differences<'a> {
    /// `wrong` ascends, and is not empty.
    pub fn new(name: &'a str, shape: Option<Vec<u64>>, compared: Range<u64>, wrong: impl Iterator<Item = u64>) -> Self {
        Self { name, shape, compared, runs: runs(wrong) }
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs.iter().cloned()
    }

    /// The length of a row: that of the shape, or else the distance at which the runs repeat.
    pub fn columns(&self) -> Option<u64> {
        self.shape.as_ref().map_or_else(|| period(&self.runs), |shape| shape.last().copied())
    }

    /// `agree` takes a value and the one that is expected.
    pub fn notes(&self, got: Elements<'_>, want: Elements<'_>, agree: &dyn Fn(Number, Number) -> bool) -> Vec<String> {
        if self.runs().flatten().nth(1).is_none() {
            return Vec::new();
        }
        match self.transposed(&|at, other| agree(got(at), want(other))) {
            Some([rows, columns]) => {
                vec![format!("it is the transpose of what is expected, in {rows} rows of {columns}")]
            }
            None => self.places().into_iter().chain(self.values(got, want)).collect(),
        }
    }

    /// The rows and columns of what is expected. `matches` takes an index into the result, and one into that.
    fn transposed(&self, matches: &dyn Fn(u64, u64) -> bool) -> Option<[u64; 2]> {
        let Range { start, end } = self.compared;
        let count = end - start;
        let declared =
            self.shape.iter().filter_map(|shape| shape.last_chunk::<2>().copied()).flat_map(|[a, b]| [[a, b], [b, a]]);
        let divisors = (2..=count.isqrt()).filter(|&side| count.is_multiple_of(side));
        declared.chain(divisors.flat_map(|side| [[side, count / side], [count / side, side]])).find(
            |&[rows, columns]| {
                (0..count).all(|at| {
                    let (within, first) = (at % (rows * columns), start + at - at % (rows * columns));
                    matches(first + within % columns * rows + within / columns, start + at)
                })
            },
        )
    }

    fn places(&self) -> Option<String> {
        let (name, Range { start, end }) = (self.name, self.runs[0].clone());
        let last = self.runs[self.runs.len() - 1].end - 1;
        if let Some(slices) = self.shape.as_deref().and_then(|shape| self.slices(shape)) {
            return Some(format!("they lie in {name}[{slices}] of the shape {:?}", self.shape.as_ref()?));
        }
        Some(match (self.runs.len(), period(&self.runs)) {
            (1, _) if self.runs[0] == self.compared => return None,
            (1, _) if end == self.compared.end => format!("they are the tail, from `{name}[{start}]` on"),
            (1, _) => format!("they are one run, from `{name}[{start}]` to `{name}[{last}]`"),
            (_, Some(stride)) if end - start == 1 => {
                format!("they have a stride of {stride}, from `{name}[{start}]` to `{name}[{last}]`")
            }
            (_, Some(row)) if start % row + (end - start) <= row => {
                let (columns, rows) = ([start % row, (end - 1) % row], [start / row, last / row]);
                format!(
                    "in rows of {row}, they are a tile: columns {} to {} of rows {} to {}",
                    columns[0], columns[1], rows[0], rows[1]
                )
            }
            (_, Some(stride)) => {
                format!("they are runs of {} with a stride of {stride}, from `{name}[{start}]` on", end - start)
            }
            (_, None) if (start..last + 1) == self.compared => return None,
            (_, None) => format!("they lie between `{name}[{start}]` and `{name}[{last}]`"),
        })
    }

    /// As NumPy writes them, unless they take in the whole buffer.
    fn slices(&self, shape: &[u64]) -> Option<String> {
        let slice = |axis: usize| {
            let (side, step) = (shape[axis], shape[axis + 1..].iter().product::<u64>());
            let own = runs(BTreeSet::from_iter(self.runs().flatten().map(|at| at / step % side)).into_iter());
            let (start, end) = (own[0].start, own[own.len() - 1].end);
            match period(&own).filter(|_| own[0].end == start + 1) {
                Some(stride) => format!("{start}:{end}:{stride}"),
                None if end - start == side => ":".into(),
                None if end - start == 1 => start.to_string(),
                None => format!("{start}:{end}"),
            }
        };
        let slices = Vec::from_iter((0..shape.len()).map(slice));
        slices.iter().any(|slice| slice != ":").then(|| slices.join(", "))
    }

    fn values(&self, got: Elements<'_>, want: Elements<'_>) -> Option<String> {
        let first = self.runs[0].start;
        if self.runs().flatten().all(|at| got(at).as_f64().total_cmp(&got(first).as_f64()).is_eq()) {
            return Some(format!("all of them are {}", got(first)));
        }
        let ratio = |at| got(at).as_f64() / want(at).as_f64();
        let factor = ratio(first);
        let is_common =
            (factor - 1.0).abs() > 1e-2 && self.runs().flatten().all(|at| (ratio(at) / factor - 1.0).abs() < 1e-3);
        is_common.then(|| format!("each is {} times what is expected", (factor * 1e4).round() / 1e4))
    }
}

fn runs(indices: impl Iterator<Item = u64>) -> Vec<Range<u64>> {
    let mut runs = Vec::<Range<u64>>::new();
    for index in indices {
        match runs.last_mut().filter(|run| run.end == index) {
            Some(run) => run.end += 1,
            None => runs.push(index..index + 1),
        }
    }
    runs
}

/// The distance between runs of one length that repeat. Two single elements make no pattern.
fn period(runs: &[Range<u64>]) -> Option<u64> {
    let [first, second, rest @ ..] = runs else { return None };
    let period = second.start - first.start;
    let repeats = runs.windows(2).all(|pair| pair[1] == (pair[0].start + period..pair[0].end + period));
    (repeats && (first.end - first.start > 1 || !rest.is_empty())).then_some(period)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Element `i` of 48 should be `i + 1`.
    fn notes(shape: Option<&[u64]>, got: impl Fn(u64) -> u64) -> String {
        let wrong = (0..48).filter(|&at| got(at) != at + 1);
        let number = |value: u64| Number::Integer(value.into());
        let differences = Differences::new("y", shape.map(Vec::from), 0..48, wrong);
        differences.notes(&|at| number(got(at)), &|at| number(at + 1), &|got, want| got == want).join("; ")
    }

    fn zero_where(is_wrong: impl Fn(u64) -> bool) -> impl Fn(u64) -> u64 {
        move |at| if is_wrong(at) { 0 } else { at + 1 }
    }

    #[test]
    fn a_tail_a_stride_and_a_tile_are_named() {
        assert_eq!(notes(None, zero_where(|at| at >= 32)), "they are the tail, from `y[32]` on; all of them are 0");
        assert!(
            notes(None, zero_where(|at| at % 4 == 3)).starts_with("they have a stride of 4, from `y[3]` to `y[47]`")
        );
        let tile = |at: u64| at / 8 >= 2 && at % 8 >= 5;
        assert!(
            notes(None, zero_where(tile)).starts_with("in rows of 8, they are a tile: columns 5 to 7 of rows 2 to 5")
        );
        assert!(notes(Some(&[6, 8]), zero_where(tile)).starts_with("they lie in y[2:6, 5:8] of the shape [6, 8]"));
        assert!(
            notes(Some(&[3, 2, 8]), zero_where(|at| at / 16 == 1 && at % 2 == 0))
                .starts_with("they lie in y[1, :, 0:7:2] ")
        );
        assert_eq!(notes(None, zero_where(|at| at == 7)), "");
    }

    #[test]
    fn a_transpose_and_a_factor_are_named() {
        assert_eq!(
            notes(None, |at| at % 6 * 8 + at / 6 + 1),
            "it is the transpose of what is expected, in 6 rows of 8"
        );
        let each_of_three = |at: u64| at / 16 * 16 + at % 4 * 4 + at % 16 / 4 + 1;
        assert_eq!(notes(Some(&[3, 4, 4]), each_of_three), "it is the transpose of what is expected, in 4 rows of 4");
        assert_eq!(notes(None, |at| 2 * (at + 1)), "each is 2 times what is expected");
    }
}
