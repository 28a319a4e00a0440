//! The commands of the terminal. An editor's console takes them too.

use std::fmt::Write;

use super::evaluate::{Frame, Result, Value};
use super::expression::Expression;
use super::session::{Direction, Motion, Reason, Session};
use super::view;

pub const HELP: &str = "\
break [FILE:]LINE [if CONDITION]  stop there, as in `break 20 if thread.x == 5 && i > 2`
breakpoints, delete [NUMBER]      list them; delete one, or all
continue, reverse-continue        go to the next or the last breakpoint or finding, in any thread
step, next, finish                go to this thread's next line: in any call, in this call, in the caller
back, reverse-step                go to its last line: in this call, in any call
print EXPRESSION[@COUNT]          show a value, or that many elements from it on, as in `print x[i]@8`
lanes EXPRESSION                  show it in all 32 lanes, with the active mask
locals, buffers, memory           show the variables; the buffers and constants; threadgroup memory
list, backtrace, frame NUMBER     show the source; show the calls; pick one for `print` and `locals`
thread [X[,Y[,Z]]]                show this thread, or go to another
dispatch [NUMBER]                 list the dispatches, or go to one
findings                          show the report
quit
A name may be cut short, as in b, c, s, n and p. An empty line repeats the last command.
";

const MOVES: [(&str, Motion, Direction); 7] = [
    ("continue", Motion::Continue, Direction::Forward),
    ("step", Motion::Step, Direction::Forward),
    ("next", Motion::Next, Direction::Forward),
    ("finish", Motion::Finish, Direction::Forward),
    ("back", Motion::Next, Direction::Back),
    ("reverse-continue", Motion::Continue, Direction::Back),
    ("reverse-step", Motion::Step, Direction::Back),
];
/// The first that starts with a word is meant by it.
const NAMES: &str = "break continue step next print list finish back reverse-continue reverse-step breakpoints delete \
    lanes locals buffers memory backtrace frame thread dispatch findings help quit";
const MAX_COUNT: u64 = 4096;

pub enum Reply {
    Text(String),
    Moved(Reason),
    Quit,
}

pub fn is_command(word: &str) -> bool {
    NAMES.split(' ').any(|name| name == word)
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| format!("a whole number is expected, and not `{}`", text.trim()))
}

/// `frame` is the number of the call whose variables are meant.
pub fn execute(session: &mut Session, frame: &mut usize, line: &str) -> Result<Reply> {
    let (word, rest) =
        line.trim().split_once(char::is_whitespace).map_or((line.trim(), ""), |(word, rest)| (word, rest.trim()));
    let name = if word == "bt" { Some("backtrace") } else { NAMES.split(' ').find(|name| name.starts_with(word)) };
    let name = name.ok_or_else(|| format!("there is no command `{word}`; `help` lists them"))?;
    let reason = match (name, MOVES.iter().find(|(own, ..)| *own == name)) {
        (_, Some(&(_, motion, direction))) if rest.is_empty() => session.go(motion, direction)?,
        (_, Some(_)) => return Err(format!("`{name}` takes no argument")),
        ("quit", _) => return Ok(Reply::Quit),
        ("thread", _) if !rest.is_empty() => {
            let mut position = [0; 3];
            for (axis, text) in rest.trim_matches(['(', ')']).split(',').enumerate() {
                *position.get_mut(axis).ok_or("a position has three axes at most")? = number(text)?;
            }
            session.select_thread(position).map(|()| Reason::Step)?
        }
        ("dispatch", _) if !rest.is_empty() => {
            let wanted: usize = number(rest)?;
            let found = session.target.replays.iter().position(|replay| replay.number + 1 == wanted);
            session
                .select_dispatch(found.ok_or("there is no such dispatch; `dispatch` lists them")?)
                .map(|()| Reason::Step)?
        }
        ("break" | "delete", _) => return change_breakpoints(session, name, rest).map(Reply::Text),
        _ => return show(session, frame, name, rest).map(Reply::Text),
    };
    *frame = 0;
    Ok(Reply::Moved(reason))
}

fn change_breakpoints(session: &mut Session, name: &str, rest: &str) -> Result<String> {
    if name == "delete" {
        let (before, wanted) =
            (session.breakpoints.all.len(), (!rest.is_empty()).then(|| number::<usize>(rest)).transpose()?);
        session.breakpoints.all.retain(|breakpoint| wanted.is_some_and(|wanted| wanted != breakpoint.number));
        let is_done = wanted.is_none() || session.breakpoints.all.len() < before;
        return is_done.then(String::new).ok_or_else(|| format!("there is no breakpoint {rest}"));
    }
    let (place, condition) = rest.split_once(" if ").unwrap_or((rest, ""));
    let (file, line) = place.rsplit_once(':').unwrap_or((&session.place.position().file, place));
    let breakpoint = session.breakpoints.add(&session.target, file.as_ref(), number(line)?, condition)?;
    let remark = if breakpoint.is_reached { "" } else { ", which no thread comes to" };
    Ok(format!("breakpoint {} at {}{remark}\n", breakpoint.number, session.target.name(&breakpoint.position)))
}

fn show(session: &Session, selected: &mut usize, name: &str, rest: &str) -> Result<String> {
    let place = &session.place;
    let frame_at = |number| place.frame(number).ok_or("there is no such call; `backtrace` lists them");
    let frame = frame_at(*selected)?;
    let call = |number, frame: Frame<'_>| {
        format!("#{number} {} at {}\n", view::function(&frame), session.target.name(&frame.stack[0]))
    };
    let objects = |objects: Vec<metal_assay::Object>| {
        let line = |it: &metal_assay::Object| {
            format!("{}: {} = {}\n", it.name, it.data_type.name, place.inspection.describe(place.at, it))
        };
        objects.iter().map(line).collect()
    };
    Ok(match name {
        "print" => print(frame, rest)?,
        "lanes" => {
            let (expression, mask) = (Expression::parse(rest)?, place.visit().mask);
            frame.evaluate(&expression)?;
            let lanes = view::lanes(frame, &expression)
                .map(|lane| format!("{:>4}: {}\n", lane.0.lane, view::lane(frame, mask, &lane)));
            format!("active mask {mask:#010x}\n{}", String::from_iter(lanes))
        }
        "locals" => objects(frame.variables()),
        "buffers" | "memory" => objects(place.inspection.memories(name == "memory")),
        "list" => view::source(session, 5),
        "backtrace" => (0..).map_while(|number| Some(call(number, place.frame(number)?))).collect(),
        "frame" => {
            let wanted = number(rest)?;
            let text = call(wanted, frame_at(wanted)?);
            *selected = wanted;
            text
        }
        "thread" => view::facts(session).iter().map(|(name, value)| format!("{name} = {value}\n")).collect(),
        "dispatch" => {
            let line = |replay: &std::sync::Arc<metal_assay::Replay>| {
                format!(
                    "{}: `{}` with {} threads\n",
                    replay.number + 1,
                    replay.kernel(),
                    view::triple(replay.grid().threads)
                )
            };
            session.target.replays.iter().map(line).collect()
        }
        "breakpoints" => session.breakpoints.all.iter().fold(String::new(), |mut text, breakpoint| {
            let condition = breakpoint.condition.as_ref().map(|(text, _)| format!(" if {text}")).unwrap_or_default();
            let _ = writeln!(text, "{}: {}{condition}", breakpoint.number, session.target.name(&breakpoint.position));
            text
        }),
        "findings" => session.target.report.to_human(false),
        _ => HELP.into(),
    })
}

fn print(frame: Frame<'_>, text: &str) -> Result<String> {
    let Some((first, count)) = text.rsplit_once('@') else {
        return Ok(format!("{text} = {}\n", frame.describe(&frame.evaluate(&Expression::parse(text)?)?)));
    };
    let (Expression::Index(operands), count @ ..=MAX_COUNT) = (Expression::parse(first)?, number(count)?) else {
        return Err(format!("`@` goes between an element and a count of at most {MAX_COUNT}, as in x[0]@8"));
    };
    let element = |offset: u64| {
        let index = Expression::Binary(
            "+",
            [operands[1].clone(), Expression::Number(crate::data::Number::Integer(offset.into()))].into(),
        );
        frame
            .evaluate(&Expression::Index([operands[0].clone(), index].into()))
            .map(|value: Value| frame.describe(&value))
    };
    Ok(format!("{text} = [{}]\n", (0..count).map(element).collect::<Result<Vec<_>>>()?.join(", ")))
}
