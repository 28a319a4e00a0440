//! Calls back into the engine, for whatever has no fast path.

use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Action, Location, Op, Type, Value};

use super::address;
use super::address::Offset;
use super::widener::Widener;
use crate::abi::{Context, Index, Lanes, MemorySite, Site, SiteKind};
use crate::analysis::Shape;
use crate::sites;
use crate::text::{Operand, Ty};

/// The number of a new site.
pub fn site(w: &mut Widener, kind: SiteKind, location: Location) -> Operand {
    w.sites.push(Site { stack: w.program.stack(location).to_vec(), kind });
    Ty::I32.constant(w.sites.len() as u64 - 1)
}

pub fn memory_site(w: &Widener, value: Value, action: Action, access: &Access, index: Index) -> MemorySite {
    let origin = w.program[value].args[0];
    let is_shared = matches!(action, Action::Load | Action::LoadTaint) && w.shape(value) != Shape::Varying;
    MemorySite {
        has_origins: !w.is_uniform(origin),
        is_lookup: address::is_lookup(w, value),
        shared_by: if is_shared { SIMD_WIDTH / w.part_types(value).len() } else { 1 },
        ..sites::memory(w.program, value, action, access, index)
    }
}

/// `address` is an origin and a base offset.
pub fn call(w: &mut Widener, kind: SiteKind, location: Location, address: Option<[&Operand; 2]>) -> Operand {
    let site = site(w, kind, location);
    serve(w, &site, &w.mask.clone(), address)
}

pub fn serve(w: &mut Widener, site: &Operand, lanes: &Operand, address: Option<[&Operand; 2]>) -> Operand {
    let none = [Ty::I32.constant(0), Ty::I64.constant(0)];
    let [origin, base] = address.unwrap_or(none.each_ref());
    let service = w.b.fixed(Ty::Pointer, &w.context, offset_of!(Context, service));
    w.b.call(Ty::I32, &service.text, &[&w.context, &w.group, site, lanes, origin, base])
}

/// Has the engine carry out an access lane by lane. The operands that follow the address are its data.
pub fn serve_access(w: &mut Widener, value: Value, action: Action, access: &Access, offset: &Offset) {
    let instruction = &w.program[value];
    let origin = if !w.is_uniform(instruction.args[0]) {
        let origins = w.vector(instruction.args[0]);
        hand_over(w, &origins, offset_of!(Context, origins));
        Ty::I32.constant(0)
    } else {
        w.row(instruction.args[0], 0)
    };
    let (index, indices) = address::indices(w, offset);
    if !matches!(index, Index::None) {
        hand_over(w, &indices, offset_of!(Context, indices));
    }
    for (row, &operand) in instruction.args[2..].iter().enumerate() {
        let operand = w.vector(operand);
        hand_over(w, &operand, data_row(row));
    }
    let site = memory_site(w, value, action, access, index);
    call(w, SiteKind::Memory(site), instruction.location, Some([&origin, &offset.base]));
}

/// The parts of each result that a service has left in the data, for results of these types.
pub fn served(w: &mut Widener, value: Value, results: impl IntoIterator<Item = Type>) -> Vec<Vec<Operand>> {
    let types = w.part_types(value);
    let result = |(index, result): (usize, Type)| {
        let part = |(row, ty): (usize, &Ty)| {
            let place = w.b.at(&w.context, data_row(index) + row * w.rows.width() * result.bits() as usize / 8);
            w.b.load(ty.with(result), &place)
        };
        types.iter().enumerate().map(part).collect()
    };
    results.into_iter().enumerate().map(result).collect()
}

pub fn log(w: &mut Widener, value: Value) {
    let instruction = &w.program[value];
    let kind = if let Op::Log(call) = &instruction.op {
        SiteKind::Log(call.clone().into())
    } else {
        let bits = w.vector(instruction.args[0]);
        hand_over(w, &bits, data_row(0));
        SiteKind::LogArgument
    };
    call(w, kind, instruction.location, None);
}

pub fn hand_over(w: &mut Widener, vector: &Operand, member: usize) {
    let place = w.b.at(&w.context, member);
    w.b.store(vector, &place);
}

pub fn data_row(row: usize) -> usize {
    offset_of!(Context, data) + row * size_of::<Lanes>()
}
