//! A buffer's copy on the GPU. Bytes move only when the side that has the older ones needs them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use assay_engine::{AccessKind, ByteSet, Memory};

use crate::changes::Digests;
use crate::driver::{Block, Result, Stream};

/// With more runs of bytes than this, one long copy is quicker than a copy of each.
const MAX_RUNS: usize = 16;

pub struct Replica {
    stream: Arc<Stream>,
    /// Rounded up to whole pages, as the sweep copies those.
    data: Block,
    /// Equal to the data between dispatches, so that one with a suspicion can be undone.
    mirror: Option<Block>,
    /// A byte for each of the data's, which is not 0 for those in the set.
    taints: Option<(Block, ByteSet)>,
    newer_on_host: ByteSet,
    newer_on_gpu: ByteSet,
    /// They tell what the host has changed through a pointer, of which `newer_on_host` knows nothing.
    digests: Digests,
}

/// What dispatches need of a buffer beside its data.
#[derive(Clone, Copy, Default)]
pub struct Wants {
    pub mirror: bool,
    pub taints: bool,
}

/// Where the parts of a replica are. Any that it lacks are at 0.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub data: u64,
    pub mirror: u64,
    pub taints: u64,
}

/// Works on the replica of a memory, which is made if need be.
pub fn with_replica<T>(
    stream: &Arc<Stream>,
    memory: &Memory,
    work: impl FnOnce(&mut Replica) -> Result<T>,
) -> Result<T> {
    let mut slot = memory.replica();
    let replica = match &mut *slot {
        Some(replica) => replica,
        empty => empty.insert(Box::new(Replica::new(stream, memory)?)),
    };
    work((&mut **replica as &mut dyn Any).downcast_mut().expect("a memory belongs to one engine"))
}

impl Replica {
    fn new(stream: &Arc<Stream>, memory: &Memory) -> Result<Self> {
        let length = memory.length() as u64;
        let data = Block::new(stream.gpu, length.next_multiple_of(ByteSet::PAGE))?;
        stream.fill(data.address, 0, data.length)?;
        let newer_on_host = if memory.is_pristine() { ByteSet::default() } else { (0..length).into() };
        Ok(Self {
            stream: stream.clone(),
            data,
            mirror: None,
            taints: None,
            newer_on_host,
            newer_on_gpu: <_>::default(),
            digests: <_>::default(),
        })
    }

    /// Brings it up to date for the dispatches of one queue.
    pub fn prepare(&mut self, memory: &Memory, wants: Wants) -> Result<Addresses> {
        if memory.take_unclaimed_changes() { self.upload_changes(memory) } else { self.upload(memory) }?;
        if wants.mirror && self.mirror.is_none() {
            let mirror = Block::new(self.stream.gpu, self.data.length)?;
            self.stream.copy(mirror.address, self.data.address, mirror.length)?;
            self.mirror = Some(mirror);
        }
        if wants.taints {
            self.update_taints(&memory.unwritten())?;
        }
        let mirror = self.mirror.as_ref().map_or(0, |mirror| mirror.address);
        Ok(Addresses {
            data: self.data.address,
            mirror,
            taints: self.taints.as_ref().map_or(0, |(block, _)| block.address),
        })
    }

    fn upload(&mut self, memory: &Memory) -> Result<()> {
        let mut bytes = std::mem::take(&mut self.newer_on_host);
        if let Some(hull) = bytes.hull().filter(|_| bytes.ranges().nth(MAX_RUNS).is_some()) {
            self.download(memory, hull.clone())?;
            bytes = hull.into();
        }
        self.digests.forget(&bytes);
        for Range { start, end } in bytes.ranges() {
            // SAFETY: the bytes are inside the memory, which outlives the wait that ends each queue.
            unsafe {
                self.stream.upload_from(self.data.address + start, memory.as_ptr().add(start as usize), end - start)
            }?;
            self.reflect(start..end)?;
        }
        Ok(())
    }

    fn upload_changes(&mut self, memory: &Memory) -> Result<()> {
        let mut digests = std::mem::take(&mut self.digests);
        // SAFETY: these are the memory's bytes, which the queue's dispatches have to themselves.
        let host = unsafe { std::slice::from_raw_parts(memory.as_ptr(), memory.length()) };
        digests.update(host, |offset, bytes| {
            self.stream.upload(self.data.address + offset, bytes)?;
            self.reflect(offset..offset + bytes.len() as u64)
        })?;
        (self.digests, self.newer_on_host) = (digests, ByteSet::default());
        Ok(())
    }

    fn reflect(&self, Range { start, end }: Range<u64>) -> Result<()> {
        let copy = |mirror: &Block| self.stream.copy(mirror.address + start, self.data.address + start, end - start);
        self.mirror.iter().try_for_each(copy)
    }

    fn update_taints(&mut self, unwritten: &ByteSet) -> Result<()> {
        let (block, known) = match self.taints.take() {
            _ if unwritten.is_empty() => return Ok(()),
            Some((block, known)) => (block, Some(known)),
            None => (Block::new(self.stream.gpu, self.data.length)?, None),
        };
        if known.as_ref() != Some(unwritten) {
            self.stream.fill(block.address, 0, block.length)?;
            if let Some(hull) = unwritten.hull().filter(|_| unwritten.ranges().nth(MAX_RUNS).is_some()) {
                let mut taints = vec![0; (hull.end - hull.start) as usize];
                unwritten.ranges().for_each(|run| taints[from(hull.start, run)].fill(u8::MAX));
                self.stream.upload(block.address + hull.start, &taints)?;
            } else {
                let fill = |run: Range<u64>| self.stream.fill(block.address + run.start, u8::MAX, run.end - run.start);
                unwritten.ranges().try_for_each(fill)?;
            }
        }
        self.taints = Some((block, unwritten.clone()));
        Ok(())
    }

    /// Fetches what is newer on the GPU, and no other byte: the host may be writing those.
    pub fn download(&mut self, memory: &Memory, within: Range<u64>) -> Result<()> {
        if self.newer_on_gpu.is_empty() {
            return Ok(());
        }
        let bytes = self.newer_on_gpu.intersection(&within.into());
        let place = |run: &Range<u64>| memory.as_ptr().wrapping_add(run.start as usize);
        if let Some(hull) = bytes.hull().filter(|_| bytes.ranges().nth(MAX_RUNS).is_some()) {
            let all = self.stream.download::<u8>(self.data.address + hull.start, (hull.end - hull.start) as usize)?;
            for run in bytes.ranges() {
                let part = &all[from(hull.start, run.clone())];
                // SAFETY: the run is inside the memory, which the caller may write.
                unsafe { place(&run).copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            }
        } else {
            for run in bytes.ranges() {
                // SAFETY: the run is inside the memory, which the caller may write.
                unsafe { self.stream.download_to(place(&run), self.data.address + run.start, run.end - run.start) }?;
            }
        }
        self.newer_on_gpu.remove(&bytes);
        self.digests.forget(&bytes);
        Ok(())
    }

    /// Records the writes of a dispatch whose sweep has kept the mirror. `had_taints` if it has kept the taints too.
    pub fn note_writes(&mut self, bytes: &ByteSet, had_taints: bool) {
        self.newer_on_gpu.add(bytes);
        self.taints.iter_mut().filter(|_| had_taints).for_each(|(_, known)| known.remove(bytes));
    }

    /// Records a dispatch that may have written anywhere.
    pub fn note_unseen_writes(&mut self, memory: &Memory) {
        (self.newer_on_gpu, self.mirror) = ((0..memory.length() as u64).into(), None);
    }

    /// Has the taints uploaded again, as a dispatch that was undone may have changed some.
    pub fn forget_taints(&mut self) {
        self.taints.iter_mut().for_each(|(_, known)| *known = ByteSet::default());
    }

    /// The address of these bytes, if the host would have to fetch some of them.
    pub fn source(&mut self, memory: &Memory, bytes: Range<u64>) -> Result<Option<u64>> {
        if self.newer_on_gpu.intersection(&bytes.clone().into()).is_empty() {
            return Ok(None);
        }
        self.upload(memory)?;
        self.stream.wait().map(|()| Some(self.data.address + bytes.start))
    }

    /// `write` is given the address of the bytes, and must set all of them.
    pub fn overwrite(&mut self, bytes: Range<u64>, write: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        write(self.data.address + bytes.start)?;
        self.newer_on_host.remove(&bytes.clone().into());
        self.newer_on_gpu.insert(bytes.clone());
        self.reflect(bytes)
    }
}

impl assay_engine::Replica for Replica {
    fn yield_to_host(&mut self, memory: &Memory, bytes: Range<u64>, kind: AccessKind) {
        // Each queue is waited for, so a copy can fail only on a GPU whose failure has been reported.
        let _ = self.download(memory, bytes.clone());
        if kind == AccessKind::Write {
            self.newer_on_host.insert(bytes);
        }
    }
}

/// A run as indices into a slice that begins at `start`.
fn from(start: u64, run: Range<u64>) -> Range<usize> {
    (run.start - start) as usize..(run.end - start) as usize
}
