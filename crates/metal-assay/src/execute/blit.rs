//! Blits: what each touches, and carrying it out.

use std::ops::Range;
use std::sync::Arc;

use assay_engine::{AccessKind, Footprint};

use crate::memory::MemoryAccess;
use crate::memory::ordering::footprint_of;
use crate::memory::resource::Allocation;
use crate::memory::texture::generate_mipmaps;
use crate::{IndirectCommandBuffer, Texture};

/// Runs of bytes of one resource.
#[derive(Clone)]
pub(crate) struct Bytes {
    pub allocation: Arc<Allocation>,
    pub ranges: Vec<Range<usize>>,
}

impl Bytes {
    pub fn new(allocation: &Arc<Allocation>, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self { allocation: allocation.clone(), ranges: ranges.into_iter().collect() }
    }

    pub(super) fn touched(self, kind: AccessKind) -> (Arc<Allocation>, Footprint) {
        let footprint = footprint_of(&self.allocation, kind, self.ranges);
        (self.allocation, footprint)
    }
}

/// A blit whose ranges have been checked.
pub(crate) enum Blit {
    /// The runs of the two sides are equally long.
    Copy {
        from: Bytes,
        to: Bytes,
    },
    Fill(Bytes, u8),
    Mipmaps(Texture),
    Synchronize(Arc<Allocation>),
    /// Replaces a range of indirect commands with those from an index of another buffer on, or with empty ones.
    Commands {
        from: Option<(IndirectCommandBuffer, usize)>,
        to: IndirectCommandBuffer,
        range: Range<usize>,
    },
}

impl Blit {
    /// Its resources, each with whether Metal's tracking counts it as written.
    pub fn resources(&self) -> Vec<(&Arc<Allocation>, bool)> {
        match self {
            Self::Copy { from, to } => vec![(&from.allocation, false), (&to.allocation, true)],
            Self::Fill(to, _) => vec![(&to.allocation, true)],
            Self::Mipmaps(texture) => vec![(texture.texels(), true)],
            Self::Synchronize(allocation) => vec![(allocation, true)],
            Self::Commands { from, to, .. } => {
                from.iter().map(|(from, _)| (from.allocation(), false)).chain([(to.allocation(), true)]).collect()
            }
        }
    }

    /// Carries it out, and gives what it touched.
    pub(super) fn run(self, access: &mut MemoryAccess<'_>) -> Vec<(Arc<Allocation>, Footprint)> {
        match self {
            Self::Copy { from, to } => {
                for (source, destination) in from.ranges.iter().zip(&to.ranges) {
                    from.allocation.copy_to(source.clone(), &to.allocation, destination.start, access);
                }
                vec![from.touched(AccessKind::Read), to.touched(AccessKind::Write)]
            }
            Self::Fill(to, value) => {
                to.ranges.iter().for_each(|range| to.allocation.fill(range.clone(), value, access));
                vec![to.touched(AccessKind::Write)]
            }
            Self::Mipmaps(texture) => {
                generate_mipmaps(&texture, access);
                let (texels, levels) = (texture.texels(), texture.descriptor().mipmap_level_count);
                let read = footprint_of(texels, AccessKind::Read, texture.rows_of_levels(0..1)).read;
                let written = footprint_of(texels, AccessKind::Write, texture.rows_of_levels(1..levels));
                let footprint = Footprint { read, ..written };
                vec![(texels.clone(), footprint)]
            }
            Self::Commands { from, to, range } => {
                let read = from.as_ref().map(|(from, first)| from.bytes(*first..first + range.len()));
                let written = to.bytes(range.clone()).touched(AccessKind::Write);
                to.replace(range, from);
                read.map(|read| read.touched(AccessKind::Read)).into_iter().chain([written]).collect()
            }
            // With one copy there is nothing to do. With two, it reads the GPU's and writes the CPU's.
            Self::Synchronize(allocation) => {
                let written = allocation
                    .managed
                    .as_ref()
                    .map(|managed| managed.lock().unsynchronized().clone())
                    .unwrap_or_default();
                let footprint = Footprint { memory: allocation.id(), written, ..Footprint::default() };
                vec![(allocation, footprint)]
            }
        }
    }
}
