//! The debugger in a terminal. It also takes its commands from a pipe.

use std::io::{self, IsTerminal, Write};

use super::commands::{self, Reply};
use super::session::{Reason, Session};
use super::target::Target;
use super::view;
use crate::failure::Failure;
use crate::output;

const PROMPT: &str = "(assay) ";

/// The status is that of `assay run`, unless a command from a pipe was wrong.
pub fn run(target: Target) -> Result<u8, Failure> {
    let mut status = u8::from(target.report.has_errors());
    let mut session = Session::new(target, Default::default()).map_err(Failure::gap)?;
    let (is_terminal, mut frame, mut last) = (io::stdin().is_terminal(), 0, String::new());
    output::to_stdout(&format!(
        "{}{}",
        if is_terminal { "`help` lists the commands.\n" } else { "" },
        place(&session, &Reason::Step)
    ))?;
    loop {
        if is_terminal {
            print!("{PROMPT}");
            let _ = io::stdout().flush();
        }
        let Some(line) = io::stdin().lines().next() else { return Ok(status) };
        let line = line.map_err(|error| Failure::usage(format!("cannot read a command: {error}")))?;
        if !line.trim().is_empty() {
            last = line;
        } else if !is_terminal || last.is_empty() {
            continue;
        }
        if !is_terminal {
            output::to_stdout(&format!("{PROMPT}{last}"))?;
        }
        match commands::execute(&mut session, &mut frame, &last) {
            Ok(Reply::Text(text)) => output::to_stdout(&text)?,
            Ok(Reply::Moved(reason)) => output::to_stdout(&place(&session, &reason))?,
            Ok(Reply::Quit) => return Ok(status),
            Err(why) => {
                let failed = Failure::usage(why).report();
                status = if is_terminal { status } else { failed };
            }
        }
    }
}

fn place(session: &Session, reason: &Reason) -> String {
    let why = view::reason(reason).map(|why| why + "\n").unwrap_or_default();
    if let Reason::EndOfRun(_) = reason {
        return why;
    }
    format!(
        "{why}{}, at {}\n{}",
        view::thread(session),
        session.target.name(session.place.position()),
        view::source(session, 0)
    )
}
