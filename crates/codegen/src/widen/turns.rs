//! The loop around a kernel's body, which gives each SIMD-group a turn: from its start or its last suspension, to its
//! end or its next.

use std::mem::offset_of;

use super::frame::Frame;
use super::{Widened, Widener};
use crate::abi::{self, Context, SimdGroup, State};
use crate::event::Event;
use crate::instrument::Mode;
use crate::ir::{Block, Op, Type};
use crate::text::{Builder, Label, Operand, Position, Ty, Variable};

pub struct Turns {
    /// A bit for each SIMD-group that has yet to finish its turn.
    ready: Variable,
    /// The bits that any and that all of the turns so far have ended with. Those are 0 unless all of the SIMD-group is
    /// at a barrier that needs nothing of the engine, and then have its number below that of the resumption.
    any: Variable,
    all: Variable,
    /// The number of the barrier that comes next, if it is such a one.
    pub passable: Option<usize>,
    round: Label,
    begin: Label,
    /// Where the choice between starting and resuming goes.
    choice: Position,
    start: Label,
    /// Where a SIMD-group ends.
    pub done: Label,
    over: Label,
}

impl Turns {
    /// Begins the loop. Returns the SIMD-group whose turn it is too, and its frame.
    pub fn begin(b: &mut Builder) -> (Self, Operand, Frame) {
        let [ready, any, all] = [(); _].map(|()| b.variable(Ty::I32));
        let [round, begin, start, done, over] = [(); _].map(|()| b.label());
        b.jump(round);
        b.begin(round);
        b.clear(&any);
        b.set(&all, &Ty::I32.constant(u64::MAX));
        b.set(&ready, &Operand::new(Ty::I32, "%ready"));
        b.jump(begin);
        b.begin(begin);
        let left = b.get(&ready);
        let turn = b.intrinsic(Ty::I32, "cttz", &[&left, &Ty::BOOL.constant(1)]);
        let bytes = b.with_constant("mul", &turn, size_of::<SimdGroup>() as u64);
        let group = b.offset(&Operand::new(Ty::Pointer, "%groups"), &bytes);
        let frame = b.fixed(Ty::Pointer, &group, offset_of!(SimdGroup, frame));
        let choice = b.position();
        b.begin(start);
        (Self { ready, any, all, passable: None, round, begin, choice, start, done, over }, group, Frame::new(frame))
    }
}

impl Widener<'_> {
    pub(super) fn set_in_group(&mut self, member: usize, value: &Operand) {
        let place = self.b.at(&self.group, member);
        self.b.store(value, &place);
    }

    fn end_turn(&mut self, state: State, resumption: u32) {
        self.set_in_group(offset_of!(SimdGroup, state), &Ty::I32.constant(state as u64));
        self.set_in_group(offset_of!(SimdGroup, resumption), &Ty::I32.constant(resumption.into()));
        let passable = if self.program.mode == Mode::Plain { Some(0) } else { self.turns.passable.take() };
        let ending = match passable.filter(|_| state == State::AtBarrier) {
            Some(number) => {
                let lanes = self.b.fixed(Ty::I32, &self.group, offset_of!(SimdGroup, mask));
                let is_whole =
                    if self.is_whole() { Ty::BOOL.constant(1) } else { self.b.compare("icmp eq", &self.mask, &lanes) };
                self.b.select(
                    &is_whole,
                    &Ty::I32.constant(u64::from(resumption) << 6 | number as u64),
                    &Ty::I32.constant(0),
                )
            }
            None => Ty::I32.constant(0),
        };
        for (variable, op) in [(&self.turns.any, "or"), (&self.turns.all, "and")] {
            let before = self.b.get(variable);
            let now = self.b.binary(op, &before, &ending);
            self.b.set(variable, &now);
        }
    }

    /// Begins another round of turns if every thread has come to one barrier, and the engine need not hear of that.
    fn pass_barrier(&mut self) {
        let [any, all] = [&self.turns.any, &self.turns.all].map(|variable| self.b.get(variable));
        let [passes, passed] = [offset_of!(Context, passes_barriers), offset_of!(Context, passed_barriers)]
            .map(|member| self.b.at(&self.context, member));
        let passes = self.b.load(Ty::I32, &passes);
        let tests = [
            self.b.compare("icmp eq", &any, &all),
            self.b.compare_with("icmp ne", &all, 0),
            self.b.compare_with("icmp ne", &passes, 0),
        ];
        let (may_pass, [pass, stay]) = (self.b.all(&tests), [(); _].map(|()| self.b.label()));
        self.b.branch(&may_pass, pass, stay);
        self.b.begin(pass);
        let number = self.b.with_constant("and", &all, 63);
        let number = self.b.resize(&number, Type::I64, false);
        let (bit, before) = (self.b.binary("shl", &Ty::I64.constant(1), &number), self.b.load(Ty::I64, &passed));
        let now = self.b.binary("or", &before, &bit);
        self.b.store(&now, &passed);
        self.b.jump(self.turns.round);
        self.b.begin(stay);
    }

    /// Whether a SIMD-group may be suspended inside the loop with this header.
    pub(super) fn may_suspend(&self, header: Block) -> bool {
        let (program, structure) = (self.program, &self.analysis.structure);
        let inside = program.block_ids().filter(|&block| structure.loops(block).any(|other| other == header));
        inside.flat_map(|block| &program[block].body).any(|&value| match &program[value].op {
            Op::Barrier | Op::Notice(Event::Stall) => true,
            Op::Store(_) => program.waits_before(value),
            op => op.polls(),
        })
    }

    /// Ends the turn. The next goes on from here. `repeated` is a loop whose back edge the lanes have just taken.
    pub(super) fn suspend(&mut self, state: State, repeated: Option<Block>) {
        // Lanes that arrive at a block together cannot be there yet.
        let is_in_use = |block: Block| self.analysis.divergence.is_join[block] || Some(block) == repeated;
        let variables = (self.pending.iter())
            .flat_map(|&block| self.left_for(block).into_iter().map(move |variable| (variable, is_in_use(block))))
            .collect();
        let resumed = self.b.label();
        let resumption = self.frame.suspend(&mut self.b, variables, resumed);
        self.end_turn(state, resumption);
        self.b.jump(self.turns.over);
        self.b.begin(resumed);
    }

    pub(super) fn finish(mut self) -> Widened {
        let Turns { begin, choice, start, done, over, .. } = self.turns;
        self.b.jump(done);
        let resumptions = self.frame.resume(&mut self.b);
        self.b.insert(choice, |b| {
            let place = b.at(&self.group, offset_of!(SimdGroup, resumption));
            let resumption = b.load(Ty::I32, &place);
            let cases: String =
                (1..).zip(&resumptions).map(|(number, to)| format!("i32 {number}, label {to} ")).collect();
            b.statement(format_args!("switch {resumption}, label {start} [{cases}]"));
        });
        self.b.begin(done);
        if !resumptions.is_empty() {
            self.end_turn(State::Done, 0);
        }
        self.b.jump(over);
        self.b.begin(over);
        let ready = self.b.get(&self.turns.ready);
        let below = self.b.with_constant("sub", &ready, 1);
        let rest = self.b.binary("and", &ready, &below);
        self.b.set(&self.turns.ready, &rest);
        let (has_more, end) = (self.b.compare_with("icmp ne", &rest, 0), self.b.label());
        self.b.branch(&has_more, begin, end);
        self.b.begin(end);
        if !resumptions.is_empty() {
            self.pass_barrier();
        }
        self.leave_fuel();
        if self.program.mode == Mode::Watch {
            let (place, own) = (self.b.at(&self.context, offset_of!(Context, suspicion)), self.b.get(&self.suspicion));
            let before = self.b.load(Ty::I32, &place);
            let all = self.b.binary("or", &before, &own);
            self.b.store(&all, &place);
        }
        let support: String = self.support.iter().map(|routine| routine.definition()).collect();
        // Left to itself, LLVM spills vectors across cache lines, and resumes by a jump that is hard to predict.
        let ir = format!(
            "define void @{}(ptr %context, ptr %regions, ptr %groups, i32 %ready) nounwind alignstack(64) \"no-jump-tables\"=\"true\" {{
entry:
{}  ret void
}}
{support}",
            abi::RUN,
            self.b.finish(),
        );
        Widened { ir, sites: self.sites, frame_bytes: self.frame.bytes(), may_suspend: !resumptions.is_empty() }
    }
}
