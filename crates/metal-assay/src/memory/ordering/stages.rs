//! The order that Metal 4's barriers and fences give to the work of a queue, where nothing else gives any.
//!
//! An encoder runs in parts, each with commands of one stage and no barrier among them. A part has a number of its own,
//! as a whole encoder of the earlier API has, so the same clocks serve both.

use super::Clock;
use crate::Fence;

/// The counterpart of `MTLStages`, as far as compute work has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stages {
    /// Only stages that no compute encoder has.
    None,
    /// Dispatches, indirect ones too.
    Dispatch,
    /// Copies and fills.
    Blit,
    /// Both.
    All,
}

impl Stages {
    fn indices(self) -> std::ops::Range<usize> {
        match self {
            Self::None => 0..0,
            Self::Dispatch => 0..1,
            Self::Blit => 1..2,
            Self::All => 0..2,
        }
    }
}

/// The counterpart of `MTL4VisibilityOptions`: which caches a barrier flushes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metal4VisibilityOptions {
    /// None, so later work waits, but may not see what earlier work wrote.
    None,
    /// Later work sees those writes through the same resource.
    #[default]
    Device,
    /// It also sees them through another resource in the same memory.
    ResourceAlias,
}

/// The work on the two sides of a barrier.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    /// This encoder's so far, and the rest of it.
    Encoder,
    /// That of earlier encoders, and the rest of this one.
    FromQueue,
    /// All of the queue's so far, and that of later encoders.
    ToQueue,
}

pub(crate) enum Synchronization {
    /// The start of an encoder.
    Begin,
    Barrier {
        reach: Reach,
        after: Stages,
        before: Stages,
        visibility: Metal4VisibilityOptions,
    },
    UpdateFence(Fence, Stages),
    WaitForFence(Fence, Stages),
}

/// The work that precedes some point. Each clock holds the next.
#[derive(Clone, Default)]
pub(crate) struct Predecessors {
    pub finished: Clock,
    /// Those whose writes can be seen.
    pub visible: Clock,
    /// Those whose writes can be seen through aliases too.
    pub visible_to_aliases: Clock,
}

impl Predecessors {
    fn follow(&mut self, earlier: &Self, visibility: Metal4VisibilityOptions) {
        let flushed = |least, otherwise| if visibility >= least { &earlier.finished } else { otherwise };
        self.finished.join(&earlier.finished);
        self.visible.join(flushed(Metal4VisibilityOptions::Device, &earlier.visible));
        self.visible_to_aliases.join(flushed(Metal4VisibilityOptions::ResourceAlias, &earlier.visible_to_aliases));
    }

    fn follow_fully(&mut self, earlier: &Clock) {
        for clock in [&mut self.finished, &mut self.visible, &mut self.visible_to_aliases] {
            clock.join(earlier);
        }
    }
}

/// For each stage, where a queue stands.
#[derive(Default)]
pub(crate) struct StageOrder {
    /// The work of earlier encoders, and of this one, each with all that precedes it.
    earlier: [Predecessors; 2],
    own: [Predecessors; 2],
    /// What the rest of this encoder follows, and what later encoders do.
    awaited: [Predecessors; 2],
    produced: [Predecessors; 2],
    /// The number of this encoder's first part.
    pub first_part: u64,
}

impl StageOrder {
    /// Applies a call that comes before the part with this number.
    pub fn synchronize(&mut self, call: &Synchronization, queue: u64, part: u64) {
        let Self { earlier, own, awaited, produced, first_part } = self;
        match call {
            Synchronization::Begin => {
                for (earlier, own) in earlier.iter_mut().zip(std::mem::take(own)) {
                    earlier.follow(&own, Metal4VisibilityOptions::None);
                }
                awaited.clone_from(produced);
                *first_part = part;
            }
            &Synchronization::Barrier { reach, after, before, visibility } => {
                let (sources, targets) = match reach {
                    Reach::Encoder => ([Some(&*own), None], awaited),
                    Reach::FromQueue => ([Some(&*earlier), None], awaited),
                    Reach::ToQueue => ([Some(&*earlier), Some(&*own)], produced),
                };
                for source in sources.into_iter().flatten().flat_map(|stages| &stages[after.indices()]) {
                    targets[before.indices()].iter_mut().for_each(|target| target.follow(source, visibility));
                }
            }
            Synchronization::UpdateFence(fence, after) => {
                let mut updates = fence.0.updated_in_queue.lock();
                let updated = updates.entry(queue).or_default();
                own[after.indices()].iter().for_each(|work| updated.join(&work.finished));
            }
            Synchronization::WaitForFence(fence, before) => {
                if let Some(updated) = fence.0.updated_in_queue.lock().get(&queue) {
                    awaited[before.indices()].iter_mut().for_each(|target| target.follow_fully(updated));
                }
            }
        }
    }

    /// Notes a part of one stage, which follows `settled` in any case, and gives all that it follows.
    pub fn add_part(&mut self, stage: Stages, part: u64, settled: &Clock) -> Predecessors {
        let mut before = Predecessors::default();
        before.follow_fully(settled);
        for index in stage.indices() {
            before.follow(&self.awaited[index], Metal4VisibilityOptions::None);
            self.own[index].follow(&before, Metal4VisibilityOptions::None);
            self.own[index].finished.join(&Clock::of(part));
        }
        before
    }
}
