//! Takes an offset apart into a uniform base and the terms that differ between lanes.
//!
//! Offsets have 64 bits, but indices mostly have 32. Looking through the extension keeps vectors half as wide, and
//! finds rows that are contiguous unless they wrap, which one scalar test can rule out.

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Binary, Cast, Op, Type, Value};

use super::support::Routine;
use super::widener::Widener;
use crate::LARGE_BUFFER;
use crate::abi::{Index, Walk};
use crate::analysis::{Shape, Steps};
use crate::text::{Label, Operand, Ty};

/// How deep into an offset's arithmetic to look.
const DEPTH: u32 = 12;
/// Shared operands could otherwise give exponentially many.
const MAX_TERMS: usize = 8;
/// With a base, each term and an end all below this, 32-bit arithmetic cannot wrap into range.
const REACH: u64 = LARGE_BUFFER;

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

pub fn offset(w: &mut Widener, value: Value) -> Offset {
    let mut terms = Vec::new();
    collect_terms(w, value, 1, DEPTH, &mut terms);
    let variables = terms.iter().map(|term| term.value).filter(|&value| w.program.constant(value).is_none()).collect();
    let (uniform, terms): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| w.shape(term.value) == Shape::Uniform);
    Offset { base: sum_in_row(w, &Ty::I64.constant(0), &uniform, 0), terms, variables }
}

/// Whether the addresses of an access's lanes come from what each has loaded.
pub fn is_lookup(w: &Widener, access: Value) -> bool {
    w.analysis.is_data_dependent[w.program[access].args[1]]
}

/// Whether each value is needed. The arithmetic that [`offset`] looks through may not be.
pub fn needed(w: &Widener) -> Vec<bool> {
    let program = w.program;
    let roots = program.instructions().filter(|&value| !matches!(program[value].op, Op::Binary(_) | Op::Cast(_)));
    let conditions = program.blocks.iter().filter_map(|block| block.condition);
    let (mut work, mut is_needed) = (Vec::from_iter(roots.chain(conditions)), vec![false; program.values.len()]);
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut is_needed[value], true) {
            continue;
        }
        let (op, mut args) = (&program[value].op, program[value].args.clone());
        if op.takes_address() && !matches!(op, Op::Declare { .. }) {
            let mut terms = Vec::new();
            collect_terms(w, args.remove(1), 1, DEPTH, &mut terms);
            work.extend(terms.iter().map(|term| term.value));
        }
        work.extend(args);
    }
    is_needed
}

fn collect_terms(w: &Widener, value: Value, scale: i64, depth: u32, terms: &mut Vec<Term>) {
    let instruction = &w.program[value];
    let args = &instruction.args;
    let constant = |index: usize| w.program.constant(args[index]).map(|bits| bits as i64);
    let is_leaf = depth == 0 || terms.len() >= MAX_TERMS || w.steps(value) == Some([0; _]);
    if let (Op::Cast(cast @ (Cast::ZExt | Cast::SExt)), false) = (&instruction.op, is_leaf) {
        return terms.push(Term { value: args[0], signed: *cast == Cast::SExt, scale });
    }
    let inner = match instruction.op.as_binary().filter(|_| !is_leaf) {
        Some(Binary::Add) => Some(vec![(args[0], 1), (args[1], 1)]),
        Some(Binary::Sub) => Some(vec![(args[0], 1), (args[1], -1)]),
        Some(Binary::Mul) => (0..2).find_map(|index| Some(vec![(args[1 - index], constant(index)?)])),
        Some(Binary::Shl) => constant(1).map(|count| vec![(args[0], 1 << (count & 63))]),
        _ => None,
    };
    match inner {
        Some(inner) => inner
            .into_iter()
            .for_each(|(value, factor)| collect_terms(w, value, scale.wrapping_mul(factor), depth - 1, terms)),
        None => terms.push(Term { value, signed: true, scale }),
    }
}

fn scaled(w: &mut Widener, term: Term, value: &Operand) -> Operand {
    let wide = w.b.resize(value, Type::I64, term.signed);
    if term.scale == 1 { wide } else { w.b.with_constant("mul", &wide, term.scale as u64) }
}

fn sum_in_row(w: &mut Widener, base: &Operand, terms: &[Term], row: usize) -> Operand {
    terms.iter().fold(base.clone(), |sum, &term| {
        let value = w.row(term.value, row);
        let term = scaled(w, term, &value);
        w.b.binary("add", &sum, &term)
    })
}

/// How many scalars an offset has, and what each lane adds to its own as long as no term wraps.
fn offset_steps(w: &Widener, offset: &Offset) -> Option<(usize, Steps)> {
    let per_row = offset.terms.iter().any(|term| w.shape(term.value) == Shape::Stepped { per_row: true });
    let mut sums: Steps = [0; _];
    for term in &offset.terms {
        for (sum, step) in sums.iter_mut().zip(w.analysis.shapes.steps(term.value, per_row)?) {
            let is_near = |bytes: &i64| bytes.unsigned_abs().max(step.unsigned_abs()) < REACH / 4;
            *sum = step.checked_mul(term.scale)?.checked_add(*sum).filter(is_near)?;
        }
    }
    Some((if per_row { w.rows.count() } else { 1 }, sums))
}

/// How the lanes' addresses differ, if that is known, and all are aligned if one is.
pub fn walk(w: &Widener, offset: &Offset, access: &Access) -> Option<Walk> {
    let (rows, steps) = offset_steps(w, offset)?;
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
pub fn guessed_walk(w: &Widener, value: Value, offset: &Offset, access: &Access) -> Option<Walk> {
    let ([term], [field]) = (&offset.terms[..], &access.fields[..]) else { return None };
    let is_element = term.scale == field.size as i64 && access.extent() == field.size && access.alignment <= field.size;
    let is_likely = w.rows.count() == 1
        && w.steps(term.value).is_none()
        && w.program[term.value].ty == Type::I32
        && !is_lookup(w, value);
    (is_element && is_likely).then(|| Walk {
        rows: 1,
        bytes: std::array::from_fn(|lane| lane as u32 * field.size as u32),
        extent: SIMD_WIDTH as u64 * field.size,
        stride: Some(field.size),
    })
}

/// Where a guessed walk starts. Adds the conditions for the guess to be right, with all lanes active.
pub fn guessed_start(w: &mut Widener, offset: &Offset, conditions: &mut Vec<Operand>) -> Operand {
    let (term, indices) = (offset.terms[0], w.vector(offset.terms[0].value));
    let first = w.b.extract(&indices, &Ty::I32.constant(0));
    let expected = w.spread(std::slice::from_ref(&first), std::array::from_fn(|lane| lane as i64));
    let are_expected = w.b.compare("icmp eq", &indices, &expected);
    let lanes = w.active_where(&are_expected);
    conditions.extend([w.b.compare_with("icmp eq", &lanes, u64::MAX), w.b.compare_with("icmp ult", &first, REACH)]);
    let bytes = scaled(w, term, &first);
    w.b.binary("add", &offset.base, &bytes)
}

/// Where each row of a walk starts. Adds the conditions for no wrapping.
pub fn row_starts(w: &mut Widener, offset: &Offset, walk: &Walk, conditions: &mut Vec<Operand>) -> Vec<Operand> {
    for term in &offset.terms {
        let (ty, steps) = (w.program[term.value].ty, w.analysis.shapes.steps(term.value, walk.rows > 1));
        let is_exact = |steps: &Steps| w.analysis.bounds.extends_exactly(w.program, term.value, steps, term.signed);
        let Some(steps) = steps.filter(|steps| ty != Type::I64 && !is_exact(steps)) else { continue };
        let highest = (ty.mask() >> u32::from(term.signed)) as i64;
        let limits = [("icmp sge", if term.signed { !highest } else { 0 }), ("icmp sle", highest)];
        for row in 0..walk.rows {
            let start = w.row(term.value, row);
            let start = w.b.resize(&start, Type::I64, term.signed);
            for ((test, limit), step) in limits.into_iter().zip(extremes(&steps)).filter(|&(_, step)| step != 0) {
                conditions.push(w.b.compare_with(test, &start, (limit - step) as u64));
            }
        }
    }
    let base = w.b.with_constant("sub", &offset.base, walk.bytes[0].into());
    (0..walk.rows).map(|row| sum_in_row(w, &base, &offset.terms, row)).collect()
}

/// A walk as a base and 32-bit offsets from that. Goes on if its rows are near enough to one another.
pub fn walk_offsets(w: &mut Widener, starts: &[Operand], walk: &Walk, slow: Label) -> (Operand, Operand) {
    let [base, end] = span_of_rows(w, starts, walk);
    if starts.len() > 1 {
        let length = w.b.binary("sub", &end, &base);
        let is_near = w.b.compare_with("icmp ult", &length, REACH);
        w.b.expect(&is_near, slow);
    }
    let further = |start| {
        let bytes = w.b.binary("sub", start, &base);
        w.b.resize(&bytes, Type::I32, false)
    };
    let rows: Vec<_> = starts.iter().map(further).collect();
    (base, w.spread(&rows, walk.bytes.map(i64::from)))
}

/// From the lowest byte of a walk to the end of the highest.
pub fn span_of_rows(w: &mut Widener, starts: &[Operand], walk: &Walk) -> [Operand; 2] {
    let [lowest, highest] = ["umin", "umax"].map(|name| {
        starts[1..].iter().fold(starts[0].clone(), |so_far, start| w.b.intrinsic(Ty::I64, name, &[&so_far, start]))
    });
    [lowest, w.b.with_constant("add", &highest, walk.extent)]
}

/// From the lowest to the end of the highest of the active lanes' offsets, at each of which `extent` bytes are touched.
pub fn span(w: &mut Widener, offsets: &Operand, extent: u64) -> [Operand; 2] {
    let both = w.routine(Routine::Span, Ty::I64, &[offsets, &w.mask.clone()]);
    let highest = w.b.with_constant("lshr", &both, 32);
    [w.b.with_constant("and", &both, u32::MAX.into()), w.b.with_constant("add", &highest, extent)]
}

/// What each lane adds to the base, in the narrowest form.
pub fn indices(w: &mut Widener, offset: &Offset) -> (Index, Operand) {
    match offset.terms[..] {
        [] => (Index::None, Ty::lanes(Type::I32).constant(0)),
        [Term { value, signed, scale }] if w.program[value].ty.bits() <= 32 => {
            let indices = w.vector(value);
            (Index::Narrow { signed, scale }, w.b.resize(&indices, Type::I32, signed))
        }
        _ => (Index::Wide, wide_sum(w, &offset.terms)),
    }
}

fn wide_sum(w: &mut Widener, terms: &[Term]) -> Operand {
    terms.iter().fold(Ty::lanes(Type::I64).constant(0), |sum, &term| {
        let value = w.vector(term.value);
        let term = scaled(w, term, &value);
        w.b.binary("add", &sum, &term)
    })
}

/// Each lane's offset in 32 bits, and whether those of all active lanes are exact, aligned and below `end`.
pub fn lane_offsets(w: &mut Widener, offset: &Offset, end: &Operand, alignment: u64) -> (Operand, Operand) {
    let end = w.b.intrinsic(Ty::I64, "umin", &[end, &Ty::I64.constant(REACH)]);
    let end = w.b.resize(&end, Type::I32, false);
    let mut tests = Vec::new();
    let base = w.b.resize(&offset.base, Type::I32, false);
    let mut within_reach = |w: &mut Widener, value: &Operand, reach: u64, signed: bool| {
        let moved = if signed { w.b.with_constant("add", value, reach) } else { value.clone() };
        let limit = Ty::Scalar(value.ty.element()).constant(if signed { 2 * reach } else { reach });
        tests.push(w.all_below(&moved, &limit));
    };
    let (offsets, step) = match indices(w, offset) {
        (Index::Narrow { signed, scale }, indices) => {
            within_reach(w, &offset.base, REACH, true);
            within_reach(w, &indices, (REACH - 1) / scale.unsigned_abs().max(1), signed);
            let (bytes, base) = (w.b.with_constant("mul", &indices, scale as u64), w.b.splat(&base));
            (w.b.binary("add", &base, &bytes), scale as u64)
        }
        (_, bytes) => {
            let (bytes, base) = (w.b.resize(&bytes, Type::I64, true), w.b.splat(&offset.base));
            let offsets = w.b.binary("add", &base, &bytes);
            within_reach(w, &offsets, REACH, false);
            (w.b.resize(&offsets, Type::I32, false), offset.terms.iter().fold(0, |all, term| all | term.scale as u64))
        }
    };
    let low = w.b.with_constant("and", if step % alignment == 0 { &base } else { &offsets }, alignment - 1);
    tests.extend([w.all_below(&offsets, &end), w.all_below(&low, &Ty::I32.constant(1))]);
    (offsets, w.b.all(&tests))
}

/// As [`lane_offsets`], but from a base that is near one of the lanes. Neighbouring accesses mostly get the same base.
pub fn far_lane_offsets(
    w: &mut Widener,
    offset: &Offset,
    end: &Operand,
    alignment: u64,
) -> (Operand, (Operand, Operand)) {
    const STEP: u64 = REACH / 4;
    let (bytes, common) = (wide_sum(w, &offset.terms), w.b.splat(&offset.base));
    let wide = w.b.binary("add", &common, &bytes);
    let one = w.last_active(&wide);
    let rounded = w.b.with_constant("and", &one, !(STEP - 1));
    let base = w.b.intrinsic(Ty::I64, "usub.sat", &[&rounded, &Ty::I64.constant(2 * STEP)]);
    let room = w.b.intrinsic(Ty::I64, "usub.sat", &[end, &base]);
    let (room, bases) = (w.b.intrinsic(Ty::I64, "umin", &[&room, &Ty::I64.constant(REACH)]), w.b.splat(&base));
    let further = w.b.binary("sub", &wide, &bases);
    let offsets = w.b.resize(&further, Type::I32, false);
    let low = w.b.with_constant("and", &offsets, alignment - 1);
    let tests = [w.all_below(&further, &room), w.all_below(&low, &Ty::I32.constant(1))];
    (base, (offsets, w.b.all(&tests)))
}

pub fn is_aligned(w: &mut Widener, offset: &Operand, alignment: u64) -> Operand {
    let low = w.b.with_constant("and", offset, alignment - 1);
    w.b.compare_with("icmp eq", &low, 0)
}

/// The lowest step and the highest.
pub fn extremes(steps: &Steps) -> [i64; 2] {
    steps.iter().fold([0, 0], |[lowest, highest], &step| [lowest.min(step), highest.max(step)])
}
