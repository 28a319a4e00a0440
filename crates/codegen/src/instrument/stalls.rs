//! Has loops that may be waiting say when they repeat with nothing changed.
//!
//! A loop's state is the phis in the backward slice of its branches and effects. If an iteration leaves that state as
//! it was in every lane, only another thread can end the loop. It then gives an [`Event::Stall`], and the engine
//! decides whether any still can. So a tally of tries does not hide a spin, while a limit on them does end it.
//!
//! The polls of a loop that nothing else can end are marked too, so that the engine can tell that it is stuck even
//! though it keeps changing memory.
//!
//! Blind spot: a loop that keeps changing its state or its private memory is only ended by the timeout.

use assay_ir::IntPredicate::{Eq, Ne};
use assay_ir::{Atomic, Binary, Block, CrossLane, Emit, Event, Op, Program, Storage, Structure, Type, Value};
use rustc_hash::FxHashSet;

use super::editor::Editor;
use super::retries::is_retry;

pub fn mark(program: &mut Program) {
    let structure = Structure::new(program);
    let mut editor = Editor::new(program);
    for header in editor.program.block_ids().filter(|&block| structure.is_header(block)) {
        let program = &*editor.program;
        let is_inside = |&block: &Block| structure.loops(block).any(|other| other == header);
        let blocks: Vec<_> = program.block_ids().filter(is_inside).collect();
        let body: FxHashSet<_> = blocks.iter().flat_map(|&block| &program[block].body).copied().collect();
        let conditions = blocks.iter().filter_map(|&block| program[block].condition);
        let slice = operands_within(program, &body, conditions.clone());
        // One thread may poll for its threadgroup, and pass on what it sees through threadgroup memory.
        let is_threadgroup = |access: Value| {
            program.slot_of(program[access].args[0]).is_some_and(|slot| program.slots[slot].is_threadgroup)
        };
        let is_relayed = slice.iter().any(|&value| matches!(program[value].op, Op::Load(_)) && is_threadgroup(value));
        let only_reads = |value: Value| matches!(program[value].op, Op::Load(_) | Op::Atomic(Atomic::Load));
        let is_in_slice = |&value: &Value| slice.contains(&value) || (is_relayed && only_reads(value));
        let polls: Vec<_> =
            body.iter().copied().filter(|&value| program[value].op.polls()).filter(is_in_slice).collect();
        let effects = body.iter().copied().filter(|&value| program[value].op.has_effect());
        let relevant = operands_within(program, &body, conditions.chain(effects));
        let state: Vec<_> = program.phis(header).filter(|phi| relevant.contains(phi)).collect();
        // The engine does not see private memory change.
        let stores_privately = body.iter().any(|&value| {
            matches!(program[value].op, Op::Store(_))
                && match program.slot_of(program[value].args[0]) {
                    Some(slot) => matches!(program.slots[slot].storage, Storage::Private { .. }),
                    None => program.private_escapes,
                }
        });
        let works =
            |value: &Value| program[*value].op.has_effect() && program[*value].op.is_access() && !polls.contains(value);
        let is_busy_wait =
            !polls.is_empty() && body.iter().any(works) && ends_by_polls_alone(program, &structure, header, &body);
        if !is_busy_wait && (stores_privately || (polls.is_empty() && !state.is_empty())) {
            continue;
        }
        let of_device = Vec::from_iter(polls.iter().copied().filter(|&poll| !is_threadgroup(poll)));
        editor.program.may_wait_for_threadgroups |=
            of_device.iter().any(|&poll| !is_retry(program, &structure, header, poll));
        editor.program.polls_device_memory |= !of_device.is_empty();
        editor.program.may_stall = true;
        editor.program.waits.extend(polls.into_iter().filter(|_| is_busy_wait));
        mark_back_edge(&mut editor, header, if is_busy_wait { &[] } else { &state }, is_busy_wait);
    }
}

/// Whether nothing that a loop does as it waits, such as counting its tries in memory, has a say in when it ends.
fn ends_by_polls_alone(program: &Program, structure: &Structure, header: Block, body: &FxHashSet<Value>) -> bool {
    let decides = |&block: &Block| {
        let mut left = program[block].successors.iter().flat_map(|&next| structure.loops_left(block, next));
        structure.loops(block).next() == Some(header) || left.any(|other| other == header)
    };
    let conditions = program.block_ids().filter(decides).filter_map(|block| program[block].condition);
    let phis: FxHashSet<_> = program.phis(header).collect();
    operands_within(program, body, conditions).into_iter().all(|value| match &program[value].op {
        Op::Phi if phis.contains(&value) => {
            operands_within(program, body, program[value].args.iter().copied()).is_disjoint(&phis)
        }
        op @ Op::Load(_) => op.polls() || !program.may_write(program.slot_of(program[value].args[0])),
        _ => true,
    })
}

/// The backward slice of `roots`, as far as it is in the loop.
fn operands_within(program: &Program, body: &FxHashSet<Value>, roots: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    let (mut work, mut found) = (Vec::from_iter(roots), FxHashSet::default());
    while let Some(value) = work.pop() {
        if body.contains(&value) && found.insert(value) {
            work.extend(&program[value].args);
        }
    }
    found
}

fn mark_back_edge(editor: &mut Editor<'_>, header: Block, state: &[Value], is_busy_wait: bool) {
    let predecessors = editor.program[header].predecessors.iter().copied().enumerate();
    let Some((place, latch)) = predecessors.max_by_key(|&(_, block)| block) else { return };
    editor.append(latch, |editor| {
        let repeats = editor.takes_edge(latch, header);
        let changed = state.iter().fold(editor.constant(Type::BOOL, 0), |changed, &phi| {
            let (now, next) = (editor.bits_of(phi), editor.bits_of(editor.program[phi].args[place]));
            let differs = editor.test(Ne, now, next);
            editor.binary(Binary::Or, changed, differs)
        });
        let progresses = editor.binary(Binary::And, repeats, changed);
        let progressing = editor.emit(Op::CrossLane(CrossLane::Ballot), &[progresses], Type::I32);
        let none = editor.test_with(Eq, progressing, 0);
        let stalls = editor.binary(Binary::And, repeats, none);
        let is_busy_wait = editor.constant(Type::I32, is_busy_wait.into());
        editor.emit(Op::Notice(Event::Stall), &[stalls, is_busy_wait], Type::Void);
    });
}
