//! The debugger's place in words, for the terminal and for an editor alike.

use assay_report::{printable, read_text};
use metal_assay::Moment;

use super::evaluate::{Frame, Result, Value};
use super::expression::Expression;
use super::session::{Direction, LANES, Reason, Session};

pub fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

/// `None` if the new place says all.
pub fn reason(reason: &Reason) -> Option<String> {
    Some(match reason {
        Reason::Step => return None,
        Reason::Breakpoint(number) => format!("breakpoint {number}"),
        Reason::BadCondition(number, why) => format!("the condition of breakpoint {number} has no value: {why}"),
        Reason::Finding(finding) => format!("{}[{}]: {}", finding.severity, finding.kind, finding.message),
        Reason::Paused => "paused".into(),
        Reason::EndOfThread(Direction::Forward) => "the thread has ended".into(),
        Reason::EndOfThread(Direction::Back) => "this is the thread's first line".into(),
        Reason::EndOfRun(Direction::Forward) => "there is no breakpoint or finding after this".into(),
        Reason::EndOfRun(Direction::Back) => "there is no breakpoint or finding before this".into(),
    })
}

pub fn thread(session: &Session) -> String {
    let (place, replay) = (&session.place, &session.place.inspection.replay);
    let position = triple(place.inspection.thread(place.at).position_in_grid);
    format!("thread {position} of `{}`, dispatch {}", replay.kernel(), replay.number + 1)
}

/// The thread's positions and the active mask, each with its name.
pub fn facts(session: &Session) -> [(&'static str, String); 6] {
    let (place, thread) = (&session.place, session.place.inspection.thread(session.place.at));
    [
        ("thread", triple(thread.position_in_grid)),
        ("threadgroup", triple(thread.threadgroup)),
        ("thread_position_in_threadgroup", triple(thread.position_in_threadgroup)),
        ("simdgroup", place.at.simdgroup.to_string()),
        ("lane", place.at.lane.to_string()),
        ("active mask", format!("{:#010x}", place.visit().mask)),
    ]
}

/// The lines of the source around the place.
pub fn source(session: &Session, around: u32) -> String {
    let position = session.place.position();
    let text = session.target.report.sources.get(&position.file).map(|text| text.to_string());
    let text = text.or_else(|| read_text(position.file.as_ref()).ok()).unwrap_or_default();
    let mark = |number| if number == position.line { "->" } else { "  " };
    let lines = (1_u32..).zip(text.lines()).filter(|(number, _)| number.abs_diff(position.line) <= around);
    lines
        .map(|(number, line)| format!("{}{number:>5} | {}\n", mark(number), printable(&line.replace('\t', "    "))))
        .collect()
}

pub fn function(frame: &Frame<'_>) -> String {
    frame.inspection.function(&frame.stack[0]).map_or_else(|| frame.inspection.replay.kernel(), str::to_owned)
}

/// An expression in each lane of a frame's SIMD-group, with the lane's moment.
pub fn lanes(frame: Frame<'_>, expression: &Expression) -> impl Iterator<Item = (Moment, Result<Value>)> {
    (0..LANES)
        .map(move |lane| Moment { lane, ..frame.at })
        .map(move |at| (at, Frame { at, ..frame }.evaluate(expression)))
}

/// The value of one of those. A lane that is not active may lack the variable.
pub fn lane(frame: Frame<'_>, mask: u32, (at, value): &(Moment, Result<Value>)) -> String {
    let text = value.as_ref().map_or_else(|_| "?".into(), |value| Frame { at: *at, ..frame }.describe(value));
    if mask >> at.lane & 1 == 1 { text } else { format!("{text} (inactive)") }
}
