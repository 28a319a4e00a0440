//! A pipeline's clean dispatches, so that one which is sure to make the same accesses need not log them.
//!
//! Which thread touches which bytes, and between which barriers, follows from the grid, from where the arguments are bound,
//! and from the memory that addresses and branches depend on. Where all that repeats, so do the absence of races, of
//! unwritten variables and of divergence, and the footprints. docs/short-cuts.md has the argument.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use assay_codegen::{Sensitivity, Usages};
use assay_engine::{AccessKind, Binding, ByteSet, Dispatch, FaultKind, Footprint, Memory, Outcome, Target, ranges};
use assay_ir::{Program, Storage};
use rustc_hash::FxHashMap;

/// The most bytes of buffers that may decide a dispatch's accesses. They are compared at each repeat.
const MAX_INPUT_BYTES: u64 = 16 << 10;
/// About how much memory a pipeline spends on its dispatches. Past that it starts afresh.
const MAX_BYTES: usize = 2 << 20;
const BYTES_PER_TOUCH: usize = 256;

/// All that decides a dispatch's accesses, but for the contents of buffers.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(Vec<u64>);

/// What a clean dispatch did.
pub struct Repeat {
    /// Each has the place of the first argument that its memory was bound to.
    footprints: Vec<(usize, Footprint)>,
    /// The places of those arguments in whose memory a byte was both read and written.
    updated: Vec<usize>,
    /// What it read of the buffers that decide its accesses: the place of an argument, an offset and the bytes.
    inputs: Vec<(usize, u64, Vec<u8>)>,
}

/// The clean dispatches of one pipeline.
#[derive(Default)]
pub struct Repeats(Mutex<(FxHashMap<Key, Arc<Repeat>>, usize)>);

fn memory_at<'a>(dispatch: &Dispatch<'a>, place: usize) -> Option<&'a Memory> {
    if let Binding::Buffer { memory, .. } = dispatch.bindings[place] { Some(memory) } else { None }
}

fn first_place_of(dispatch: &Dispatch<'_>, id: u32) -> Option<usize> {
    (0..dispatch.bindings.len()).find(|&place| memory_at(dispatch, place).is_some_and(|memory| memory.id() == id))
}

fn bytes_of(memory: &Memory, bytes: Range<u64>) -> &[u8] {
    assert!(bytes.end <= memory.length() as u64, "the memory is as long as that of the dispatch that read these bytes");
    memory.claim(bytes.start as usize..bytes.end as usize, AccessKind::Read);
    // SAFETY: the bytes lie in the memory, which the dispatch has to itself, and no worker is running.
    unsafe { std::slice::from_raw_parts(memory.as_ptr().add(bytes.start as usize), (bytes.end - bytes.start) as usize) }
}

/// The places of the arguments that a kernel's addresses and branches depend on, unless they depend on anything else.
fn input_places<'p>(usages: &'p Usages, program: &'p Program) -> Option<impl Iterator<Item = usize> + Clone + 'p> {
    let slots = usages.input_slots()?.iter().map(|&slot| &program.slots[slot]);
    let is_fixed = slots.clone().all(|slot| !slot.is_threadgroup && !slot.is_private());
    is_fixed
        .then(|| slots.filter_map(|slot| if let Storage::Argument(place) = slot.storage { Some(place) } else { None }))
}

/// The buffers whose contents decide a dispatch's accesses, if it has a [`Key`].
pub fn input_buffers<'a>(usages: &Usages, program: &Program, dispatch: &Dispatch<'a>) -> Vec<&'a Memory> {
    input_places(usages, program).into_iter().flatten().filter_map(|place| memory_at(dispatch, place)).collect()
}

impl Key {
    /// `None` if the dispatch's accesses, or the order of its atomics, may differ from one run to the next.
    pub fn of(usages: &Usages, program: &Program, dispatch: &Dispatch<'_>) -> Option<Self> {
        let inputs = input_places(usages, program).filter(|_| usages.sensitivity == Sensitivity::None)?;
        let mut words = Vec::with_capacity(64);
        words.extend(dispatch.grid.threads.into_iter().chain(dispatch.grid.threads_per_threadgroup).map(u64::from));
        words.push(dispatch.check_alignment.into());
        for (place, binding) in dispatch.bindings.iter().enumerate() {
            match *binding {
                Binding::None => words.push(0),
                Binding::Threadgroup(length) => words.extend([1, length]),
                Binding::Bytes(bytes) => {
                    words.extend([2, bytes.len() as u64]);
                    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
                    words.extend(bytes.chunks(8).filter(|_| inputs.clone().any(|input| input == place)).map(word));
                }
                Binding::Buffer { memory, offset } => {
                    let name = if usages.looks_at_origins {
                        memory.id() as usize
                    } else {
                        first_place_of(dispatch, memory.id())?
                    };
                    let kind = 3 + u64::from(dispatch.textures.contains(&memory.id()));
                    words.extend([kind, name as u64, offset, memory.length() as u64]);
                }
            }
        }
        Some(Self(words))
    }
}

impl Repeat {
    fn new(usages: &Usages, program: &Program, dispatch: &Dispatch<'_>, outcome: &Outcome) -> Option<Self> {
        let (mut footprints, mut updated, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        for footprint in &outcome.footprints {
            let (place, mut written) = (first_place_of(dispatch, footprint.memory)?, footprint.written.clone());
            written.add(&footprint.atomic_written);
            let is_read = |bytes: &ByteSet| !bytes.intersection(&written).is_empty();
            let is_updated =
                !footprint.atomic_written.is_empty() || is_read(&footprint.read) || is_read(&footprint.atomic_read);
            updated.extend(is_updated.then_some(place));
            if footprint.touches.iter().any(|touch| !matches!(touch.target, Target::Argument(_))) {
                return None;
            }
            for input in input_places(usages, program)? {
                let reads = footprint.touches.iter().filter(|it| it.target == Target::Argument(input));
                let Some(span) = reads.map(|touch| touch.span.clone()).reduce(|one, other| ranges::hull(&one, &other))
                else {
                    continue;
                };
                if span.end - span.start > MAX_INPUT_BYTES || is_read(&span.clone().into()) {
                    return None;
                }
                inputs.push((input, span.start, bytes_of(memory_at(dispatch, input)?, span).to_vec()));
            }
            footprints.push((place, footprint.clone()));
        }
        Some(Self { footprints, updated, inputs })
    }

    fn size(&self) -> usize {
        let of_footprint = |Footprint { read, written, atomic_read, atomic_written, touches, .. }: &Footprint| {
            let sets = [read, written, atomic_read, atomic_written].map(ByteSet::size_in_memory);
            sets.into_iter().sum::<usize>() + touches.len() * BYTES_PER_TOUCH
        };
        let inputs = self.inputs.iter().map(|(.., bytes)| bytes.len());
        self.footprints.iter().map(|(_, footprint)| of_footprint(footprint)).chain(inputs).sum()
    }

    /// Whether a dispatch with its key finds the same inputs, and nothing unwritten where it reads.
    fn holds_for(&self, dispatch: &Dispatch<'_>) -> bool {
        let is_same = |(place, start, bytes): &(usize, u64, Vec<u8>)| {
            memory_at(dispatch, *place)
                .is_some_and(|memory| bytes_of(memory, *start..start + bytes.len() as u64) == bytes)
        };
        let is_written = |(place, footprint): &(usize, Footprint)| {
            memory_at(dispatch, *place).map(Memory::unwritten).is_some_and(|unwritten| {
                let read = [&footprint.read, &footprint.atomic_read, &footprint.atomic_written];
                unwritten.is_empty() || read.iter().all(|bytes| bytes.intersection(&unwritten).is_empty())
            })
        };
        self.inputs.iter().all(is_same) && self.footprints.iter().all(is_written)
    }

    /// The ids of the memories of which a second run would read what the first has written.
    pub fn updated(&self, dispatch: &Dispatch<'_>) -> Vec<u32> {
        self.updated.iter().filter_map(|&place| memory_at(dispatch, place)).map(Memory::id).collect()
    }

    /// What a dispatch that repeats it touches.
    pub fn footprints(&self, dispatch: &Dispatch<'_>) -> Vec<Footprint> {
        let rebound = |(place, footprint): &(usize, Footprint)| {
            Some(Footprint { memory: memory_at(dispatch, *place)?.id(), ..footprint.clone() })
        };
        let mut footprints: Vec<_> = self.footprints.iter().filter_map(rebound).collect();
        footprints.sort_by_key(|footprint| footprint.memory);
        footprints
    }
}

impl Repeats {
    /// The clean dispatch that this one repeats.
    pub fn get(&self, key: &Key, dispatch: &Dispatch<'_>) -> Option<Arc<Repeat>> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner).0.get(key).cloned();
        known.filter(|repeat| repeat.holds_for(dispatch))
    }

    /// Keeps a dispatch whose usual run has noticed nothing, unless it has a fault that execution alone would not find.
    pub fn add(&self, key: Key, usages: &Usages, program: &Program, dispatch: &Dispatch<'_>, outcome: &Outcome) {
        let is_clean = outcome.returned_early.is_none()
            && outcome.faults.iter().all(|fault| matches!(fault.kind, FaultKind::MisalignedVector(_)));
        let Some(repeat) = is_clean.then(|| Repeat::new(usages, program, dispatch, outcome)).flatten() else { return };
        let (size, (known, total)) =
            (repeat.size() + size_of_val(&key.0[..]), &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if *total + size > MAX_BYTES {
            (*known, *total) = <_>::default();
        }
        if size <= MAX_BYTES {
            known.insert(key, repeat.into());
            *total += size;
        }
    }
}
