//! Textures that show another's pixels.

use std::ops::Range;

use super::descriptor::Level;
use super::{PixelFormat, Texture, TextureDescriptor, TextureSwizzle, TextureType};
use crate::Result;
use crate::call_site::misuse;

impl Texture {
    /// A view of all its pixels, as another format of the same size.
    #[track_caller]
    pub fn make_texture_view(&self, pixel_format: PixelFormat) -> Result<Self> {
        let whole = self.descriptor();
        let (levels, slices) = (0..whole.mipmap_level_count, 0..whole.slice_count());
        self.make_texture_view_with_ranges(pixel_format, whole.texture_type, levels, slices)
    }

    /// Some of its mip levels and slices, as a texture of the same dimensions. A cube counts as six slices.
    #[track_caller]
    pub fn make_texture_view_with_ranges(
        &self,
        pixel_format: PixelFormat,
        texture_type: TextureType,
        levels: Range<usize>,
        slices: Range<usize>,
    ) -> Result<Self> {
        self.make_texture_view_with_swizzle(pixel_format, texture_type, levels, slices, self.descriptor().swizzle)
    }

    /// [`make_texture_view_with_ranges`](Self::make_texture_view_with_ranges), with the stored channels reordered.
    #[track_caller]
    pub fn make_texture_view_with_swizzle(
        &self,
        pixel_format: PixelFormat,
        texture_type: TextureType,
        levels: Range<usize>,
        slices: Range<usize>,
        swizzle: [TextureSwizzle; 4],
    ) -> Result<Self> {
        let view = TextureDescriptor {
            swizzle,
            texture_type,
            pixel_format,
            size: self.descriptor().level_size(levels.start),
            mipmap_level_count: levels.len(),
            array_length: slices.len() / texture_type.faces(),
            ..self.descriptor().clone()
        };
        if let Some(fault) = view_fault(self.descriptor(), &view, &levels, &slices)
            .or_else(|| view.fault(self.device().options().device))
        {
            return Err(self.device().recorded(misuse(fault)));
        }
        let from_first_slice =
            |level: &Level| Level { offset: level.offset + slices.start * level.bytes_per_image(), ..level.clone() };
        let shown = self.0.levels[levels.clone()].iter().map(from_first_slice).collect();
        let view = Self::new(&view, shown, self.0.texels.clone(), self.1.clone())?;
        view.0.start_in_parent.get_or_init(|| (levels.start, slices.start));
        self.0.usage_bits.get().map(|&bits| view.0.usage_bits.set(bits));
        Ok(view)
    }
}

/// Why Metal would refuse the view.
fn view_fault(
    parent: &TextureDescriptor,
    view: &TextureDescriptor,
    levels: &Range<usize>,
    slices: &Range<usize>,
) -> Option<String> {
    let [from, to] = [parent, view].map(|descriptor| descriptor.texture_type.name());
    let (level_count, slice_count) = (parent.mipmap_level_count, parent.slice_count());
    if parent.pixel_format.bytes_per_pixel() != view.pixel_format.bytes_per_pixel() {
        let [from, to] = [parent, view].map(|descriptor| descriptor.pixel_format.name());
        Some(format!("`{from}` cannot be viewed as `{to}`, whose pixels have another size"))
    } else if parent.texture_type.max_size(2) != view.texture_type.max_size(2) {
        Some(format!("a `{from}` cannot be viewed as a `{to}`"))
    } else if levels.is_empty() || levels.end > level_count || slices.is_empty() || slices.end > slice_count {
        Some(format!(
            "a texture of {level_count} levels and {slice_count} slices has no levels {levels:?} of slices {slices:?}"
        ))
    } else if view.slice_count() != slices.len() {
        Some(format!("a `{to}` takes six slices for each cube, and is given {}", slices.len()))
    } else {
        None
    }
}
