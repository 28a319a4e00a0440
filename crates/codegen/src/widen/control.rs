//! Branches and loops under masks.
//!
//! Blocks are written in the preorder of their [`Structure`](crate::analysis::Structure). An edge does not jump:
//! it leaves its lanes and phi values in variables, and a block is skipped if no lane has arrived. LLVM turns that
//! back into plain jumps where a branch is uniform.

use std::mem::offset_of;

use super::Widener;
use crate::abi::{Context, NO_EXIT, SimdGroup, SiteKind, State};
use crate::analysis::Shape;
use crate::event::Event;
use crate::ir::{Block, Op};
use crate::text::{Builder, Operand, Ty, Variable};

impl Widener<'_> {
    pub(super) fn program_body(&mut self) {
        for block in self.program.block_ids() {
            for phi in self.program.phis(block) {
                let variables = self.part_types(phi).into_iter().map(|ty| self.b.variable(ty)).collect();
                self.phis.insert(phi, variables);
            }
            if self.analysis.structure.is_header(block) || !self.analysis.structure.gathers[block] {
                self.arrivals[block] = Some(self.b.variable(if self.is_owner(block) { Ty::I32 } else { Ty::BOOL }));
            }
        }
        if self.program.operations().any(|op| matches!(op, Op::Notice(Event::Leave { .. }))) {
            self.set_in_group(offset_of!(SimdGroup, exit), &Ty::I32.constant(NO_EXIT.into()));
        }
        self.masks[0] = Some(self.frame.hold(&self.b, self.mask.clone()));
        self.subtree(Block(0));
    }

    fn is_owner(&self, block: Block) -> bool {
        self.analysis.divergence.owner[block] == block
    }

    /// The variables in which edges leave their lanes and values for a block.
    pub(super) fn left_for(&self, block: Block) -> Vec<Variable> {
        self.program.phis(block).flat_map(|phi| &self.phis[&phi]).chain(&self.arrivals[block]).cloned().collect()
    }

    /// Writes a block and those nested in it, for the lanes that have arrived.
    fn when_reached(&mut self, block: Block) {
        let Some(arrival) = self.arrivals[block].clone() else { return self.subtree(block) };
        let is_loop = self.analysis.structure.is_header(block);
        let (top, after) = (self.b.label(), self.b.label());
        let may_suspend = is_loop && self.may_suspend(block);
        if may_suspend {
            self.frame.enter_loop();
        }
        if is_loop {
            self.b.jump(top);
        } else {
            let reached = self.is_reached(block).1;
            self.b.branch(&reached, top, after);
        }
        self.b.begin(top);
        if self.is_owner(block) {
            let arrived = self.b.get(&arrival);
            self.masks[block] = Some(self.frame.hold(&self.b, arrived));
        }
        if is_loop {
            self.b.clear(&arrival);
        }
        self.subtree(block);
        if is_loop {
            let (arrived, again) = self.is_reached(block);
            let next = self.b.label();
            self.b.branch(&again, next, after);
            self.b.begin(next);
            self.mask = if self.is_owner(block) { arrived } else { self.mask_of(block) };
            self.burn_fuel(block);
            self.pending.retain(|&other| other != block);
        }
        if may_suspend {
            self.frame.leave_loop();
        }
        self.b.jump(if is_loop { top } else { after });
        self.b.begin(after);
    }

    /// What edges have left for a block, and whether that is anything.
    fn is_reached(&mut self, block: Block) -> (Operand, Operand) {
        let arrived = self.arrivals[block].clone().map_or_else(|| Ty::BOOL.constant(1), |arrival| self.b.get(&arrival));
        let reached = self.b.compare_with("icmp ne", &arrived, 0);
        (arrived, reached)
    }

    pub(super) fn mask_of(&mut self, block: Block) -> Operand {
        let mask = self.masks[self.analysis.divergence.owner[block]].as_ref();
        self.frame.fetch(&mut self.b, mask.expect("an owner is an ancestor of its blocks"))
    }

    fn subtree(&mut self, block: Block) {
        let (program, analysis) = (self.program, self.analysis);
        self.pending.retain(|&other| other != block || analysis.structure.is_header(block));
        (self.block, self.mask) = (block, self.mask_of(block));
        self.unused.clear();
        for &value in &program[block].body {
            let epoch = self.frame.epoch();
            if self.is_needed[value] {
                self.instruction(value);
            }
            if self.frame.epoch() != epoch {
                self.mask = self.mask_of(block);
            }
        }
        let children = &analysis.structure.children[block];
        for &child in children {
            self.left_for(child).iter().for_each(|variable| self.b.clear(variable));
            self.pending.push(child);
        }
        let mut written = Vec::new();
        match (&program[block].successors[..], program[block].condition) {
            (&[yes, no], Some(condition)) if analysis.divergence.splits[block] => {
                let holds = self.lanes_where(condition);
                let fails = self.b.binary("xor", &self.mask, &holds);
                for (target, lanes) in [(yes, holds), (no, fails)] {
                    self.mask = lanes;
                    // In most passes no lane leaves, and blending would hold up the next.
                    if analysis.structure.loops_left(block, target).next().is_some() {
                        let is_empty = self.b.compare_with("icmp eq", &self.mask, 0);
                        self.unless(&is_empty, |this| this.edge(block, target));
                    } else {
                        self.edge(block, target);
                    }
                }
            }
            (&[yes, no], Some(condition)) => {
                let (arms, after) = ([self.b.label(), self.b.label()], self.b.label());
                let holds = self.row(condition, 0);
                self.b.branch(&holds, arms[0], arms[1]);
                for (arm, target) in arms.into_iter().zip([yes, no]) {
                    self.b.begin(arm);
                    self.mask = self.mask_of(block);
                    self.edge(block, target);
                    // Nothing else leads there, so it need not wait its turn.
                    if program[target].predecessors.len() == 1 && children.contains(&target) {
                        self.subtree(target);
                        written.push(target);
                    }
                    self.b.jump(after);
                }
                self.b.begin(after);
            }
            (&[target], _) => self.edge(block, target),
            _ => {}
        }
        for &child in children.iter().filter(|child| !written.contains(child)) {
            self.when_reached(child);
        }
    }

    /// Sends the lanes of the current mask along an edge.
    fn edge(&mut self, from: Block, to: Block) {
        let (program, analysis) = (self.program, self.analysis);
        let place = program[to].predecessors.iter().position(|&other| other == from).unwrap_or_default();
        // No lane can have arrived before an edge out of the parent itself, unless the edge leaves a loop.
        let blends = analysis.divergence.is_join[to] && analysis.structure.parent[to] != from;
        for phi in program.phis(to) {
            let parts = self.parts_like(program[phi].args[place], phi);
            for (mut part, variable) in parts.into_iter().zip(self.phis[&phi].clone()) {
                if blends && self.shape(phi) == Shape::Varying {
                    let earlier = self.b.get(&variable);
                    part = self.blend(&part, &earlier);
                }
                self.b.set(&variable, &part);
            }
        }
        if let Some(arrival) = self.arrivals[to].clone() {
            let mut arrived = Ty::BOOL.constant(1);
            if self.is_owner(to) {
                let earlier = self.b.get(&arrival);
                arrived = self.b.binary("or", &earlier, &self.mask);
            }
            self.b.set(&arrival, &arrived);
        }
    }

    /// Now and then a loop asks whether time is up, and lets the other SIMD-groups run if it may be waiting for them.
    fn burn_fuel(&mut self, header: Block) {
        let Some(variable) = self.fuel.clone() else { return };
        let fuel = self.b.get(&variable);
        let fuel = self.b.with_constant("sub", &fuel, 1);
        self.b.set(&variable, &fuel);
        let (empty, next, running) = (self.b.label(), self.b.label(), self.b.label());
        let has_fuel = self.b.compare_with("icmp ne", &fuel, 0);
        self.b.expect(&has_fuel, empty);
        self.b.jump(next);
        self.b.begin(empty);
        let latch = self.program[header].predecessors.iter().copied().max().unwrap_or(header);
        let stop = self.service(SiteKind::Loop, self.program[latch].location, None);
        take_fuel(&mut self.b, &self.context, &variable);
        let stop = self.b.compare_with("icmp ne", &stop, 0);
        self.b.branch(&stop, self.turns.done, running);
        self.b.begin(running);
        if self.analysis.structure.may_spin(self.program, header) {
            self.suspend(State::Spinning, Some(header));
        }
        self.b.jump(next);
        self.b.begin(next);
    }

    pub(super) fn leave_fuel(&mut self) {
        let Some(variable) = &self.fuel else { return };
        let (fuel, place) = (self.b.get(variable), self.b.at(&self.context, offset_of!(Context, fuel)));
        self.b.store(&fuel, &place);
    }
}

pub fn take_fuel(b: &mut Builder, context: &Operand, variable: &Variable) {
    let place = b.at(context, offset_of!(Context, fuel));
    let fuel = b.load(Ty::I32, &place);
    b.set(variable, &fuel);
}
