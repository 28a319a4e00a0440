//! What each pixel format can be used for, from Apple's Metal Feature Set Tables.

use assay_engine::TextureUse;
use assay_profile::Profile;

use super::PixelFormat::{self, *};
use super::format::Encoding;

const READ_WRITE_TIER_1: [PixelFormat; 3] = [R32Float, R32Uint, R32Sint];
const READ_WRITE_TIER_2: [PixelFormat; 15] = [
    R8Unorm,
    R8Uint,
    R8Sint,
    R16Float,
    R16Uint,
    R16Sint,
    Rgba8Unorm,
    Rgba8Uint,
    Rgba8Sint,
    Rgba16Float,
    Rgba16Uint,
    Rgba16Sint,
    Rgba32Float,
    Rgba32Uint,
    Rgba32Sint,
];

impl PixelFormat {
    pub(crate) fn exists_on(self, profile: &Profile) -> bool {
        !(profile.is_mac2() && matches!(self, B5g6r5Unorm | R8UnormSrgb | Rg8UnormSrgb))
    }

    pub(crate) fn is_writable_on(self, profile: &Profile) -> bool {
        !(matches!(self, B5g6r5Unorm | Depth16Unorm | Depth32Float)
            || profile.is_mac2() && self.encoding() == Encoding::Srgb)
    }

    /// Whether one kernel may both read and write a texture of it.
    pub(crate) fn is_read_write_on(self, profile: &Profile, is_texture_buffer: bool) -> bool {
        READ_WRITE_TIER_1.contains(&self)
            || !profile.is_mac2() && READ_WRITE_TIER_2.contains(&self)
            || is_texture_buffer && matches!(self, Rg32Float | Rg32Uint | Rg32Sint)
    }

    pub(crate) fn allows(self, used: TextureUse, profile: &Profile) -> bool {
        match used {
            TextureUse::Atomic => matches!(self, R32Uint | R32Sint),
            TextureUse::Filtered => {
                profile.filters_32_bit_floats() || !matches!(self, R32Float | Rg32Float | Rgba32Float)
            }
        }
    }
}
