//! Finds the lines of a source string in the host's file that holds it.

use std::collections::HashMap;

use crate::{Position, Report, read_text};

/// How many lines on either side help to tell equal lines apart.
const CONTEXT: usize = 4;

/// What becomes of a position whose line the host's file does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Otherwise {
    Stay,
    /// For a format that can only name files.
    GoToCall,
}

/// The report with the positions in source strings moved to the host's files.
pub(crate) fn in_host_files(original: &Report, otherwise: Otherwise) -> Report {
    let (mut hosts, mut report) = (HashMap::new(), original.clone());
    let relocate = |position: &mut Position| {
        let Some((text, call)) = original.sources.get(&position.file).zip(original.source_calls.get(&position.file))
        else {
            return;
        };
        let host = hosts.entry(&call.file).or_insert_with(|| read_text(call.file.as_ref()).unwrap_or_default());
        match find(text, position, host, call) {
            Some(found) => *position = found,
            None if otherwise == Otherwise::GoToCall && !host.is_empty() => position.clone_from(call),
            None => {}
        }
    };
    report.positions_mut().for_each(relocate);
    report
}

/// The host's line that has the text of the position's line, among the most of its neighbours.
fn find(source: &str, position: &Position, host: &str, call: &Position) -> Option<Position> {
    let (lines, host) = (Vec::from_iter(source.lines()), Vec::from_iter(host.lines()));
    let own = (position.line as usize).checked_sub(1)?;
    let start_in = |line: usize, place: usize| {
        let (text, holder) = (lines.get(line)?.trim(), host.get(place)?);
        holder.find(text).or_else(|| holder.find(&text.replace('"', "\\\""))).filter(|_| !text.is_empty())
    };
    let neighbours = own.saturating_sub(CONTEXT)..lines.len().min(own + CONTEXT + 1);
    // A brace, or a word or two, is found in any file.
    let weight = |line: usize| lines[line].trim().len();
    let agreement = |place: usize| {
        let is_there =
            |&line: &usize| (place + line).checked_sub(own).and_then(|place| start_in(line, place)).is_some();
        neighbours.clone().filter(is_there).map(weight).sum::<usize>()
    };
    let needed = neighbours.clone().map(weight).sum::<usize>().div_ceil(2);
    let candidates = (0..host.len()).filter_map(|place| Some((place, start_in(own, place)?)));
    let (place, start) = candidates.max_by_key(|&(place, _)| (agreement(place), place < call.line as usize))?;
    let indent = lines[own].len() - lines[own].trim_start().len();
    let column = if position.column == 0 { 0 } else { (position.column + start as u32).saturating_sub(indent as u32) };
    (agreement(place) >= needed).then(|| Position { file: call.file.clone(), line: place as u32 + 1, column })
}
