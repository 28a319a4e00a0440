//! Tensors.

use metal_assay::raw::{self, MTLResourceOptions, MTLTensorDataType, MTLTensorUsage};
use metal_assay::{Device, Result, Tensor};

use crate::call::Call;
use crate::foreign::{MutableBytes, elements};
use crate::object::Object;

/// An `MTLTensorExtents`: `rank` numbers, the innermost dimension's first.
#[repr(C)]
pub struct Extents {
    start: *const usize,
    rank: usize,
}

impl Extents {
    pub fn get(&self) -> Result<Vec<usize>> {
        // SAFETY: the header asks for so many numbers there.
        unsafe { elements(self.start, self.rank) }.map(Vec::from)
    }
}

/// An `MTLTensorDescriptor`.
#[repr(C)]
pub struct TensorDescriptor {
    dimensions: Extents,
    /// Of rank 0 if it has none.
    strides: Extents,
    data_type: usize,
    usage: usize,
    resource_options: usize,
}

impl TensorDescriptor {
    pub fn model(&self, device: &Device) -> Result<metal_assay::TensorDescriptor> {
        let descriptor = raw::tensor_descriptor(
            self.dimensions.get()?,
            Some(self.strides.get()?).filter(|strides| !strides.is_empty()),
            MTLTensorDataType(self.data_type.cast_signed()),
            MTLTensorUsage(self.usage),
            MTLResourceOptions(self.resource_options),
        );
        descriptor.map_err(|unmapped| unmapped.error(device))
    }
}

/// Copies a slice out of a tensor.
#[unsafe(no_mangle)]
pub extern "C" fn assay_get_slice(
    call: &mut Call,
    tensor: Option<&Object>,
    origin: Extents,
    dimensions: Extents,
    mut bytes: MutableBytes,
    strides: Extents,
) {
    call.check(tensor, |tensor| {
        tensor.get::<Tensor>()?.get_bytes(bytes.get()?, &strides.get()?, &origin.get()?, &dimensions.get()?)
    });
}
