//! The debugger as a server of the Debug Adapter Protocol. An editor sees one thread, which is the one that is followed.

mod transport;
mod variables;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use assay_report::normalized;
use clap::Parser;
use emmy_dap_types::events::{Event, ExitedEventBody, OutputEventBody, StoppedEventBody};
use emmy_dap_types::requests::{Command, EvaluateArguments, SetBreakpointsArguments};
use emmy_dap_types::responses::{
    ContinueResponse, EvaluateResponse, ExceptionInfoResponse, ResponseBody as Body, ScopesResponse,
    SetBreakpointsResponse, SetExceptionBreakpointsResponse, StackTraceResponse, ThreadsResponse, VariablesResponse,
};
use emmy_dap_types::types::{
    Breakpoint, Capabilities, EvaluateArgumentsContext, ExceptionBreakMode, ExceptionBreakpointsFilter,
    OutputEventCategory, Source, SourceBreakpoint, StackFrame, StoppedEventReason, Thread,
};
use metal_assay::Finding;
use serde_json::Value;

use self::transport::Sender;
use self::variables::Tree;
use super::commands::{self, Reply};
use super::evaluate::Result;
use super::expression::Expression;
use super::session::{Direction, Motion, Reason, Session};
use super::target::Target;
use super::view;
use crate::args;
use crate::failure::Failure;

const THREAD: i64 = 1;
const FINDINGS: &str = "findings";

#[derive(Default)]
struct Server {
    client: Sender,
    is_paused: Arc<AtomicBool>,
    session: Option<Session>,
    tree: Tree,
    stops_on_entry: bool,
    /// The client's number for the first line, and for the first column.
    first: [i64; 2],
    /// That of the present stop.
    finding: Option<Box<Finding>>,
}

/// What follows a response.
enum Then {
    Nothing,
    AnnounceReadiness,
    AnnounceEnd,
    Go(Motion, Direction),
    Stop(Reason),
    End,
}

pub fn serve() -> std::result::Result<u8, Failure> {
    let mut server = Server::default();
    for request in transport::requests(server.is_paused.clone()) {
        let request =
            request.map_err(|error| Failure::usage(format!("cannot read a request of the protocol: {error}")))?;
        let (outcome, then) = match request.command.and_then(|command| server.answer(command)) {
            Ok((body, then)) => (Ok(body), then),
            Err(why) => (Err(why), Then::Nothing),
        };
        server.client.respond(request.number, &request.name, outcome);
        match then {
            Then::Nothing => {}
            Then::AnnounceReadiness => server.client.event(Event::Initialized),
            Then::AnnounceEnd => server.client.event(Event::Terminated(None)),
            Then::Go(motion, direction) => server.go(motion, direction),
            Then::Stop(reason) => server.stop(reason),
            Then::End => break,
        }
    }
    Ok(0)
}

impl Server {
    fn print(&self, text: &str) {
        let output = anstream::adapter::strip_str(text).to_string();
        self.client.event(Event::Output(OutputEventBody {
            category: Some(OutputEventCategory::Console),
            output,
            ..Default::default()
        }));
    }

    fn answer(&mut self, command: Command) -> Result<(Body, Then)> {
        use {Direction::*, Motion::*};
        let session = match (&command, &mut self.session) {
            (Command::Initialize(client), _) => {
                self.first =
                    [client.lines_start_at1, client.columns_start_at1].map(|is_one| is_one.unwrap_or(true).into());
                return Ok((Body::Initialize(capabilities()), Then::Nothing));
            }
            (Command::Launch(launch), _) => {
                self.launch(launch.additional_data.as_ref().unwrap_or(&Value::Null))?;
                return Ok((Body::Launch, Then::AnnounceReadiness));
            }
            (Command::Disconnect(_), _) => return Ok((Body::Disconnect, Then::End)),
            (Command::Terminate(_), _) => return Ok((Body::Terminate, Then::AnnounceEnd)),
            (_, Some(session)) => session,
            (_, None) => return Err("nothing has been launched".into()),
        };
        let body = match command {
            Command::ConfigurationDone if self.stops_on_entry => {
                return Ok((Body::ConfigurationDone, Then::Stop(Reason::Step)));
            }
            Command::ConfigurationDone => return Ok((Body::ConfigurationDone, Then::Go(Continue, Forward))),
            Command::Continue(_) => {
                return Ok((
                    Body::Continue(ContinueResponse { all_threads_continued: Some(true) }),
                    Then::Go(Continue, Forward),
                ));
            }
            Command::ReverseContinue(_) => return Ok((Body::ReverseContinue, Then::Go(Continue, Back))),
            Command::Next(_) => return Ok((Body::Next, Then::Go(Next, Forward))),
            Command::StepIn(_) => return Ok((Body::StepIn, Then::Go(Step, Forward))),
            Command::StepOut(_) => return Ok((Body::StepOut, Then::Go(Finish, Forward))),
            Command::StepBack(_) => return Ok((Body::StepBack, Then::Go(Next, Back))),
            Command::Evaluate(arguments) => return evaluate(session, &mut self.tree, &arguments),
            Command::Pause(_) => {
                // The move that it was meant for has ended by now.
                self.is_paused.store(false, Relaxed);
                Body::Pause
            }
            Command::SetBreakpoints(arguments) => {
                Body::SetBreakpoints(set_breakpoints(session, arguments, self.first[0]))
            }
            Command::SetExceptionBreakpoints(arguments) => {
                session.stops_at_findings = arguments.filters.iter().any(|filter| filter == FINDINGS);
                Body::SetExceptionBreakpoints(SetExceptionBreakpointsResponse::default())
            }
            Command::Threads => {
                Body::Threads(ThreadsResponse { threads: vec![Thread { id: THREAD, name: view::thread(session) }] })
            }
            Command::StackTrace(arguments) => {
                let frames = stack_frames(session, self.first);
                let (total_frames, most) =
                    (Some(frames.len() as i64), arguments.levels.filter(|&levels| levels > 0).unwrap_or(i64::MAX));
                let stack_frames =
                    frames.into_iter().skip(arguments.start_frame.unwrap_or(0) as usize).take(most as usize).collect();
                Body::StackTrace(StackTraceResponse { stack_frames, total_frames })
            }
            Command::Scopes(arguments) => {
                Body::Scopes(ScopesResponse { scopes: self.tree.scopes(frame_number(Some(arguments.frame_id))) })
            }
            Command::Variables(arguments) => {
                let (start, count) = (
                    arguments.start.unwrap_or(0) as u64,
                    arguments.count.filter(|&count| count > 0).unwrap_or(i64::MAX),
                );
                let variables = self.tree.children(
                    session,
                    arguments.variables_reference,
                    start..start.saturating_add(count as u64),
                )?;
                Body::Variables(VariablesResponse { variables })
            }
            Command::ExceptionInfo(_) => {
                let finding = self.finding.as_deref().ok_or("this stop is not at a finding")?;
                let lines =
                    [&finding.message].into_iter().chain(&finding.notes).chain([&finding.help]).map(String::as_str);
                let (exception_id, description) = (finding.kind.name().into(), Some(Vec::from_iter(lines).join("\n")));
                Body::ExceptionInfo(ExceptionInfoResponse {
                    exception_id,
                    description,
                    break_mode: ExceptionBreakMode::Always,
                    details: None,
                })
            }
            _ => return Err("assay does not support this request".into()),
        };
        Ok((body, Then::Nothing))
    }

    /// The settings stand for the arguments of `assay debug`.
    fn launch(&mut self, settings: &Value) -> Result<()> {
        let word = |value: &Value| OsString::from(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let words = |key: &str| match &settings[key] {
            Value::Array(items) => items.iter().map(word).collect(),
            Value::Null => Vec::new(),
            one => vec![word(one)],
        };
        if let Some(folder) = settings["cwd"].as_str() {
            std::env::set_current_dir(folder).map_err(|error| format!("cannot go to {folder}: {error}"))?;
        }
        let program = [words("program"), words("args")].concat();
        let is_job = matches!(&program[..], [one] if Path::new(one).extension().is_some_and(|end| end == "toml"));
        if program.is_empty() {
            return Err("the settings need a `program`: a job file, or a command whose arguments are in `args`".into());
        }
        let line = ["assay", "debug"]
            .map(OsString::from)
            .into_iter()
            .chain(words("options"))
            .chain((!is_job).then(|| "--".into()))
            .chain(program);
        let args::Command::Debug(arguments) = args::Command::try_parse_from(line).map_err(|error| error.to_string())?
        else {
            unreachable!("the line names the command")
        };
        let target = Target::run(&arguments, &|text| self.print(text)).map_err(|failure| failure.to_string())?;
        self.session = Some(Session::new(target, self.is_paused.clone())?);
        self.stops_on_entry = settings["stopOnEntry"].as_bool().unwrap_or(false);
        Ok(())
    }

    fn go(&mut self, motion: Motion, direction: Direction) {
        let Some(session) = &mut self.session else { return };
        let exit_code = session.target.report.has_errors().into();
        match session.go(motion, direction) {
            Ok(Reason::EndOfRun(Direction::Forward)) => {
                self.client.event(Event::Exited(ExitedEventBody { exit_code }));
                self.client.event(Event::Terminated(None));
            }
            Ok(reason) => self.stop(reason),
            Err(why) => {
                self.print(&(why + "\n"));
                self.stop(Reason::Paused);
            }
        }
    }

    fn stop(&mut self, reason: Reason) {
        let text = view::reason(&reason);
        let (kind, hit) = match reason {
            Reason::Breakpoint(number) | Reason::BadCondition(number, _) => {
                (StoppedEventReason::Breakpoint, Some(vec![number as i64]))
            }
            Reason::Finding(_) => (StoppedEventReason::Exception, None),
            Reason::Paused => (StoppedEventReason::Pause, None),
            _ if self.stops_on_entry => (StoppedEventReason::Entry, None),
            _ => (StoppedEventReason::Step, None),
        };
        text.iter()
            .filter(|_| !matches!(reason, Reason::Breakpoint(_) | Reason::Paused))
            .for_each(|text| self.print(&format!("{text}\n")));
        self.finding = if let Reason::Finding(finding) = reason { Some(finding) } else { None };
        (self.tree, self.stops_on_entry) = (Tree::default(), false);
        self.client.event(Event::Stopped(StoppedEventBody {
            reason: kind,
            description: text.clone(),
            thread_id: Some(THREAD),
            preserve_focus_hint: None,
            text,
            all_threads_stopped: Some(true),
            hit_breakpoint_ids: hit,
        }));
    }
}

fn capabilities() -> Capabilities {
    let findings = ExceptionBreakpointsFilter {
        filter: FINDINGS.into(),
        label: "Findings".into(),
        default: Some(true),
        ..Default::default()
    };
    Capabilities {
        supports_configuration_done_request: Some(true),
        supports_conditional_breakpoints: Some(true),
        supports_evaluate_for_hovers: Some(true),
        supports_step_back: Some(true),
        supports_exception_info_request: Some(true),
        exception_breakpoint_filters: Some(vec![findings]),
        ..Capabilities::default()
    }
}

/// Ids start at 1, as some clients take 0 for none.
fn frame_number(id: Option<i64>) -> usize {
    id.unwrap_or(1).saturating_sub(1) as usize
}

fn stack_frames(session: &Session, [first_line, first_column]: [i64; 2]) -> Vec<StackFrame> {
    let frames = (0..).map_while(|number| session.place.frame(number)).zip(1..).map(|(frame, id)| {
        let path = normalized(&session.target.path(&frame.stack[0].file));
        let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
        let source = Some(Source { name, path: Some(path.to_string_lossy().into_owned()), ..Source::default() });
        let line = i64::from(frame.stack[0].line) - 1 + first_line;
        StackFrame { id, name: view::function(&frame), source, line, column: first_column, ..StackFrame::default() }
    });
    frames.collect()
}

fn set_breakpoints(
    session: &mut Session,
    arguments: SetBreakpointsArguments,
    first_line: i64,
) -> SetBreakpointsResponse {
    let (Session { target, breakpoints, .. }, path) = (session, arguments.source.path.unwrap_or_default());
    breakpoints.all.retain(|breakpoint| !target.is_file(&breakpoint.position.file, path.as_ref()));
    let set = |wanted: SourceBreakpoint| {
        let line = u32::try_from(wanted.line.saturating_add(1 - first_line)).unwrap_or(u32::MAX);
        match breakpoints.add(target, path.as_ref(), line, &wanted.condition.unwrap_or_default()) {
            Ok(made) => Breakpoint {
                id: Some(made.number as i64),
                verified: true,
                line: Some(i64::from(made.position.line) - 1 + first_line),
                message: (!made.is_reached).then(|| "no thread comes to this line".into()),
                ..Breakpoint::default()
            },
            Err(why) => Breakpoint { message: Some(why), ..Breakpoint::default() },
        }
    };
    SetBreakpointsResponse { breakpoints: arguments.breakpoints.unwrap_or_default().into_iter().map(set).collect() }
}

/// In the console, what has no value as an expression may be a command of the terminal.
fn evaluate(session: &mut Session, tree: &mut Tree, arguments: &EvaluateArguments) -> Result<(Body, Then)> {
    let (text, mut number) = (arguments.expression.trim(), frame_number(arguments.frame_id));
    let frame = variables::frame(session, number)?;
    let is_command = matches!(arguments.context, Some(EvaluateArgumentsContext::Repl))
        && text.split(' ').next().is_some_and(commands::is_command);
    let plain = |result: String| {
        Body::Evaluate(EvaluateResponse { result: result.trim_end().into(), ..EvaluateResponse::default() })
    };
    match Expression::parse(text).and_then(|expression| frame.evaluate(&expression)) {
        Ok(value) => {
            let variable = tree.variable(frame, text, &value);
            let response = EvaluateResponse {
                result: variable.value,
                type_field: variable.type_field,
                variables_reference: variable.variables_reference,
                indexed_variables: variable.indexed_variables,
                ..EvaluateResponse::default()
            };
            Ok((Body::Evaluate(response), Then::Nothing))
        }
        Err(why) if !is_command => Err(why),
        Err(_) => Ok(match commands::execute(session, &mut number, text)? {
            Reply::Text(text) => (plain(text), Then::Nothing),
            Reply::Moved(reason) => (plain(view::thread(session)), Then::Stop(reason)),
            Reply::Quit => (plain(String::new()), Then::AnnounceEnd),
        }),
    }
}
