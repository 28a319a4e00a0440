//! Coverage as an LCOV tracefile, which `genhtml`, editors and coverage services read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::coverage::{Coverage, File};
use crate::{Report, normalized, printable};

pub fn render(report: &Report, path: &Path) -> Vec<(PathBuf, Arc<str>)> {
    let (mut text, mut strings) = (String::new(), Vec::new());
    for (name, file) in report.coverage.files() {
        let mut source = normalized(name.as_ref());
        if let Some(contents) = report.sources.get(name) {
            let own = name.replace(['<', '>'], "").replace(|it: char| !it.is_alphanumeric(), "-");
            source = normalized(&path.with_extension("sources").join(own + ".metal"));
            strings.push((source.clone(), contents.clone()));
        }
        text += &format!("TN:\nSF:{}\n{}end_of_record\n", printable(&source.to_string_lossy()), record(&file));
    }
    [(path.to_owned(), text.into())].into_iter().chain(strings).collect()
}

fn record(file: &File) -> String {
    let mut text = String::new();
    let mut names = Vec::new();
    for (line, (name, calls)) in &file.functions {
        // A comma ends a name, and overloads must differ.
        let name = printable(name).replace(',', ";");
        let name = if names.contains(&name) { format!("{name}@{line}") } else { name };
        text += &format!("FN:{line},{name}\nFNDA:{calls},{name}\n");
        names.push(name);
    }
    let (entered, functions) = tally(file.functions.values().map(|(_, calls)| calls));
    text += &format!("FNF:{functions}\nFNH:{entered}\n");
    for (line, conditions) in &file.branches {
        for (block, ways) in conditions.values().enumerate() {
            let is_reached = ways.iter().any(|&count| count > 0);
            for (way, count) in ways.iter().enumerate() {
                text +=
                    &format!("BRDA:{line},{block},{way},{}\n", if is_reached { count.to_string() } else { "-".into() });
            }
        }
    }
    let (taken, branches) = tally(ways(file));
    text += &format!("BRF:{branches}\nBRH:{taken}\n");
    text.extend(file.lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
    let (run, lines) = tally(file.lines.values());
    text + &format!("LF:{lines}\nLH:{run}\n")
}

/// The totals in a line, if anything was counted.
pub fn summary(coverage: &Coverage) -> Option<String> {
    let files = coverage.files();
    let (run, lines) = tally(files.values().flat_map(|file| file.lines.values()));
    let (taken, branches) = tally(files.values().flat_map(ways));
    (!coverage.is_empty()).then(|| format!("coverage: {run} of {lines} lines, {taken} of {branches} branches"))
}

fn ways(file: &File) -> impl Iterator<Item = &u64> {
    file.branches.values().flat_map(|conditions| conditions.values().flatten())
}

/// How many of the counts are above 0, and how many there are.
fn tally<'a>(counts: impl Iterator<Item = &'a u64>) -> (usize, usize) {
    counts.fold((0, 0), |(hit, all), &count| (hit + usize::from(count > 0), all + 1))
}
