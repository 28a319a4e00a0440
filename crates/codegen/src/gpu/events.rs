//! Barriers, and what a thread notes for the engine.

use assay_ir::{Event, Guard, Label, LabelKind, Type, Value};

use super::{SiteKind, Writer, flag, number};
use crate::text::{Operand, Ty};

pub fn notice(w: &mut Writer, value: Value, event: &Event) -> Operand {
    let instruction = &w.program[value];
    let holds = w.b.binary("and", &w.operand(instruction.args[0]), &w.active);
    // Barriers that share a bit only make the CPU look more often.
    let bits = |barriers: &[usize]| barriers.iter().fold(0, |bits, barrier| bits | 1 << (barrier % 32));
    let label = |w: &mut Writer, kind| w.b.select(&holds, &number(Label::new(kind, 0).0 as usize), &number(0));
    match event {
        Event::Barrier { number: barrier, is_simdgroup, flags } => {
            let name = if *is_simdgroup { "simdgroup_barrier" } else { "threadgroup_barrier" };
            let is_checked = flag(w.checks.contains(&assay_report::Kind::BarrierDivergence));
            let [flags, bit, copy] = [flags.0 as usize, bits(&[*barrier]), value.0 as usize].map(number);
            w.call_with_thread(Ty::VOID, name, &[&holds, &flags, &is_checked, &bit, &flag(*barrier < 32), &copy])
        }
        Event::Leave { follows, ends_loop_of } => {
            // The runtime knows only of the first barriers whether a thread has passed them.
            let (known, rest): (Vec<_>, Vec<_>) = follows.iter().partition(|&&barrier| barrier < 32);
            let [unless_passed, always] = [bits(&known), bits(&rest) | bits(ends_loop_of)].map(number);
            w.call_with_thread(Ty::VOID, "leave", &[&holds, &unless_passed, &always])
        }
        Event::Pass { .. } => {
            let pass = w.operand(instruction.args[1]);
            w.call_with_thread(Ty::VOID, "note_pass", &[&holds, &pass])
        }
        Event::Stall => w.call_with_thread(Ty::VOID, "stall", &[&holds]),
        Event::Overflow(..) | Event::OverflowAcrossLanes(_) => label(w, LabelKind::Overflow),
        Event::InactiveLane | Event::NoSuchLane(_) => label(w, LabelKind::InactiveLane),
        Event::LeavesFinite { .. } => label(w, LabelKind::Nan),
        Event::InvalidCall(reason) => {
            let site = number(w.site(instruction.location, SiteKind::Call(*reason)) as usize);
            let [a, b] = [1, 2].map(|index| w.b.resize(&w.operand(instruction.args[index]), Type::I64, false));
            w.call_with_thread(Ty::VOID, "invalid_call", &[&holds, &site, &a, &b])
        }
        Event::Branch
        | Event::Address
        | Event::StoredNan
        | Event::Subscript(..)
        | Event::MissingLanes
        | Event::InvalidTexture(_)
        | Event::Violation(_)
        | Event::DivisionByZero
        | Event::FastMath(_)
        | Event::Narrowing { .. }
        | Event::NonFinite { .. } => w.call_with_thread(Ty::VOID, "trouble", &[&holds]),
        Event::Fence { .. } | Event::TextureFence => holds,
        // Only the CPU records and profiles.
        Event::Line
        | Event::Repeat(_)
        | Event::Variable(_)
        | Event::Enter(_)
        | Event::Shuffle(_)
        | Event::Access(_) => holds,
    }
}

/// Writes a guard, whose failure tells the engine that a tainted value may have arisen.
pub fn guard(w: &mut Writer, value: Value, guard: Guard) {
    let instruction = &w.program[value];
    let first = w.operand(instruction.args[0]);
    let holds = match guard {
        Guard::InactiveLane => w.call(Ty::BOOL, "is_inactive", &[&w.active.clone(), &first]),
        Guard::Overflow(op) => w.b.overflows(op, &first, &w.operand(instruction.args[1])),
        Guard::Condition => first,
    };
    let holds = w.b.binary("and", &holds, &w.active);
    w.call_with_thread(Ty::VOID, "fail_guard", &[&holds]);
}
