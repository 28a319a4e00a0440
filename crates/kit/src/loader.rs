//! Textures from image files, as `MTKTextureLoader` makes them.

use metal_assay::raw::{
    MTLResourceOptions, MTLTextureType, MTLTextureUsage, TextureDescriptor, full_mipmap_level_count,
};
use metal_assay::{Device, Error, PixelFormat, Result, StorageMode, Texture, TextureSwizzle};

use crate::image::Image;

/// The loader's options.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LoadOptions {
    /// An `MTLTextureUsage`.
    pub usage: usize,
    /// An `MTLResourceOptions`.
    pub resource_options: usize,
    /// 1 for an sRGB format, 0 for a linear one, and -1 to follow the file.
    pub srgb: i8,
    /// Whether the last row comes first.
    pub is_flipped: bool,
    /// Whether it gets all mip levels.
    pub allocates_mipmaps: bool,
    /// Whether those are filled too.
    pub generates_mipmaps: bool,
}

/// The inner error says why the bytes are no image, which is the program's to handle.
pub fn load(device: &Device, file: &[u8], options: LoadOptions) -> Result<std::result::Result<Texture, String>> {
    let Some(read) = Image::reader(file) else {
        let others: [&[u8]; 6] = [b"\xabKTX", b"PVR", b"GIF8", b"BM", b"II*\0", b"MM\0*"];
        let is_image = others.iter().any(|start| file.starts_with(start)) || file.get(4..8) == Some(b"ftyp");
        return if is_image {
            Err(device.refuse("images other than PNG and JPEG"))
        } else {
            Ok(Err("it is not an image".into()))
        };
    };
    let image = match read(file) {
        Ok(image) => image,
        Err(why) => return Ok(Err(why)),
    };
    let is_srgb = options.srgb > 0 || options.srgb < 0 && image.has_colour_space;
    let format = match (image.channels, image.is_sixteen_bits) {
        (1, true) => PixelFormat::R16Unorm,
        (1, false) => PixelFormat::R8Unorm,
        (_, true) => PixelFormat::Rgba16Unorm,
        _ => PixelFormat::Bgra8Unorm,
    };
    // The bytes of an sRGB format are those of the file.
    let mut pixels = image.to_pixels(format).map_err(Error::Internal)?;
    let row = image.width * format.bytes_per_pixel();
    if options.is_flipped {
        pixels = pixels.rchunks_exact(row).flatten().copied().collect();
    }
    let format = if is_srgb && format == PixelFormat::Bgra8Unorm { PixelFormat::Bgra8UnormSrgb } else { format };
    let has_levels = options.allocates_mipmaps || options.generates_mipmaps;
    let descriptor = TextureDescriptor::new(
        MTLTextureType::Type2D,
        format.into(),
        [image.width, image.height].into(),
        [if has_levels { full_mipmap_level_count(image.width, image.height) } else { 1 }, 1, 1],
        MTLTextureUsage(options.usage),
        TextureSwizzle::IDENTITY.into(),
        MTLResourceOptions(options.resource_options),
    );
    let texture = descriptor.map_err(|unmapped| unmapped.error(device))?.make(|it| device.make_texture(it))?;
    fill(device, &texture, &pixels, options.generates_mipmaps).map(|()| Ok(texture))
}

fn fill(device: &Device, texture: &Texture, pixels: &[u8], generates_mipmaps: bool) -> Result<()> {
    let (descriptor, commands) = (texture.descriptor(), device.make_command_queue().make_command_buffer());
    let encoder = commands.make_blit_command_encoder();
    if descriptor.resource_options.storage_mode == StorageMode::Private {
        let staged = metal_assay::TextureDescriptor { resource_options: Default::default(), ..descriptor.clone() };
        let staged = device.make_texture(&staged)?;
        staged.replace_region(staged.region(0, 0), pixels)?;
        encoder.copy_whole_texture(&staged, texture);
    } else {
        texture.replace_region(texture.region(0, 0), pixels)?;
    }
    if generates_mipmaps && descriptor.mipmap_level_count > 1 {
        encoder.generate_mipmaps(texture);
    }
    encoder.end_encoding();
    commands.commit()?;
    commands.wait_until_completed()
}
