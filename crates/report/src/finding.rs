//! One thing that is wrong, or suspect, in the user's code.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Kind, Position, counted};

/// The races of two accesses are counted up to this in each dispatch.
pub const MAX_RACE_COUNT: u64 = 1000;

/// How sure a finding is to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Often intended.
    Note,
    /// Legal or harmless here, but suspect.
    Warning,
    /// Wrong on some real GPU.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A position, and the part that it plays in a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Where.
    #[serde(flatten)]
    pub position: Position,
    /// What happens there.
    pub label: String,
}

/// One thing that is wrong, or suspect, in the user's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which rule is broken.
    pub kind: Kind,
    /// How sure it is to matter.
    pub severity: Severity,
    /// What happened, in one line.
    pub message: String,
    /// The likely cause and its fix, then what a real GPU would do: one line each.
    pub help: String,
    /// Further facts, such as the size of the dispatch.
    pub notes: Vec<String>,
    /// The kernel that was compiled or dispatched.
    pub kernel: Option<String>,
    /// The buffer's label, or else the name of the argument or variable.
    pub buffer: Option<String>,
    /// How often it happened. The rest of the finding describes the first time.
    pub count: u64,
    /// The place of the fault first, then those that bear on it.
    pub locations: Vec<Location>,
    /// The subjects of the findings that were merged into this one and have a note.
    #[serde(skip)]
    merged: Vec<Subject>,
}

/// What tells findings at one position apart: the kernel, and the buffer or else the message.
type Subject = (Option<String>, String);

/// How many other subjects a finding names.
const MAX_MERGED: usize = 8;

/// Merging adds no location past this many.
const MAX_LOCATIONS: usize = 16;

impl Finding {
    /// An error that happened once.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            message: message.into(),
            help: String::new(),
            notes: Vec::new(),
            kernel: None,
            buffer: None,
            count: 1,
            locations: Vec::new(),
            merged: Vec::new(),
        }
    }

    /// Sets the severity.
    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Adds a line of help.
    pub fn help(mut self, help: impl AsRef<str>) -> Self {
        if !self.help.is_empty() {
            self.help.push('\n');
        }
        self.help.push_str(help.as_ref());
        self
    }

    /// Adds a note.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Names the kernel.
    pub fn kernel(self, name: impl Into<String>) -> Self {
        Self { kernel: Some(name.into()), ..self }
    }

    /// Names the buffer.
    pub fn buffer(self, name: impl Into<String>) -> Self {
        Self { buffer: Some(name.into()), ..self }
    }

    /// Sets how often it happened.
    pub fn count(self, count: u64) -> Self {
        Self { count, ..self }
    }

    /// Adds a location.
    pub fn at(mut self, position: Position, label: impl Into<String>) -> Self {
        self.locations.push(Location { position, label: label.into() });
        self
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The place of the fault, if it is known.
    pub fn position(&self) -> Option<&Position> {
        self.locations.first().map(|location| &location.position)
    }

    /// The note that says how often it happened, if that is more than once.
    pub(crate) fn repeats(&self) -> Option<String> {
        let bound = if self.kind == Kind::DataRace && self.count >= MAX_RACE_COUNT { "at least " } else { "" };
        (self.count > 1).then(|| format!("this happened {bound}{}", counted(self.count - 1, "more time")))
    }

    /// The message, `details`, the notes and the help, one line each.
    pub(crate) fn plain_text(&self, details: impl IntoIterator<Item = String>) -> String {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let help = self.help.lines().map(|line| format!("help: {line}"));
        [self.message.clone()].into_iter().chain(details).chain(notes).chain(help).collect::<Vec<_>>().join("\n")
    }

    /// Whether one change is likely to cure both: they are alike but for their place and their buffer.
    pub(crate) fn has_cause_of(&self, other: &Self) -> bool {
        let dispatch = |finding: &Self| finding.locations.get(1..)?.last().cloned();
        (self.kind, self.severity, &self.kernel, &self.help) == (other.kind, other.severity, &other.kernel, &other.help)
            && self.kernel.is_some()
            && dispatch(self).is_some_and(|own| Some(own) == dispatch(other))
            && (self.count == other.count && self.buffer != other.buffer || !self.is_error())
    }

    /// Calls a kernel by another name in all its text.
    #[doc(hidden)]
    pub fn rename(&mut self, kernel: &str, name: &str) {
        let (from, to) = (format!("`{kernel}`"), format!("`{name}`"));
        let labels = self.locations.iter_mut().map(|location| &mut location.label);
        for text in [&mut self.message, &mut self.help].into_iter().chain(&mut self.notes).chain(labels) {
            *text = text.replace(&from, &to);
        }
    }

    /// Whether the two are reported as one.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.position() == other.position()
            && (self.position().is_some() || self.message == other.message)
    }

    /// Counts `other` in. The more severe of the two is the one that is described. Of the other, its message is kept
    /// if it is about another kernel or buffer, and so is its second side if it is as severe.
    pub(crate) fn merge(&mut self, mut other: Self) {
        if other.severity > self.severity {
            std::mem::swap(self, &mut other);
        }
        self.count = self.count.saturating_add(other.count);
        let subject = other.subject();
        let is_new = subject != self.subject() && other.message != self.message;
        if is_new && !self.merged.contains(&subject) && self.merged.len() < MAX_MERGED {
            self.merged.push(subject);
            self.notes.push(format!("also here: {}", other.message));
        }
        if self.kind.has_two_sides()
            && self.severity == other.severity
            && (2..MAX_LOCATIONS).contains(&self.locations.len())
            && let Some(side) = other.locations.get(1)
            && self.locations[1..].iter().all(|known| known.position != side.position)
        {
            self.locations.insert(2, side.clone());
        }
    }

    fn subject(&self) -> Subject {
        (self.kernel.clone(), self.buffer.as_ref().unwrap_or(&self.message).clone())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.position() {
            write!(f, "{position}: ")?;
        }
        write!(f, "{}[{}]: {}", self.severity, self.kind, self.message)
    }
}
