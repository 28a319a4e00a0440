//! What the places of a kernel's barriers tell before it runs.
//!
//! **Race-free loads.** A barrier interval is what a thread can reach from one barrier that orders threadgroup memory
//! without passing another. All threads of a threadgroup are in the same interval, so a load cannot race if no interval
//! that it is in may write its variable. The engine need not look for races at such a load.
//!
//! **Exits.** A thread that returns is no longer waited for, while one that goes around a barrier and works on has
//! skipped it. Each edge after which a thread has no effect left gets an [`Event::Leave`], which lists the barriers
//! that lead there. The engine compares that with the barriers that the thread has passed.
//!
//! Blind spot: a load counts as race-free even where threads meet at different barriers, which is reported by itself.

use assay_ir::IntPredicate::Eq;
use assay_ir::{Atomic, Block, Emit, Event, Location, Op, Program, Space, Type, Value};
use assay_report::Position;
use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::Editor;

/// Finds the loads that no store to the same threadgroup memory can share a barrier interval with. They cannot race.
pub fn find_race_free_loads(program: &mut Program) {
    let ends_interval = |value: Value| match program[value].op {
        Op::Notice(Event::Barrier { is_simdgroup: false, flags, .. }) => flags.orders(Space::Threadgroup),
        _ => false,
    };
    // By the number of a barrier: its position, and the place after it, for each of its copies.
    let mut copies = FxHashMap::<_, Vec<_>>::default();
    for block in program.block_ids() {
        for (place, &value) in program[block].body.iter().enumerate().filter(|&(_, &value)| ends_interval(value)) {
            if let Op::Notice(Event::Barrier { number, .. }) = program[value].op {
                copies.entry(number).or_default().push((program.stack(program[value].location), (block, place + 1)));
            }
        }
    }
    // Threads may meet at the copies in different instantiations, but not at those of an unrolled loop.
    let starts = copies.values().flat_map(|copies| {
        let together = if copies.iter().all(|copy| copy.0 == copies[0].0) { 1 } else { copies.len() };
        copies.chunks(together).map(|copies| Vec::from_iter(copies.iter().map(|copy| copy.1)))
    });
    let slot = |access: Value| program.slot_of(program[access].args[0]);
    let is_threadgroup_load = |&value: &Value| {
        matches!(program[value].op, Op::Load(_)) && slot(value).is_some_and(|slot| program.slots[slot].is_threadgroup)
    };
    let mut race_free: FxHashSet<_> = program.instructions().filter(is_threadgroup_load).collect();
    for mut work in starts.chain([vec![(Block(0), 0)]]) {
        let (mut seen, mut interval) = (FxHashSet::default(), Vec::new());
        while let Some((block, place)) = work.pop() {
            let rest = &program[block].body[place..];
            let end = rest.iter().position(|&value| ends_interval(value));
            interval.extend(rest[..end.unwrap_or(rest.len())].iter().filter(|&&value| program[value].op.is_access()));
            let successors = program[block].successors.iter().filter(|_| end.is_none());
            work.extend(successors.filter(|&&next| seen.insert(next)).map(|&next| (next, 0)));
        }
        let writes = |&access: &Value| !matches!(program[access].op, Op::Load(_) | Op::Atomic(Atomic::Load));
        let written: FxHashSet<_> = interval.iter().copied().filter(writes).map(slot).collect();
        for access in interval {
            if written.contains(&None) || written.contains(&slot(access)) {
                race_free.remove(&access);
            }
        }
    }
    program.race_free_loads = race_free;
}

/// Tells the engine where each thread runs out of work. A thread that returns is no longer waited for, but one that
/// goes around a barrier and works on has skipped it, and only the way out tells the two apart.
pub fn mark_exits(program: &mut Program) {
    let barriers: Vec<_> = (program.block_ids())
        .flat_map(|block| program[block].body.iter().map(move |&value| (block, value)))
        .filter_map(|(block, value)| match program[value].op {
            Op::Notice(Event::Barrier { number, .. }) => Some((number, block, program[value].location)),
            _ => None,
        })
        .collect();
    if barriers.is_empty() {
        return;
    }
    let is_busy = busy_blocks(program);
    let reached: Vec<_> =
        barriers.iter().map(|&(_, block, _)| [forward_from(program, block), reached_from(program, block)]).collect();
    let event = |exit: Block| {
        let last = program[exit].body.iter().rfind(|&&value| program[value].op.has_effect());
        let location = last.map_or(program[exit].location, |&last| program[last].location);
        let branches = program[exit].successors.iter().any(|&next| is_busy[next]);
        let inside = program.source_loop(if branches { program[exit].location } else { location });
        let (mut follows, mut ends_loop_of) = (Vec::new(), Vec::new());
        // An optimiser merges the last words before an early `return` with those at the end of the kernel.
        for (&(number, _, barrier), [forward, anyhow]) in
            barriers.iter().zip(&reached).filter(|_| !program.is_optimised)
        {
            if anyhow[exit] && program.source_loop(barrier).is_some_and(|own| Some(own) != inside) {
                ends_loop_of.push(number);
            // An unrolled loop leads from a barrier to the `return` before it.
            } else if forward[exit] && !is_written_before(program, location, barrier) {
                follows.push(number);
            }
        }
        Event::Leave { follows, ends_loop_of }
    };
    let events: Vec<_> =
        program.block_ids().map(|block| is_exit(program, &is_busy, block).then(|| event(block))).collect();
    let mut editor = Editor::new(program);
    for (block, event) in editor.program.block_ids().zip(events).filter_map(|(block, event)| Some((block, event?))) {
        let successors = editor.program[block].successors.clone();
        editor.append(block, |editor| match successors.iter().copied().find(|&next| is_busy[next]) {
            Some(busy) => {
                let stays = editor.takes_edge(block, busy);
                let leaves = editor.test_with(Eq, stays, 0);
                editor.emit(Op::Notice(event), &[leaves], Type::Void);
            }
            None => editor.notice_always(event),
        });
    }
}

/// Whether one place comes before another in the text of the function that has both. Within a line, a call may come
/// after the assignment of its result, so columns only count between statements of one function.
fn is_written_before(program: &Program, one: Location, other: Location) -> bool {
    let [one, other] = [one, other].map(|location| program.stack(location));
    let place = |at: &Position| (at.line, if one.len() == other.len() { at.column } else { 0 });
    let mut pairs = one.iter().rev().map(place).zip(other.iter().rev().map(place));
    pairs.find(|(one, other)| one != other).is_some_and(|(one, other)| one < other)
}

fn is_exit(program: &Program, is_busy: &[bool], block: Block) -> bool {
    let successors = &program[block].successors;
    is_busy[block] && (successors.is_empty() || successors.iter().any(|&next| !is_busy[next]))
}

/// The blocks that do something, or lead to one that does.
fn busy_blocks(program: &Program) -> Vec<bool> {
    let has_effect = |&block: &Block| program[block].body.iter().any(|&value| program[value].op.has_effect());
    let (mut work, mut is_busy) =
        (Vec::from_iter(program.block_ids().filter(has_effect)), vec![false; program.blocks.len()]);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_busy[block], true) {
            work.extend(&program[block].predecessors);
        }
    }
    is_busy
}

/// The blocks that one leads to without a back edge, itself among them.
fn forward_from(program: &Program, start: Block) -> Vec<bool> {
    let mut reached = vec![false; program.blocks.len()];
    for block in program.block_ids() {
        let mut earlier = program[block].predecessors.iter().filter(|&&from| from < block);
        reached[block] = block == start || earlier.any(|&from| reached[from]);
    }
    reached
}

/// The blocks that one leads to by any edges, itself among them.
fn reached_from(program: &Program, start: Block) -> Vec<bool> {
    let (mut work, mut reached) = (vec![start], vec![false; program.blocks.len()]);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            work.extend(&program[block].successors);
        }
    }
    reached
}
