//! Keeps a SIMD-group's values in its frame while it is suspended.
//!
//! A value gets a place there once something uses it after a suspension. It is stored where it is made, and loaded
//! at each resumption up to its last use. LLVM drops the loads that nothing needs.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::abi::FRAME_ALIGNMENT;
use crate::text::{Builder, Label, Operand, Position, Ty, Variable};

/// An operand that may be wanted after a suspension.
#[derive(Clone)]
pub struct Held {
    operand: Operand,
    made_at: Position,
    epoch: u32,
    next_resumption: usize,
}

impl Held {
    /// Two values may share an operand, and then neither's store need come before the other's uses.
    fn key(&self) -> (Rc<str>, Position) {
        (self.operand.text.clone(), self.made_at)
    }
}

struct Kept {
    variable: Variable,
    offset: usize,
    resumptions: Range<usize>,
}

struct Resumption {
    resumed: Label,
    /// Variables that were saved at these offsets, and for `None` those that were clear.
    variables: Vec<(Variable, Option<usize>)>,
}

pub struct Frame {
    pointer: Operand,
    bytes: usize,
    /// Operands of an earlier epoch may lie behind a suspension.
    epoch: u32,
    kept: IndexMap<(Rc<str>, Position), Kept, FxBuildHasher>,
    resumptions: Vec<Resumption>,
    /// The loops that are being written and may suspend, each with its first epoch and what it uses from before.
    loops: Vec<(u32, Vec<usize>)>,
}

impl Frame {
    pub fn new(pointer: Operand) -> Self {
        Self { pointer, bytes: 0, epoch: 0, kept: IndexMap::default(), resumptions: Vec::new(), loops: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.next_multiple_of(FRAME_ALIGNMENT)
    }

    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn hold(&self, b: &Builder, operand: Operand) -> Held {
        Held { operand, made_at: b.position(), epoch: self.epoch, next_resumption: self.resumptions.len() }
    }

    pub fn fetch(&mut self, b: &mut Builder, held: &Held) -> Operand {
        if held.epoch == self.epoch || held.operand.is_constant() {
            return held.operand.clone();
        }
        let index = self.kept.get_index_of(&held.key()).unwrap_or_else(|| self.keep(b, held));
        if let Some((_, used)) = self.loops.iter_mut().find(|(first, _)| *first > held.epoch) {
            used.push(index);
        }
        self.kept[index].resumptions.end = self.resumptions.len();
        b.get(&self.kept[index].variable)
    }

    fn keep(&mut self, b: &mut Builder, held: &Held) -> usize {
        let (variable, offset) = (b.variable(held.operand.ty), self.reserve(held.operand.ty));
        b.insert(held.made_at, |b| {
            b.set(&variable, &held.operand);
            let place = b.at(&self.pointer, offset);
            b.store(&held.operand, &place);
        });
        let resumptions = held.next_resumption..held.next_resumption;
        self.kept.insert_full(held.key(), Kept { variable, offset, resumptions }).0
    }

    fn reserve(&mut self, ty: Ty) -> usize {
        let size = (ty.element().bits() as usize * ty.length()).div_ceil(8);
        let offset = self.bytes.next_multiple_of(size.next_power_of_two().min(FRAME_ALIGNMENT));
        self.bytes = offset + size;
        offset
    }

    /// Begins a loop that may suspend.
    pub fn enter_loop(&mut self) {
        self.epoch += 1;
        self.loops.push((self.epoch, Vec::new()));
    }

    pub fn leave_loop(&mut self) {
        for index in self.loops.pop().into_iter().flat_map(|(_, used)| used) {
            self.kept[index].resumptions.end = self.resumptions.len();
        }
    }

    /// Saves each variable that is marked as in use; the others will be clear at `resumed`. Returns the number of the
    /// resumption, counted from 1.
    pub fn suspend(&mut self, b: &mut Builder, variables: Vec<(Variable, bool)>, resumed: Label) -> u32 {
        let save = |(variable, is_in_use): (Variable, bool)| {
            let offset = is_in_use.then(|| self.reserve(variable.ty()));
            if let Some(offset) = offset {
                let (value, place) = (b.get(&variable), b.at(&self.pointer, offset));
                b.store(&value, &place);
            }
            (variable, offset)
        };
        let variables = variables.into_iter().map(save).collect();
        self.resumptions.push(Resumption { resumed, variables });
        self.epoch += 1;
        self.resumptions.len() as u32
    }

    /// Writes a block for each resumption, and returns their labels in order.
    pub fn resume(&self, b: &mut Builder) -> Vec<Label> {
        let resume = |(number, Resumption { resumed, variables }): (usize, &Resumption)| {
            let entry = b.label();
            b.begin(entry);
            let kept = self.kept.values().filter(|kept| kept.resumptions.contains(&number));
            let own = variables.iter().map(|(variable, offset)| (variable, *offset));
            for (variable, offset) in kept.map(|kept| (&kept.variable, Some(kept.offset))).chain(own) {
                let place = offset.map(|offset| b.at(&self.pointer, offset));
                let value = place.map_or_else(|| variable.ty().constant(0), |place| b.load(variable.ty(), &place));
                b.set(variable, &value);
            }
            b.jump(*resumed);
            entry
        };
        self.resumptions.iter().enumerate().map(resume).collect()
    }
}
