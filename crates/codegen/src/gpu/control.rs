//! Branches and loops.
//!
//! NVIDIA's lanes need not meet again after a branch, so they are made to. As when widening, blocks are written in
//! the preorder of their [`Structure`], and an edge leaves a note for its target. Where a block or one nested in it
//! needs the whole SIMD-group, all 32 lanes enter it if any has arrived, and those that have not do nothing that
//! shows. So no lane ever waits for one that went elsewhere.
//!
//! An edge is a plain jump where nobody can miss the lane: inside a subtree that never needs the others, and where
//! all 32 go the same way.

use assay_ir::{Block, Event, Guard, Op, Program, Structure, Value};

use super::{SiteKind, Writer, flag, number};
use crate::text::{Label, Operand, Ty};

/// The places in a block's code that a jump may lead to.
#[derive(Clone, Copy)]
pub struct Labels {
    top: Label,
    /// For a header: where its back edge leads.
    again: Label,
    /// After the blocks that are nested in it.
    after: Label,
}

/// Per block: whether all lanes must go through it.
pub fn together(program: &Program, structure: &Structure, is_in_lockstep: bool) -> Vec<bool> {
    let needs_all =
        |op: &Op| matches!(op, Op::CrossLane(_) | Op::Guard(Guard::InactiveLane) | Op::Notice(Event::Barrier { .. }));
    let mut is_together = vec![false; program.blocks.len()];
    for block in program.block_ids().rev() {
        is_together[block] |= program[block].body.iter().any(|&value| {
            needs_all(&program[value].op) || (is_in_lockstep && is_in_threadgroup_memory(program, value))
        });
        is_together[structure.parent[block]] |= is_together[block];
    }
    is_together
}

/// Whether it is an access that may go there.
pub fn is_in_threadgroup_memory(program: &Program, value: Value) -> bool {
    program[value].op.is_access()
        && program.slot_of(program[value].args[0]).is_none_or(|slot| program.slots[slot].is_threadgroup)
}

pub fn program_body(w: &mut Writer) {
    for block in w.program.block_ids() {
        for phi in w.program.phis(block) {
            w.phis.insert(phi, w.b.variable(Ty::Scalar(w.program[phi].ty)));
        }
        if w.analysis.structure.is_header(block) || !w.analysis.structure.gathers[block] {
            w.arrivals[block] = Some(w.b.variable(Ty::BOOL));
        }
        w.labels.push(Labels { top: w.b.label(), again: w.b.label(), after: w.b.label() });
    }
    when_reached(w, Block(0), &w.active.clone());
}

/// Writes a block and those nested in it. `in_parent` is whether the thread runs its parent.
fn when_reached(w: &mut Writer, block: Block, in_parent: &Operand) {
    let (Labels { top, again, after }, arrival) = (w.labels[block], w.arrivals[block].clone());
    let enters = match &arrival {
        Some(_) => is_entered(w, block),
        None if w.is_together[block] => flag(true),
        None => in_parent.clone(),
    };
    w.b.branch(&enters, top, after);
    w.b.begin(top);
    let active = match &arrival {
        _ if has_all_lanes(w, block) || !w.is_together[block] => flag(true),
        Some(arrival) => w.b.get(arrival),
        None => in_parent.clone(),
    };
    arrival.iter().for_each(|arrival| w.b.clear(arrival));
    subtree(w, block, &active);
    if let Some(arrival) = arrival.filter(|_| w.analysis.structure.is_header(block)) {
        let repeats = is_entered(w, block);
        w.b.branch(&repeats, again, after);
        w.b.begin(again);
        if w.is_timed[block] {
            let latch = w.program[block].predecessors.iter().copied().max().unwrap_or(block);
            let (site, repeats) = (w.site(w.program[latch].location, SiteKind::Loop), w.b.get(&arrival));
            w.call_with_thread(Ty::VOID, "burn_fuel", &[&repeats, &number(site as usize)]);
        }
        w.b.jump(top);
    } else {
        w.b.jump(after);
    }
    w.b.begin(after);
}

fn has_all_lanes(w: &Writer, block: Block) -> bool {
    w.variant.is_direct && w.is_together[block] && w.analysis.divergence.owner[block] == Block(0)
}

/// The root of the largest subtree around a block that never needs all lanes.
fn island_of(w: &Writer, block: Block) -> Option<Block> {
    let parents = &w.analysis.structure.parent;
    let ancestors = std::iter::successors(Some(block), |&block| (block != Block(0)).then(|| parents[block]));
    ancestors.take_while(|&ancestor| !w.is_together[ancestor]).last()
}

fn is_entered(w: &mut Writer, block: Block) -> Operand {
    let arrived = w.arrivals[block].clone().map_or_else(|| flag(true), |arrival| w.b.get(&arrival));
    if w.is_together[block] { w.call(Ty::BOOL, "any", &[&arrived]) } else { arrived }
}

fn subtree(w: &mut Writer, block: Block, active: &Operand) {
    let program = w.program;
    w.active = active.clone();
    w.body(block);
    let children = w.analysis.structure.children[block].clone();
    for &child in &children {
        for variable in program.phis(child).map(|phi| &w.phis[&phi]).chain(&w.arrivals[child]) {
            w.b.clear(variable);
        }
    }
    let (edges, rest) = ([w.b.label(), w.b.label(), w.b.label()], w.b.label());
    let is_unanimous = has_all_lanes(w, block) && !w.analysis.divergence.splits[block];
    let mut condition = program[block].condition.map_or_else(|| flag(true), |condition| w.operand(condition));
    // The lanes cannot differ, unless a race makes them, and then the GPU would be stuck.
    if is_unanimous && program[block].condition.is_some_and(|condition| w.depends_on_memory[condition]) {
        condition = w.call(Ty::BOOL, "any", &[&condition]);
    }
    w.b.branch(active, edges[2], rest);
    w.b.begin(edges[2]);
    w.b.branch(&condition, edges[0], edges[1]);
    for (side, &label) in edges[..2].iter().enumerate() {
        w.b.begin(label);
        let target = program[block].successors.get(side).copied();
        target.into_iter().for_each(|target| leave_note(w, block, target));
        let island = island_of(w, block);
        w.b.jump(match target {
            Some(target) if is_unanimous || (island.is_some() && island == island_of(w, target)) => {
                if target <= block {
                    w.labels[target].again
                } else {
                    w.labels[target].top
                }
            }
            _ => island.map_or(rest, |root| w.labels[root].after),
        });
    }
    w.b.begin(rest);
    children.into_iter().for_each(|child| when_reached(w, child, active));
}

fn leave_note(w: &mut Writer, from: Block, to: Block) {
    let program = w.program;
    let place = program[to].predecessors.iter().position(|&other| other == from).unwrap_or_default();
    for phi in program.phis(to) {
        w.b.set(&w.phis[&phi], &w.operand(program[phi].args[place]));
    }
    if let Some(arrival) = &w.arrivals[to] {
        w.b.set(arrival, &flag(true));
    }
}
