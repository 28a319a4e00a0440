//! The `[textures]` table. Data covers mip level 0, with its slices or planes one below the other.

use metal_assay::{Device, PixelFormat, Scalar, Size, Texture, TextureDescriptor, TextureType};

use super::Stop;
use super::file::JobFile;
use super::node::{Name, Node, Result, Table};
use crate::data::png::{self, Image};
use crate::data::{Array, npy, pixels};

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

/// Pixels that a job gives.
struct Given {
    format: PixelFormat,
    pixels: Vec<u8>,
    /// The width and height, where the data tells them.
    size: Option<Size>,
}

impl Given {
    /// Reads the value of the key `file` or `values`.
    fn read(file: &JobFile, (key, node): (&str, Node), format: Option<PixelFormat>) -> Result<Self> {
        if key == "file" && !node.name()?.text.to_lowercase().ends_with(".npy") {
            let Image { width, height, format, pixels } = file.load(node, |path| png::read(path, format))?;
            return Ok(Self { format, pixels, size: Some([width, height].into()) });
        }
        let format = format.ok_or_else(|| node.mistake("`format` is missing; only a PNG brings its own"))?;
        let scalar = pixels::channel_type(format);
        let array = if key == "file" {
            let is_intensity = |stored: &Scalar| matches!(stored, Scalar::Uchar | Scalar::Ushort);
            file.load(node, |path| npy::read(path, |stored| stored.filter(is_intensity).or(Some(scalar))))?
        } else {
            node.array(scalar)?
        };
        let size = match (&array.shape[..], format.channel_count() as u64) {
            (&[height, width], 1) => Some([width as usize, height as usize].into()),
            (&[height, width, depth], channels) if depth == channels => Some([width as usize, height as usize].into()),
            _ => None,
        };
        Ok(Self { format, pixels: pixels::encode(&array, format).map_err(|why| node.mistake(why))?, size })
    }

    fn check_fit(&self, node: Node, descriptor: &TextureDescriptor) -> Result<()> {
        let (width, height) = (descriptor.size.width, stacked_height(descriptor));
        let count = self.pixels.len() / self.format.bytes_per_pixel();
        let given = match self.size {
            Some(size) if descriptor.texture_type == TextureType::Type2D && size != descriptor.size => size.to_string(),
            _ if count != width * height => count.to_string(),
            _ => return Ok(()),
        };
        Err(node.mistake(format!("this gives {given} pixels, but the texture has {}", Size::from([width, height]))))
    }
}

fn stacked_height(descriptor: &TextureDescriptor) -> usize {
    descriptor.size.height * descriptor.size.depth * descriptor.slice_count()
}

pub(super) fn make(file: &JobFile, device: &Device, name: &Name, table: &Table) -> std::result::Result<Texture, Stop> {
    table.allow(&["type", "format", "size", "array_length", "mipmap_level_count", "values", "file"])?;
    let formats: Vec<_> = PixelFormat::ALL.iter().map(|&format| (format.name(), format)).collect();
    let format = table.choice("format", "pixel format", &formats)?;
    let source = table.at_most_one(&["values", "file"])?;
    let given = source.map(|source| Given::read(file, source, format)).transpose()?;

    let format =
        format.or(given.as_ref().map(|given| given.format)).ok_or_else(|| table.mistake("`format` is missing"))?;
    let size = table.optional("size", Node::size)?.or(given.as_ref().and_then(|given| given.size));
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
    if let Some(((_, node), given)) = source.zip(given) {
        given.check_fit(node, &descriptor)?;
        file.calling(&name.span, || upload(device, &texture, &given.pixels))?;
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

pub fn image(texture: &Texture) -> metal_assay::Result<Image> {
    let descriptor = texture.descriptor();
    let slices = (0..descriptor.slice_count()).map(|slice| texture.get_bytes(texture.region(0, slice)));
    let pixels = slices.collect::<metal_assay::Result<Vec<Vec<u8>>>>()?.concat();
    Ok(Image {
        width: descriptor.size.width,
        height: stacked_height(descriptor),
        format: descriptor.pixel_format,
        pixels,
    })
}

/// An array of shape `[height, width, channels]`.
pub fn contents(texture: &Texture) -> metal_assay::Result<Array> {
    let Image { width, height, format, pixels } = image(texture)?;
    let shape = [height, width, format.channel_count()].map(|extent| extent as u64).into();
    Ok(Array { shape, ..pixels::decode(&pixels, format) })
}

/// The channels that `[expect]` gives, rounded as the texture stores them.
pub fn expected(file: &JobFile, texture: &Texture, source: (&str, Node)) -> Result<Array> {
    let given = Given::read(file, source, Some(texture.descriptor().pixel_format))?;
    Ok(pixels::decode(&given.pixels, given.format))
}

/// What to call an element of [`contents`].
pub fn channel_name(texture: &Texture, index: usize) -> String {
    let (channels, width) = (pixels::channels(texture.descriptor().pixel_format), texture.descriptor().size.width);
    let (pixel, channel) = (index / channels.len(), channels.start + index % channels.len());
    format!("{} at pixel ({}, {})", ["red", "green", "blue", "alpha"][channel], pixel % width, pixel / width)
}
