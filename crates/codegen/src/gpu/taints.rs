//! The taints beside memory. Memory that may hold tainted values has a byte of taint for each of its own, which is 0 where
//! it is clean.

use assay_ir::{Access, AccessType, Action, Atomic, Field, Type, Value};

use super::memory::{self, Place, field_alignment, volatile};
use super::{Level, Writer, number};
use crate::text::{Operand, Ty};

/// Comes before the accesses of a group that fits. A guard fails at a tainted byte that is read, and a store cleans.
pub fn observe(w: &mut Writer, place: &Place, action: Action) {
    let reads = !matches!(action, Action::Store | Action::Atomic(Atomic::Store));
    let replaces = matches!(action, Action::Store | Action::Atomic(Atomic::Store | Atomic::Exchange));
    with_taints(w, &place.view, &place.base, |w, taints| {
        for member in &place.group.members {
            let (taints, access) = (&w.b.at(taints, member.position as usize), &member.access);
            if reads && w.variant.level != Level::Taint {
                for taint in load_fields(w, taints, access) {
                    let is_tainted = w.b.compare_with("icmp ne", &taint, 0);
                    w.call_with_thread(Ty::VOID, "fail_guard", &[&is_tainted]);
                }
            }
            if replaces {
                let clean: Vec<_> = access.fields.iter().map(|field| Ty::Scalar(field.ty()).constant(0)).collect();
                store_fields(w, taints, access, &clean);
            }
        }
    });
}

pub fn load(w: &mut Writer, value: Value, access: &Access) {
    let (results, [view, offset]) = (memory::zeros(w, access.fields.iter().map(|field| field.ty())), w.address(value));
    let fits = memory::fits(w, &view, &offset, access.extent(), access.alignment, AccessType::Read);
    let happens = w.b.binary("and", &fits, &w.active);
    w.when(&happens, |w| {
        with_taints(w, &view, &offset, |w, taints| {
            let loaded = load_fields(w, taints, access);
            loaded.iter().zip(&results).for_each(|(taint, result)| w.b.set(result, taint));
        });
    });
    let mut fields = Vec::new();
    for (result, field) in results.iter().zip(&access.fields) {
        let taint = w.b.get(result);
        let taint = w.b.resize(&taint, Type::I64, false);
        let bits = w.call(Ty::I64, "bits_of_taint", &[&taint]);
        fields.extend([w.b.resize(&bits, field.ty(), false), w.call(Ty::I32, "label_of_taint", &[&taint])]);
    }
    w.fields.insert(value, fields);
}

/// The store before it has left its bytes clean, unless it adds to them.
pub fn store(w: &mut Writer, value: Value, access: &Access) {
    let parts: Vec<_> = w.program[value].args[2..].iter().map(|&part| w.operand(part)).collect();
    let labels = parts.chunks(2).fold(number(0), |labels, pair| w.b.binary("or", &labels, &pair[1]));
    let [view, offset] = w.address(value);
    let fits = memory::fits(w, &view, &offset, access.extent(), access.alignment, AccessType::Write);
    let conditions = [w.b.compare_with("icmp ne", &labels, 0), w.active.clone(), fits];
    let happens = w.b.all(&conditions);
    w.when(&happens, |w| {
        w.call_with_thread(Ty::VOID, "store_tainted", &[&view]);
        with_taints(w, &view, &offset, |w, taints| {
            let taint = |pair: &[Operand]| {
                let bits = w.b.resize(&pair[0], Type::I64, false);
                let taint = w.call(Ty::I64, "taint_from", &[&bits, &pair[1]]);
                w.b.resize(&taint, pair[0].ty.element(), false)
            };
            let fields: Vec<_> = parts.chunks(2).map(taint).collect();
            store_fields(w, taints, access, &fields);
        });
    });
}

pub fn declare(w: &mut Writer, value: Value, size: u64) {
    let [view, offset] = w.address(value);
    w.call(Ty::VOID, "forget", &[&view, &offset, &Ty::I64.constant(size), &w.active.clone()]);
}

/// Writes code that runs if the allocation has taints. It is given those at the offset.
fn with_taints(w: &mut Writer, view: &Operand, offset: &Operand, write: impl FnOnce(&mut Writer, &Operand)) {
    let has_taints = w.call(Ty::BOOL, "has_taints", &[view]);
    w.when(&has_taints, |w| {
        let taints = w.call(Ty::Pointer, "taints", &[view, offset]);
        write(w, &taints);
    });
}

fn load_fields(w: &mut Writer, taints: &Operand, access: &Access) -> Vec<Operand> {
    let load = |field: &Field| {
        let (place, ty) = (w.b.at(taints, field.offset as usize), Ty::Scalar(field.ty()));
        w.b.value(ty, format_args!("load {}{ty}, {place}, align {}", volatile(access), field_alignment(access, field)))
    };
    access.fields.iter().map(load).collect()
}

fn store_fields(w: &mut Writer, taints: &Operand, access: &Access, values: &[Operand]) {
    for (field, value) in access.fields.iter().zip(values) {
        let place = w.b.at(taints, field.offset as usize);
        w.b.statement(format_args!(
            "store {}{value}, {place}, align {}",
            volatile(access),
            field_alignment(access, field)
        ));
    }
}
