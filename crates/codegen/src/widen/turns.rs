//! The loop around a kernel's body, which gives each SIMD-group a turn: from its start or its last suspension, to its
//! end or its next.

use std::mem::offset_of;

use super::frame::Frame;
use super::{Widened, Widener};
use crate::abi::{self, Context, SimdGroup, State};
use crate::event::Event;
use crate::instrument::Mode;
use crate::ir::{Block, Op};
use crate::text::{Builder, Label, Operand, Position, Ty, Variable};

pub struct Turns {
    /// A bit for each SIMD-group that has yet to finish its turn.
    ready: Variable,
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
        let (ready, [begin, start, done, over]) = (b.variable(Ty::I32), [(); _].map(|()| b.label()));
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
        (Self { ready, begin, choice, start, done, over }, group, Frame::new(frame))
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
            let cases: String = (1..).zip(&resumptions).map(|(number, to)| format!("i32 {number}, label {to} ")).collect();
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
        self.leave_fuel();
        if self.program.mode == Mode::Watch {
            let (place, own) = (self.b.at(&self.context, offset_of!(Context, suspicion)), self.b.get(&self.suspicion));
            let before = self.b.load(Ty::I32, &place);
            let all = self.b.binary("or", &before, &own);
            self.b.store(&all, &place);
        }
        let support: String = self.support.iter().map(|routine| routine.definition()).collect();
        // Left to itself, LLVM spills vectors across cache lines.
        let ir = format!(
            "define void @{}(ptr %context, ptr %regions, ptr %groups, i32 %ready) nounwind alignstack(64) {{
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
