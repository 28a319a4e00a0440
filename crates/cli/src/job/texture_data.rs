//! The pixels that a job gives for a texture, and whether they have its shape.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use assay_kit::image::Image;
use metal_assay::{PixelFormat, Scalar, Size, TextureDescriptor};

use super::file::JobFile;
use super::node::{Node, Result};
use crate::data::{Array, npy, pixels};

pub struct TextureData<'a> {
    node: Node<'a>,
    pub format: PixelFormat,
    contents: Contents,
}

enum Contents {
    Image(Image),
    Array(Array),
}

impl Contents {
    /// The file's first bytes decide, as its name may be wrong. An array becomes the `scalar` of the texture.
    fn load(path: &Path, scalar: Scalar) -> std::result::Result<Self, String> {
        let mut bytes = Vec::new();
        let mut file = File::open(path).map_err(|error| error.to_string())?;
        (&mut file).take(8).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let read = if let Some(read) = Image::reader(&bytes) {
            read
        } else if bytes.starts_with(npy::SIGNATURE) {
            let is_intensity = |stored: &Scalar| matches!(stored, Scalar::Uchar | Scalar::Ushort);
            return npy::read(path, |stored| stored.filter(is_intensity).or(Some(scalar))).map(Self::Array);
        } else {
            return Err("it is not a PNG, a JPEG or a .npy file; convert it to one of those".into());
        };
        file.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        read(&bytes).map(Self::Image)
    }
}

impl<'a> TextureData<'a> {
    /// Reads the value of the key `file` or `values`.
    pub fn read(file: &JobFile, (key, node): (&str, Node<'a>), format: Option<PixelFormat>) -> Result<Self> {
        let scalar = format.map_or(Scalar::Float, pixels::channel_type);
        let contents = match key {
            "file" => file.load(node, |path| Contents::load(path, scalar))?,
            _ => Contents::Array(node.array(scalar)?),
        };
        let format = match (format, &contents) {
            (Some(format), _) => format,
            (None, Contents::Image(image)) => image.default_format(),
            (None, _) => return Err(node.mistake("`format` is missing; only an image brings its own")),
        };
        Ok(Self { node, format, contents })
    }

    /// The width and the height, where the data tells them.
    pub fn size(&self) -> Result<Option<Size>> {
        let array = match &self.contents {
            Contents::Image(image) => return Ok(Some([image.width, image.height].into())),
            Contents::Array(array) => array,
        };
        match (&array.shape[..], self.format.channel_count() as u64) {
            (&[height, width], 1) => Ok(Some([width as usize, height as usize].into())),
            (&[height, width, last], channels) if last == channels => {
                Ok(Some([width as usize, height as usize].into()))
            }
            (&[_, _, _], channels) if channels > 1 => {
                Err(self.misshapen(&array.shape, &format!("(height, width, {channels})")))
            }
            _ => Ok(None),
        }
    }

    /// The pixels of mip level 0 of such a texture.
    pub fn whole(&self, descriptor: &TextureDescriptor) -> Result<Vec<u8>> {
        let size = Size::from([descriptor.size.width, stacked_height(descriptor)]);
        let wrong = |given: String| self.node.mistake(format!("this gives {given} pixels, but the texture has {size}"));
        if let Contents::Image(image) = &self.contents
            && Size::from([image.width, image.height]) != size
        {
            return Err(wrong(Size::from([image.width, image.height]).to_string()));
        }
        let pixels = self.part(descriptor)?;
        let count = pixels.len() / self.format.bytes_per_pixel();
        if count == size.width * size.height { Ok(pixels) } else { Err(wrong(count.to_string())) }
    }

    /// Pixels that may cover only a part of such a texture. Those in rows must still have its rows.
    pub fn part(&self, descriptor: &TextureDescriptor) -> Result<Vec<u8>> {
        let width = descriptor.size.width;
        let pixels = match &self.contents {
            Contents::Image(image) if image.width != width && image.height > 1 => {
                let given = Size::from([image.width, image.height]);
                Err(format!("this gives {given} pixels, but the texture has rows of {width}"))
            }
            Contents::Image(image) => image.to_pixels(self.format),
            Contents::Array(array) => {
                let axes = axes(descriptor);
                if !has_layout(&array.shape, &axes) {
                    let outer = axes[..axes.len() - 3].iter().filter(|&&extent| extent > 1);
                    let shape = Vec::from_iter(outer.chain(&axes[axes.len() - 3..]).copied());
                    return Err(self.misshapen(&array.shape, &spell(&shape)));
                }
                pixels::encode(array, self.format)
            }
        };
        pixels.map_err(|why| self.node.mistake(why))
    }

    fn misshapen(&self, shape: &[u64], wanted: &str) -> super::node::Mistake {
        let (name, channels) = (self.format.name(), self.format.channel_count() as u64);
        let message = format!("the array has the shape {}, but this `{name}` texture needs {wanted}", spell(shape));
        self.node.mistake(message).help(match *shape {
            [.., first, _, last] if first == channels && last != channels && channels > 1 => {
                "its channels come first; move them to the end, with `np.moveaxis(array, -3, -1)`".into()
            }
            [_, .., last @ 1..=4] if last != channels => {
                format!("`{name}` stores {channels} of red, green, blue and alpha, and the last axis has {last}")
            }
            _ => "the axes are rows, columns and channels, after any slices; `size` is [width, height]".to_owned(),
        })
    }
}

/// The rows of all slices and planes.
fn stacked_height(descriptor: &TextureDescriptor) -> usize {
    descriptor.size.height * descriptor.size.depth * descriptor.slice_count()
}

/// The axes of the texture as an array: elements, faces, planes, rows, columns and channels.
fn axes(descriptor: &TextureDescriptor) -> [u64; 6] {
    let (Size { width, height, depth }, elements) = (descriptor.size, descriptor.array_length.max(1));
    [elements, descriptor.slice_count() / elements, depth, height, width, descriptor.pixel_format.channel_count()]
        .map(|extent| extent as u64)
}

/// Whether each step along an axis of `shape` is one along an axis of the texture. Neighbouring axes may thus be joined.
fn has_layout(shape: &[u64], axes: &[u64]) -> bool {
    let strides = |shape: &[u64]| {
        let stride = |axis: usize| shape[axis + 1..].iter().product::<u64>();
        Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > 1).map(stride))
    };
    let known = strides(axes);
    strides(shape).iter().all(|stride| *stride == 1 || known.contains(stride))
}

fn spell(shape: &[u64]) -> String {
    format!("({})", Vec::from_iter(shape.iter().map(u64::to_string)).join(", "))
}
