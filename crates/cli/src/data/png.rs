//! PNG files. Colours pass as they are stored, without colour management.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use metal_assay::PixelFormat;
use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use super::pixels::{channels, convert};

/// The largest 2-D texture, at eight bytes a pixel.
const MOST_BYTES: usize = 1 << 31;

/// Rows of pixels without padding.
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub format: PixelFormat,
    pub pixels: Vec<u8>,
}

/// The format whose bytes are those of an RGBA file, but for their order. Integer formats keep their numbers.
fn file_format(sixteen_bits: bool, is_integer: bool) -> PixelFormat {
    match (sixteen_bits, is_integer) {
        (false, false) => PixelFormat::Rgba8Unorm,
        (false, true) => PixelFormat::Rgba8Uint,
        (true, false) => PixelFormat::Rgba16Unorm,
        (true, true) => PixelFormat::Rgba16Uint,
    }
}

/// Reads a file into `format`, or else into the RGBA format of its own depth.
pub fn read(path: &Path, format: Option<PixelFormat>) -> Result<Image, String> {
    let unreadable = |error| format!("not a readable PNG or .npy file ({error})");
    let mut decoder = Decoder::new(BufReader::new(File::open(path).map_err(|error| error.to_string())?));
    decoder.set_transformations(Transformations::EXPAND | Transformations::ALPHA);
    let mut reader = decoder.read_info().map_err(unreadable)?;
    let length =
        reader.output_buffer_size().filter(|&length| length <= MOST_BYTES).ok_or("no texture is that large")?;
    let mut bytes = vec![0; length];
    let frame = reader.next_frame(&mut bytes).map_err(unreadable)?;

    let sample = frame.bit_depth as usize / 8;
    bytes.chunks_exact_mut(sample).for_each(<[u8]>::reverse);
    if frame.color_type == ColorType::GrayscaleAlpha {
        let widened = bytes.chunks_exact(2 * sample).flat_map(|pixel| [&pixel[..sample], &pixel[..sample], pixel]);
        bytes = widened.flatten().copied().collect();
    }
    let stored = file_format(sample == 2, format.is_some_and(PixelFormat::is_integer));
    let format = format.unwrap_or(stored);
    Ok(Image {
        width: frame.width as usize,
        height: frame.height as usize,
        format,
        pixels: convert(&bytes, stored, format),
    })
}

/// Writes grey if there is only red, and 16 bits if channels take more than a byte each. Values are clamped.
pub fn write(out: &mut dyn Write, image: &Image) -> io::Result<()> {
    let sixteen_bits = image.format.bytes_per_pixel() > image.format.channel_count();
    let sample = if sixteen_bits { 2 } else { 1 };
    let mut bytes = convert(&image.pixels, image.format, file_format(sixteen_bits, image.format.is_integer()));
    bytes.chunks_exact_mut(sample).for_each(<[u8]>::reverse);

    let colour = match channels(image.format).end {
        1 => ColorType::Grayscale,
        4 => ColorType::Rgba,
        _ => ColorType::Rgb,
    };
    let kept: Vec<u8> =
        bytes.chunks_exact(4 * sample).flat_map(|pixel| &pixel[..colour.samples() * sample]).copied().collect();
    let mut encoder = Encoder::new(out, image.width as u32, image.height as u32);
    encoder.set_color(colour);
    encoder.set_depth(if sixteen_bits { BitDepth::Sixteen } else { BitDepth::Eight });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&kept)?;
    Ok(writer.finish()?)
}
