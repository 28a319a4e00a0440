//! PNG files. Colours pass as they are stored, without colour management.

use std::io::{self, Cursor, Write};

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use super::{Image, MAX_BYTES};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG";

/// A palette becomes its colours, a `tRNS` chunk becomes alpha, and grey of fewer than 8 bits is scaled to 8.
pub(super) fn read(file: &[u8]) -> Result<Image, String> {
    let unreadable = |error| format!("not a readable PNG ({error})");
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(unreadable)?;
    let length = reader.output_buffer_size().filter(|&length| length <= MAX_BYTES).ok_or("no texture is that large")?;
    let mut samples = vec![0; length];
    let frame = reader.next_frame(&mut samples).map_err(unreadable)?;
    samples.truncate(frame.buffer_size());

    let info = reader.info();
    let palette = info.palette.as_deref().filter(|_| info.color_type == ColorType::Indexed);
    let palette = palette.unwrap_or_default().as_chunks::<3>().0;
    let mut channels = frame.color_type.samples();
    // Programs that shrink PNGs give a grey image a palette.
    if !palette.is_empty() && palette.iter().all(|&[red, green, blue]| red == green && red == blue) {
        samples = samples.chunks_exact(channels).flat_map(|pixel| &pixel[2..]).copied().collect();
        channels -= 2;
    }
    Ok(Image {
        width: frame.width as usize,
        height: frame.height as usize,
        channels,
        is_sixteen_bits: frame.bit_depth == BitDepth::Sixteen,
        samples,
        is_indexed: palette.iter().enumerate().any(|(index, colour)| usize::from(colour[0]) != index),
        has_colour_space: info.srgb.is_some() || info.icc_profile.is_some() || info.gama_chunk.is_some(),
    })
}

/// Writes an image with its own channels and depth.
pub fn write(out: &mut dyn Write, image: &Image) -> io::Result<()> {
    let mut encoder = Encoder::new(out, image.width as u32, image.height as u32);
    encoder.set_color(
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba][image.channels - 1],
    );
    encoder.set_depth(if image.is_sixteen_bits { BitDepth::Sixteen } else { BitDepth::Eight });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.samples)?;
    Ok(writer.finish()?)
}
