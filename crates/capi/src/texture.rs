//! Textures.

use metal_assay::raw::{
    self, Enumeration, MTLPixelFormat, MTLResourceOptions, MTLTextureType, MTLTextureUsage, SwizzleChannels,
};
use metal_assay::{Buffer, Device, Heap, Result, Texture, TextureSwizzle};

use crate::call::Call;
use crate::foreign::{MutableBytes, Text, null};
use crate::object::{Made, Object};
use crate::structures::{Range, Size};

/// An `MTLTextureDescriptor`.
#[repr(C)]
pub struct TextureDescriptor {
    texture_type: usize,
    /// By its name in Swift, such as `rgba8Unorm`.
    pixel_format: Text,
    size: Size,
    mipmap_level_count: usize,
    array_length: usize,
    usage: usize,
    resource_options: usize,
    /// The `MTLTextureSwizzle` of each channel, from red in the lowest byte, or 0 for no swizzle.
    swizzle: u32,
}

impl TextureDescriptor {
    pub fn model(&self, device: &Device) -> Result<raw::TextureDescriptor> {
        let descriptor = raw::TextureDescriptor::new(
            MTLTextureType(self.texture_type),
            pixel_format(device, self.pixel_format)?,
            self.size.into(),
            [self.mipmap_level_count, self.array_length, 1],
            MTLTextureUsage(self.usage),
            swizzle(self.swizzle),
            MTLResourceOptions(self.resource_options),
        );
        descriptor.map_err(|unmapped| unmapped.error(device))
    }
}

fn swizzle(bits: u32) -> SwizzleChannels {
    if bits == 0 { TextureSwizzle::IDENTITY.into() } else { SwizzleChannels(bits.to_le_bytes()) }
}

fn pixel_format(device: &Device, name: Text) -> Result<MTLPixelFormat> {
    let name = name.get()?;
    MTLPixelFormat::named(&name).ok_or_else(|| device.refuse(format!("the pixel format `{name}`")))
}

/// A box of pixels in one slice of one mip level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    level: usize,
    slice: usize,
    origin: Size,
    size: Size,
}

impl From<Region> for metal_assay::Region {
    fn from(region: Region) -> Self {
        Self { level: region.level, slice: region.slice, origin: region.origin.into(), size: region.size.into() }
    }
}

/// Where the pixels of a region lie in memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ImageLayout {
    offset: usize,
    bytes_per_row: usize,
    bytes_per_image: usize,
}

impl From<ImageLayout> for metal_assay::ImageLayout {
    fn from(layout: ImageLayout) -> Self {
        Self { offset: layout.offset, bytes_per_row: layout.bytes_per_row, bytes_per_image: layout.bytes_per_image }
    }
}

/// A texture of a device, of a heap, or in a buffer. `layout` has its offset in a placement heap, or its offset and its
/// bytes per row in a buffer, and is null otherwise.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_texture(
    call: &mut Call,
    maker: Option<&Object>,
    descriptor: TextureDescriptor,
    layout: Option<&ImageLayout>,
) -> Made {
    call.on_any(maker, |maker| {
        let descriptor = descriptor.model(&maker.device)?;
        let texture = match (maker.as_a::<Heap>(), maker.as_a::<Buffer>(), layout) {
            (Some(heap), ..) => raw::make_heap_texture(heap, &descriptor, layout.map(|layout| layout.offset))?,
            (_, Some(buffer), Some(layout)) => {
                Some(descriptor.make(|it| buffer.make_texture(it, layout.offset, layout.bytes_per_row))?)
            }
            (_, Some(_), None) => return Err(null("the layout")),
            _ => Some(descriptor.make(|it| maker.get::<Device>()?.make_texture(it))?),
        };
        Ok(texture.and_then(|texture| maker.sibling(texture)))
    })
}

/// Some levels and slices of a texture, as another type or pixel format.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_texture_view(
    call: &mut Call,
    texture: Option<&Object>,
    format: Text,
    view_type: usize,
    levels: Range,
    slices: Range,
) -> Made {
    assay_make_texture_view_with_swizzle(call, texture, format, view_type, levels, slices, None)
}

/// The same, with the channels in another order. `swizzle` is null to keep the texture's.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_texture_view_with_swizzle(
    call: &mut Call,
    texture: Option<&Object>,
    format: Text,
    view_type: usize,
    levels: Range,
    slices: Range,
    swizzle: Option<&u32>,
) -> Made {
    call.on_any(texture, |object| {
        let refused = |unmapped: raw::Unmapped| unmapped.error(&object.device);
        let format = pixel_format(&object.device, format)?.model().map_err(refused)?;
        let view_type = MTLTextureType(view_type).model().map_err(refused)?;
        let texture = object.get::<Texture>()?;
        let given = swizzle.map(|bits| SwizzleChannels(bits.to_le_bytes()).model()).transpose().map_err(refused)?;
        let swizzle = given.unwrap_or(texture.descriptor().swizzle);
        let view = texture.make_texture_view_with_swizzle(format, view_type, levels.into(), slices.into(), swizzle);
        Ok(object.sibling(view?))
    })
}

/// Copies pixels out of a texture.
#[unsafe(no_mangle)]
pub extern "C" fn assay_get_bytes(
    call: &mut Call,
    texture: Option<&Object>,
    region: Region,
    mut bytes: MutableBytes,
    layout: ImageLayout,
) {
    call.check(texture, |texture| texture.get::<Texture>()?.get_rows(region.into(), bytes.get()?, layout.into()));
}
