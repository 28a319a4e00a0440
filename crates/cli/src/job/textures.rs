//! The `[textures]` table. Data covers mip level 0, with its slices or planes one below the other.

use assay_kit::image::Image;
use metal_assay::{Device, PixelFormat, Texture, TextureDescriptor, TextureType};

use super::Stop;
use super::file::JobFile;
use super::node::{Name, Node, Result, Table};
use super::texture_data::TextureData;
use crate::data::{Array, pixels};

const TYPES: [TextureType; 8] = [
    TextureType::Type1D,
    TextureType::Type1DArray,
    TextureType::Type2D,
    TextureType::Type2DArray,
    TextureType::Cube,
    TextureType::CubeArray,
    TextureType::Type3D,
    TextureType::TextureBuffer,
];

pub(super) fn make(file: &JobFile, device: &Device, name: &Name, table: &Table) -> std::result::Result<Texture, Stop> {
    table.allow(&["type", "format", "size", "array_length", "mipmap_level_count", "values", "file"])?;
    let formats: Vec<_> = PixelFormat::ALL.iter().map(|&format| (format.name(), format)).collect();
    let format = table.choice("format", "pixel format", &formats)?;
    let source = table.at_most_one(&["values", "file"])?;
    let given = source.map(|source| TextureData::read(file, source, format)).transpose()?;

    let format =
        format.or(given.as_ref().map(|given| given.format)).ok_or_else(|| table.mistake("`format` is missing"))?;
    let size = match (table.optional("size", Node::size)?, &given) {
        (None, Some(given)) => given.size()?,
        (size, _) => size,
    };
    let texture_type = table.choice("type", "texture type", &TYPES.map(|each| (each.name(), each)))?;
    let descriptor = TextureDescriptor {
        array_length: table.optional("array_length", Node::unsigned)?.unwrap_or(1),
        mipmap_level_count: table.optional("mipmap_level_count", Node::unsigned)?.unwrap_or(1),
        ..TextureDescriptor::new(
            texture_type.unwrap_or(TextureType::Type2D),
            format,
            size.ok_or_else(|| table.mistake("`size` is missing"))?,
        )
    };
    let texture = file.calling(&name.span, || device.make_texture(&descriptor))?;
    texture.set_label(name.text);
    if let Some(given) = given {
        let pixels = given.whole(&descriptor)?;
        file.calling(&name.span, || upload(device, &texture, &pixels))?;
    }
    Ok(texture)
}

fn upload(device: &Device, texture: &Texture, pixels: &[u8]) -> metal_assay::Result<()> {
    for (slice, pixels) in pixels.chunks_exact(pixels.len() / texture.descriptor().slice_count()).enumerate() {
        texture.replace_region(texture.region(0, slice), pixels)?;
    }
    if texture.descriptor().mipmap_level_count == 1 {
        return Ok(());
    }
    let commands = device.make_command_queue().make_command_buffer();
    let encoder = commands.make_blit_command_encoder();
    encoder.generate_mipmaps(texture);
    encoder.end_encoding();
    commands.commit()?;
    commands.wait_until_completed()
}

/// The pixels of mip level 0.
pub fn download(texture: &Texture) -> metal_assay::Result<Vec<u8>> {
    let slices = (0..texture.descriptor().slice_count()).map(|slice| texture.get_bytes(texture.region(0, slice)));
    Ok(slices.collect::<metal_assay::Result<Vec<Vec<u8>>>>()?.concat())
}

pub fn image(texture: &Texture) -> metal_assay::Result<Image> {
    let descriptor = texture.descriptor();
    Ok(Image::of_pixels(&download(texture)?, descriptor.pixel_format, descriptor.size.width))
}

/// An array of shape `[height, width, channels]`.
pub fn contents(texture: &Texture) -> metal_assay::Result<Array> {
    let descriptor = texture.descriptor();
    let (array, width) = (pixels::decode(&download(texture)?, descriptor.pixel_format), descriptor.size.width as u64);
    Ok(Array { shape: vec![array.shape[0] / width, width, array.shape[1]], ..array })
}

/// The channels that `[expect]` gives, rounded as the texture stores them.
pub fn expected(file: &JobFile, texture: &Texture, source: (&str, Node)) -> Result<Array> {
    let descriptor = texture.descriptor();
    let given = TextureData::read(file, source, Some(descriptor.pixel_format))?;
    Ok(pixels::decode(&given.part(descriptor)?, given.format))
}

/// What to call an element of [`contents`].
pub fn channel_name(texture: &Texture, index: usize) -> String {
    let (channels, width) = (pixels::channels(texture.descriptor().pixel_format), texture.descriptor().size.width);
    let (pixel, channel) = (index / channels.len(), channels.start + index % channels.len());
    format!("{} at pixel ({}, {})", ["red", "green", "blue", "alpha"][channel], pixel % width, pixel / width)
}
