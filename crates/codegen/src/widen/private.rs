//! Fast paths for private variables, whose 32 copies are interleaved (see [`Storage::Private`]).

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::address::Offset;
use crate::abi::SimdGroup;
use crate::ir::{Access, Field, Storage, Type, Value};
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

impl Widener<'_> {
    pub(super) fn private(&mut self, access: Value, slow: Label) -> Option<Private> {
        let index = self.program.slot_of(self.program[access].args[0])?;
        let slot = &self.program.slots[index];
        let Storage::Private { offset, granule } = slot.storage else { return None };
        let region = self.region(index);
        self.enter(access, &region, slow);
        let memory = self.b.fixed(Ty::Pointer, &self.group, offset_of!(SimdGroup, private));
        Some(Private { host: self.b.at(&memory, offset as usize), length: Ty::I64.constant(slot.length), granule })
    }

    /// The granule divides every access's alignment, so an aligned access starts at a granule.
    fn place(&mut self, private: &Private, offset: &Offset, access: &Access, slow: Label) -> Place {
        if let Some(walk) = self.walk(offset, access).filter(|_| offset.is_uniform()) {
            let start = self.check_rows(&private.length, offset, &walk, access, slow).remove(0);
            let bytes = self.b.with_constant("mul", &start, LANES);
            return Place::Together(self.b.offset(&private.host, &bytes));
        }
        let offsets = self.check_lanes(&private.length, offset, access, slow);
        let bytes = self.b.with_constant("mul", &offsets, LANES);
        let own = Operand::sequence(Type::I32, (0..LANES).map(|lane| (lane * private.granule) as i64));
        Place::Apart(self.b.binary("add", &bytes, &own))
    }

    pub(super) fn load_private(
        &mut self,
        private: &Private,
        offset: &Offset,
        access: &Access,
        slow: Label,
    ) -> Vec<Vec<Operand>> {
        let place = self.place(private, offset, access, slow);
        let read = |this: &mut Self, at: u64| match &place {
            Place::Together(first) => {
                let pointer = this.b.at(first, (at * LANES) as usize);
                this.b.load(Ty::lanes(Type::Int(private.granule as u32 * 8)), &pointer)
            }
            Place::Apart(offsets) => this.gather(&private.host, offsets, at * LANES, private.granule),
        };
        access.fields.iter().map(|&field| vec![self.assemble(field, private.granule, read)]).collect()
    }

    /// Builds a field from pieces, each read at its offset in the access.
    fn assemble(&mut self, field: Field, piece: u64, mut read: impl FnMut(&mut Self, u64) -> Operand) -> Operand {
        (0..field.size).step_by(piece as usize).fold(Ty::lanes(field.ty()).constant(0), |low, at| {
            let piece = read(self, field.offset + at);
            let piece = self.b.resize(&piece, field.ty(), false);
            let piece = self.b.with_constant("shl", &piece, at * 8);
            self.b.binary("or", &low, &piece)
        })
    }

    pub(super) fn store_private(
        &mut self,
        private: &Private,
        offset: &Offset,
        access: &Access,
        values: &[Value],
        slow: Label,
    ) {
        let place = self.place(private, offset, access, slow);
        for (&Field { offset, size }, &value) in access.fields.iter().zip(values) {
            let vector = self.vector(value);
            for at in (0..size).step_by(private.granule as usize) {
                let piece = self.b.with_constant("lshr", &vector, at * 8);
                let mut piece = self.b.resize(&piece, Type::Int(private.granule as u32 * 8), false);
                let further = (offset + at) * LANES;
                match &place {
                    Place::Apart(offsets) => self.scatter(&private.host, offsets, further, &piece),
                    Place::Together(first) => {
                        let pointer = self.b.at(first, further as usize);
                        // Lanes that do not exist have nothing to lose.
                        if !self.is_whole() {
                            let before = self.b.load(piece.ty, &pointer);
                            piece = self.blend(&piece, &before);
                        }
                        self.b.store(&piece, &pointer);
                    }
                }
            }
        }
    }
}
