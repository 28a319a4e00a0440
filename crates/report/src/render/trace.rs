//! The traces of a report, for people.

use std::collections::BTreeMap;

use crate::source::Sources;
use crate::{Position, Report, Trace, TraceStep, printable};

pub fn render(report: &Report) -> String {
    let sources = Sources::of(report);
    let mut lines = BTreeMap::new();
    let mut text = String::new();
    for Trace { kernel, thread: [x, y, z], dispatch, element, steps } in &report.traces {
        let element = element.as_ref().map(|element| format!("{element} was written by ")).unwrap_or_default();
        text +=
            &printable(&format!("trace: {element}thread ({x}, {y}, {z}) of `{kernel}`, in dispatch {}", dispatch + 1));
        text.push('\n');
        let width = steps.iter().map(|step| step.position.line).max().unwrap_or(0).to_string().len();
        let mut last_file = None;
        for TraceStep { position: Position { file, line, .. }, events } in steps {
            if last_file.replace(file) != Some(file) {
                text += &format!("{:width$}--> {}:{line}\n", "", printable(file));
            }
            let lines = lines.entry(file).or_insert_with(|| sources.text(file).lines().collect::<Vec<_>>());
            let source = line.checked_sub(1).and_then(|index| lines.get(index as usize));
            text += &format!("{line:width$} | {}\n", printable(source.map_or("", |source| source.trim())));
            let rows = events.iter().flat_map(|event| event.lines());
            text.extend(rows.map(|row| format!("{:width$} :     {}\n", "", printable(row))));
        }
        if steps.is_empty() {
            text += "  none of its steps is among those that were asked for\n";
        }
        text.push('\n');
    }
    text
}
