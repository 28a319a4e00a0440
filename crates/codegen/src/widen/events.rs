//! Tells the engine of events. Barriers and exits are so common that they are left in the SIMD-group's state instead.

use std::mem::offset_of;

use assay_ir::{Block, Counter, Event, Space, Type, Value};

use super::service::data_row;
use super::widener::Widener;
use super::{service, turns};
use crate::abi::{Context, SimdGroup, SiteKind, State};
use crate::text::{Operand, Ty};

pub fn notice(w: &mut Widener, value: Value, event: &Event) -> Vec<Operand> {
    let instruction = &w.program[value];
    if let &Event::Barrier { is_simdgroup: false, number, flags } = event {
        let orders_buffers = flags.orders(Space::Device) || flags.orders(Space::Texture);
        w.turns.passable = Some(number).filter(|&number| !orders_buffers && number < u64::BITS as usize);
        let site = service::site(w, SiteKind::Event(event.clone()), instruction.location);
        w.set_in_group(offset_of!(SimdGroup, barrier), &site);
        w.set_in_group(offset_of!(SimdGroup, waiting), &w.mask.clone());
        return Vec::new();
    }
    if let Event::Leave { .. } = event {
        leave(w, value, event);
        return Vec::new();
    }
    let labels = event.is_cause().then(|| w.b.variable(Ty::lanes(Type::I32)));
    labels.iter().for_each(|labels| w.b.clear(labels));
    let tell = |w: &mut Widener, lanes: Operand| {
        for (row, &operand) in instruction.args[1..].iter().enumerate() {
            let operand = w.vector(operand);
            let operand = w.b.resize(&operand, Type::I64, true);
            service::hand_over(w, &operand, data_row(row));
        }
        let active = std::mem::replace(&mut w.mask, lanes);
        service::call(w, SiteKind::Event(event.clone()), instruction.location, None);
        w.mask = active;
        if let Some(labels) = &labels {
            let served = service::served(w, value, [Type::I32]).concat();
            w.b.set(labels, &served[0]);
        }
        if *event == Event::Stall {
            turns::suspend(w, State::Spinning, None);
        }
    };
    if w.program.constant(instruction.args[0]) == Some(1) {
        tell(w, w.mask.clone());
    } else {
        let lanes = w.lanes_where(instruction.args[0]);
        let any = w.b.compare_with("icmp ne", &lanes, 0);
        w.when(&any, |w| tell(w, lanes));
    }
    labels.iter().map(|labels| w.b.get(labels)).collect()
}

pub fn count(w: &mut Widener, condition: Value, counter: Counter) {
    let lanes = if w.program.constant(condition) == Some(1) { w.mask.clone() } else { w.lanes_where(condition) };
    let count = match counter.is_per_simdgroup {
        true => w.b.compare_with("icmp ne", &lanes, 0),
        false => w.b.intrinsic(Ty::I32, "ctpop", &[&lanes]),
    };
    let count = w.b.resize(&count, Type::I64, false);
    let added = w.b.with_constant("mul", &count, counter.weight.into());
    let counts = w.b.fixed(Ty::Pointer, &w.context, offset_of!(Context, counts));
    let place = w.b.at(&counts, counter.number as usize * size_of::<u64>());
    let old = w.b.load(Ty::I64, &place);
    let new = w.b.binary("add", &old, &added);
    w.b.store(&new, &place);
}

fn leave(w: &mut Widener, value: Value, event: &Event) {
    let instruction = &w.program[value];
    let (lanes, all) = (w.lanes_where(instruction.args[0]), w.mask_of(Block(0)));
    let (is_whole, [whole, other, done]) = (w.b.compare("icmp eq", &lanes, &all), [(); _].map(|()| w.b.label()));
    // One site for both ways, as the engine tells exits apart by that.
    let site = service::site(w, SiteKind::Event(event.clone()), instruction.location);
    w.b.branch(&is_whole, whole, other);
    w.b.begin(whole);
    w.set_in_group(offset_of!(SimdGroup, exit), &site);
    w.b.jump(done);
    w.b.begin(other);
    let stay = w.b.compare_with("icmp eq", &lanes, 0);
    w.unless(&stay, |w| drop(service::serve(w, &site, &lanes, None)));
    w.b.jump(done);
    w.b.begin(done);
}
