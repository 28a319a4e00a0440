//! The tests in front of each fast path: that all of an access is inside its region, and aligned.

use std::mem::offset_of;

use assay_ir::{Access, Action, Mode, Slot, Storage, Value};

use super::access_log::Places;
use super::address::Offset;
use super::widener::Widener;
use super::{access_log, address};
use crate::abi::{Context, MAX_ELIDED_BYTES, Region, Walk};
use crate::analysis::Shape;
use crate::text::{Label, Operand, Ty};

/// Memory that all lanes see alike.
pub struct Shared {
    pub host: Operand,
    /// Bytes that the access may touch.
    pub length: Operand,
    /// Its [`Region`], if the host wants to know what is written there.
    pub tracked: Option<Operand>,
    /// Whether it may be a [large](crate::LARGE_BUFFER) buffer.
    pub is_large: bool,
    /// If its checks are elided: a power of two that it is no longer than.
    pub room: Option<u64>,
}

/// Begins the fast path of an access to a region.
pub fn enter(w: &mut Widener, access: Value, region: &Operand, slow: Label) {
    match w.program.mode {
        Mode::Plain | Mode::Profile | Mode::InStep => {}
        Mode::Detect | Mode::Taint | Mode::TaintNans | Mode::TaintFastMath => {
            w.unlogged = Some((access, region.clone()))
        }
        Mode::Trace => w.b.expect(&Ty::BOOL.constant(0), slow),
    }
}

pub fn shared_memory(w: &mut Widener, access: Value, action: Action, slow: Label) -> Shared {
    let origin = w.program[access].args[0];
    let slot = w.program.slot_of(origin);
    let region = match slot {
        Some(slot) => w.region(slot),
        None => resolve(w, origin, slow),
    };
    let table = slot.filter(|_| action == Action::Load).and_then(|slot| w.table(slot));
    let slot = slot.map(|slot| &w.program.slots[slot]);
    let room = slot.filter(|_| w.is_elided(access)).map(|slot| match slot.storage {
        Storage::Argument(_) => MAX_ELIDED_BYTES,
        Storage::Threadgroup | Storage::Constant(_) | Storage::Private { .. } => slot.length.next_power_of_two(),
    });
    if room.is_none() && (action.writes() || w.program.mode == Mode::Trace || !slot.is_some_and(Slot::is_constant)) {
        enter(w, access, &region, slow);
    }
    // With no log, only the slow path saves what it overwrites.
    if w.program.is_undone && action.writes() && !slot.is_some_and(|slot| slot.is_threadgroup) {
        w.b.expect(&Ty::BOOL.constant(0), slow);
    }
    let is_variable = slot.is_some_and(|slot| match slot.storage {
        Storage::Threadgroup => true,
        Storage::Constant(_) => action == Action::Load,
        Storage::Argument(_) | Storage::Private { .. } => false,
    });
    let length = match slot {
        Some(slot) if is_variable => Ty::I64.constant(slot.length),
        _ if action == Action::Load => w.b.fixed(Ty::I64, &region, offset_of!(Region, readable)),
        _ => w.b.fixed(Ty::I64, &region, offset_of!(Region, writable)),
    };
    let is_buffer = !is_variable && !slot.is_some_and(|slot| slot.is_threadgroup);
    Shared {
        host: table.unwrap_or_else(|| w.b.fixed(Ty::Pointer, &region, offset_of!(Region, host))),
        length,
        tracked: is_buffer.then_some(region),
        is_large: is_buffer && w.has_large_buffers,
        room: room.filter(|_| !(action.writes() && slot.is_some_and(Slot::is_constant))),
    }
}

/// The region of an origin that is only known now, if all active lanes agree on it.
fn resolve(w: &mut Widener, origin: Value, slow: Label) -> Operand {
    let origin = if w.shape(origin) == Shape::Uniform {
        w.row(origin, 0)
    } else {
        let origins = w.vector(origin);
        let one = w.last_active(&origins);
        let all = w.b.splat(&one);
        let differing = w.b.compare("icmp ne", &origins, &all);
        let differing = w.b.pack(&differing);
        let differing = w.b.binary("and", &differing, &w.mask);
        let agree = w.b.compare_with("icmp eq", &differing, 0);
        w.b.expect(&agree, slow);
        one
    };
    let resolve = w.b.fixed(Ty::Pointer, &w.context, offset_of!(Context, resolve));
    w.b.value(Ty::Pointer, format_args!("call {resolve}({}, {origin}) memory(none) nounwind willreturn", w.context))
}

/// One more than the highest offset at which `extent` bytes fit.
fn end(w: &mut Widener, length: &Operand, extent: u64) -> Operand {
    w.b.intrinsic(Ty::I64, "usub.sat", &[length, &Ty::I64.constant(extent - 1)])
}

/// The starts of a walk's rows. Where checks are elided the rows are known to fit, but they are still masked, so that
/// safety does not rest on that.
pub fn reach_rows(
    w: &mut Widener,
    memory: &Shared,
    offset: &Offset,
    walk: &Walk,
    access: &Access,
    slow: Label,
) -> Vec<Operand> {
    let Some(room) = memory.room.filter(|&room| walk.extent <= room) else {
        return check_rows(w, &memory.length, offset, walk, access, slow);
    };
    let starts = address::row_starts(w, offset, walk, &mut Vec::new());
    starts.iter().map(|start| w.b.with_constant("and", start, room - 1)).collect()
}

/// Goes on if the whole of each row fits, and returns the rows' starts.
pub fn check_rows(
    w: &mut Widener,
    length: &Operand,
    offset: &Offset,
    walk: &Walk,
    access: &Access,
    slow: Label,
) -> Vec<Operand> {
    let mut conditions = Vec::new();
    let starts = address::row_starts(w, offset, walk, &mut conditions);
    conditions.push(rows_fit(w, length, &starts, walk, access));
    let fits = w.b.all(&conditions);
    w.b.expect(&fits, slow);
    access_log::record_access(w, Places::Rows(&starts, walk), slow);
    starts
}

fn rows_fit(w: &mut Widener, length: &Operand, starts: &[Operand], walk: &Walk, access: &Access) -> Operand {
    let (end, mut conditions) = (end(w, length, walk.extent), Vec::new());
    for start in starts {
        conditions.extend([w.b.compare("icmp ult", start, &end), address::is_aligned(w, start, access.alignment)]);
    }
    w.b.all(&conditions)
}

/// Has `then` carry out an access from this start, if its guessed walk is right and fits. It must end its block.
pub fn try_guess(
    w: &mut Widener,
    (length, offset): (&Operand, &Offset),
    (walk, access): (&Walk, &Access),
    slow: Label,
    then: impl FnOnce(&mut Widener, &[Operand]),
) {
    let (mut conditions, [right, wrong]) = (Vec::new(), [(); _].map(|()| w.b.label()));
    let starts = [address::guessed_start(w, offset, &mut conditions)];
    conditions.push(rows_fit(w, length, &starts, walk, access));
    let (is_right, unlogged) = (w.b.all(&conditions), w.unlogged.clone());
    w.b.branch(&is_right, right, wrong);
    w.b.begin(right);
    access_log::record_access(w, Places::Rows(&starts, walk), slow);
    then(w, &starts);
    w.b.begin(wrong);
    w.unlogged = unlogged;
}

/// Goes on if the access fits in each active lane, and returns a base and the lanes' offsets from that. The base is 0
/// unless the memory is large.
pub fn check_lanes(
    w: &mut Widener,
    (length, is_large): (&Operand, bool),
    offset: &Offset,
    access: &Access,
    slow: Label,
) -> (Operand, Operand) {
    let end = end(w, length, access.extent());
    let (base, (offsets, fits)) = if is_large {
        let (base, offsets) = address::far_lane_offsets(w, offset, &end, access.alignment);
        (Some(base), offsets)
    } else {
        (None, address::lane_offsets(w, offset, &end, access.alignment))
    };
    w.b.expect(&fits, slow);
    access_log::record_access(w, Places::Lanes(&offsets, base.as_ref()), slow);
    (base.unwrap_or_else(|| Ty::I64.constant(0)), offsets)
}
