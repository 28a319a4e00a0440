//! A dispatch with the contents that its memory had, so that it can be run again at any time.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, Weak};

use assay_engine::{Aliases, Binding, BuildError, Dispatch, Fault, Grid, Memory, Outcome, Thread};
use assay_module::{Argument, ArgumentKind};
use assay_report::{Finding, Position};

use super::Inspection;
use crate::execute::arguments::BufferArgument;
use crate::execute::bind::{Bound, Value};
use crate::execute::grid::Shape;
use crate::execute::{Launch, Run};
use crate::memory::MemoryAccess;
use crate::memory::resource::Allocation;
use crate::{Error, Result};

/// The latest copy of each memory, by its id. Weights, which no dispatch changes, are copied once.
#[derive(Default)]
pub(super) struct Copies(HashMap<u32, Weak<[u8]>>);

/// A [`Value`] that borrows nothing.
enum Kept {
    Unused,
    Buffer(Arc<Allocation>, usize),
    Bytes(Vec<u8>),
    Threadgroup(usize),
    Handles(Vec<u64>),
}

/// Where a debugger stops for a finding.
pub struct Stop {
    /// What is wrong.
    pub finding: Finding,
    /// The thread that the finding names.
    pub thread: Thread,
    /// Where that thread is, then the calls that led there.
    pub stack: Vec<Position>,
}

impl Stop {
    pub(in crate::execute) fn at(run: &Run<'_>, fault: &Fault, finding: &Finding) -> Option<Self> {
        let device = run.launch.device();
        (device.options().keeps_dispatches && !device.matches_suppression(finding)).then(|| Self {
            finding: finding.clone(),
            thread: fault.thread,
            stack: fault.stack.clone(),
        })
    }
}

/// A dispatch that has been kept.
pub struct Replay {
    /// Its place among the report's dispatches.
    pub number: usize,
    /// One for each fault of its kernel.
    pub stops: Vec<Stop>,
    launch: Launch,
    shape: Shape,
    values: Vec<Kept>,
    resident: BTreeMap<u32, Arc<Allocation>>,
    /// What each memory held before it. Empty if it has yet to run, so that the memory itself serves.
    pub(super) contents: BTreeMap<u32, Arc<[u8]>>,
    /// The digest of each memory that it may have written, as it left that.
    pub(super) outputs: BTreeMap<u32, u64>,
}

pub(super) fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

impl Replay {
    /// For a dispatch that is about to run.
    pub(super) fn of(run: &Run<'_>) -> Self {
        let Run { launch, shape, bound } = run;
        let buffer =
            |allocation: &Allocation, offset| Some(Kept::Buffer(bound.resident.get(&allocation.id())?.clone(), offset));
        // A variable that nothing uses may still be loaded from an argument.
        let unused = |argument: &Argument| {
            let ArgumentKind::Buffer { index, .. } = argument.kind else { return None };
            match &launch.arguments.buffers.get(&(index as usize))?.value {
                BufferArgument::Buffer { allocation, offset } => buffer(allocation, *offset),
                BufferArgument::Bytes(bytes, _) => Some(Kept::Bytes(bytes.to_vec())),
            }
        };
        let keep = |(argument, value): (&Argument, &Value<'_>)| match *value {
            Value::Unused => unused(argument).unwrap_or(Kept::Unused),
            Value::Buffer { allocation, offset } => buffer(allocation, offset).unwrap_or(Kept::Unused),
            Value::Bytes(bytes) => Kept::Bytes(bytes.into()),
            Value::Threadgroup(length) => Kept::Threadgroup(length),
            Value::Handles(ref handles) => Kept::Handles(handles.clone()),
            Value::Absent => Kept::Bytes(Vec::new()),
        };
        Self {
            number: 0,
            stops: Vec::new(),
            launch: Launch { pipeline: launch.pipeline.unretained(), residency: Arc::default(), ..(*launch).clone() },
            shape: *shape,
            values: launch.kernel().arguments.iter().zip(&bound.values).map(keep).collect(),
            resident: bound.resident.clone(),
            contents: BTreeMap::new(),
            outputs: BTreeMap::new(),
        }
    }

    /// The same, for later too. Also gives the bytes of the copies that are new.
    pub(super) fn with_contents(
        run: &Run<'_>,
        copies: &mut Copies,
        access: &MemoryAccess<'_>,
    ) -> Result<(Self, usize)> {
        if !Aliases::of(&run.dispatch(&run.lists())).is_empty() {
            let feature = "running a dispatch again whose buffers share bytes".into();
            return Err(Error::Unsupported { feature, position: Some(run.launch.site.clone()) });
        }
        let (mut replay, mut added) = (Self::of(run), 0);
        copies.0.retain(|_, copy| copy.strong_count() > 0);
        for (&id, allocation) in &run.bound.resident {
            let bytes = allocation.bytes(0..allocation.length(), access);
            let copy = copies.0.get(&id).and_then(Weak::upgrade).filter(|copy| **copy == *bytes).unwrap_or_else(|| {
                added += bytes.len();
                bytes.into()
            });
            copies.0.insert(id, Arc::downgrade(&copy));
            replay.contents.insert(id, copy);
        }
        Ok((replay, added))
    }

    pub(super) fn finished(
        self,
        number: usize,
        outcome: &Outcome,
        stops: Vec<Stop>,
        access: &MemoryAccess<'_>,
    ) -> Self {
        // Without the check for hazards there are no footprints.
        let is_written = |id: u32| {
            let mut own = outcome.footprints.iter().filter(|footprint| footprint.memory == id);
            outcome.footprints.is_empty() || own.any(|it| !it.written.is_empty() || !it.atomic_written.is_empty())
        };
        let written = self.resident.iter().filter(|&(&id, _)| is_written(id));
        let outputs =
            written.map(|(&id, allocation)| (id, digest(allocation.bytes(0..allocation.length(), access)))).collect();
        Self { number, stops, outputs, ..self }
    }

    /// The user's name for its kernel.
    pub fn kernel(&self) -> String {
        self.launch.device().0.filters.name_of(&self.launch.kernel().name)
    }

    /// Its threads.
    pub fn grid(&self) -> Grid {
        self.shape.grid()
    }

    pub(super) fn run(&self) -> Run<'_> {
        let values = self.values.iter().map(|kept| match kept {
            Kept::Unused => Value::Unused,
            Kept::Buffer(allocation, offset) => Value::Buffer { allocation, offset: *offset },
            Kept::Bytes(bytes) => Value::Bytes(bytes),
            Kept::Threadgroup(length) => Value::Threadgroup(*length),
            Kept::Handles(handles) => Value::Handles(handles.clone()),
        });
        let bound = Bound { values: values.collect(), resident: self.resident.clone() };
        Run { launch: &self.launch, shape: self.shape, bound }
    }

    /// The data of `setBytes`, if the argument at this place has that.
    pub(super) fn bytes_of(&self, place: usize) -> Option<&[u8]> {
        if let Kept::Bytes(bytes) = &self.values[place] { Some(bytes) } else { None }
    }

    /// Makes memory with the contents from before it.
    pub fn prepare(self: &Arc<Self>) -> Result<Rerun> {
        let stand_in =
            |(id, bytes): (&u32, &Arc<[u8]>)| Some((*id, Arc::new(self.resident[id].memory.stand_in(bytes)?)));
        let memories = self.contents.iter().map(stand_in).collect::<Option<_>>();
        let memories =
            memories.ok_or_else(|| Error::Usage("this machine has no room to run the dispatch again".into()))?;
        Ok(Rerun { replay: self.clone(), memories })
    }
}

/// A dispatch that is ready to run again. Each run leaves its memory as it was.
pub struct Rerun {
    replay: Arc<Replay>,
    memories: BTreeMap<u32, Arc<Memory>>,
}

impl Rerun {
    fn with_dispatch<T>(&self, work: impl FnOnce(&Dispatch<'_>) -> Result<T, BuildError>) -> Result<T> {
        let run = self.replay.run();
        let mut lists = run.lists();
        for binding in &mut lists.bindings {
            if let Binding::Buffer { memory, .. } = binding {
                *memory = self.memories.get(&memory.id()).map_or(*memory, |copy| &**copy);
            }
        }
        for memory in &mut lists.resident {
            *memory = self.memories.get(&memory.id()).unwrap_or(memory).clone();
        }
        work(&run.dispatch(&lists)).map_err(|error| Error::from_engine(error, run.launch.kernel()))
    }

    /// Records a threadgroup, or one of its SIMD-groups. It takes itself mutably, as the run writes its memory.
    pub fn inspect(&mut self, threadgroup: [u32; 3], simdgroup: Option<u32>) -> Result<Inspection> {
        let code = self.replay.launch.pipeline.for_recordings()?;
        let recording = self.with_dispatch(|dispatch| code.record(dispatch, threadgroup, simdgroup))?;
        Ok(Inspection::new(self.replay.clone(), threadgroup, recording))
    }

    pub(super) fn last_writer(&mut self, memory: u32, bytes: &Range<u64>) -> Result<Option<[u32; 3]>> {
        let code = self.replay.launch.pipeline.for_profiles()?;
        self.with_dispatch(|dispatch| code.last_writer(dispatch, memory, bytes))
    }
}
