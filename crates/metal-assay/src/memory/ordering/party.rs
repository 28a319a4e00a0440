//! Who makes an access, and how a finding points at them.

use std::sync::Arc;

use assay_engine::{AccessKind, ByteSet, Footprint, Target, Touch};
use assay_module::Module;
use assay_report::{Finding, Position};

use crate::memory::Context;

/// A dispatch, a blit or the host.
pub(crate) struct Party {
    pub actor: Actor,
    /// The host call.
    pub site: Position,
}

pub(crate) enum Actor {
    Kernel {
        /// The module of that one kernel.
        module: Arc<Module>,
        /// Where its indirect command was encoded, if it is one.
        indirect: Option<Position>,
    },
    Blit,
    /// What reads indirect commands, and the range of those to execute.
    IndirectCommands,
    Host,
}

impl Party {
    /// Whether a finding would name the two alike.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.site == other.site && self.kernel() == other.kernel() && self.indirect() == other.indirect()
    }

    pub(super) fn kernel(&self) -> Option<&str> {
        match &self.actor {
            Actor::Kernel { module, .. } => Some(&module.kernels[0].name),
            _ => None,
        }
    }

    pub(super) fn indirect(&self) -> Option<&Position> {
        match &self.actor {
            Actor::Kernel { indirect, .. } => indirect.as_ref(),
            _ => None,
        }
    }

    pub(super) fn name(&self) -> String {
        match &self.actor {
            Actor::Kernel { module, .. } => format!("`{}`", module.kernels[0].name),
            Actor::Blit => "a blit".to_owned(),
            Actor::IndirectCommands => "`executeCommandsInBuffer`".to_owned(),
            Actor::Host => "the CPU".to_owned(),
        }
    }
}

/// One side of a hazard.
pub(super) struct Side<'a> {
    pub party: &'a Party,
    pub kind: AccessKind,
    /// The place in the kernel that did it.
    touch: Option<&'a Touch>,
    /// The other places whose accesses lie around the byte. Which of them touched it is not kept, as that would slow
    /// every dispatch.
    rivals: Vec<&'a Touch>,
}

impl<'a> Side<'a> {
    /// The side that touched `byte` in this way.
    pub fn new(party: &'a Party, footprint: &'a Footprint, kind: AccessKind, byte: u64) -> Self {
        let candidates = footprint.touches.iter().filter(|touch| touch.kind == kind && touch.span.contains(&byte));
        let is_in = |[plain, atomic]: [&ByteSet; 2], touch: &Touch| {
            [plain, atomic][usize::from(touch.is_atomic)].contains(byte)
        };
        let sets = match kind {
            AccessKind::Read => [&footprint.read, &footprint.atomic_read],
            AccessKind::Write => [&footprint.written, &footprint.atomic_written],
        };
        let mut candidates: Vec<_> = candidates.filter(|touch| is_in(sets, touch)).collect();
        // A span has holes but for its first and last bytes. Otherwise the narrowest is the likeliest.
        let is_certain = |touch: &Touch| byte == touch.span.start || byte + 1 == touch.span.end;
        candidates.sort_by_key(|touch| (touch.is_atomic, !is_certain(touch), touch.span.end - touch.span.start));
        let touch = candidates.first().copied();
        let line = |touch: &'a Touch| touch.stack.first().map(|position| (&position.file, position.line));
        let mut lines = Vec::from_iter(touch.map(line));
        candidates.retain(|&rival| {
            let is_new = touch.is_some_and(|touch| !is_certain(touch)) && !lines.contains(&line(rival));
            lines.push(line(rival));
            is_new
        });
        Self { party, kind, touch, rivals: candidates }
    }

    /// The kernel's name for the memory.
    pub fn argument(&self) -> Option<&str> {
        match (&self.party.actor, &self.touch?.target) {
            (Actor::Kernel { module, .. }, &Target::Argument(place)) => {
                module.kernels[0].arguments.get(place).map(|argument| argument.name.as_str())
            }
            _ => None,
        }
    }

    fn description(&self) -> String {
        let verb = if self.kind == AccessKind::Read { "read" } else { "written" };
        let manner = if self.touch.is_some_and(|touch| touch.is_atomic) { " atomically" } else { "" };
        format!("{verb}{manner} by {}", self.party.name())
    }
}

/// Whether the kernel glob lets a finding about these sides through.
pub(super) fn is_selected(device: &Context, sides: &[Side<'_>]) -> bool {
    let mut kernels = sides.iter().filter_map(|side| side.party.kernel()).peekable();
    kernels.peek().is_none() || kernels.any(|kernel| device.selects(kernel))
}

/// Adds a place for each side, a kernel's line first, and then the calls that led to them.
pub(super) fn locate(mut finding: Finding, sides: &[Side<'_>]) -> Finding {
    finding.kernel = sides.iter().find_map(|side| side.party.kernel()).map(str::to_owned);
    let mut sides: Vec<_> =
        sides.iter().map(|side| (side, side.touch.and_then(|touch| touch.stack.split_first()))).collect();
    sides.sort_by_key(|(_, stack)| stack.is_none());
    for (side, stack) in &sides {
        finding = finding.at(stack.map_or(&side.party.site, |(line, _)| line).clone(), side.description());
    }
    for (side, _) in &sides {
        let lines = side.rivals.iter().filter_map(|rival| rival.stack.first());
        finding =
            lines.fold(finding, |finding, line| finding.at(line.clone(), format!("or {} here", side.description())));
    }
    for (side, stack) in sides {
        let Some((_, calls)) = stack else { continue };
        finding = calls.iter().fold(finding, |finding, call| finding.at(call.clone(), "called from here"));
        let (site, name) = (side.party.site.clone(), side.party.name());
        finding = match side.party.indirect() {
            Some(encoded) => finding
                .at(encoded.clone(), format!("the indirect command of {name} is encoded here"))
                .at(site, format!("{name} is executed here")),
            None => finding.at(site, format!("{name} is dispatched here")),
        };
    }
    finding
}
