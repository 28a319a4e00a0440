//! Writes the function that runs a whole SIMD-group, with every access checked.
//!
//! A value is kept as one scalar, a scalar per row, or a vector, as its [`Shape`] allows. Inactive lanes compute
//! too and hold garbage, so nothing here may trap or give poison for any operand.

mod address;
mod arithmetic;
mod atomics;
mod attributes;
mod conditions;
mod control;
mod frame;
mod lanes;
mod memory;
mod private;
mod runs;
mod service;
mod shared;
mod support;
mod tripwires;
mod turns;
mod watch;

use std::collections::BTreeSet;
use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;
use rustc_hash::{FxHashMap, FxHashSet};

use self::frame::{Frame, Held};
use self::turns::Turns;
use crate::abi::{SimdGroup, Site, State};
use crate::analysis::{Analysis, Shape, Steps};
use crate::ir::{Block, Op, Program, Value};
use crate::text::{Builder, Operand, Ty, Variable};
use crate::{Layout, Rows};

/// A widened kernel.
pub struct Widened {
    /// An LLVM module in text form, defining [`RUN`](crate::abi::RUN).
    pub ir: String,
    /// What each site number means.
    pub sites: Vec<Site>,
    /// The size of a SIMD-group's frame.
    pub frame_bytes: usize,
    /// If not, each SIMD-group ends in its first turn.
    pub may_suspend: bool,
}

struct Widener<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    rows: Rows,
    rehearsed: &'a [usize],
    b: Builder,
    /// Per value: whether it is written at all.
    is_needed: Vec<bool>,
    /// One scalar, a scalar per row, or one vector.
    parts: Vec<Vec<Held>>,
    /// The parts of each field of a load.
    fields: FxHashMap<Value, Vec<Vec<Held>>>,
    /// Where edges leave the parts of each phi.
    phis: FxHashMap<Value, Vec<Variable>>,
    /// Where edges leave the lanes that reach an owner, or the fact that another block is reached.
    arrivals: Vec<Option<Variable>>,
    /// The mask of each owner, a bit per lane.
    masks: Vec<Option<Held>>,
    /// The blocks that edges may yet leave something for.
    pending: Vec<Block>,
    /// The block that is being written.
    block: Block,
    /// The lanes that run the current block. Never empty.
    mask: Operand,
    context: Operand,
    regions: Operand,
    group: Operand,
    sites: Vec<Site>,
    support: BTreeSet<support::Routine>,
    /// The offsets from which memory is fetched ahead already.
    fetched: FxHashSet<Vec<Value>>,
    turns: Turns,
    frame: Frame,
    /// The access being written and its region, until the engine has been shown it.
    watched: Option<(Value, Operand)>,
    /// Per slot: whether it is a private variable that starts without a value.
    is_declared_unset: Vec<bool>,
    /// The results of this block's arithmetic that nothing has used yet, if they take less room than their operands.
    unused: Vec<Value>,
    suspicion: Variable,
    /// A copy of [`Context::fuel`], if there is a loop. In memory it would hold up short ones.
    fuel: Option<Variable>,
}

/// Widens a kernel for threadgroups with this layout.
///
/// The `rehearsed` slots are those that each threadgroup will use just as one has that needed no service for them, and
/// was clean. They are not watched, and their rows are not checked.
pub fn widen(program: &Program, Layout { rows, is_full }: Layout, rehearsed: &[usize]) -> Widened {
    let analysis = Analysis::new(program, rows);
    let mut b = Builder::default();
    let [context, regions] = ["%context", "%regions"].map(|name| Operand::new(Ty::Pointer, name));
    let suspicion = b.variable(Ty::I32);
    b.clear(&suspicion);
    let fuel = program.block_ids().any(|block| analysis.structure.is_header(block)).then(|| b.variable(Ty::I32));
    fuel.iter().for_each(|fuel| control::take_fuel(&mut b, &context, fuel));
    let (turns, group, frame) = Turns::begin(&mut b);
    let mask = if is_full { Ty::I32.constant(u64::MAX) } else { b.fixed(Ty::I32, &group, offset_of!(SimdGroup, mask)) };
    let mut is_declared_unset = vec![false; program.slots.len()];
    let declarations = program.instructions().filter(|&value| matches!(program[value].op, Op::Forget { .. }));
    declarations
        .filter_map(|value| program.slot_of(program[value].args[0]))
        .for_each(|slot| is_declared_unset[slot] = true);
    let mut widener = Widener {
        program,
        analysis: &analysis,
        rows,
        rehearsed,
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
        watched: None,
        is_declared_unset,
        unused: Vec::new(),
        suspicion,
        fuel,
    };
    widener.is_needed = widener.needed();
    widener.program_body();
    widener.finish()
}

impl Widener<'_> {
    fn instruction(&mut self, value: Value) {
        let args = &self.program[value].args;
        self.pin_before(value);
        let parts = match &self.program[value].op {
            Op::Phi => self.phis[&value].iter().map(|variable| self.b.get(variable)).collect(),
            Op::Unset(_) => vec![Ty::Scalar(self.program[value].ty).constant(0)],
            Op::Padding(_) => self.parts_like(args[0], value),
            Op::Notice(event) => self.notice(value, event),
            Op::Constant(bits) => vec![Ty::Scalar(self.program[value].ty).constant(*bits)],
            Op::Attribute(attribute, axis) => self.attribute(value, *attribute, *axis),
            Op::Origin(_) | Op::Start(_) | Op::Field(_) => return,
            Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Math(_) => self.arithmetic(value),
            Op::Atomic(atomic) => vec![self.atomic(value, *atomic)],
            Op::Ballot | Op::Shuffle | Op::Reduce(..) | Op::Prefix { .. } | Op::MatrixMultiply(_) => {
                self.across_lanes(value)
            }
            Op::Load(access) => return self.load(value, access),
            Op::Store(access) => return self.store(value, access),
            Op::Barrier => return self.suspend(State::AtBarrier, None),
            Op::Fence => return self.b.statement("fence seq_cst"),
            Op::LogArgument | Op::Log(_) => return self.log(value),
            Op::Forget { .. } => return self.forget(value),
            Op::TaintOf { access, .. } => return self.taint_of(value, access),
            Op::Taint { access, accumulates } => return self.taint(value, access, *accumulates),
            Op::Suspect => return self.suspect(args[0]),
            Op::SuspectInactive => return self.suspect_inactive(args[0]),
            Op::SuspectOverflow(op) => return self.suspect_overflow(*op, [args[0], args[1], args[2]]),
        };
        self.parts[value] = self.hold(parts);
    }

    fn hold(&self, parts: Vec<Operand>) -> Vec<Held> {
        parts.into_iter().map(|part| self.frame.hold(&self.b, part)).collect()
    }

    /// One of the parts that a value is kept in.
    fn part(&mut self, value: Value, index: usize) -> Operand {
        let instruction = &self.program[value];
        match instruction.op {
            // Reading these again is as cheap as keeping them, and often only a slow path wants them.
            Op::Origin(slot) => self.origin(slot),
            Op::Start(slot) => self.start(slot),
            Op::Field(field) => self.frame.fetch(&mut self.b, &self.fields[&instruction.args[0]][field][index]),
            _ => self.frame.fetch(&mut self.b, &self.parts[value][index]),
        }
    }

    fn own_parts(&mut self, value: Value) -> Vec<Operand> {
        (0..self.part_types(value).len()).map(|index| self.part(value, index)).collect()
    }

    fn set_fields(&mut self, value: Value, fields: Vec<Vec<Operand>>) {
        let fields = fields.into_iter().map(|parts| self.hold(parts)).collect();
        self.fields.insert(value, fields);
    }

    fn shape(&self, value: Value) -> Shape {
        self.analysis.shapes.get(value).unwrap_or(Shape::Varying)
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.shape(value) == Shape::Uniform
    }

    /// The types of the parts that a value is kept in.
    fn part_types(&self, value: Value) -> Vec<Ty> {
        let ty = self.program[value].ty;
        match self.shape(value) {
            Shape::Uniform | Shape::Stepped { per_row: false } => vec![Ty::Scalar(ty)],
            Shape::Stepped { per_row: true } => vec![Ty::Scalar(ty); self.rows.count()],
            Shape::Varying => vec![Ty::lanes(ty)],
        }
    }

    /// What each lane adds to its scalar, unless the value is a vector.
    fn steps(&self, value: Value) -> Option<Steps> {
        self.analysis.shapes.steps(value, self.shape(value) == Shape::Stepped { per_row: true })
    }

    /// A value that is not varying, in the first lane of a row.
    fn row(&mut self, value: Value, row: usize) -> Operand {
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
    fn vector(&mut self, value: Value) -> Operand {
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
    fn spread(&mut self, starts: &[Operand], steps: Steps) -> Operand {
        let rows: Vec<_> = starts.iter().map(|start| self.b.repeat(start, SIMD_WIDTH / starts.len())).collect();
        let vector = self.b.concatenate(&rows);
        if steps == [0; _] {
            vector
        } else {
            self.b.binary("add", &vector, &Operand::sequence(vector.ty.element(), steps))
        }
    }

    /// A value in the form of another, whose shape covers its own.
    fn parts_like(&mut self, value: Value, like: Value) -> Vec<Operand> {
        match self.shape(like) {
            Shape::Varying => vec![self.vector(value)],
            _ => (0..self.part_types(like).len()).map(|row| self.row(value, row)).collect(),
        }
    }

    /// `value` in the active lanes, and `other` in the rest.
    fn blend(&mut self, value: &Operand, other: &Operand) -> Operand {
        let active = self.b.unpack(&self.mask);
        self.b.select(&active, value, other)
    }

    /// Whether every lane that exists runs the current block.
    fn is_whole(&self) -> bool {
        self.analysis.divergence.owner[self.block] == Block(0)
    }

    /// Does something seldom needed.
    fn when(&mut self, condition: &Operand, then: impl FnOnce(&mut Self)) {
        let usual = self.b.with_constant("xor", condition, 1);
        self.unless(&usual, then);
    }

    fn unless(&mut self, usual: &Operand, then: impl FnOnce(&mut Self)) {
        let (seldom, done) = (self.b.label(), self.b.label());
        self.b.expect(usual, seldom);
        self.b.jump(done);
        self.b.begin(seldom);
        then(self);
        self.b.jump(done);
        self.b.begin(done);
    }
}
