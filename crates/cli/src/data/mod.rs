//! Typed data on its way into and out of buffers and textures.

pub mod fill;
pub mod npy;
mod number;
pub mod pixels;

use metal_assay::Scalar;
pub use number::{Number, SCALARS, scalar_name};

/// Elements of one scalar type, little-endian and in row-major order.
pub struct Array {
    pub scalar: Scalar,
    pub shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Array {
    /// Converts numbers to `scalar`. The error has the index of the first that does not fit, and why.
    pub fn collect(scalar: Scalar, numbers: impl ExactSizeIterator<Item = Number>) -> Result<Self, (usize, String)> {
        let (count, size) = (numbers.len(), scalar.size() as usize);
        let mut bytes = vec![0; count * size];
        for (index, (number, element)) in numbers.zip(bytes.chunks_exact_mut(size)).enumerate() {
            number.store(scalar, element).map_err(|why| (index, why))?;
        }
        Ok(Self { scalar, shape: vec![count as u64], bytes })
    }

    pub fn count(&self) -> u64 {
        self.bytes.len() as u64 / self.scalar.size()
    }
}

/// The elements that `bytes` hold.
pub fn numbers(scalar: Scalar, bytes: &[u8]) -> impl ExactSizeIterator<Item = Number> + Clone {
    bytes.chunks_exact(scalar.size() as usize).map(move |element| Number::load(scalar, element))
}
