//! What a texture is to be, and where its pixels then lie.

use assay_engine::TextureUse;
use assay_profile::Profile;

use super::PixelFormat;
use super::format::{Channel, Encoding};
use crate::{ResourceOptions, ResourceUsage, Size};

/// Enough for the widest texture. `__texture_descriptor` has room for this many.
const MAX_LEVELS: usize = 16;
/// The limit of the newest chips.
const MAX_SIDE: usize = 32768;
/// The limit of a 3-D texture's sides, and of an array's slices.
const MAX_DEPTH: usize = 2048;
const MAX_BUFFER_WIDTH: usize = 1 << 28;
const CUBE_FACES: usize = 6;

/// The counterpart of `MTLTextureType`, without multisampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextureType {
    /// `texture1d`
    Type1D,
    /// `texture1d_array`
    Type1DArray,
    /// `texture2d` or `depth2d`
    Type2D,
    /// `texture2d_array` or `depth2d_array`
    Type2DArray,
    /// `texturecube` or `depthcube`
    Cube,
    /// `texturecube_array` or `depthcube_array`
    CubeArray,
    /// `texture3d`
    Type3D,
    /// `texture_buffer`
    TextureBuffer,
}

impl TextureType {
    /// The type in the shading language that it is bound to, such as `texture2d`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Type1D => "texture1d",
            Self::Type1DArray => "texture1d_array",
            Self::Type2D => "texture2d",
            Self::Type2DArray => "texture2d_array",
            Self::Cube => "texturecube",
            Self::CubeArray => "texturecube_array",
            Self::Type3D => "texture3d",
            Self::TextureBuffer => "texture_buffer",
        }
    }

    pub(super) fn max_size(self, side: usize) -> Size {
        match self {
            Self::Type1D | Self::Type1DArray => side.into(),
            Self::Type2D | Self::Type2DArray | Self::Cube | Self::CubeArray => [side; 2].into(),
            Self::Type3D => [MAX_DEPTH; 3].into(),
            Self::TextureBuffer => MAX_BUFFER_WIDTH.into(),
        }
    }

    fn is_array(self) -> bool {
        matches!(self, Self::Type1DArray | Self::Type2DArray | Self::CubeArray)
    }

    /// The slices in one element of an array.
    pub(super) fn faces(self) -> usize {
        if matches!(self, Self::Cube | Self::CubeArray) { CUBE_FACES } else { 1 }
    }
}

/// The counterpart of `MTLTextureSwizzle`: what a kernel reads in the place of a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum TextureSwizzle {
    Zero,
    One,
    Red,
    Green,
    Blue,
    Alpha,
}

impl TextureSwizzle {
    /// Each channel in its own place.
    pub const IDENTITY: [Self; 4] = [Self::Red, Self::Green, Self::Blue, Self::Alpha];

    fn of(self, channels: [Channel; 4]) -> Channel {
        let constant = |encoding| Channel { first_bit: 0, bit_count: 0, encoding };
        match self {
            Self::Zero => constant(Encoding::Zero),
            Self::One => constant(Encoding::One),
            stored => channels[stored as usize - Self::Red as usize],
        }
    }
}

/// The counterpart of `MTLTextureDescriptor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureDescriptor {
    /// Its dimensions and arrangement.
    pub texture_type: TextureType,
    /// How pixels are stored.
    pub pixel_format: PixelFormat,
    /// The size of mip level 0, in pixels.
    pub size: Size,
    /// At least 1.
    pub mipmap_level_count: usize,
    /// The elements of an array texture, or else 1.
    pub array_length: usize,
    /// What kernels may do with it.
    pub usage: ResourceUsage,
    /// What kernels read as red, green, blue and alpha. A texture that reorders them cannot be written.
    pub swizzle: [TextureSwizzle; 4],
    /// Its storage and hazard tracking. A texture in a buffer or a heap takes theirs instead.
    pub resource_options: ResourceOptions,
}

/// Where one mip level lies: a stack of images, which are the planes of a 3-D texture or else its slices.
#[derive(Clone)]
pub(crate) struct Level {
    pub offset: usize,
    pub bytes_per_row: usize,
    pub size: Size,
}

impl Level {
    pub fn bytes_per_image(&self) -> usize {
        self.bytes_per_row * self.size.height
    }
}

impl TextureDescriptor {
    /// One level and one element, shared and tracked, which kernels may read and write.
    pub fn new(texture_type: TextureType, pixel_format: PixelFormat, size: impl Into<Size>) -> Self {
        let (size, usage, resource_options) = (size.into(), ResourceUsage::ReadWrite, ResourceOptions::default());
        let (mipmap_level_count, array_length, swizzle) = (1, 1, TextureSwizzle::IDENTITY);
        Self { texture_type, pixel_format, size, mipmap_level_count, array_length, usage, swizzle, resource_options }
    }

    /// The elements of an array, each of six faces if it is a cube.
    pub fn slice_count(&self) -> usize {
        self.array_length.saturating_mul(self.texture_type.faces())
    }

    /// The size of a mip level.
    pub fn level_size(&self, level: usize) -> Size {
        self.size.axes().map(|side| (side >> level.min(usize::BITS as usize - 1)).max(1)).into()
    }

    /// The bytes that it takes in a heap. 0 if it is not valid.
    pub fn byte_length(&self) -> usize {
        if self.shape_fault(MAX_SIDE).is_some() { 0 } else { self.packed_levels().1 }
    }

    /// Why Metal would refuse it.
    pub(super) fn fault(&self, profile: &Profile) -> Option<String> {
        let lack = || format!("`{}` has no pixel format `{}`", profile.name, self.pixel_format.name());
        self.shape_fault(profile.limits.max_texture_side).or_else(|| (!self.pixel_format.exists_on(profile)).then(lack))
    }

    fn shape_fault(&self, max_side: usize) -> Option<String> {
        let Self { texture_type, size, mipmap_level_count: levels, array_length, .. } = *self;
        let (name, max_size) = (texture_type.name(), texture_type.max_size(max_side));
        if size.volume() == 0 || size.zip(max_size, usize::max) != max_size {
            return Some(format!("a `{name}` has from 1 to {max_size} pixels, not {size}"));
        }
        let longest = size.width.max(size.height).max(size.depth);
        let max_levels = if max_size.rank() == 1 { 1 } else { longest.ilog2() as usize + 1 };
        let max_length = if texture_type.is_array() { MAX_DEPTH / texture_type.faces() } else { 1 };
        if texture_type.faces() > 1 && size.width != size.height {
            Some(format!("the faces of a `{name}` are square, not {size}"))
        } else if !(1..=max_levels).contains(&levels) {
            Some(format!("a `{name}` of {size} pixels has from 1 to {max_levels} mip levels, not {levels}"))
        } else if !(1..=max_length).contains(&array_length) {
            Some(format!("a `{name}` has an array length from 1 to {max_length}, not {array_length}"))
        } else {
            None
        }
    }

    /// Its levels one after the other without padding, and the bytes that they take.
    pub(super) fn packed_levels(&self) -> (Vec<Level>, usize) {
        let (mut levels, mut end) = (Vec::new(), 0);
        for size in (0..self.mipmap_level_count).map(|level| self.level_size(level)) {
            let level = Level { offset: end, bytes_per_row: size.width * self.pixel_format.bytes_per_pixel(), size };
            end += level.bytes_per_image() * size.depth * self.slice_count();
            levels.push(level);
        }
        (levels, end)
    }

    /// The bytes of the standard library's `__texture_descriptor`, for pixels at the GPU address `texels`.
    pub(super) fn for_kernels(&self, texels: u64, levels: &[Level], profile: &Profile) -> Vec<u8> {
        const HEADER_LENGTH: usize = 32;
        const LEVEL_LENGTH: usize = 32;
        let word = |value: usize| (value as u32).to_le_bytes();
        let mut bytes = texels.to_le_bytes().to_vec();
        bytes.extend([self.pixel_format.bytes_per_pixel(), levels.len()].into_iter().flat_map(word));
        let invalid = |used: TextureUse| u8::from(!self.pixel_format.allows(used, profile)) << used as u8;
        let extras = [invalid(TextureUse::Atomic) | invalid(TextureUse::Filtered), self.pixel_format as u8, 0, 0];
        for (swizzle, extra) in self.swizzle.into_iter().zip(extras) {
            let channel = swizzle.of(self.pixel_format.channels());
            bytes.extend([channel.first_bit, channel.bit_count, channel.encoding as u8, extra]);
        }
        for level in levels {
            let Size { width, height, depth } = level.size;
            bytes.extend(
                [level.offset, level.bytes_per_image()].into_iter().flat_map(|value| (value as u64).to_le_bytes()),
            );
            bytes.extend([level.bytes_per_row, width, height, depth * self.slice_count()].into_iter().flat_map(word));
        }
        bytes.resize(HEADER_LENGTH + MAX_LEVELS * LEVEL_LENGTH, 0);
        bytes
    }
}
