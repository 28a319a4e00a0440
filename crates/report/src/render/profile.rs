//! The profile as a table for each kernel.

use crate::source::Sources;
use crate::{Costs, KernelProfile, LineProfile, Report, counted, printable};

pub const TITLES: [&str; 10] =
    ["threads", "idle", "read", "written", "lines/least", "tg read", "tg written", "conflicts", "barriers", "atomics"];

/// The text under each title. A count of 0 has none.
pub fn cells(costs: &Costs) -> [String; TITLES.len()] {
    let count = |count: u64| if count == 0 { String::new() } else { count.to_string() };
    let lines = format!("{}/{}", costs.memory_lines, costs.least_memory_lines);
    [
        count(costs.active_lanes),
        count(costs.idle_lanes),
        count(costs.device_bytes_read),
        count(costs.device_bytes_written),
        if costs.memory_lines == 0 { String::new() } else { lines },
        count(costs.threadgroup_bytes_read),
        count(costs.threadgroup_bytes_written),
        count(costs.bank_conflicts),
        count(costs.barriers),
        count(costs.atomics),
    ]
}

/// What holds for the kernel as a whole.
pub fn facts(profile: &KernelProfile) -> [String; 2] {
    let (KernelProfile { registers, threadgroup_memory, occupancy, .. }, total) = (profile, profile.total());
    let intensity = profile.arithmetic_intensity().map_or("none".into(), |intensity| format!("{intensity:.3}"));
    let bytes = total.device_bytes_read + total.device_bytes_written;
    [
        format!(
            "arithmetic intensity: {intensity}, from {} and {}",
            counted(total.flops, "flop"),
            counted(bytes, "byte")
        ),
        format!(
            "estimated occupancy: {occupancy}%, with about {registers} registers and {} of threadgroup memory",
            counted(*threadgroup_memory, "byte")
        ),
    ]
}

pub fn render(report: &Report, sources: &Sources<'_>) -> String {
    let mut text = String::new();
    for profile in &report.profile {
        text += &format!("profile: `{}`, in {}\n", printable(&profile.kernel), counted(profile.dispatches, "dispatch"));
        text.extend(facts(profile).map(|fact| format!("  {fact}\n")));
        for lines in profile.lines.chunk_by(|one, other| one.position.file == other.position.file) {
            text += &table(lines, sources);
        }
        text.push('\n');
    }
    text
}

/// The lines of one file, without the columns that would be empty.
fn table(lines: &[LineProfile], sources: &Sources<'_>) -> String {
    let (file, rows) = (&lines[0].position.file, Vec::from_iter(lines.iter().map(|line| cells(&line.costs))));
    let widths: [_; TITLES.len()] = std::array::from_fn(|column| {
        let widest = rows.iter().map(|row| row[column].len()).max().filter(|&widest| widest > 0);
        widest.map(|widest| widest.max(TITLES[column].len()) + 2)
    });
    let aligned = |cells: [&str; TITLES.len()]| {
        String::from_iter(cells.iter().zip(widths).filter_map(|(cell, width)| Some(format!("{cell:>0$}", width?))))
    };
    let source = Vec::from_iter(sources.text(file).lines());
    let digits = lines.iter().map(|line| line.position.line).max().unwrap_or(0).to_string().len();
    let mut text = format!("{}  {}\n", aligned(TITLES), printable(file));
    for (LineProfile { position, .. }, row) in lines.iter().zip(&rows) {
        let code = source.get((position.line as usize).wrapping_sub(1)).map_or("", |code| code.trim());
        text +=
            &format!("{}  {:digits$} | {}\n", aligned(row.each_ref().map(|it| &**it)), position.line, printable(code));
    }
    text
}
