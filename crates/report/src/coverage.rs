//! Which lines and branches of the source ran, and in how many threads.
//!
//! As with gcov, a kernel only adds to counters, and a map that was made with its code says what they mean.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use crate::Position;

/// The numbers of some counters, whose values add up to a count.
pub type Sum = Vec<u32>;

/// What the counters of one pipeline mean.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Map {
    /// How many there are.
    pub counters: usize,
    /// Each function by its name, with how often it is entered.
    pub functions: Vec<(Position, String, Sum)>,
    /// Each line of each function, with the blocks that have code of it. It runs as often as the busiest.
    pub lines: Vec<(Position, Vec<Sum>)>,
    /// Each place of each function that has conditions, with the counter of each way on. True comes before false, and
    /// `default` after its cases.
    pub branches: Vec<(Position, Vec<u32>)>,
}

impl Map {
    /// All the positions in it.
    pub fn positions_mut(&mut self) -> impl Iterator<Item = &mut Position> {
        let (functions, lines) =
            (self.functions.iter_mut().map(|it| &mut it.0), self.lines.iter_mut().map(|it| &mut it.0));
        functions.chain(lines).chain(self.branches.iter_mut().map(|it| &mut it.0))
    }
}

/// The counters of all pipelines.
#[derive(Clone, Debug, Default)]
pub struct Coverage(Vec<(Map, Vec<u64>)>);

/// The counts of one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct File {
    /// By line: the name of a function that starts there, and its calls. All instances of a template count as one.
    pub functions: BTreeMap<u32, (String, u64)>,
    /// By line.
    pub lines: BTreeMap<u32, u64>,
    /// By the line and the column of a condition: the count of each way on.
    pub branches: BTreeMap<u32, BTreeMap<u32, Vec<u64>>>,
}

impl Coverage {
    /// Whether it has no pipeline.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in a pipeline of which nothing has run, and gives its number.
    pub fn add(&mut self, map: &Map) -> usize {
        self.0.iter().position(|(known, _)| known == map).unwrap_or_else(|| {
            self.0.push((map.clone(), vec![0; map.counters]));
            self.0.len() - 1
        })
    }

    /// Adds a dispatch's counters to those of its pipeline.
    pub fn count(&mut self, pipeline: usize, counts: &[u64]) {
        self.0[pipeline].1.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }

    /// Takes in counts that are summed already. Each gets a counter of its own.
    pub(crate) fn add_file(&mut self, name: &str, file: File) {
        let (mut map, mut counts) = (Map::default(), Vec::new());
        let at = |line, column| Position { file: name.into(), line, column };
        let mut counter = |count| {
            counts.push(count);
            counts.len() as u32 - 1
        };
        map.functions
            .extend(file.functions.into_iter().map(|(line, (name, calls))| (at(line, 0), name, vec![counter(calls)])));
        map.lines.extend(file.lines.into_iter().map(|(line, count)| (at(line, 0), vec![vec![counter(count)]])));
        for (line, conditions) in file.branches {
            for (column, ways) in conditions {
                map.branches.push((at(line, column), ways.into_iter().map(&mut counter).collect()));
            }
        }
        self.0.push((Map { counters: counts.len(), ..map }, counts));
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn maps_mut(&mut self) -> impl Iterator<Item = &mut Map> {
        self.0.iter_mut().map(|(map, _)| map)
    }

    /// The counts of each file, summed over the pipelines.
    pub fn files(&self) -> BTreeMap<&str, File> {
        let mut files = BTreeMap::<_, File>::new();
        for (map, counts) in &self.0 {
            let total = |sum: &Sum| sum.iter().map(|&counter| counts[counter as usize]).sum::<u64>();
            for (at, name, entries) in &map.functions {
                let functions = &mut files.entry(&*at.file).or_default().functions;
                functions.entry(at.line).or_insert_with(|| (name.clone(), 0)).1 += total(entries);
            }
            for (at, blocks) in &map.lines {
                let count = files.entry(&*at.file).or_default().lines.entry(at.line).or_default();
                *count += blocks.iter().map(total).max().unwrap_or(0);
            }
            for (at, ways) in &map.branches {
                let on_line = files.entry(&*at.file).or_default().branches.entry(at.line).or_default();
                let known = on_line.entry(at.column).or_default();
                known.resize(known.len().max(ways.len()), 0);
                known.iter_mut().zip(ways).for_each(|(total, &way)| *total += counts[way as usize]);
            }
        }
        files
    }
}

impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.files().serialize(serializer)
    }
}
