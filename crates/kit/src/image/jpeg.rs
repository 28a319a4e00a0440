//! JPEG files, upright as a viewer shows them. Colours pass without colour management.

use std::io::Cursor;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Image, MAX_BYTES};

pub(super) const SIGNATURE: &[u8] = b"\xff\xd8\xff";

pub(super) fn read(file: &[u8]) -> Result<Image, String> {
    let unreadable = |error| format!("not a readable JPEG ({})", format!("{error}").trim());
    let largest = u16::MAX.into();
    let options = DecoderOptions::default().set_max_width(largest).set_max_height(largest).set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(file), options);
    decoder.decode_headers().map_err(unreadable)?;
    let is_grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    // Flaws in the headers do no harm, but a lenient decoder makes up the pixels that a damaged file lacks.
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colours));
    decoder.output_buffer_size().filter(|&length| length <= MAX_BYTES).ok_or("no texture is that large")?;
    let samples = decoder.decode().map_err(unreadable)?;

    let (width, height) = decoder.dimensions().ok_or("it has no size")?;
    let channels = colours.num_components();
    if samples.len() != width * height * channels {
        return Err("its channels are not grey, RGB or CMYK of 8 bits".into());
    }
    let image =
        Image { width, height, channels, is_sixteen_bits: false, samples, is_indexed: false, has_colour_space: true };
    Ok(match decoder.exif().and_then(|exif| orientation(exif)) {
        Some(orientation @ 2..=8) => upright(image, orientation),
        _ => image,
    })
}

fn orientation(exif: &[u8]) -> Option<u32> {
    // Cameras leave flaws in other fields.
    let fields = exif::Reader::new().continue_on_error(true).read_raw(exif.to_vec());
    let fields = fields.or_else(|error| error.distill_partial_result(drop)).ok()?;
    fields.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
}

/// Undoes the turn or the mirroring that an Exif orientation describes.
fn upright(stored: Image, orientation: u32) -> Image {
    let is_transposed = orientation > 4;
    let (from_right, from_bottom) = (matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
    let (width, height) = if is_transposed { (stored.height, stored.width) } else { (stored.width, stored.height) };
    let pixel = |index: usize| {
        let (x, y) = if is_transposed { (index / width, index % width) } else { (index % width, index / width) };
        let x = if from_right { stored.width - 1 - x } else { x };
        let y = if from_bottom { stored.height - 1 - y } else { y };
        &stored.samples[(y * stored.width + x) * stored.channels..][..stored.channels]
    };
    let samples = (0..width * height).flat_map(pixel).copied().collect();
    Image { width, height, samples, ..stored }
}
