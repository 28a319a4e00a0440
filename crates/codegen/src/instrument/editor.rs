//! Adds instructions among those of a program.

use assay_ir::IntPredicate::Eq;
use assay_ir::{Block, Emit, Instruction, Location, Op, Program, Type, Value};
use rustc_hash::FxHashMap;

pub struct Editor<'a> {
    pub program: &'a mut Program,
    block: Block,
    location: Location,
    leaves: FxHashMap<(Op, Type), Value>,
}

impl<'a> Editor<'a> {
    pub fn new(program: &'a mut Program) -> Self {
        Self { program, block: Block(0), location: Location::default(), leaves: FxHashMap::default() }
    }

    /// Builds a block anew. `each` is given the old instructions in order, and must [`keep`](Self::keep) them.
    pub fn rewrite(&mut self, block: Block, each: impl FnMut(&mut Self, Value)) {
        self.block = block;
        let old = std::mem::take(&mut self.program[block].body);
        self.continue_with(old, each);
    }

    /// Goes on with more instructions that have been taken out of the block.
    pub fn continue_with(&mut self, old: Vec<Value>, mut each: impl FnMut(&mut Self, Value)) {
        for value in old {
            self.location = self.program[value].location;
            each(self, value);
        }
    }

    pub fn keep(&mut self, value: Value) {
        self.program[self.block].body.push(value);
    }

    /// Adds instructions just before a block's branch.
    pub fn append(&mut self, block: Block, add: impl FnOnce(&mut Self)) {
        (self.block, self.location) = (block, self.program[block].location);
        add(self);
    }

    /// Whether a thread at the end of a block goes on to this successor.
    pub fn takes_edge(&mut self, from: Block, to: Block) -> Value {
        match self.program[from].condition {
            Some(condition) if self.program[from].successors[0] == to => condition,
            Some(condition) => self.test_with(Eq, condition, 0),
            None => self.constant(Type::BOOL, 1),
        }
    }
}

impl Emit for Editor<'_> {
    fn program(&self) -> &Program {
        self.program
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.program.add(Instruction { op, args: args.to_vec(), ty, location: self.location });
        self.keep(value);
        value
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        *self.leaves.entry((op.clone(), ty)).or_insert_with(|| {
            let value = self.program.add(Instruction { op, args: Vec::new(), ty, location: Location::default() });
            self.program[Block(0)].body.insert(0, value);
            value
        })
    }
}
