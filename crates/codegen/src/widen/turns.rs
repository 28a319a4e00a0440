//! The loop around a kernel's body, which gives each SIMD-group a turn: from its start or its last suspension, to its
//! end or its next.

use std::mem::offset_of;

use assay_ir::{Block, Event, Mode, Op, Type};

use super::Widened;
use super::frame::Frame;
use super::widener::Widener;
use crate::abi::{self, Context, SimdGroup, State};
use crate::text::{Builder, FLUSHING, Label, Operand, Position, Ty, Variable};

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

fn end_turn(w: &mut Widener, state: State, resumption: u32) {
    w.set_in_group(offset_of!(SimdGroup, state), &Ty::I32.constant(state as u64));
    w.set_in_group(offset_of!(SimdGroup, resumption), &Ty::I32.constant(resumption.into()));
    let passable = if w.program.mode == Mode::Plain { Some(0) } else { w.turns.passable.take() };
    let ending = match passable.filter(|_| state == State::AtBarrier) {
        Some(number) => {
            let lanes = w.b.fixed(Ty::I32, &w.group, offset_of!(SimdGroup, mask));
            let is_whole = if w.is_whole() { Ty::BOOL.constant(1) } else { w.b.compare("icmp eq", &w.mask, &lanes) };
            w.b.select(&is_whole, &Ty::I32.constant(u64::from(resumption) << 6 | number as u64), &Ty::I32.constant(0))
        }
        None => Ty::I32.constant(0),
    };
    for (variable, op) in [(&w.turns.any, "or"), (&w.turns.all, "and")] {
        let before = w.b.get(variable);
        let now = w.b.binary(op, &before, &ending);
        w.b.set(variable, &now);
    }
}

/// Begins another round of turns if every thread has come to one barrier, and the engine need not hear of that.
fn pass_barrier(w: &mut Widener) {
    let [any, all] = [&w.turns.any, &w.turns.all].map(|variable| w.b.get(variable));
    let [passes, passed] = [offset_of!(Context, passes_barriers), offset_of!(Context, passed_barriers)]
        .map(|member| w.b.at(&w.context, member));
    let passes = w.b.load(Ty::I32, &passes);
    let tests = [
        w.b.compare("icmp eq", &any, &all),
        w.b.compare_with("icmp ne", &all, 0),
        w.b.compare_with("icmp ne", &passes, 0),
    ];
    let (may_pass, [pass, stay]) = (w.b.all(&tests), [(); _].map(|()| w.b.label()));
    w.b.branch(&may_pass, pass, stay);
    w.b.begin(pass);
    let number = w.b.with_constant("and", &all, 63);
    let number = w.b.resize(&number, Type::I64, false);
    let (bit, before) = (w.b.binary("shl", &Ty::I64.constant(1), &number), w.b.load(Ty::I64, &passed));
    let now = w.b.binary("or", &before, &bit);
    w.b.store(&now, &passed);
    w.b.jump(w.turns.round);
    w.b.begin(stay);
}

/// Whether a SIMD-group may be suspended inside the loop with this header.
pub fn may_suspend(w: &Widener, header: Block) -> bool {
    let (program, structure) = (w.program, &w.analysis.structure);
    let inside = program.block_ids().filter(|&block| structure.loops(block).any(|other| other == header));
    inside.flat_map(|block| &program[block].body).any(|&value| {
        let op = &program[value].op;
        matches!(op, Op::Barrier | Op::Notice(Event::Stall))
            || op.polls()
            || (matches!(op, Op::Store(_)) && program.waits_before(value))
    })
}

/// Ends the turn. The next goes on from here. `repeated` is a loop whose back edge the lanes have just taken.
pub fn suspend(w: &mut Widener, state: State, repeated: Option<Block>) {
    // Lanes that arrive at a block together cannot be there yet.
    let is_in_use = |block: Block| w.analysis.divergence.is_join[block] || Some(block) == repeated;
    let variables = (w.pending.iter())
        .flat_map(|&block| w.left_for(block).into_iter().map(move |variable| (variable, is_in_use(block))))
        .collect();
    let resumed = w.b.label();
    let resumption = w.frame.suspend(&mut w.b, variables, resumed);
    end_turn(w, state, resumption);
    w.b.jump(w.turns.over);
    w.b.begin(resumed);
}

pub fn finish(mut w: Widener) -> Widened {
    let Turns { begin, choice, start, done, over, .. } = w.turns;
    w.b.jump(done);
    let resumptions = w.frame.resume(&mut w.b);
    w.b.insert(choice, |b| {
        let place = b.at(&w.group, offset_of!(SimdGroup, resumption));
        let resumption = b.load(Ty::I32, &place);
        let cases: String = (1..).zip(&resumptions).map(|(number, to)| format!("i32 {number}, label {to} ")).collect();
        b.statement(format_args!("switch {resumption}, label {start} [{cases}]"));
    });
    w.b.begin(done);
    if !resumptions.is_empty() {
        end_turn(&mut w, State::Done, 0);
    }
    w.b.jump(over);
    w.b.begin(over);
    let ready = w.b.get(&w.turns.ready);
    let below = w.b.with_constant("sub", &ready, 1);
    let rest = w.b.binary("and", &ready, &below);
    w.b.set(&w.turns.ready, &rest);
    let (has_more, end) = (w.b.compare_with("icmp ne", &rest, 0), w.b.label());
    w.b.branch(&has_more, begin, end);
    w.b.begin(end);
    if !resumptions.is_empty() {
        pass_barrier(&mut w);
    }
    leave_fuel(&mut w);
    if w.program.mode == Mode::Detect {
        let (place, own) = (w.b.at(&w.context, offset_of!(Context, failed_guards)), w.b.get(&w.failed_guards));
        let before = w.b.load(Ty::I32, &place);
        let all = w.b.binary("or", &before, &own);
        w.b.store(&all, &place);
    }
    let support: String = w.support.iter().map(|routine| routine.definition()).collect();
    let flushing = format!("{:?}={:?}", FLUSHING.0, FLUSHING.1);
    // Left to itself, LLVM spills vectors across cache lines, and resumes by a jump that is hard to predict.
    let ir = format!(
        "define void @{}(ptr %context, ptr %regions, ptr %groups, i32 %ready) nounwind alignstack(64) \"no-jump-tables\"=\"true\" {flushing} {{
entry:
{}  ret void
}}
{support}",
        abi::RUN,
        w.b.finish(),
    );
    Widened { ir, sites: w.sites, frame_bytes: w.frame.bytes(), may_suspend: !resumptions.is_empty() }
}

fn leave_fuel(w: &mut Widener) {
    let Some(variable) = &w.fuel else { return };
    let (fuel, place) = (w.b.get(variable), w.b.at(&w.context, offset_of!(Context, fuel)));
    w.b.store(&fuel, &place);
}

pub fn take_fuel(b: &mut Builder, context: &Operand, variable: &Variable) {
    let place = b.at(context, offset_of!(Context, fuel));
    let fuel = b.load(Ty::I32, &place);
    b.set(variable, &fuel);
}
