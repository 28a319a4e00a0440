//! What is known while a kernel is widened: the code so far, each value's parts, and the lanes that are active.

use std::collections::BTreeSet;
use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Block, Op, Program, Storage, Value, slot_origin};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{Frame, Held};
use super::support::Routine;
use super::turns::{Turns, take_fuel};
use crate::abi::{Region, SimdGroup, Site};
use crate::analysis::{Analysis, Shape, Steps, fixed_place};
use crate::layout::{Layout, Rows};
use crate::text::{Builder, Operand, Ty, Variable};

pub struct Widener<'a> {
    pub program: &'a Program,
    pub analysis: &'a Analysis,
    pub rows: Rows,
    bytes_slots: u64,
    pub has_large_buffers: bool,
    /// The slots whose checks are elided. See [`widen`](super::widen).
    pub elided: &'a [usize],
    pub b: Builder,
    /// Per value: whether it is written at all.
    pub is_needed: Vec<bool>,
    /// One scalar, a scalar per row, or one vector.
    pub parts: Vec<Vec<Held>>,
    /// The parts of each field of a load.
    fields: FxHashMap<Value, Vec<Vec<Held>>>,
    /// Where edges leave the parts of each phi.
    pub phis: FxHashMap<Value, Vec<Variable>>,
    /// Where edges leave the lanes that reach an owner, or the fact that another block is reached.
    pub arrivals: Vec<Option<Variable>>,
    /// The mask of each owner, a bit per lane.
    pub masks: Vec<Option<Held>>,
    /// The blocks that edges may yet leave something for.
    pub pending: Vec<Block>,
    /// The block that is being written.
    pub block: Block,
    /// The lanes that run the current block. Never empty.
    pub mask: Operand,
    pub context: Operand,
    pub regions: Operand,
    pub group: Operand,
    pub sites: Vec<Site>,
    pub support: BTreeSet<Routine>,
    /// The offsets from which memory is fetched ahead already.
    pub fetched: FxHashSet<Vec<Value>>,
    pub turns: Turns,
    pub frame: Frame,
    /// The access being written and its region, until the engine has been shown it.
    pub unlogged: Option<(Value, Operand)>,
    /// Per slot: whether it is a private variable that starts without a value.
    pub is_declared_unset: Vec<bool>,
    /// The results of this block's arithmetic that nothing has used yet, if they take less room than their operands.
    pub unused: Vec<Value>,
    /// Not 0 once a guard has failed. It is written to the context when all turns are over.
    pub failed_guards: Variable,
    /// A copy of [`Context::fuel`](crate::abi::Context::fuel), if there is a loop. Memory would slow a short one.
    pub fuel: Option<Variable>,
}

impl<'a> Widener<'a> {
    pub fn new(
        program: &'a Program,
        analysis: &'a Analysis,
        Layout { rows, is_full, bytes_slots, has_large_buffers }: Layout,
        elided: &'a [usize],
    ) -> Self {
        let mut b = Builder::default();
        let [context, regions] = ["%context", "%regions"].map(|name| Operand::new(Ty::Pointer, name));
        let failed_guards = b.variable(Ty::I32);
        b.clear(&failed_guards);
        let fuel = program.block_ids().any(|block| analysis.structure.is_header(block)).then(|| b.variable(Ty::I32));
        fuel.iter().for_each(|fuel| take_fuel(&mut b, &context, fuel));
        let (turns, group, frame) = Turns::begin(&mut b);
        let mask =
            if is_full { Ty::I32.constant(u64::MAX) } else { b.fixed(Ty::I32, &group, offset_of!(SimdGroup, mask)) };
        let mut is_declared_unset = vec![false; program.slots.len()];
        let declarations = program.instructions().filter(|&value| matches!(program[value].op, Op::Declare { .. }));
        declarations
            .filter_map(|value| program.slot_of(program[value].args[0]))
            .for_each(|slot| is_declared_unset[slot] = true);
        Self {
            program,
            analysis,
            rows,
            bytes_slots,
            has_large_buffers,
            elided,
            b,
            is_needed: Vec::new(),
            parts: vec![Vec::new(); program.values.len()],
            fields: FxHashMap::default(),
            phis: FxHashMap::default(),
            arrivals: vec![None; program.blocks.len()],
            masks: vec![None; program.blocks.len()],
            pending: Vec::new(),
            block: Block(0),
            mask,
            context,
            regions,
            group,
            sites: Vec::new(),
            support: BTreeSet::new(),
            fetched: FxHashSet::default(),
            turns,
            frame,
            unlogged: None,
            is_declared_unset,
            unused: Vec::new(),
            failed_guards,
            fuel,
        }
    }

    pub fn hold(&self, parts: Vec<Operand>) -> Vec<Held> {
        parts.into_iter().map(|part| self.frame.hold(&self.b, part)).collect()
    }

    /// One of the parts that a value is kept in.
    pub fn part(&mut self, value: Value, index: usize) -> Operand {
        let instruction = &self.program[value];
        // Reading an origin or a start again is as cheap as keeping it, and often only a slow path wants it.
        if let Op::Origin(slot) = instruction.op {
            self.origin(slot)
        } else if let Op::Start(slot) = instruction.op {
            self.start(slot)
        } else if let Op::Field(field) = instruction.op {
            let load = instruction.args[0];
            self.read_bytes(load, field)
                .unwrap_or_else(|| self.frame.fetch(&mut self.b, &self.fields[&load][field][index]))
        } else {
            self.frame.fetch(&mut self.b, &self.parts[value][index])
        }
    }

    /// Whether a load is known to lie inside the data of `setBytes`. That never changes, so each use reads it again.
    pub fn is_in_bytes(&self, load: Value) -> bool {
        fixed_place(self.program, load).is_some_and(|(slot, _)| self.bytes_slots.unbounded_shr(slot as u32) & 1 == 1)
    }

    fn read_bytes(&mut self, load: Value, field: usize) -> Option<Operand> {
        let (slot, bytes) = fixed_place(self.program, load).filter(|_| self.is_in_bytes(load))?;
        let field = self.program.access(load)?.1.fields[field];
        let region = self.region(slot);
        let host = self.b.fixed(Ty::Pointer, &region, offset_of!(Region, host));
        Some(self.b.fixed(Ty::Scalar(field.ty()), &host, (bytes + field.offset) as usize))
    }

    pub fn own_parts(&mut self, value: Value) -> Vec<Operand> {
        (0..self.part_types(value).len()).map(|index| self.part(value, index)).collect()
    }

    pub fn set_fields(&mut self, value: Value, fields: Vec<Vec<Operand>>) {
        let fields = fields.into_iter().map(|parts| self.hold(parts)).collect();
        self.fields.insert(value, fields);
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.analysis.shapes.get(value).unwrap_or(Shape::Varying)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.shape(value) == Shape::Uniform
    }

    /// The types of the parts that a value is kept in.
    pub fn part_types(&self, value: Value) -> Vec<Ty> {
        let ty = self.program[value].ty;
        match self.shape(value) {
            Shape::Uniform | Shape::Stepped { per_row: false } => vec![Ty::Scalar(ty)],
            Shape::Stepped { per_row: true } => vec![Ty::Scalar(ty); self.rows.count()],
            Shape::Varying => vec![Ty::lanes(ty)],
        }
    }

    /// What each lane adds to its scalar, unless the value is a vector.
    pub fn steps(&self, value: Value) -> Option<Steps> {
        self.analysis.shapes.steps(value, self.shape(value) == Shape::Stepped { per_row: true })
    }

    /// A value that is not varying, in the first lane of a row.
    pub fn row(&mut self, value: Value, row: usize) -> Operand {
        if row == 0 || self.shape(value) == (Shape::Stepped { per_row: true }) {
            return self.part(value, row);
        }
        let first = self.part(value, 0);
        match self.steps(value).map_or(0, |steps| steps[row * self.rows.width()]) {
            0 => first,
            step => self.b.with_constant("add", &first, step as u64),
        }
    }

    /// A value in all lanes. It is built where it is needed, which is often only on a slow path.
    pub fn vector(&mut self, value: Value) -> Operand {
        match (self.program.constant(value), self.steps(value)) {
            (Some(bits), _) => Ty::lanes(self.program[value].ty).constant(bits),
            (_, None) => self.part(value, 0),
            (_, Some(steps)) => {
                let starts = self.own_parts(value);
                self.spread(&starts, steps)
            }
        }
    }

    /// The vector whose rows start with these scalars.
    pub fn spread(&mut self, starts: &[Operand], steps: Steps) -> Operand {
        let rows: Vec<_> = starts.iter().map(|start| self.b.repeat(start, SIMD_WIDTH / starts.len())).collect();
        let vector = self.b.concatenate(&rows);
        if steps == [0; _] {
            vector
        } else {
            self.b.binary("add", &vector, &Operand::sequence(vector.ty.element(), steps))
        }
    }

    /// A value in the form of another, whose shape covers its own.
    pub fn parts_like(&mut self, value: Value, like: Value) -> Vec<Operand> {
        match self.shape(like) {
            Shape::Varying => vec![self.vector(value)],
            Shape::Uniform | Shape::Stepped { .. } => {
                (0..self.part_types(like).len()).map(|row| self.row(value, row)).collect()
            }
        }
    }

    /// `value` in the active lanes, and `other` in the rest.
    pub fn blend(&mut self, value: &Operand, other: &Operand) -> Operand {
        let active = self.b.unpack(&self.mask);
        self.b.select(&active, value, other)
    }

    /// Whether every lane that exists runs the current block.
    pub fn is_whole(&self) -> bool {
        self.analysis.divergence.owner[self.block] == Block(0)
    }

    /// Does something seldom needed.
    pub fn when(&mut self, condition: &Operand, then: impl FnOnce(&mut Self)) {
        let usual = self.b.with_constant("xor", condition, 1);
        self.unless(&usual, then);
    }

    pub fn unless(&mut self, usual: &Operand, then: impl FnOnce(&mut Self)) {
        let (seldom, done) = (self.b.label(), self.b.label());
        self.b.expect(usual, seldom);
        self.b.jump(done);
        self.b.begin(seldom);
        then(self);
        self.b.jump(done);
        self.b.begin(done);
    }

    pub fn region(&mut self, slot: usize) -> Operand {
        self.b.at(&self.regions, slot * size_of::<Region>())
    }

    fn origin(&mut self, slot: usize) -> Operand {
        if !matches!(self.program.slots[slot].storage, Storage::Argument(_)) {
            return Ty::I32.constant(slot_origin(slot).into());
        }
        let region = self.region(slot);
        self.b.fixed(Ty::I32, &region, offset_of!(Region, origin))
    }

    fn start(&mut self, slot: usize) -> Operand {
        let region = self.region(slot);
        self.b.fixed(Ty::I64, &region, offset_of!(Region, start))
    }

    pub fn is_elided(&self, access: Value) -> bool {
        self.program.slot_of(self.program[access].args[0]).is_some_and(|slot| self.elided.contains(&slot))
    }

    pub fn is_owner(&self, block: Block) -> bool {
        self.analysis.divergence.owner[block] == block
    }

    /// The variables in which edges leave their lanes and values for a block.
    pub fn left_for(&self, block: Block) -> Vec<Variable> {
        self.program.phis(block).flat_map(|phi| &self.phis[&phi]).chain(&self.arrivals[block]).cloned().collect()
    }

    pub fn mask_of(&mut self, block: Block) -> Operand {
        let mask = self.masks[self.analysis.divergence.owner[block]].as_ref();
        self.frame.fetch(&mut self.b, mask.expect("an owner is an ancestor of its blocks"))
    }

    pub fn set_in_group(&mut self, member: usize, value: &Operand) {
        let place = self.b.at(&self.group, member);
        self.b.store(value, &place);
    }
}
