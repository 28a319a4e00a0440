//! Pixels as numbers: the channels that a format stores, in RGBA order, with the values that a kernel reads.

pub use assay_kit::image::channels;
use assay_kit::image::range;
use metal_assay::{PixelFormat, Scalar};

use super::{Array, Number, numbers};

/// The type that holds any channel of a format exactly.
pub fn channel_type(format: PixelFormat) -> Scalar {
    if format.is_integer() { Scalar::Long } else { Scalar::Float }
}

/// An array of shape `[pixels, channels]`.
pub fn decode(pixels: &[u8], format: PixelFormat) -> Array {
    let (scalar, count) = (channel_type(format), pixels.len() / format.bytes_per_pixel());
    let size = scalar.size() as usize;
    let mut bytes = vec![0; count * format.channel_count() * size];
    let values = pixels.chunks_exact(format.bytes_per_pixel()).flat_map(|pixel| {
        let colour = format.decode(pixel);
        channels(format).map(move |channel| Number::Float(colour[channel]))
    });
    values.zip(bytes.chunks_exact_mut(size)).for_each(|(value, element)| value.store_wrapping(scalar, element));
    Array { scalar, shape: vec![count as u64, format.channel_count() as u64], bytes }
}

/// Pixels from their channels. Where a kernel reads fractions, `uchar` and `ushort` are intensities, as in an image.
pub fn encode(array: &Array, format: PixelFormat) -> Result<Vec<u8>, String> {
    let (name, per_pixel) = (format.name(), format.channel_count());
    if !array.count().is_multiple_of(per_pixel as u64) {
        return Err(format!("{} values are not whole `{name}` pixels, which have {per_pixel} each", array.count()));
    }
    let white = match array.scalar {
        Scalar::Uchar if !format.is_integer() => u8::MAX.into(),
        Scalar::Ushort if !format.is_integer() => u16::MAX.into(),
        _ => 1.0,
    };
    let [lowest, highest] = range(format);
    let mut pixels = Vec::new();
    for pixel in array.bytes.chunks_exact(per_pixel * array.scalar.size() as usize) {
        let mut colour = [0.0; 4];
        for (channel, number) in channels(format).zip(numbers(array.scalar, pixel)) {
            let (value, min, max) = (number.as_f64() / white, lowest[channel], highest[channel]);
            if value < min || value > max {
                return Err(format!("{number} does not fit `{name}`, which holds {min} to {max}"));
            }
            colour[channel] = value;
        }
        pixels.extend(format.encode(colour));
        let stored = format.decode(&pixels[pixels.len() - format.bytes_per_pixel()..]);
        if let Some(channel) =
            channels(format).find(|&channel| stored[channel].is_finite() != colour[channel].is_finite())
        {
            return Err(format!("{} does not fit `{name}`: it would become infinite", colour[channel]));
        }
    }
    Ok(pixels)
}
