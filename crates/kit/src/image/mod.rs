//! Images with the channels of their files, and which channel of a pixel format each of those becomes.

mod jpeg;
pub mod png;

use std::ops::Range;

use metal_assay::PixelFormat;

/// The largest 2-D texture, at eight bytes a pixel.
const MAX_BYTES: usize = 1 << 31;

/// Reads a whole file, or says why it cannot.
pub type Reader = fn(&[u8]) -> Result<Image, String>;

/// Which of red, green, blue and alpha a format stores.
pub fn channels(format: PixelFormat) -> Range<usize> {
    if format == PixelFormat::A8Unorm { 3..4 } else { 0..format.channel_count() }
}

/// The lowest and the highest value of each of red, green, blue and alpha.
pub fn range(format: PixelFormat) -> [[f64; 4]; 2] {
    [f64::MIN, f64::MAX].map(|far| format.decode(&format.encode([far; 4]).collect::<Vec<_>>()))
}

/// Rows of pixels without padding.
pub struct Image {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// The channels of each pixel: grey; grey and alpha; red, green and blue; or those and alpha.
    pub channels: usize,
    /// Whether a sample has 16 bits, and not 8.
    pub is_sixteen_bits: bool,
    /// Big-endian, as in a PNG.
    pub samples: Vec<u8>,
    /// Whether the file holds indices into a palette, which differ from the samples that they stand for.
    pub is_indexed: bool,
    /// Whether the file says how its samples stand for light.
    pub has_colour_space: bool,
}

impl Image {
    /// What reads a file that starts like this, if it is a PNG or a JPEG.
    pub fn reader(start: &[u8]) -> Option<Reader> {
        let readers: [(_, Reader); 2] = [(png::SIGNATURE, png::read), (jpeg::SIGNATURE, jpeg::read)];
        readers.into_iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, read)| read)
    }

    /// The RGBA format of its own depth.
    pub fn default_format(&self) -> PixelFormat {
        if self.is_sixteen_bits { PixelFormat::Rgba16Unorm } else { PixelFormat::Rgba8Unorm }
    }

    fn bytes_per_pixel(&self) -> usize {
        self.channels << u8::from(self.is_sixteen_bits)
    }

    fn white(&self) -> f64 {
        if self.is_sixteen_bits { u16::MAX.into() } else { u8::MAX.into() }
    }

    /// The channel of the file that gives each of red, green, blue and alpha. An alpha without one is opaque.
    fn sources(&self, format: PixelFormat) -> Result<[Option<usize>; 4], String> {
        let (name, stored) = (format.name(), channels(format));
        if self.is_indexed && format.is_integer() && stored.len() == 1 {
            return Err(format!(
                "it has a palette, so `{name}` could mean its indices or its red; save the one that you mean as grey"
            ));
        }
        Ok(match (self.channels, stored.start, stored.end) {
            (1, 3, _) => [Some(0); 4],
            (1, ..) => [Some(0), Some(0), Some(0), None],
            (2, _, 2) => [Some(0), Some(1), None, None],
            (2, ..) => [0, 0, 0, 1].map(Some),
            (3, 3, _) => {
                return Err(format!("it has colours and no alpha, which is all that `{name}` stores; save it as grey"));
            }
            (3, ..) => [Some(0), Some(1), Some(2), None],
            _ => [0, 1, 2, 3].map(Some),
        })
    }

    /// Converts the pixels to `format`. Samples are intensities, but an integer format takes their numbers.
    pub fn to_pixels(&self, format: PixelFormat) -> Result<Vec<u8>, String> {
        let (sources, white, highest) = (self.sources(format)?, self.white(), range(format)[1]);
        let scale = if format.is_integer() { 1.0 } else { white };
        let mut encoded = Vec::with_capacity(self.width * self.height * format.bytes_per_pixel());
        for (index, pixel) in self.samples.chunks_exact(self.bytes_per_pixel()).enumerate() {
            let mut colour = [white / scale; 4];
            for channel in channels(format) {
                let Some(source) = sources[channel] else { continue };
                let sample = if self.is_sixteen_bits {
                    u16::from_be_bytes([pixel[2 * source], pixel[2 * source + 1]])
                } else {
                    pixel[source].into()
                };
                colour[channel] = f64::from(sample) / scale;
                if colour[channel] > highest[channel] {
                    let (x, y, name, most) = (index % self.width, index / self.width, format.name(), highest[channel]);
                    return Err(format!(
                        "{sample} at pixel ({x}, {y}) does not fit `{name}`, which holds up to {most}"
                    ));
                }
            }
            encoded.extend(format.encode(colour));
        }
        Ok(encoded)
    }

    /// Grey if the format has only red, and 16 bits if it has a channel of more than 8. Values are clamped.
    pub fn of_pixels(encoded: &[u8], format: PixelFormat, width: usize) -> Self {
        use PixelFormat::{Bgr10a2Unorm, Rgb10a2Uint, Rgb10a2Unorm};
        let mut image = Self {
            width,
            height: encoded.len() / format.bytes_per_pixel() / width,
            channels: match channels(format).end {
                2 => 3,
                count => count,
            },
            is_sixteen_bits: format.bytes_per_pixel() > format.channel_count()
                || matches!(format, Bgr10a2Unorm | Rgb10a2Uint | Rgb10a2Unorm),
            samples: Vec::new(),
            is_indexed: false,
            has_colour_space: false,
        };
        let (white, unused) = (image.white(), usize::from(!image.is_sixteen_bits));
        let scale = if format.is_integer() { 1.0 } else { white };
        for pixel in encoded.chunks_exact(format.bytes_per_pixel()) {
            for value in &format.decode(pixel)[..image.channels] {
                let sample = (value * scale).clamp(0.0, white).round_ties_even() as u16;
                image.samples.extend(&sample.to_be_bytes()[unused..]);
            }
        }
        image
    }
}
