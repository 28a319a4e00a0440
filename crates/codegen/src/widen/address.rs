//! Takes an offset apart into a uniform base and the terms that differ between lanes.
//!
//! Offsets have 64 bits, but indices mostly have 32. Looking through the extension keeps vectors half as wide, and
//! finds rows that are contiguous unless they wrap, which one scalar test can rule out.

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::support::Routine;
use crate::abi::{Index, Walk};
use crate::analysis::{Shape, Steps};
use crate::ir::{Access, Binary, Cast, Op, Type, Value};
use crate::text::{Label, Operand, Ty};

/// How deep into an offset's arithmetic to look.
const DEPTH: u32 = 12;
/// Shared operands could otherwise give exponentially many.
const MOST_TERMS: usize = 8;
/// With a base, each term and an end all below this, 32-bit arithmetic cannot wrap into range.
const REACH: u64 = 1 << 30;

/// `scale * value`, with the value extended to 64 bits.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    signed: bool,
    scale: i64,
}

pub struct Offset {
    /// What all lanes have in common.
    pub base: Operand,
    terms: Vec<Term>,
    /// What it is made of, but for constants. Accesses that agree in this are neighbours.
    pub variables: Vec<Value>,
}

impl Offset {
    pub fn is_uniform(&self) -> bool {
        self.terms.is_empty()
    }
}

impl Widener<'_> {
    pub(super) fn offset(&mut self, value: Value) -> Offset {
        let mut terms = Vec::new();
        self.collect_terms(value, 1, DEPTH, &mut terms);
        let variables =
            terms.iter().map(|term| term.value).filter(|&value| self.program.constant(value).is_none()).collect();
        let (uniform, terms): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|term| self.shape(term.value) == Shape::Uniform);
        Offset { base: self.sum_in_row(&Ty::I64.constant(0), &uniform, 0), terms, variables }
    }

    /// Whether the addresses of an access's lanes come from what each has loaded.
    pub(super) fn is_lookup(&self, access: Value) -> bool {
        self.analysis.follows_data[self.program[access].args[1]]
    }

    /// Whether each value is needed. The arithmetic that [`offset`](Self::offset) looks through may not be.
    pub(super) fn needed(&self) -> Vec<bool> {
        let program = self.program;
        let roots = program.instructions().filter(|&value| !matches!(program[value].op, Op::Binary(_) | Op::Cast(_)));
        let conditions = program.blocks.iter().filter_map(|block| block.condition);
        let (mut work, mut is_needed) = (Vec::from_iter(roots.chain(conditions)), vec![false; program.values.len()]);
        while let Some(value) = work.pop() {
            if std::mem::replace(&mut is_needed[value], true) {
                continue;
            }
            let (op, mut args) = (&program[value].op, program[value].args.clone());
            if op.is_access() || matches!(op, Op::TaintOf { .. } | Op::Taint { .. }) {
                let mut terms = Vec::new();
                self.collect_terms(args.remove(1), 1, DEPTH, &mut terms);
                work.extend(terms.iter().map(|term| term.value));
            }
            work.extend(args);
        }
        is_needed
    }

    fn collect_terms(&self, value: Value, scale: i64, depth: u32, terms: &mut Vec<Term>) {
        let instruction = &self.program[value];
        let args = &instruction.args;
        let constant = |index: usize| self.program.constant(args[index]).map(|bits| bits as i64);
        let is_leaf = depth == 0 || terms.len() >= MOST_TERMS || self.steps(value) == Some([0; _]);
        let inner = match instruction.op {
            _ if is_leaf => None,
            Op::Binary(Binary::Add) => Some(vec![(args[0], 1), (args[1], 1)]),
            Op::Binary(Binary::Sub) => Some(vec![(args[0], 1), (args[1], -1)]),
            Op::Binary(Binary::Mul) => (0..2).find_map(|index| Some(vec![(args[1 - index], constant(index)?)])),
            Op::Binary(Binary::Shl) => constant(1).map(|count| vec![(args[0], 1 << (count & 63))]),
            Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) => {
                return terms.push(Term { value: args[0], signed: cast == Cast::SExt, scale });
            }
            _ => None,
        };
        match inner {
            Some(inner) => inner
                .into_iter()
                .for_each(|(value, factor)| self.collect_terms(value, scale.wrapping_mul(factor), depth - 1, terms)),
            None => terms.push(Term { value, signed: true, scale }),
        }
    }

    fn scaled(&mut self, term: Term, value: &Operand) -> Operand {
        let wide = self.b.resize(value, Type::I64, term.signed);
        if term.scale == 1 { wide } else { self.b.with_constant("mul", &wide, term.scale as u64) }
    }

    fn sum_in_row(&mut self, base: &Operand, terms: &[Term], row: usize) -> Operand {
        terms.iter().fold(base.clone(), |sum, &term| {
            let value = self.row(term.value, row);
            let term = self.scaled(term, &value);
            self.b.binary("add", &sum, &term)
        })
    }

    /// How many scalars an offset has, and what each lane adds to its own as long as no term wraps.
    fn offset_steps(&self, offset: &Offset) -> Option<(usize, Steps)> {
        let per_row = offset.terms.iter().any(|term| self.shape(term.value) == Shape::Stepped { per_row: true });
        let mut sums: Steps = [0; _];
        for term in &offset.terms {
            for (sum, step) in sums.iter_mut().zip(self.analysis.shapes.steps(term.value, per_row)?) {
                let is_near = |bytes: &i64| bytes.unsigned_abs().max(step.unsigned_abs()) < REACH / 4;
                *sum = step.checked_mul(term.scale)?.checked_add(*sum).filter(is_near)?;
            }
        }
        Some((if per_row { self.rows.count() } else { 1 }, sums))
    }

    /// How the lanes' addresses differ, if that is known, and all are aligned if one is.
    pub(super) fn walk(&self, offset: &Offset, access: &Access) -> Option<Walk> {
        let (rows, steps) = self.offset_steps(offset)?;
        let bytes = steps.map(|step| (step - extremes(&steps)[0]) as u32);
        let has_stride = (0..SIMD_WIDTH).all(|lane| steps[lane] == (lane % (SIMD_WIDTH / rows)) as i64 * steps[1]);
        let walk = Walk {
            rows,
            bytes,
            extent: u64::from(*bytes.iter().max()?) + access.extent(),
            stride: u64::try_from(steps[1]).ok().filter(|_| has_stride),
        };
        bytes.iter().all(|&bytes| u64::from(bytes).is_multiple_of(access.alignment)).then_some(walk)
    }

    /// The walk of lanes whose elements follow one another, if an index that the lanes compute might turn out so.
    pub(super) fn guessed_walk(&self, value: Value, offset: &Offset, access: &Access) -> Option<Walk> {
        let ([term], [field]) = (&offset.terms[..], &access.fields[..]) else { return None };
        let is_element =
            term.scale == field.size as i64 && access.extent() == field.size && access.alignment <= field.size;
        let is_likely = self.rows.count() == 1
            && self.steps(term.value).is_none()
            && self.program[term.value].ty == Type::I32
            && !self.is_lookup(value);
        (is_element && is_likely).then(|| Walk {
            rows: 1,
            bytes: std::array::from_fn(|lane| lane as u32 * field.size as u32),
            extent: SIMD_WIDTH as u64 * field.size,
            stride: Some(field.size),
        })
    }

    /// Where a guessed walk starts. Adds the conditions for the guess to be right, with all lanes active.
    pub(super) fn guessed_start(&mut self, offset: &Offset, conditions: &mut Vec<Operand>) -> Operand {
        let (term, indices) = (offset.terms[0], self.vector(offset.terms[0].value));
        let first = self.b.extract(&indices, &Ty::I32.constant(0));
        let expected = self.spread(std::slice::from_ref(&first), std::array::from_fn(|lane| lane as i64));
        let are_expected = self.b.compare("icmp eq", &indices, &expected);
        let lanes = self.active_where(&are_expected);
        conditions
            .extend([self.b.compare_with("icmp eq", &lanes, u64::MAX), self.b.compare_with("icmp ult", &first, REACH)]);
        let bytes = self.scaled(term, &first);
        self.b.binary("add", &offset.base, &bytes)
    }

    /// Where each row of a walk starts. Adds the conditions for no wrapping.
    pub(super) fn row_starts(&mut self, offset: &Offset, walk: &Walk, conditions: &mut Vec<Operand>) -> Vec<Operand> {
        for term in &offset.terms {
            let (ty, steps) = (self.program[term.value].ty, self.analysis.shapes.steps(term.value, walk.rows > 1));
            let is_exact =
                |steps: &Steps| self.analysis.bounds.extends_exactly(self.program, term.value, steps, term.signed);
            let Some(steps) = steps.filter(|steps| ty != Type::I64 && !is_exact(steps)) else { continue };
            let highest = (ty.mask() >> u32::from(term.signed)) as i64;
            let limits = [("icmp sge", if term.signed { !highest } else { 0 }), ("icmp sle", highest)];
            for row in 0..walk.rows {
                let start = self.row(term.value, row);
                let start = self.b.resize(&start, Type::I64, term.signed);
                for ((test, limit), step) in limits.into_iter().zip(extremes(&steps)).filter(|&(_, step)| step != 0) {
                    conditions.push(self.b.compare_with(test, &start, (limit - step) as u64));
                }
            }
        }
        let base = self.b.with_constant("sub", &offset.base, walk.bytes[0].into());
        (0..walk.rows).map(|row| self.sum_in_row(&base, &offset.terms, row)).collect()
    }

    /// A walk as a base and 32-bit offsets from that. Goes on if its rows are near enough to one another.
    pub(super) fn walk_offsets(&mut self, starts: &[Operand], walk: &Walk, slow: Label) -> (Operand, Operand) {
        let [base, end] = self.span_of_rows(starts, walk);
        if starts.len() > 1 {
            let length = self.b.binary("sub", &end, &base);
            let is_near = self.b.compare_with("icmp ult", &length, REACH);
            self.b.expect(&is_near, slow);
        }
        let further = |start| {
            let bytes = self.b.binary("sub", start, &base);
            self.b.resize(&bytes, Type::I32, false)
        };
        let rows: Vec<_> = starts.iter().map(further).collect();
        (base, self.spread(&rows, walk.bytes.map(i64::from)))
    }

    /// From the lowest byte of a walk to the end of the highest.
    pub(super) fn span_of_rows(&mut self, starts: &[Operand], walk: &Walk) -> [Operand; 2] {
        let [lowest, highest] = ["umin", "umax"].map(|name| {
            starts[1..]
                .iter()
                .fold(starts[0].clone(), |so_far, start| self.b.intrinsic(Ty::I64, name, &[&so_far, start]))
        });
        [lowest, self.b.with_constant("add", &highest, walk.extent)]
    }

    /// The same for the active lanes' offsets, at each of which `extent` bytes are touched.
    pub(super) fn span(&mut self, offsets: &Operand, extent: u64) -> [Operand; 2] {
        let both = self.routine(Routine::Span, Ty::I64, &[offsets, &self.mask.clone()]);
        let highest = self.b.with_constant("lshr", &both, 32);
        [self.b.with_constant("and", &both, u32::MAX.into()), self.b.with_constant("add", &highest, extent)]
    }

    /// What each lane adds to the base, in the narrowest form.
    pub(super) fn indices(&mut self, offset: &Offset) -> (Index, Operand) {
        match offset.terms[..] {
            [] => (Index::None, Ty::lanes(Type::I32).constant(0)),
            [Term { value, signed, scale }] if self.program[value].ty.bits() <= 32 => {
                let indices = self.vector(value);
                (Index::Narrow { signed, scale }, self.b.resize(&indices, Type::I32, signed))
            }
            _ => {
                let sum = offset.terms.iter().fold(Ty::lanes(Type::I64).constant(0), |sum, &term| {
                    let value = self.vector(term.value);
                    let term = self.scaled(term, &value);
                    self.b.binary("add", &sum, &term)
                });
                (Index::Wide, sum)
            }
        }
    }

    /// Each lane's offset in 32 bits, and whether those of all active lanes are exact, aligned and below `end`.
    pub(super) fn lane_offsets(&mut self, offset: &Offset, end: &Operand, alignment: u64) -> (Operand, Operand) {
        let end = self.b.intrinsic(Ty::I64, "umin", &[end, &Ty::I64.constant(REACH)]);
        let end = self.b.resize(&end, Type::I32, false);
        let mut tests = Vec::new();
        let base = self.b.resize(&offset.base, Type::I32, false);
        let mut within_reach = |this: &mut Self, value: &Operand, reach: u64, signed: bool| {
            let moved = if signed { this.b.with_constant("add", value, reach) } else { value.clone() };
            let limit = Ty::Scalar(value.ty.element()).constant(if signed { 2 * reach } else { reach });
            tests.push(this.all_below(&moved, &limit));
        };
        let (offsets, step) = match self.indices(offset) {
            (Index::Narrow { signed, scale }, indices) => {
                within_reach(self, &offset.base, REACH, true);
                within_reach(self, &indices, (REACH - 1) / scale.unsigned_abs().max(1), signed);
                let (bytes, base) = (self.b.with_constant("mul", &indices, scale as u64), self.b.splat(&base));
                (self.b.binary("add", &base, &bytes), scale as u64)
            }
            (_, bytes) => {
                let (bytes, base) = (self.b.resize(&bytes, Type::I64, true), self.b.splat(&offset.base));
                let offsets = self.b.binary("add", &base, &bytes);
                within_reach(self, &offsets, REACH, false);
                (
                    self.b.resize(&offsets, Type::I32, false),
                    offset.terms.iter().fold(0, |all, term| all | term.scale as u64),
                )
            }
        };
        let low = self.b.with_constant("and", if step % alignment == 0 { &base } else { &offsets }, alignment - 1);
        tests.extend([self.all_below(&offsets, &end), self.all_below(&low, &Ty::I32.constant(1))]);
        (offsets, self.b.all(&tests))
    }

    pub(super) fn is_aligned(&mut self, offset: &Operand, alignment: u64) -> Operand {
        let low = self.b.with_constant("and", offset, alignment - 1);
        self.b.compare_with("icmp eq", &low, 0)
    }
}

/// The lowest step and the highest.
pub fn extremes(steps: &Steps) -> [i64; 2] {
    steps.iter().fold([0, 0], |[lowest, highest], &step| [lowest.min(step), highest.max(step)])
}
