//! Taint tracking: carries each bad value from where it arises to where it matters.
//!
//! The model is MemorySanitizer's (Stepanov and Serebryany, 2015). Beside each value that can be tainted, the program
//! computes a [`Taint`]: a shadow with a bit for each of its bits, and a label that names the cause, like that tool's
//! origin. Copying a tainted value is no fault. Using one in an address or a branch is, and the engine decides about
//! one that is stored.
//!
//! The departures:
//! - Beside unset variables and unwritten memory, the sources are signed overflows, inactive lanes and racy loads.
//! - A branch that only chooses among values taints what it chooses, and is no use ([`choices`]).
//! - An overflow may decide a branch, and loses its taint where a hash is reduced ([`hashes`](super::hashes)).
//! - [`Mode::Detect`] tracks only unset variables, and only in registers: a use or a store fails a guard. In
//!   [`Mode::Taint`] the engine keeps the taints of memory, and hears of each use.
//!
//! Blind spot: a value that is computed under a tainted branch is clean, though the branch itself is reported.

use std::collections::BTreeSet;

use assay_ir::IntPredicate::Uge;
use assay_ir::{
    Access, Atomic, Block, Check, CrossLane, Emit, Event, Guard, Label, LabelKind, Mode, Op, Program, Type, Value,
};
use assay_report::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::{self, Choice};
use super::editor::Editor;
use super::hashes::Hashes;
use super::magnitudes::Magnitudes;
use super::rules::Taint;
use super::{fast_math, nans, records};

struct Tracker {
    /// Which of the original values make a taint of their own.
    is_source: Vec<bool>,
    may_be_tainted: Vec<bool>,
    /// Per slot: whether the kernel never writes it, so that all lanes find the same taint at an address.
    is_read_only: Vec<bool>,
    taints: FxHashMap<Value, Taint>,
    /// The [`Op::LoadTaint`] of each load.
    loaded: FxHashMap<Value, Value>,
    /// The phis that merge the taints of each phi's inputs.
    merged: FxHashMap<Value, Taint>,
    /// By the branch of a choice and a block on its paths: the label of its condition, or 0 for a thread that came
    /// another way.
    conditions: FxHashMap<(Block, Block), Value>,
    hashes: Hashes,
    /// The last store of each copy of a record.
    last_stores: FxHashSet<Value>,
    /// The stores of the current record so far, with the taints of their fields.
    record: Vec<(Value, Vec<Taint>)>,
}

pub fn track(program: &mut Program, checks: &BTreeSet<Kind>) {
    let magnitudes = Magnitudes::new(program);
    let is_source = sources(program, &magnitudes, checks);
    if !is_source.contains(&true) {
        return;
    }
    let mut choices = if program.tracks_nans { Vec::new() } else { choices::find(program) };
    let may_be_tainted = spread(program, &is_source, &choices);
    choices.retain(|choice| may_be_tainted[choice.condition]);
    let mut tracker = Tracker {
        may_be_tainted,
        is_source,
        is_read_only: (0..program.slots.len()).map(|slot| !program.may_write(Some(slot))).collect(),
        taints: FxHashMap::default(),
        loaded: FxHashMap::default(),
        merged: FxHashMap::default(),
        conditions: FxHashMap::default(),
        hashes: Hashes::new(program, &magnitudes),
        last_stores: records::last_stores(program),
        record: Vec::new(),
    };
    let mut editor = Editor::new(program);
    for block in editor.program.block_ids() {
        let phis = editor.program.phis(block).count();
        let rest = editor.program[block].body.split_off(phis);
        editor.rewrite(block, |editor, phi| tracker.instruction(editor, phi));
        tracker.choose(&mut editor, block, &choices);
        editor.continue_with(rest, |editor, value| tracker.instruction(editor, value));
        match editor.program[block].condition {
            Some(condition) if choices.iter().any(|choice| choice.branch == block) => {
                let label = tracker.taint(&mut editor, condition).label;
                tracker.conditions.insert((block, block), label);
            }
            Some(condition) => editor.append(block, |editor| tracker.used(editor, &[condition], Event::Branch)),
            None => {}
        }
    }
    editor.program.block_ids().for_each(|block| tracker.complete_phis(&mut editor, block));
}

fn sources(program: &Program, magnitudes: &Magnitudes, checks: &BTreeSet<Kind>) -> Vec<bool> {
    let mut is_source = vec![false; program.values.len()];
    for value in program.instructions() {
        is_source[value] = match program[value].op {
            _ if program.tracks_nans && !program[value].op.is_access() => nans::is_arithmetic(program, value),
            Op::Check(Check::FastMath(_)) => true,
            _ if program.tracks_fast_math && !program[value].op.is_access() => false,
            Op::Unset(_) => checks.contains(&Kind::Uninitialized),
            _ if program.mode != Mode::Taint => false,
            Op::Load(_) | Op::Atomic(_) => {
                program.slot_of(program[value].args[0]).is_none_or(|slot| !program.slots[slot].is_constant())
            }
            Op::CrossLane(CrossLane::Shuffle) | Op::Check(Check::LaneId(_)) => checks.contains(&Kind::InactiveLane),
            _ => checks.contains(&Kind::IntegerOverflow) && magnitudes.may_overflow(program, value),
        };
    }
    is_source
}

fn spread(program: &Program, is_source: &[bool], choices: &[Choice]) -> Vec<bool> {
    let mut tainted = is_source.to_vec();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for choice in choices {
            for &phi in &choice.chosen {
                changed |= tainted[choice.condition] && !std::mem::replace(&mut tainted[phi], true);
            }
        }
        for value in program.instructions() {
            // A tainted address is reported at the access, and taints nothing further.
            if !tainted[value] && !program[value].op.is_access() && program[value].args.iter().any(|&arg| tainted[arg])
            {
                (tainted[value], changed) = (true, true);
            }
        }
    }
    tainted
}

impl Tracker {
    fn taint(&self, editor: &mut Editor<'_>, value: Value) -> Taint {
        self.taints.get(&value).copied().unwrap_or_else(|| editor.clean(editor.program[value].ty))
    }

    fn instruction(&mut self, editor: &mut Editor<'_>, value: Value) {
        let instruction = editor.program[value].clone();
        if instruction.op.is_access() {
            self.used(editor, &instruction.args[..2], Event::Address);
            return self.access(editor, value);
        }
        editor.keep(value);
        if !self.may_be_tainted[value] || instruction.ty == Type::Void {
            return;
        }
        let bits = Type::Int(instruction.ty.bits());
        let taint = match instruction.op {
            Op::Phi => {
                let taint =
                    Taint { bits: editor.emit(Op::Phi, &[], bits), label: editor.emit(Op::Phi, &[], Type::I32) };
                *self.merged.entry(value).or_insert(taint)
            }
            Op::Unset(variable) => Taint {
                bits: editor.constant(bits, u64::MAX),
                label: editor.constant(Type::I32, Label::new(LabelKind::Unset, variable).0.into()),
            },
            Op::Field(index) => field_taint(editor, self.loaded[&instruction.args[0]], index, bits),
            _ => {
                let operands: Vec<_> = instruction.args.iter().map(|&arg| self.taint(editor, arg)).collect();
                if editor.program.tracks_nans {
                    nans::carry_nan(editor, value, &operands)
                } else {
                    self.carry(editor, value, operands)
                }
            }
        };
        self.taints.insert(value, taint);
    }

    fn carry(&self, editor: &mut Editor<'_>, value: Value, mut operands: Vec<Taint>) -> Taint {
        for (place, taint) in operands.iter_mut().enumerate() {
            if editor.program.mode == Mode::Taint && self.hashes.is_reduced(editor.program, value, place) {
                *taint = editor.without_overflow(*taint);
            }
        }
        let taint = editor.carry(value, &operands);
        match editor.program[value].op {
            Op::Check(Check::FastMath(reliance)) => fast_math::taint(editor, value, reliance, taint),
            _ if self.is_source[value] => editor.add_cause(value, taint),
            _ => taint,
        }
    }

    /// Carries the labels of conditions into a block, just after its phis, and taints those that they decide.
    fn choose(&mut self, editor: &mut Editor<'_>, block: Block, choices: &[Choice]) {
        let clean = editor.constant(Type::I32, 0);
        for choice in choices.iter().filter(|choice| choice.join == block || choice.arms.contains(&block)) {
            let label = |&from: &Block| self.conditions.get(&(choice.branch, from)).copied().unwrap_or(clean);
            let labels: Vec<_> = editor.program[block].predecessors.iter().map(label).collect();
            let is_same = labels.iter().all(|&label| label == labels[0]);
            let label = if is_same { labels[0] } else { editor.emit(Op::Phi, &labels, Type::I32) };
            self.conditions.insert((choice.branch, block), label);
        }
        for choice in choices.iter().filter(|choice| choice.join == block) {
            for &phi in &choice.chosen {
                let decided = editor.computed(self.conditions[&(choice.branch, block)], editor.program[phi].ty);
                self.taints.insert(phi, editor.union(self.taints[&phi], decided));
            }
        }
    }

    fn access(&mut self, editor: &mut Editor<'_>, value: Value) {
        let instruction = editor.program[value].clone();
        let (address, operands) = instruction.args.split_at(2);
        let slot = editor.program.slot_of(address[0]);
        let taint_of = |editor: &mut Editor<'_>, access: &Access| {
            let is_per_lane = slot.is_none_or(|slot| !self.is_read_only[slot]);
            let taint_of = editor.emit(Op::LoadTaint { access: access.clone(), is_per_lane }, address, Type::Void);
            editor.program.access_ids.insert(taint_of, editor.program.access_ids[&value]);
            taint_of
        };
        match instruction.op {
            Op::Load(access) => {
                editor.keep(value);
                if self.is_source[value] {
                    let loaded = taint_of(editor, &access);
                    self.loaded.insert(value, loaded);
                }
            }
            Op::Atomic(atomic) if self.is_source[value] => {
                let access = Access::atomic(instruction.ty);
                let before = taint_of(editor, &access);
                let before = field_taint(editor, before, 0, instruction.ty);
                editor.keep(value);
                self.taints.insert(value, before);
                let mut taints: Vec<_> = operands.iter().map(|&operand| self.taint(editor, operand)).collect();
                let accumulates = !matches!(atomic, Atomic::Store | Atomic::Exchange);
                if accumulates {
                    taints.push(before);
                    taints = vec![editor.whole(&taints, instruction.ty)];
                }
                if atomic != Atomic::Load {
                    store_taints(editor, Op::StoreTaint { access, accumulates }, address, &taints);
                }
            }
            Op::Store(access) if editor.program.mode == Mode::Taint => {
                editor.keep(value);
                let taints: Vec<_> = operands.iter().map(|&operand| self.taint(editor, operand)).collect();
                if editor.program.records.contains_key(&value) {
                    return self.store_to_record(editor, value, taints);
                }
                store_taints(editor, Op::StoreTaint { access, accumulates: false }, address, &taints);
            }
            _ => {
                editor.keep(value);
                self.used(editor, operands, Event::Address);
            }
        }
    }

    /// Whether a record is wholly unset is only known at its last store, so the taints of all wait for that.
    fn store_to_record(&mut self, editor: &mut Editor<'_>, store: Value, taints: Vec<Taint>) {
        self.record.push((store, taints));
        if !self.last_stores.contains(&store) {
            return;
        }
        let is_partly_set = records::test_partly_set(editor, &self.record);
        for (store, taints) in self.record.drain(..) {
            let Some((_, access)) = editor.program.access(store) else { continue };
            let taints: Vec<_> =
                taints.into_iter().map(|taint| records::in_record(editor, taint, is_partly_set)).collect();
            let address = editor.program[store].args[..2].to_vec();
            store_taints(editor, Op::StoreTaint { access, accumulates: false }, &address, &taints);
        }
    }

    /// Has the engine hear if any of these values is tainted.
    fn used(&self, editor: &mut Editor<'_>, values: &[Value], event: Event) {
        let taints: Vec<_> = values.iter().filter_map(|value| self.taints.get(value)).copied().collect();
        if taints.is_empty() || editor.program.tracks_nans {
            return;
        }
        let label = editor.highest_label(&taints);
        // An overflow may decide a branch.
        let lowest = if event == Event::Branch { LabelKind::InactiveLane } else { LabelKind::Overflow };
        let is_tainted = editor.test_with(Uge, label, Label::new(lowest, 0).0.into());
        match editor.program.mode {
            Mode::Taint => editor.emit(Op::Notice(event), &[is_tainted, label], Type::Void),
            _ => editor.emit(Op::Guard(Guard::Condition), &[is_tainted], Type::Void),
        };
    }

    fn complete_phis(&self, editor: &mut Editor<'_>, block: Block) {
        for phi in editor.program.phis(block).collect::<Vec<_>>() {
            let Some(&Taint { bits, label }) = self.merged.get(&phi) else { continue };
            for input in editor.program[phi].args.clone() {
                let input = self.taint(editor, input);
                editor.program[bits].args.push(input.bits);
                editor.program[label].args.push(input.label);
            }
        }
    }
}

fn field_taint(editor: &mut Editor<'_>, taint_of: Value, field: usize, ty: Type) -> Taint {
    Taint {
        bits: editor.emit(Op::Field(2 * field), &[taint_of], ty),
        label: editor.emit(Op::Field(2 * field + 1), &[taint_of], Type::I32),
    }
}

fn store_taints(editor: &mut Editor<'_>, op: Op, address: &[Value], taints: &[Taint]) {
    let parts = taints.iter().flat_map(|taint| [taint.bits, taint.label]);
    editor.emit(op, &Vec::from_iter(address.iter().copied().chain(parts)), Type::Void);
}
