//! `assay debug`. A job runs once and keeps its dispatches. To answer a question, a threadgroup of one runs again and
//! is recorded, so that a step back costs no more than a step forward.

mod breakpoints;
mod commands;
mod dap;
mod evaluate;
mod expression;
mod session;
mod target;
mod terminal;
mod view;

use crate::args::Debug;
use crate::failure::Failure;

pub fn run(arguments: &Debug) -> Result<u8, Failure> {
    if arguments.dap { dap::serve() } else { terminal::run(target::Target::run(arguments, &crate::output::to_stderr)?) }
}
