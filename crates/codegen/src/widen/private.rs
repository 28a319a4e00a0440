//! Fast paths for private variables, whose 32 copies are interleaved (see [`Storage::Private`]).

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Field, Storage, Type, Value};

use super::address::Offset;
use super::widener::Widener;
use super::{address, bounds, shared};
use crate::abi::SimdGroup;
use crate::text::{Label, Operand, Ty};

const LANES: u64 = SIMD_WIDTH as u64;

pub struct Private {
    host: Operand,
    length: Operand,
    granule: u64,
}

/// Where an access starts in the interleaved bytes.
enum Place {
    /// A pointer to lane 0's granule.
    Together(Operand),
    /// The offset of each lane's own granule.
    Apart(Operand),
}

pub fn variable_of(w: &mut Widener, access: Value, slow: Label) -> Option<Private> {
    let index = w.program.slot_of(w.program[access].args[0])?;
    let slot = &w.program.slots[index];
    let Storage::Private { offset, granule } = slot.storage else { return None };
    let region = w.region(index);
    bounds::enter(w, access, &region, slow);
    let memory = w.b.fixed(Ty::Pointer, &w.group, offset_of!(SimdGroup, private));
    Some(Private { host: w.b.at(&memory, offset as usize), length: Ty::I64.constant(slot.length), granule })
}

/// The granule divides every access's alignment, so an aligned access starts at a granule.
fn place(w: &mut Widener, private: &Private, offset: &Offset, access: &Access, slow: Label) -> Place {
    if let Some(walk) = address::walk(w, offset, access).filter(|_| offset.is_uniform()) {
        let start = bounds::check_rows(w, &private.length, offset, &walk, access, slow).remove(0);
        let bytes = w.b.with_constant("mul", &start, LANES);
        return Place::Together(w.b.offset(&private.host, &bytes));
    }
    let (_, offsets) = bounds::check_lanes(w, (&private.length, false), offset, access, slow);
    let bytes = w.b.with_constant("mul", &offsets, LANES);
    let own = Operand::sequence(Type::I32, (0..LANES).map(|lane| (lane * private.granule) as i64));
    Place::Apart(w.b.binary("add", &bytes, &own))
}

pub fn load(w: &mut Widener, private: &Private, offset: &Offset, access: &Access, slow: Label) -> Vec<Vec<Operand>> {
    let place = place(w, private, offset, access, slow);
    let read = |w: &mut Widener, at: u64| match &place {
        Place::Together(first) => {
            let pointer = w.b.at(first, (at * LANES) as usize);
            w.b.load(Ty::lanes(Type::Int(private.granule as u32 * 8)), &pointer)
        }
        Place::Apart(offsets) => shared::gather(w, &private.host, offsets, at * LANES, private.granule),
    };
    access.fields.iter().map(|&field| vec![assemble(w, field, private.granule, read)]).collect()
}

/// Builds a field from pieces, each read at its offset in the access.
fn assemble(w: &mut Widener, field: Field, piece: u64, mut read: impl FnMut(&mut Widener, u64) -> Operand) -> Operand {
    (0..field.size).step_by(piece as usize).fold(Ty::lanes(field.ty()).constant(0), |low, at| {
        let piece = read(w, field.offset + at);
        let piece = w.b.resize(&piece, field.ty(), false);
        let piece = w.b.with_constant("shl", &piece, at * 8);
        w.b.binary("or", &low, &piece)
    })
}

pub fn store(w: &mut Widener, private: &Private, offset: &Offset, access: &Access, values: &[Value], slow: Label) {
    let place = place(w, private, offset, access, slow);
    for (&Field { offset, size }, &value) in access.fields.iter().zip(values) {
        let vector = w.vector(value);
        for at in (0..size).step_by(private.granule as usize) {
            let piece = w.b.with_constant("lshr", &vector, at * 8);
            let mut piece = w.b.resize(&piece, Type::Int(private.granule as u32 * 8), false);
            let further = (offset + at) * LANES;
            match &place {
                Place::Apart(offsets) => shared::scatter(w, &private.host, offsets, further, &piece),
                Place::Together(first) => {
                    let pointer = w.b.at(first, further as usize);
                    // Lanes that do not exist have nothing to lose.
                    if !w.is_whole() {
                        let before = w.b.load(piece.ty, &pointer);
                        piece = w.blend(&piece, &before);
                    }
                    w.b.store(&piece, &pointer);
                }
            }
        }
    }
}
