//! Fast paths for memory that all lanes see alike. Where it is known how the lanes' addresses differ, their bytes are
//! moved in a few runs and sorted out in registers. If not, they are gathered or scattered.

use std::collections::{BTreeMap, BTreeSet};

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Field, Type, Value};

use super::address::Offset;
use super::bounds::Shared;
use super::runs::{Place, Runs, WORD};
use super::support::Routine;
use super::widener::Widener;
use super::{address, bounds};
use crate::abi::Walk;
use crate::analysis::Shape;
use crate::text::{Label, Operand, Ty};

/// More runs than this for each field are too much code to repeat at each access.
const MAX_RUNS: usize = 8;
/// How many bytes ahead of an access a buffer is fetched, and for how many cache lines at most.
pub const AHEAD: usize = 1 << 12;
const MAX_FETCHED: usize = 8;

/// Where each lane's field is, field by field, if all are elements of one size.
fn places(walk: &Walk, access: &Access) -> Option<Vec<Place>> {
    let size = access.fields[0].size;
    let place = |field: &Field, lane: usize| {
        let bytes = u64::from(walk.bytes[lane]) + field.offset;
        (field.size == size && bytes.is_multiple_of(size)).then_some((walk.row(lane), bytes / size))
    };
    access.fields.iter().flat_map(|field| (0..SIMD_WIDTH).map(move |lane| place(field, lane))).collect()
}

/// Words of up to `most` bytes that hold just an access's fields, each with the indices of those.
fn words(access: &Access, most: u64) -> Vec<(Field, std::ops::Range<usize>)> {
    let (fields, mut words, mut first) = (&access.fields, Vec::new(), 0);
    while let Some(&Field { offset, .. }) = fields.get(first) {
        let word = |end: usize| {
            let size: u64 = fields[first..end].iter().map(|field| field.size).sum();
            let is_solid = fields[end - 1].offset + fields[end - 1].size == offset + size;
            (is_solid && size.is_power_of_two() && size <= most).then_some((Field { offset, size }, first..end))
        };
        words.extend((first + 1..=fields.len()).rev().find_map(word));
        first = words.last().map_or(fields.len(), |(_, indices)| indices.end);
    }
    words
}

/// The words that a load's fields fill, if those are bytes. [`load`] gives these in their place: vector units take a
/// byte out of a word with two shifts, but need shuffles to make a vector of bytes and to widen it again.
pub fn as_words(w: &Widener, load: Value, access: &Access) -> Option<Access> {
    let count = access.fields.len() as u64;
    let fills_words = count >= WORD && count.is_power_of_two() && access.extent() == count;
    (fills_words && w.shape(load) == Shape::Varying).then(|| Access {
        fields: (0..count / WORD).map(|word| Field { offset: word * WORD, size: WORD }).collect(),
        ..*access
    })
}

pub fn load(
    w: &mut Widener,
    load: Value,
    memory: &Shared,
    offset: &Offset,
    access: &Access,
    slow: Label,
) -> Vec<Vec<Operand>> {
    let words = as_words(w, load, access);
    let moved = words.as_ref().unwrap_or(access);
    let Some(walk) = address::walk(w, offset, access) else {
        let (base, offsets) = bounds::check_lanes(w, (&memory.length, memory.is_large), offset, access, slow);
        let host = w.b.offset(&memory.host, &base);
        return gather_fields(w, &host, &offsets, moved);
    };
    let starts = bounds::reach_rows(w, memory, offset, &walk, access, slow);
    let rows = rows_in(w, memory, offset, &starts, &walk);
    if w.shape(load) != Shape::Varying {
        let lanes = (0..SIMD_WIDTH).step_by(SIMD_WIDTH / w.part_types(load).len());
        let field = |field: &Field| {
            let scalar = |lane: usize| {
                let place = w.b.at(&rows[walk.row(lane)], walk.bytes[lane] as usize + field.offset as usize);
                w.b.load(Ty::Scalar(field.ty()), &place)
            };
            lanes.clone().map(scalar).collect()
        };
        return access.fields.iter().map(field).collect();
    }
    let parts = if places(&walk, moved).is_some() { moved } else { access };
    load_walk(w, &rows, &walk, parts)
        .map(|fields| fields.into_iter().map(|field| vec![field]).collect())
        .unwrap_or_else(|| {
            let (base, offsets) = address::walk_offsets(w, &starts, &walk, slow);
            let host = w.b.offset(&memory.host, &base);
            gather_fields(w, &host, &offsets, moved)
        })
}

/// The address of each row. Later threads mostly go on from there, and the checks keep the processor from looking
/// that far ahead by itself.
pub fn rows_in(w: &mut Widener, memory: &Shared, offset: &Offset, starts: &[Operand], walk: &Walk) -> Vec<Operand> {
    let rows = Vec::from_iter(starts.iter().map(|start| w.b.offset(&memory.host, start)));
    let lines = BTreeSet::from_iter((0..SIMD_WIDTH).map(|lane| (walk.row(lane), walk.bytes[lane] as usize & !63)));
    let is_worth_it = memory.tracked.is_some() && walk.stride != Some(0) && lines.len() <= MAX_FETCHED;
    if is_worth_it && w.fetched.insert(offset.variables.clone()) {
        for (row, bytes) in lines {
            let place = w.b.at(&rows[row], bytes + AHEAD);
            w.b.statement(format_args!("call void @llvm.prefetch.p0({place}, i32 0, i32 3, i32 1)"));
        }
    }
    rows
}

fn load_walk(w: &mut Widener, rows: &[Operand], walk: &Walk, access: &Access) -> Option<Vec<Operand>> {
    let (places, size) = (places(walk, access)?, access.fields[0].size);
    let runs = Runs::new(places, size, walk.extent / size);
    match access.fields.len() {
        fields if runs.starts.len() <= MAX_RUNS * fields => Some(runs.load(&mut w.b, rows)),
        1 => {
            let ty = Ty::lanes(access.fields[0].ty());
            Some(vec![w.routine(Routine::Load(runs, rows.len()), ty, &Vec::from_iter(rows))])
        }
        _ => None,
    }
}

fn gather_fields(w: &mut Widener, host: &Operand, offsets: &Operand, access: &Access) -> Vec<Vec<Operand>> {
    let mut fields = Vec::new();
    let is_small = |field: &Field| field.size <= 4 && field.size == access.fields[0].size;
    for (word, indices) in words(access, if access.fields.iter().all(is_small) { 16 } else { 8 }) {
        let (parts, part_size) = match word.size {
            16 => (gather_quads(w, host, offsets, word.offset), 4),
            size => (vec![gather(w, host, offsets, word.offset, size)], size),
        };
        for field in &access.fields[indices] {
            let at = field.offset - word.offset;
            let lowered = w.b.with_constant("lshr", &parts[(at / part_size) as usize], at % part_size * 8);
            fields.push(vec![w.b.resize(&lowered, field.ty(), false)]);
        }
    }
    fields
}

/// Reads `size` bytes at each active lane's offset plus `further`.
pub fn gather(w: &mut Widener, host: &Operand, offsets: &Operand, further: u64, size: u64) -> Operand {
    let (host, mask) = (w.b.at(host, further as usize), w.mask.clone());
    w.routine(Routine::Gather(size), Ty::lanes(Type::Int(size as u32 * 8)), &[&host, offsets, &mask])
}

/// Reads four words of 4 bytes at each active lane's offset plus `further`.
fn gather_quads(w: &mut Widener, host: &Operand, offsets: &Operand, further: u64) -> Vec<Operand> {
    let (host, mask) = (w.b.at(host, further as usize), w.mask.clone());
    let all = w.routine(Routine::GatherQuads, Ty::Vector(Type::I32, 4 * SIMD_WIDTH), &[&host, offsets, &mask]);
    (0..4).map(|word| w.b.pick(&all, word * SIMD_WIDTH..(word + 1) * SIMD_WIDTH)).collect()
}

/// Writes each active lane's value at its offset plus `further`. The highest lane wins.
pub fn scatter(w: &mut Widener, host: &Operand, offsets: &Operand, further: u64, values: &Operand) {
    let (host, mask) = (w.b.at(host, further as usize), w.mask.clone());
    w.routine(Routine::Scatter(u64::from(values.ty.element().bits() / 8)), Ty::VOID, &[&host, offsets, values, &mask]);
}

pub fn store(w: &mut Widener, memory: &Shared, offset: &Offset, access: &Access, values: &[Value], slow: Label) {
    let Some(walk) = address::walk(w, offset, access) else {
        let offsets = bounds::check_lanes(w, (&memory.length, memory.is_large), offset, access, slow);
        return scatter_fields(w, memory, offsets, access, values);
    };
    let starts = bounds::reach_rows(w, memory, offset, &walk, access, slow);
    let rows = rows_in(w, memory, offset, &starts, &walk);
    if offset.is_uniform() {
        store_last(w, &rows[0], access, values);
        return note_row_writes(w, memory, access, &starts, &walk);
    }
    let (apart, done) = (w.b.label(), w.b.label());
    let runs = runs(&walk, access);
    match &runs {
        Some(runs) => {
            let (is_full, full) = (w.b.compare_with("icmp eq", &w.mask, u64::MAX), w.b.label());
            w.b.branch(&is_full, full, apart);
            w.b.begin(full);
            store_runs(w, &rows, runs, values, false);
            note_row_writes(w, memory, access, &starts, &walk);
            w.b.jump(done);
        }
        None => w.b.jump(apart),
    }
    w.b.begin(apart);
    // No other worker sees threadgroup memory, so what inactive lanes would overwrite can be written back.
    if let Some(runs) = runs.filter(|_| memory.tracked.is_none()) {
        store_runs(w, &rows, &runs, values, true);
    } else {
        let offsets = address::walk_offsets(w, &starts, &walk, slow);
        scatter_fields(w, memory, offsets, access, values);
    }
    w.b.jump(done);
    w.b.begin(done);
}

/// Stores to one address from all lanes. The highest lane wins.
fn store_last(w: &mut Widener, first: &Operand, access: &Access, values: &[Value]) {
    for (field, &value) in access.fields.iter().zip(values) {
        let scalar = if w.is_uniform(value) {
            w.row(value, 0)
        } else {
            let vector = w.vector(value);
            w.last_active(&vector)
        };
        let place = w.b.at(first, field.offset as usize);
        w.b.store(&scalar, &place);
    }
}

fn store_runs(w: &mut Widener, rows: &[Operand], runs: &[(Place, Vec<usize>)], values: &[Value], blends: bool) {
    let vectors: Vec<_> = values.iter().map(|&value| w.vector(value)).collect();
    for ((row, at), picks) in runs {
        let mut run = w.b.pick_among(&vectors, picks);
        let place = w.b.at(&rows[*row], *at as usize * run.ty.element().bits() as usize / 8);
        if blends {
            let active = w.b.unpack_lanes(&w.mask, picks.iter().map(|pick| pick % SIMD_WIDTH));
            // Were it not volatile, LLVM would make a masked store of this, which is slow on many processors.
            let before = w.b.value(run.ty, format_args!("load volatile {}, {place}, align 1", run.ty));
            run = w.b.select(&active, &run, &before);
        }
        w.b.store(&run, &place);
    }
}

/// Each lane's offset counts from `base`.
fn scatter_fields(
    w: &mut Widener,
    memory: &Shared,
    (base, offsets): (Operand, Operand),
    access: &Access,
    values: &[Value],
) {
    let host = w.b.offset(&memory.host, &base);
    for (word, indices) in words(access, 8) {
        let bits = indices.fold(Ty::lanes(word.ty()).constant(0), |bits, index| {
            let vector = w.vector(values[index]);
            let wide = w.b.resize(&vector, word.ty(), false);
            let raised = w.b.with_constant("shl", &wide, (access.fields[index].offset - word.offset) * 8);
            w.b.binary("or", &bits, &raised)
        });
        scatter(w, &host, &offsets, word.offset, &bits);
    }
    note_writes(w, memory, access, |w| {
        address::span(w, &offsets, access.extent()).map(|offset| w.b.binary("add", &base, &offset))
    });
}

pub fn note_row_writes(w: &mut Widener, memory: &Shared, access: &Access, starts: &[Operand], walk: &Walk) {
    note_writes(w, memory, access, |w| address::span_of_rows(w, starts, walk));
}

/// Tells the region the range that `range` computes.
fn note_writes(w: &mut Widener, memory: &Shared, access: &Access, range: impl FnOnce(&mut Widener) -> [Operand; 2]) {
    let Some(region) = &memory.tracked else { return };
    let ([from, to], mask) = (range(w), w.mask.clone());
    w.routine(Routine::NoteWrites, Ty::VOID, &[region, &from, &to, &mask, &Ty::I64.constant(access.bytes())]);
}

/// The runs that hold just what is stored, if they are few and no two lanes write one place. Each has its start, and
/// for each element the index of its lane, counted through all fields.
fn runs(walk: &Walk, access: &Access) -> Option<Vec<(Place, Vec<usize>)>> {
    let places = places(walk, access)?;
    let sorted: BTreeMap<_, _> = places.iter().copied().zip(0..).collect();
    let mut runs: Vec<(Place, Vec<usize>)> = Vec::new();
    for (&place, &pick) in &sorted {
        match runs.last_mut() {
            Some(((row, at), picks)) if (*row, *at + picks.len() as u64) == place && picks.len() < SIMD_WIDTH => {
                picks.push(pick);
            }
            _ => runs.push((place, vec![pick])),
        }
    }
    (sorted.len() == places.len() && runs.len() <= MAX_RUNS * access.fields.len().min(2)).then_some(runs)
}
