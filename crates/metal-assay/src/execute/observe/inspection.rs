//! A recorded threadgroup in the user's names: its lines, and its variables and memory at any moment.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use assay_cpu::{Memory, Moment, Recording, StepKind};
use assay_engine::{Access, AccessKind, Address, SIMD_WIDTH, Target, Thread, Variable};
use assay_module::{ArgumentKind, DataType, Layout};
use assay_report::Position;

use super::values::{self, MAX_ELEMENTS, UNSET};
use super::{Replay, Stop};

/// Something that has a value: a variable, a buffer, or a part of one.
#[derive(Clone)]
pub struct Object {
    /// As an expression of the source.
    pub name: String,
    /// Its type.
    pub data_type: DataType,
    pub(super) origin: u32,
    pub(super) offset: i64,
    /// The step of its declaration. Earlier writes were to an earlier variable in its place.
    since: usize,
}

impl Object {
    /// How many components, elements or members it has.
    pub fn part_count(&self) -> u64 {
        values::part_count(&self.data_type)
    }

    /// Some of those.
    pub fn parts(&self, wanted: Range<u64>) -> Vec<Self> {
        let part = |(name, offset, data_type): (String, u64, _)| Self {
            name: self.name.clone() + &name,
            data_type,
            offset: self.offset.wrapping_add_unsigned(offset),
            ..*self
        };
        values::parts(&self.data_type, wanted).into_iter().map(part).collect()
    }

    pub(super) fn bytes(&self) -> Range<i64> {
        self.offset..self.offset.saturating_add_unsigned(self.data_type.size)
    }

    /// The smallest part that holds all of these bytes, or itself.
    pub(super) fn holder_of(self, bytes: &Range<i64>) -> Self {
        let first = match &self.data_type.layout {
            Layout::Array(element, _) => Some(bytes.start.abs_diff(self.offset) / element.size.max(1)),
            _ => None,
        };
        let mut parts = self.parts(first.map_or(0..u64::MAX, |first| first..first + 1)).into_iter();
        match parts.find(|part| part.offset <= bytes.start && bytes.end <= part.bytes().end) {
            Some(part) => part.holder_of(bytes),
            None => self,
        }
    }
}

/// Some lanes of a SIMD-group come to a line.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    /// The index of its step.
    pub step: usize,
    /// `simdgroup_index_in_threadgroup`.
    pub simdgroup: u32,
    /// The active lanes.
    pub mask: u32,
    /// The line, then the calls that led there.
    pub stack: &'a [Position],
    /// Whether this is where they start it, and not something that they do there.
    pub is_start: bool,
}

/// One threadgroup of a dispatch, from its start to its end.
pub struct Inspection {
    /// The dispatch.
    pub replay: Arc<Replay>,
    /// `threadgroup_position_in_grid`.
    pub threadgroup: [u32; 3],
    pub(super) recording: Recording,
    /// By SIMD-group: the steps that declare each variable, and those that declare one in each allocation.
    by_variable: HashMap<(u32, usize), Vec<usize>>,
    by_origin: HashMap<(u32, u32), Vec<usize>>,
}

impl Inspection {
    pub(super) fn new(replay: Arc<Replay>, threadgroup: [u32; 3], recording: Recording) -> Self {
        let (mut by_variable, mut by_origin) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, step) in recording.steps.iter().enumerate() {
            if let StepKind::Declare(variable, place) = &step.kind {
                let origin = place[0].of(step.mask.trailing_zeros() as usize % SIMD_WIDTH) as u32;
                by_variable.entry((step.simdgroup, *variable)).or_default().push(index);
                by_origin.entry((step.simdgroup, origin)).or_default().push(index);
            }
        }
        Self { replay, threadgroup, recording, by_variable, by_origin }
    }

    /// Whether the threadgroup went on after its last step here.
    pub fn is_truncated(&self) -> bool {
        self.recording.is_truncated
    }

    /// How many steps it has.
    pub fn steps(&self) -> usize {
        self.recording.steps.len()
    }

    /// Where a step is, and whose.
    pub fn visit(&self, step: usize) -> Option<Visit<'_>> {
        let own = self.recording.steps.get(step)?;
        let (stack, is_start) = (self.recording.stack(own), matches!(own.kind, StepKind::Line));
        Some(Visit { step, simdgroup: own.simdgroup, mask: own.mask, stack, is_start })
    }

    /// The thread of a moment.
    pub fn thread(&self, at: Moment) -> Thread {
        self.replay.grid().thread_in(self.threadgroup, at.simdgroup, at.lane)
    }

    /// The `simdgroup_index_in_threadgroup` and the `thread_index_in_simdgroup` of one of its threads.
    pub fn simdgroup_and_lane(&self, thread: &Thread) -> (u32, usize) {
        simdgroup_and_lane(&self.replay, thread)
    }

    /// The moment of a fault in this threadgroup. If its step does not show it, that is its thread's first at its place.
    pub fn moment_of(&self, stop: &Stop) -> Option<Moment> {
        let (simdgroup, lane) = simdgroup_and_lane(&self.replay, &stop.thread);
        let own = || {
            self.recording
                .steps
                .iter()
                .enumerate()
                .filter(|(_, it)| it.simdgroup == simdgroup && it.mask >> lane & 1 == 1)
        };
        let is_faulty = |kind: &StepKind| match kind {
            StepKind::Access(access) => access.parts.iter().any(|part| part.valid >> lane & 1 == 0),
            other => matches!(other, StepKind::Fault),
        };
        let line = |stack: &[Position]| stack.first().map(|at| (at.line, at.file.clone()));
        let at_place =
            || own().filter(|(_, it)| self.recording.stack(it) == stop.stack && !matches!(it.kind, StepKind::Enter(_)));
        let found = (at_place().find(|(_, it)| is_faulty(&it.kind)).or_else(|| at_place().next()))
            .or_else(|| own().find(|(_, it)| line(self.recording.stack(it)) == line(&stop.stack)));
        found.map(|(step, _)| Moment { step, simdgroup, lane })
    }

    /// The name of the function that a position is in.
    pub fn function(&self, position: &Position) -> Option<&str> {
        let around = self.recording.debug_info().functions.iter().filter(|(_, lines)| lines.contains(position));
        around.min_by_key(|(_, lines)| lines.last - lines.start.line).map(|(name, _)| &**name)
    }

    /// The variable that a step declares, as a lane has it. A reference is still a pointer.
    pub(super) fn declared(&self, step: usize, lane: usize) -> Option<(&Variable, Object)> {
        let own = &self.recording.steps[step];
        let (StepKind::Declare(number, place), 1) = (&own.kind, own.mask >> lane & 1) else { return None };
        let variable = &self.recording.debug_info().variables[*number];
        let (name, data_type, since) =
            (variable.name.clone(), variable.data_type.clone(), if variable.is_given { 0 } else { step });
        Some((
            variable,
            Object { name, data_type, origin: place[0].of(lane) as u32, offset: place[1].of(lane) as i64, since },
        ))
    }

    /// Some declarations before a moment, the latest first, with the calls that led to each.
    fn before<'a>(
        &'a self,
        steps: Option<&'a Vec<usize>>,
        at: Moment,
    ) -> impl Iterator<Item = (usize, &'a [Position])> {
        let steps = steps.map_or(&[][..], |steps| &steps[..steps.partition_point(|&step| step < at.step)]);
        let own = steps.iter().rev().filter(move |&&step| self.recording.steps[step].mask >> at.lane & 1 == 1);
        own.map(|&step| (step, &self.recording.stack(&self.recording.steps[step])[1..]))
    }

    /// The variables that are in scope at a place, in the order of their declarations.
    pub fn variables(&self, at: Moment, stack: &[Position]) -> Vec<Object> {
        let Some((position, calls)) = stack.split_first() else { return Vec::new() };
        let in_scope =
            self.recording.debug_info().variables.iter().enumerate().filter(|(_, it)| it.scope.contains(position));
        let latest =
            |(number, _)| self.before(self.by_variable.get(&(at.simdgroup, number)), at).find(|it| it.1 == calls);
        let mut steps = Vec::from_iter(in_scope.filter_map(latest).map(|(step, _)| step));
        steps.sort_unstable();
        let mut found = Vec::<Object>::new();
        for (variable, object) in steps.into_iter().filter_map(|step| self.declared(step, at.lane)) {
            found.retain(|outer| outer.name != object.name);
            let target = self.pointee(at, &object, 0).filter(|_| variable.is_reference);
            found.push(Object { name: object.name.clone(), ..target.unwrap_or(object) });
        }
        found
    }

    /// The variable that holds a private byte. A function's result may share its bytes with the caller's variable.
    pub(super) fn owner(&self, at: Moment, origin: u32, offset: i64) -> Option<Object> {
        let stack = self.recording.steps.get(at.step).map_or(&[][..], |step| self.recording.stack(step));
        let latest = self.before(self.by_origin.get(&(at.simdgroup, origin)), at).take(MAX_ELEMENTS);
        let holders = latest.filter_map(|(step, calls)| Some((self.declared(step, at.lane)?.1, calls)));
        holders
            .filter(|(object, _)| object.bytes().contains(&offset))
            .min_by_key(|(_, calls)| !stack.ends_with(calls))
            .map(|it| it.0)
    }

    /// The buffers and the constants, or else the threadgroup's memory.
    pub fn memories(&self, of_threadgroup: bool) -> Vec<Object> {
        let run = self.replay.run();
        let object = |memory: &Memory| {
            let (name, data_type, is_threadgroup) = match &memory.target {
                &Target::Argument(place) => {
                    let argument = &run.launch.kernel().arguments[place];
                    let count = memory.length.saturating_sub(memory.start) / argument.data_type.size.max(1);
                    let data_type = match argument.kind {
                        ArgumentKind::Buffer { reference: true, .. } => argument.data_type.clone(),
                        ArgumentKind::Buffer { .. } | ArgumentKind::Threadgroup { .. } => {
                            argument.data_type.clone().array(count.try_into().unwrap_or(u32::MAX))
                        }
                        _ => return None,
                    };
                    (&argument.name, data_type, matches!(argument.kind, ArgumentKind::Threadgroup { .. }))
                }
                Target::Variable { name, address_space, .. } if !name.is_empty() => (
                    name,
                    self.recording.debug_info().globals.get(&memory.origin)?.clone(),
                    *address_space == "threadgroup",
                ),
                _ => return None,
            };
            let object =
                Object { name: name.clone(), data_type, origin: memory.origin, offset: memory.start as i64, since: 0 };
            (is_threadgroup == of_threadgroup).then_some(object)
        };
        self.recording.memories.iter().filter_map(object).collect()
    }

    /// An object's bytes. The writes of other threadgroups are not among them.
    pub(super) fn read(&self, at: Moment, object: &Object) -> Vec<Option<u8>> {
        let first = self.replay.contents.get(&object.origin).map(|bytes| &**bytes).or_else(|| {
            match self.recording.memory(object.origin, object.offset)? {
                &Memory { target: Target::Argument(place), .. } => self.replay.bytes_of(place),
                other => other.constant.as_deref(),
            }
        });
        let writes =
            self.recording.last_writes(at, object.origin, object.bytes(), object.since).into_iter().zip(object.bytes());
        writes
            .map(|(write, offset)| {
                write.map(|it| it.byte).or_else(|| first?.get(usize::try_from(offset).ok()?).copied())
            })
            .collect()
    }

    /// The same, if all of them are known.
    pub fn bytes(&self, at: Moment, object: &Object) -> Option<Vec<u8>> {
        self.read(at, object).into_iter().collect()
    }

    /// The element at an index from where a pointer points.
    pub fn pointee(&self, at: Moment, pointer: &Object, index: i64) -> Option<Object> {
        let Layout::Pointer(Some(target)) = &pointer.data_type.layout else { return None };
        let Address { id, offset } = Address::decode(values::bits(&self.read(at, pointer))?);
        let offset = offset.wrapping_add(index.wrapping_mul(target.data_type.size as i64));
        let since = self.owner(at, id, offset).map_or(0, |owner| owner.since);
        Some(Object {
            name: format!("{}[{index}]", pointer.name),
            data_type: target.data_type.clone(),
            origin: id,
            offset,
            since,
        })
    }

    /// An object's value. That of a `simdgroup_matrix` has a line for each row.
    pub fn describe(&self, at: Moment, object: &Object) -> String {
        if let Some(element) = values::matrix_element(&object.data_type) {
            return values::matrix(element, |lane| self.read(Moment { lane, ..at }, object));
        }
        let list = |spell: &dyn Fn(&Object) -> String| {
            let more = (object.part_count() > MAX_ELEMENTS as u64).then(|| "…".to_owned());
            Vec::from_iter(object.parts(0..MAX_ELEMENTS as u64).iter().map(spell).chain(more)).join(", ")
        };
        let brief = |part: &Object| {
            values::matrix_element(&part.data_type).map_or_else(|| self.describe(at, part), |_| "8x8".into())
        };
        let bits = || values::bits(&self.read(at, object));
        match object.data_type.layout {
            Layout::Scalar(scalar) => bits().map_or(UNSET.into(), |bits| values::scalar(scalar, bits)),
            Layout::Vector(..) => format!("({})", list(&brief)),
            Layout::Array(..) => format!("[{}]", list(&brief)),
            Layout::Struct(_) => {
                format!("{{ {} }}", list(&|part| format!("{} = {}", &part.name[object.name.len() + 1..], brief(part))))
            }
            Layout::Pointer(_) => {
                bits().map_or(UNSET.into(), |bits| self.describe_pointer(at, object, Address::decode(bits)))
            }
            Layout::Opaque => format!("a `{}`", object.data_type.name),
        }
    }

    fn describe_pointer(&self, at: Moment, pointer: &Object, address @ Address { id, offset }: Address) -> String {
        let size = if let Layout::Pointer(Some(target)) = &pointer.data_type.layout {
            target.data_type.size.max(1)
        } else {
            1
        };
        let name = match self.recording.memory(id, offset) {
            Some(memory) if memory.is_private => {
                self.owner(at, id, offset).map(|it| it.holder_of(&(offset..offset + size as i64)).name)
            }
            Some(Memory { target, length, .. }) => {
                let access = Access {
                    kind: AccessKind::Read,
                    target: target.clone(),
                    offset,
                    size,
                    alignment: 1,
                    length: *length,
                };
                Some(super::accesses::name(self, &self.replay.run(), id, &access).0)
            }
            None => None,
        };
        match name {
            Some(name) => format!("&{name}"),
            None if id == 0 => "nullptr".into(),
            None => format!("{:#x}", address.encode()),
        }
    }
}

/// `simdgroup_index_in_threadgroup` and `thread_index_in_simdgroup`.
pub(super) fn simdgroup_and_lane(replay: &Replay, thread: &Thread) -> (u32, usize) {
    let ([x, y, z], [width, height, _]) =
        (thread.position_in_threadgroup, replay.grid().threadgroup_size(thread.threadgroup));
    let index = (z * height + y) * width + x;
    (index / SIMD_WIDTH as u32, index as usize % SIMD_WIDTH)
}
