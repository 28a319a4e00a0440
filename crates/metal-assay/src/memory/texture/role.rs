//! What a block of memory is to a texture, for those who know only the memory.

use std::sync::Weak;

use super::descriptor::Level;
use super::{Region, TextureDescriptor, TextureState, TextureType};

/// Where several textures share memory, it is that of the first.
pub(crate) enum Role {
    /// The descriptor as kernels read it.
    Descriptor(Weak<TextureState>),
    Texels(TextureDescriptor, Vec<Level>),
}

impl Role {
    /// The one pixel that this byte belongs to, if it belongs to any.
    pub(crate) fn pixel_at(&self, offset: u64) -> Option<(Region, TextureDescriptor)> {
        let Self::Texels(descriptor, levels) = self else { return None };
        let level = levels.iter().rposition(|level| level.offset as u64 <= offset)?;
        let (layout, within) = (&levels[level], offset as usize - levels[level].offset);
        let (image, within) = (within / layout.bytes_per_image(), within % layout.bytes_per_image());
        let (x, y) =
            (within % layout.bytes_per_row / descriptor.pixel_format.bytes_per_pixel(), within / layout.bytes_per_row);
        let (slice, z) = if descriptor.texture_type == TextureType::Type3D { (0, image) } else { (image, 0) };
        let is_inside = x < layout.size.width && z < layout.size.depth && slice < descriptor.slice_count();
        is_inside.then(|| (Region { level, slice, origin: [x, y, z], size: 1.into() }, descriptor.clone()))
    }
}
