//! Pictures of textures, and of where some elements of a buffer lie.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// No picture is wider or higher than this. A pixel of a larger one stands for several.
const MAX_SIDE: u64 = 256;
const MARKED: [u8; 4] = [0xd7, 0x30, 0x27, 0xff];
const UNMARKED: [u8; 4] = [0xd9, 0xe2, 0xec, 0xff];

/// What a picture is of, by the resource's name. A later picture of it replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The contents of a texture.
    Texture(String),
    /// The elements that differ from those expected.
    Wrong(String),
    /// The elements that no kernel has written.
    Unwritten(String),
}

/// An image for the HTML report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub(crate) subject: Subject,
    /// The columns and the rows that it shows.
    pub(crate) size: [u64; 2],
    /// A PNG file, in base 64.
    pub(crate) png: String,
}

impl Picture {
    /// `colour` gives red, green, blue and alpha at a column and a row. Neither side may be 0.
    pub fn of_pixels(subject: Subject, size: [u64; 2], colour: impl Fn(u64, u64) -> [u8; 4]) -> Self {
        let (step, [width, height]) = reduced(size);
        let pixels = (0..width * height).map(|at| colour(at % width * step[0], at / width * step[1]));
        Self::new(subject, size, Vec::from_iter(pixels))
    }

    /// Marks some of `count` elements, in rows of `columns` or else in about a square. The count must not be 0.
    pub fn of_elements(
        subject: Subject,
        count: u64,
        columns: Option<u64>,
        marked: impl Iterator<Item = Range<u64>>,
    ) -> Self {
        let columns = columns.unwrap_or(count.isqrt().next_power_of_two()).clamp(1, count);
        let size = [columns, count.div_ceil(columns)];
        let (step, [width, height]) = reduced(size);
        let exists = |at: u64| at / width * step[1] * columns + at % width * step[0] < count;
        let mut pixels = Vec::from_iter((0..width * height).map(|at| if exists(at) { UNMARKED } else { [0; 4] }));
        for run in marked {
            let (mut at, end) = (run.start, run.end.min(count));
            while at < end {
                let (column, row) = (at % columns, at / columns);
                pixels[(row / step[1] * width + column / step[0]) as usize] = MARKED;
                at += (step[0] - column % step[0]).min(columns - column);
            }
        }
        Self::new(subject, size, pixels)
    }

    fn new(subject: Subject, size: [u64; 2], pixels: Vec<[u8; 4]>) -> Self {
        let (mut file, [width, height]) = (Vec::new(), reduced(size).1);
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgba);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels.as_flattened()));
        written.expect("the pixels fill the image, and a vector takes any bytes");
        Self { subject, size, png: BASE64_STANDARD.encode(file) }
    }
}

/// How many columns and rows a pixel stands for, and the pixels that it takes.
fn reduced(size: [u64; 2]) -> ([u64; 2], [u64; 2]) {
    let step = size.map(|side| side.div_ceil(MAX_SIDE));
    (step, [0, 1].map(|axis| size[axis].div_ceil(step[axis])))
}
