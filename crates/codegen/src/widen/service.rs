//! Calls back into the engine, for whatever has no fast path.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::address::Offset;
use super::builder::{Operand, Ty};
use crate::abi::{Action, Context, Index, Lanes, MemorySite, Site, SiteKind};
use crate::analysis::Shape;
use crate::ir::{Access, Field, Location, Op, Value};

impl Widener<'_> {
    /// `address` is an origin and a base offset.
    pub(super) fn service(&mut self, kind: SiteKind, location: Location, address: Option<[&Operand; 2]>) -> Operand {
        let site = Ty::I32.constant(self.sites.len() as u64);
        self.sites.push(Site { stack: self.program.locations[location.0 as usize].clone(), kind });
        let none = [Ty::I32.constant(0), Ty::I64.constant(0)];
        let [origin, base] = address.unwrap_or(none.each_ref());
        let service = self.b.fixed(Ty::Pointer, &self.context, offset_of!(Context, service));
        self.b.call(Ty::I32, &service.text, &[&self.context, &self.group, &site, &self.mask, origin, base])
    }

    /// Has the engine carry out an access lane by lane. The operands that follow the address are its data.
    pub(super) fn serve_access(&mut self, value: Value, action: Action, access: &Access, offset: &Offset) {
        let instruction = &self.program[value];
        let has_origins = self.shape(instruction.args[0]) != Shape::Uniform;
        let origin = if has_origins {
            let origins = self.vector(instruction.args[0]);
            self.hand_over(&origins, offset_of!(Context, origins));
            Ty::I32.constant(0)
        } else {
            self.row(instruction.args[0], 0)
        };
        let (index, indices) = self.indices(offset);
        if !matches!(index, Index::None) {
            self.hand_over(&indices, offset_of!(Context, indices));
        }
        for (row, &operand) in instruction.args[2..].iter().enumerate() {
            let operand = self.vector(operand);
            self.hand_over(&operand, data_row(row));
        }
        let is_shared = action == Action::Load && self.shape(value) != Shape::Varying;
        let shared_by = if is_shared { SIMD_WIDTH / self.part_types(value).len() } else { 1 };
        let slot = self.program.slot_of(instruction.args[0]);
        let site = MemorySite { action, access: access.clone(), index, slot, has_origins, shared_by };
        self.service(SiteKind::Memory(site), instruction.location, Some([&origin, &offset.base]));
    }

    /// The parts of each field that a service has loaded.
    pub(super) fn served_fields(&mut self, load: Value, access: &Access) -> Vec<Vec<Operand>> {
        let types = self.part_types(load);
        let field = |(index, field): (usize, &Field)| {
            let part = |(row, ty): (usize, &Ty)| {
                let place = self.b.at(&self.context, data_row(index) + row * self.rows.width() * field.size as usize);
                self.b.load(ty.with(field.ty()), &place)
            };
            types.iter().enumerate().map(part).collect()
        };
        access.fields.iter().enumerate().map(field).collect()
    }

    pub(super) fn log(&mut self, value: Value) {
        let instruction = &self.program[value];
        let kind = if let Op::Log(format) = &instruction.op {
            SiteKind::Log(format.clone())
        } else {
            let bits = self.vector(instruction.args[0]);
            self.hand_over(&bits, data_row(0));
            SiteKind::LogArgument
        };
        self.service(kind, instruction.location, None);
    }

    fn hand_over(&mut self, vector: &Operand, member: usize) {
        let place = self.b.at(&self.context, member);
        self.b.store(vector, &place);
    }
}

fn data_row(row: usize) -> usize {
    offset_of!(Context, data) + row * size_of::<Lanes>()
}
