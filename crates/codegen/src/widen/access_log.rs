//! Writes the accesses of the fast paths to the engine's access log, from which it detects races and unwritten reads.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Action, Mode, Type, Value};

use super::widener::Widener;
use super::{address, service};
use crate::abi::{Attention, Context, Index, RecordHeader, Region, SimdGroup, SiteKind, Walk};
use crate::text::{Label, Operand, Ty};

/// Where a fast path is about to touch memory.
#[derive(Clone, Copy)]
pub enum Places<'a> {
    /// Where each row of a walk starts.
    Rows(&'a [Operand], &'a Walk),
    /// Each lane's offset in 32 bits, and in a large buffer the base from which those count.
    Lanes(&'a Operand, Option<&'a Operand>),
}

/// Writes the current access in the access log, if the engine asks for that. It may then want the slow path.
pub fn record_access(w: &mut Widener, places: Places<'_>, slow: Label) {
    let Some((value, region)) = w.unlogged.take() else { return };
    let Some((action, access)) = w.program.access(value) else { return };
    let is_wanted = match w.program.private_slot(value) {
        Some(slot) if w.program.mode == Mode::Detect && w.is_declared_unset[slot] => has_taints(w, slot),
        Some(_) => return,
        None => has_attention(w, &region, attention(w, value, action)),
    };
    let (show, done) = (w.b.label(), w.b.label());
    let slot = w.program.slot_of(w.program[value].args[0]);
    let is_threadgroup = slot.is_some_and(|slot| w.program.slots[slot].is_threadgroup);
    if is_threadgroup || w.program.private_slot(value).is_some() {
        let is_unwanted = w.b.with_constant("xor", &is_wanted, 1);
        w.b.expect(&is_unwanted, show);
        w.b.jump(done);
    } else {
        w.b.branch(&is_wanted, show, done);
    }
    w.b.begin(show);
    let (record, mut may_wait) = append(w, value, &region, places, action, &access);
    if w.program.private_slot(value).is_some() {
        may_wait = Ty::BOOL.constant(0);
    } else if action.writes() && !is_threadgroup {
        let is_saved = is_saved(w, &region, places, access.extent());
        may_wait = w.b.binary("and", &may_wait, &is_saved);
    }
    let urgent = w.b.label();
    w.b.expect(&may_wait, urgent);
    w.b.jump(done);
    w.b.begin(urgent);
    let attend = w.b.fixed(Ty::Pointer, &w.context, offset_of!(Context, attend));
    let is_fine = w.b.call(Ty::I32, &attend.text, &[&w.context, &record, &region]);
    let is_fine = w.b.compare_with("icmp ne", &is_fine, 0);
    w.b.expect(&is_fine, slow);
    w.b.jump(done);
    w.b.begin(done);
}

/// Returns where the record starts, and whether the access log has room for more.
fn append(
    w: &mut Widener,
    value: Value,
    region: &Operand,
    places: Places<'_>,
    action: Action,
    access: &Access,
) -> (Operand, Operand) {
    let (index, offsets, words) = match places {
        Places::Rows(starts, walk) => (Index::Rows(walk.clone().into()), starts.to_vec(), starts.len()),
        Places::Lanes(offsets, base) => {
            let words = SIMD_WIDTH / 2 + usize::from(base.is_some());
            (
                Index::Narrow { signed: false, scale: 1 },
                Vec::from_iter([offsets].into_iter().chain(base).cloned()),
                words,
            )
        }
    };
    let site = service::memory_site(w, value, action, access, index);
    let (has_allocation, number) = (site.slot.is_none(), w.sites.len() as u32);
    service::site(w, SiteKind::Memory(site), w.program[value].location);
    let group = w.b.fixed(Ty::I32, &w.group, offset_of!(SimdGroup, index));
    let [group, mask] = [&group, &w.mask].map(|half| w.b.resize(half, Type::I64, false));
    let mask = w.b.with_constant("shl", &mask, 32);
    let rest = w.b.with_constant(
        "or",
        &mask,
        RecordHeader { group: 0, words, has_allocation, site: number, mask: 0 }.to_word(),
    );
    let mut head = vec![w.b.binary("or", &rest, &group)];
    if has_allocation {
        let allocation = w.b.fixed(Ty::I32, region, offset_of!(Region, allocation));
        head.push(w.b.resize(&allocation, Type::I64, false));
    }
    let [cursor, limit] =
        [offset_of!(Context, cursor), offset_of!(Context, limit)].map(|member| w.b.at(&w.context, member));
    let record = w.b.load(Ty::Pointer, &cursor);
    let mut written = 0;
    for part in head.iter().chain(&offsets) {
        let place = w.b.at(&record, written);
        w.b.store(part, &place);
        written += part.ty.length() * part.ty.element().bits() as usize / 8;
    }
    let (next, limit) = (w.b.at(&record, written), w.b.load(Ty::Pointer, &limit));
    w.b.store(&next, &cursor);
    let has_room = w.b.compare("icmp ule", &next, &limit);
    (record, has_room)
}

/// Whether the engine has saved all that a write is about to change.
fn is_saved(w: &mut Widener, region: &Operand, places: Places<'_>, extent: u64) -> Operand {
    let [from, to] = [offset_of!(Region, saved_from), offset_of!(Region, saved_to)].map(|member| {
        let place = w.b.at(region, member);
        w.b.load(Ty::I64, &place)
    });
    let tests = match places {
        Places::Rows(starts, walk) => {
            let [start, end] = address::span_of_rows(w, starts, walk);
            [w.b.compare("icmp uge", &start, &from), w.b.compare("icmp ule", &end, &to)]
        }
        Places::Lanes(offsets, base) => {
            let [from, to] = [from, to].map(|end| match base {
                Some(base) => w.b.intrinsic(Ty::I64, "usub.sat", &[&end, base]),
                None => end,
            });
            // Lanes' offsets are far below this.
            let [from, to] = [from, to].map(|end| w.b.intrinsic(Ty::I64, "umin", &[&end, &Ty::I64.constant(1 << 31)]));
            let (length, from) = (w.b.binary("sub", &to, &from), w.b.resize(&from, Type::I32, false));
            let room = w.b.with_constant("sub", &length, extent - 1);
            let has_room = w.b.compare_with("icmp sgt", &room, 0);
            let room = w.b.resize(&room, Type::I32, false);
            let from = w.b.splat(&from);
            let distances = w.b.binary("sub", offsets, &from);
            [has_room, w.all_below(&distances, &room)]
        }
    };
    w.b.all(&tests)
}

fn attention(w: &Widener, value: Value, action: Action) -> Attention {
    if w.program.race_free_loads.contains(&value) {
        Attention::RaceFreeLoads
    } else if action.writes() {
        Attention::Stores
    } else {
        Attention::Loads
    }
}

pub fn has_attention(w: &mut Widener, region: &Operand, attention: Attention) -> Operand {
    let place = w.b.at(region, offset_of!(Region, attention));
    let all = w.b.load(Ty::I32, &place);
    let own = w.b.with_constant("and", &all, attention as u64);
    w.b.compare_with("icmp ne", &own, 0)
}

/// Whether any byte of a private variable is unset or tainted, in any lane.
pub fn has_taints(w: &mut Widener, slot: usize) -> Operand {
    let counts = w.b.fixed(Ty::Pointer, &w.group, offset_of!(SimdGroup, taint_counts));
    let place = w.b.at(&counts, slot * size_of::<u32>());
    let count = w.b.load(Ty::I32, &place);
    w.b.compare_with("icmp ne", &count, 0)
}
