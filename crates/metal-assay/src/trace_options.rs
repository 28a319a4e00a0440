//! What a trace follows, and what it leaves out.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// An element of a buffer, which is parsed from text such as `y[60]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// That of a kernel's argument, or a buffer's label.
    pub name: String,
    /// In the elements that the kernel declares.
    pub index: u64,
    /// The size of an element, for a host that counts them itself. The name is then a label.
    pub size: Option<u64>,
}

impl FromStr for Element {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (name, index) = text.trim().strip_suffix(']').and_then(|text| text.rsplit_once('[')).ok_or(())?;
        let index = index.trim().parse().map_err(drop)?;
        (!name.is_empty() && !name.ends_with(']')).then(|| Self { name: name.into(), index, size: None }).ok_or(())
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.name, self.index)
    }
}

/// Cuts a trace down. The default keeps all of it.
#[derive(Clone, Debug, Default)]
pub struct TraceFilter {
    /// If there are any, only these lines are kept.
    pub lines: Vec<RangeInclusive<u32>>,
    /// If there are any, only what happens to the variables and arrays of these names is kept.
    pub variables: Vec<String>,
    /// The line on which a loop starts, and its passes to keep, counted from 1. It holds for a thread alone.
    pub passes: Option<(u32, RangeInclusive<u32>)>,
}

impl TraceFilter {
    pub(crate) fn keeps_line(&self, line: u32) -> bool {
        self.lines.is_empty() || self.lines.iter().any(|lines| lines.contains(&line))
    }

    pub(crate) fn keeps_variable(&self, name: &str) -> bool {
        self.variables.is_empty() || self.variables.iter().any(|kept| kept == name)
    }
}

/// `7` or `7-12`.
pub(crate) fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty() && *range.start() > 0)
}
