//! The extents and the descriptors of tensors, and the calls that copy elements through the program's pointers.

use super::prelude::*;

const MAX_RANK: usize = 16;

pub struct MTLTensorExtents(Vec<usize>);

impl Default for MTLTensorExtents {
    fn default() -> Self {
        Self(vec![1])
    }
}

impl From<Id<MTLTensorExtents>> for Vec<usize> {
    fn from(extents: Id<MTLTensorExtents>) -> Self {
        extents.0.clone()
    }
}

#[class(MTLTensorExtents: NSObject, default)]
impl MTLTensorExtents {
    #[init]
    fn initWithRank(rank: usize, values: In<isize>) -> Result<Self> {
        if rank > MAX_RANK {
            return Err(Failure::Invalid(format!("a tensor has at most {MAX_RANK} dimensions, not {rank}")));
        }
        Ok(Self(values.take(rank)?.into_iter().map(isize::cast_unsigned).collect()))
    }
    fn rank(&self) -> usize {
        self.0.len()
    }
    fn extentAtDimensionIndex(&self, index: usize) -> isize {
        self.0.get(index).map_or(-1, |extent| extent.cast_signed())
    }
}

impl MTLTensorDescriptor {
    pub fn model(&self) -> Result<model::TensorDescriptor> {
        let (dimensions, strides) = (self.dimensions.get().into(), self.strides.get().map(Vec::from));
        Ok(tensor_descriptor(dimensions, strides, self.dataType.get(), self.usage.get(), self.resourceOptions.get())?)
    }
}

#[category]
impl MTLTensor {
    fn dimensions(&self) -> MTLTensorExtents {
        MTLTensorExtents(self.0.descriptor().dimensions.clone())
    }
    fn strides(&self) -> Option<MTLTensorExtents> {
        self.0.descriptor().strides.clone().map(MTLTensorExtents)
    }
    fn replaceSliceOrigin(
        &self,
        origin: Id<MTLTensorExtents>,
        sliceDimensions: Id<MTLTensorExtents>,
        withBytes: Bytes,
        strides: Id<MTLTensorExtents>,
    ) -> Result<()> {
        let bytes = withBytes.take(self.0.slice_length(&origin.0, &sliceDimensions.0, &strides.0))?;
        Ok(self.0.replace(&origin.0, &sliceDimensions.0, bytes, &strides.0)?)
    }
    fn getBytes(
        &self,
        mut bytes: BytesOut,
        strides: Id<MTLTensorExtents>,
        fromSliceOrigin: Id<MTLTensorExtents>,
        sliceDimensions: Id<MTLTensorExtents>,
    ) -> Result<()> {
        let bytes = bytes.take(self.0.slice_length(&fromSliceOrigin.0, &sliceDimensions.0, &strides.0))?;
        Ok(self.0.get_bytes(bytes, &strides.0, &fromSliceOrigin.0, &sliceDimensions.0)?)
    }
}
