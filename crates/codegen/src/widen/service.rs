//! Calls back into the engine, for whatever has no fast path.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::address::Offset;
use crate::abi::{Action, Context, Index, Lanes, MemorySite, Site, SiteKind};
use crate::analysis::Shape;
use crate::ir::{Access, Location, Op, Type, Value};
use crate::text::{Operand, Ty};

impl Widener<'_> {
    /// The number of a new site.
    pub(super) fn site(&mut self, kind: SiteKind, location: Location) -> Operand {
        self.sites.push(Site { stack: self.program.locations[location.0 as usize].clone(), kind });
        Ty::I32.constant(self.sites.len() as u64 - 1)
    }

    pub(super) fn memory_site(&self, value: Value, action: Action, access: &Access, index: Index) -> MemorySite {
        let origin = self.program[value].args[0];
        let is_shared = matches!(action, Action::Load | Action::TaintOf) && self.shape(value) != Shape::Varying;
        MemorySite {
            has_origins: !self.is_uniform(origin),
            is_lookup: self.is_lookup(value),
            shared_by: if is_shared { SIMD_WIDTH / self.part_types(value).len() } else { 1 },
            ..self.program.memory_site(value, action, access, index)
        }
    }

    /// `address` is an origin and a base offset.
    pub(super) fn service(&mut self, kind: SiteKind, location: Location, address: Option<[&Operand; 2]>) -> Operand {
        let site = self.site(kind, location);
        self.serve(&site, &self.mask.clone(), address)
    }

    pub(super) fn serve(&mut self, site: &Operand, lanes: &Operand, address: Option<[&Operand; 2]>) -> Operand {
        let none = [Ty::I32.constant(0), Ty::I64.constant(0)];
        let [origin, base] = address.unwrap_or(none.each_ref());
        let service = self.b.fixed(Ty::Pointer, &self.context, offset_of!(Context, service));
        self.b.call(Ty::I32, &service.text, &[&self.context, &self.group, site, lanes, origin, base])
    }

    /// Has the engine carry out an access lane by lane. The operands that follow the address are its data.
    pub(super) fn serve_access(&mut self, value: Value, action: Action, access: &Access, offset: &Offset) {
        let instruction = &self.program[value];
        let origin = if !self.is_uniform(instruction.args[0]) {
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
        let site = self.memory_site(value, action, access, index);
        self.service(SiteKind::Memory(site), instruction.location, Some([&origin, &offset.base]));
    }

    /// The parts of each result that a service has left in the data, for results of these types.
    pub(super) fn served(&mut self, value: Value, results: impl IntoIterator<Item = Type>) -> Vec<Vec<Operand>> {
        let types = self.part_types(value);
        let result = |(index, result): (usize, Type)| {
            let part = |(row, ty): (usize, &Ty)| {
                let place =
                    self.b.at(&self.context, data_row(index) + row * self.rows.width() * result.bits() as usize / 8);
                self.b.load(ty.with(result), &place)
            };
            types.iter().enumerate().map(part).collect()
        };
        results.into_iter().enumerate().map(result).collect()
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

    pub(super) fn hand_over(&mut self, vector: &Operand, member: usize) {
        let place = self.b.at(&self.context, member);
        self.b.store(vector, &place);
    }
}

pub fn data_row(row: usize) -> usize {
    offset_of!(Context, data) + row * size_of::<Lanes>()
}
