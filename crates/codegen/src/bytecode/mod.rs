//! Lays a program out as a list of steps, for an interpreter that runs a SIMD-group at a time.
//!
//! Blocks come in the order of widened code, and have the same sites, so the two do the same.

// A new operation must not compile until this back end handles it.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod registers;

use assay_ir::{
    Access, Action, Binary, Block, Cast, Counter, CrossLane, Event, Guard, Location, Math, Op, Predicate, Program,
    Structure, Type, Value,
};
use assay_module::Attribute;
use rustc_hash::FxHashMap;

use self::registers::Lifetimes;
use crate::abi::{Index, Site, SiteKind, State};
use crate::sites;

/// What an interpreter runs.
pub struct Bytecode {
    /// The first enters block 0.
    pub steps: Vec<Step>,
    /// What the lowest registers hold in every lane. No step changes them.
    pub constants: Vec<u64>,
    /// How many registers follow those.
    pub registers: usize,
    /// How many blocks there are.
    pub blocks: usize,
}

/// Holds 64 bits for each lane. Those that a value's type lacks are 0.
pub type Register = u32;

/// A register, with the type of its value.
pub type Typed = (Register, Type);

/// One thing to do for the lanes that are in a block.
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// Goes on with the lanes that have arrived at a block. If there are none, the step at `end` is next.
    Enter { block: usize, end: usize },
    /// Sends the lanes whose condition has this value to a block. Each copy is from a register, to a register.
    Edge { to: usize, condition: Option<(Register, bool)>, copies: Vec<[Register; 2]> },
    /// Goes back to `start` if lanes have arrived at a loop's header again. `site` serves when the fuel is out.
    Repeat { header: usize, start: usize, site: u32, may_spin: bool },
    /// An instruction that needs no service. `from` is the type of its first operand.
    Compute { op: Operation, from: Type, operands: [Register; 5], result: Typed },
    /// A service on memory. The inputs go to the rows of the data in order, and each output names its row.
    Access { site: u32, origins: Register, offsets: Register, inputs: Vec<Typed>, outputs: Vec<(usize, Typed)> },
    /// Any other service, for the lanes where the condition holds.
    Notice { site: u32, condition: Option<Register>, operands: Vec<Typed>, labels: Option<Register>, stalls: bool },
    /// Notes the threadgroup barrier that is about to be waited at.
    Arrive { site: u32 },
    /// Lets the other SIMD-groups run.
    Suspend(State),
}

/// What a [`Step::Compute`] does: the operations that need no service, and no step of their own.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the rest are named as in `Op`")]
pub enum Operation {
    /// Gives its first operand.
    Copy,
    Attribute(Attribute, usize),
    Origin(usize),
    Start(usize),
    Binary(Binary),
    Compare(Predicate),
    Cast(Cast),
    Select,
    Math(Math),
    CrossLane(CrossLane),
    Fence,
    Guard(Guard),
    Count(Counter),
}

struct Writer<'a> {
    program: &'a Program,
    structure: &'a Structure,
    steps: Vec<Step>,
    sites: Vec<Site>,
    lifetimes: Lifetimes<'a>,
    /// The instructions that read the results of each load.
    fields: FxHashMap<Value, Vec<(usize, Value)>>,
}

/// A kernel's steps, and what each site number means.
pub fn bytecode(program: &Program) -> (Bytecode, Vec<Site>) {
    let structure = &Structure::new(program);
    let mut fields = FxHashMap::<_, Vec<_>>::default();
    for value in program.instructions() {
        if let Op::Field(index) = program[value].op {
            fields.entry(program[value].args[0]).or_default().push((index, value));
        }
    }
    let lifetimes = Lifetimes::new(program, structure);
    let mut writer = Writer { program, structure, steps: Vec::new(), sites: Vec::new(), lifetimes, fields };
    writer.subtree(Block(0));
    let Writer { mut steps, sites, lifetimes, .. } = writer;
    let (constants, registers) = lifetimes.assign(&mut steps);
    (Bytecode { steps, constants, registers, blocks: program.blocks.len() }, sites)
}

impl Writer<'_> {
    fn subtree(&mut self, block: Block) {
        let (program, start) = (self.program, self.steps.len());
        self.steps.push(Step::Enter { block: block.0 as usize, end: 0 });
        program[block].body.iter().for_each(|&value| self.instruction(block, value));
        for (place, &to) in program[block].successors.iter().enumerate() {
            self.edge(block, to, program[block].condition.map(|condition| (condition, place == 0)));
        }
        self.structure.children[block].iter().for_each(|&child| self.subtree(child));
        if self.structure.is_header(block) {
            let latch = program[block].predecessors.iter().copied().max().unwrap_or(block);
            let site = self.site(SiteKind::Loop, program[latch].location);
            let may_spin = self.structure.may_spin(program, block);
            self.steps.push(Step::Repeat { header: block.0 as usize, start, site, may_spin });
        }
        self.steps[start] = Step::Enter { block: block.0 as usize, end: self.steps.len() };
        self.lifetimes.set_extent(block, start..self.steps.len());
    }

    fn site(&mut self, kind: SiteKind, location: Location) -> u32 {
        self.sites.push(Site { stack: self.program.stack(location).to_vec(), kind });
        self.sites.len() as u32 - 1
    }

    fn typed(&mut self, block: Block, value: Value) -> Typed {
        (self.lifetimes.mention(value, block, self.steps.len()), self.program[value].ty)
    }

    fn all_typed(&mut self, block: Block, values: &[Value]) -> Vec<Typed> {
        values.iter().map(|&value| self.typed(block, value)).collect()
    }

    fn edge(&mut self, from: Block, to: Block, condition: Option<(Value, bool)>) {
        let (program, at) = (self.program, self.steps.len());
        let place = program[to].predecessors.iter().position(|&other| other == from).unwrap_or_default();
        let copy = |phi: Value| {
            let input = self.lifetimes.mention(program[phi].args[place], from, at);
            match self.structure.is_header(to) {
                true => [input, self.lifetimes.mention_next(phi, from, at)],
                false => [input, self.lifetimes.mention(phi, from, at)],
            }
        };
        let copies = program.phis(to).map(copy).collect();
        let condition = condition.map(|(condition, holds)| (self.typed(from, condition).0, holds));
        self.steps.push(Step::Edge { to: to.0 as usize, condition, copies });
    }

    fn instruction(&mut self, block: Block, value: Value) {
        let (program, instruction) = (self.program, &self.program[value]);
        let (args, location) = (&instruction.args[..], instruction.location);
        let notice = |site, operands| Step::Notice { site, condition: None, operands, labels: None, stalls: false };
        let step = match &instruction.op {
            Op::Phi if self.structure.is_header(block) => {
                let next = self.lifetimes.mention_next(value, block, self.steps.len());
                Step::Compute {
                    op: Operation::Copy,
                    from: instruction.ty,
                    operands: [next; 5],
                    result: self.typed(block, value),
                }
            }
            Op::Phi | Op::Constant(_) | Op::Unset(_) | Op::Field(_) => return,
            Op::Load(access) => self.access(block, value, Action::Load, access),
            Op::Store(access) => {
                if program.waits_before(value) {
                    self.steps.push(Step::Suspend(State::Spinning));
                }
                self.access(block, value, Action::Store, access)
            }
            Op::Atomic(atomic) => self.access(block, value, Action::Atomic(*atomic), &Access::atomic(instruction.ty)),
            Op::LoadTaint { access, .. } => self.access(block, value, Action::LoadTaint, access),
            &Op::StoreTaint { ref access, accumulates } => {
                self.access(block, value, Action::StoreTaint { accumulates }, access)
            }
            Op::Barrier => Step::Suspend(State::AtBarrier),
            Op::Declare { .. } => {
                let Some(kind) = sites::declaration(program, value) else { return };
                notice(self.site(kind, location), Vec::new())
            }
            Op::LogArgument => notice(self.site(SiteKind::LogArgument, location), self.all_typed(block, args)),
            Op::Log(call) => notice(self.site(SiteKind::Log(call.clone().into()), location), Vec::new()),
            Op::Notice(event @ Event::Barrier { is_simdgroup: false, .. }) => {
                Step::Arrive { site: self.site(SiteKind::Event(event.clone()), location) }
            }
            Op::Notice(event) => Step::Notice {
                site: self.site(SiteKind::Event(event.clone()), location),
                condition: Some(self.typed(block, args[0]).0),
                operands: self.all_typed(block, &args[1..]),
                labels: event.is_cause().then(|| self.typed(block, value).0),
                stalls: *event == Event::Stall,
            },
            Op::Padding(_) => self.compute(block, value, Operation::Copy),
            &Op::Attribute(attribute, axis) => self.compute(block, value, Operation::Attribute(attribute, axis)),
            &Op::Origin(slot) => self.compute(block, value, Operation::Origin(slot)),
            &Op::Start(slot) => self.compute(block, value, Operation::Start(slot)),
            &Op::Binary(op) => self.compute(block, value, Operation::Binary(op)),
            &Op::Compare(test) => self.compute(block, value, Operation::Compare(test)),
            &Op::Cast(cast) => self.compute(block, value, Operation::Cast(cast)),
            &Op::Math(math) => self.compute(block, value, Operation::Math(math)),
            &Op::CrossLane(op) => self.compute(block, value, Operation::CrossLane(op)),
            &Op::Guard(guard) => self.compute(block, value, Operation::Guard(guard)),
            &Op::Count(counter) => self.compute(block, value, Operation::Count(counter)),
            Op::Select => self.compute(block, value, Operation::Select),
            Op::Fence => self.compute(block, value, Operation::Fence),
            Op::Check(_) => unreachable!("instrumentation replaces every check"),
        };
        self.steps.push(step);
    }

    fn compute(&mut self, block: Block, value: Value, op: Operation) -> Step {
        let (typed, result) = (self.all_typed(block, &self.program[value].args), self.typed(block, value));
        let operand = |index: usize| *typed.get(index).unwrap_or(&result);
        Step::Compute { op, from: operand(0).1, operands: std::array::from_fn(|index| operand(index).0), result }
    }

    fn access(&mut self, block: Block, value: Value, action: Action, access: &Access) -> Step {
        let instruction = &self.program[value];
        let site = sites::memory(self.program, value, action, access, Index::Wide);
        let results = match action {
            Action::Atomic(_) => vec![(0, value)],
            Action::Load | Action::LoadTaint => self.fields.remove(&value).unwrap_or_default(),
            Action::Store | Action::StoreTaint { .. } => Vec::new(),
        };
        Step::Access {
            site: self.site(SiteKind::Memory(site), instruction.location),
            origins: self.typed(block, instruction.args[0]).0,
            offsets: self.typed(block, instruction.args[1]).0,
            inputs: self.all_typed(block, &instruction.args[2..]),
            outputs: results.into_iter().map(|(row, result)| (row, self.typed(block, result))).collect(),
        }
    }
}
