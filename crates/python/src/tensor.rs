//! Tensors, and the NumPy arrays that copy them.

use metal_assay::{HazardTrackingMode, ResourceOptions, StorageMode, TensorDataType, TensorDescriptor};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::buffer::Buffer;
use crate::bytes::arrays;
use crate::call::Handle;
use crate::device::Device;
use crate::host_type::TypedData;
use crate::resource::Resource;
use crate::values::{Array, Named};

/// The counterpart of `MTLTensor`. Its dimensions are Metal's: the innermost comes first.
#[pyclass(frozen, extends = Resource, module = "metal_assay")]
pub struct Tensor(pub Handle<metal_assay::Tensor>);

impl Tensor {
    pub fn object(py: Python<'_>, handle: Handle<metal_assay::Tensor>) -> PyResult<Bound<'_, Self>> {
        Resource::object(py, handle, Self)
    }
}

#[pymethods]
impl Tensor {
    /// A copy, whose shape is its dimensions in reverse. Packed elements come as bytes.
    fn read<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        let (bytes, descriptor) = (self.0.call(py, |tensor| tensor.to_vec())?, self.0.descriptor());
        let given = (PyByteArray::new(py, &bytes), descriptor.data_type.name(), descriptor.dimensions.clone());
        arrays(py)?.call_method1(intern!(py, "tensor_elements"), given)
    }

    /// Copies all its elements in.
    fn write(&self, py: Python<'_>, elements: TypedData) -> PyResult<()> {
        self.0.call(py, |tensor| tensor.write(&elements.0))
    }
}

#[pymethods]
impl Device {
    #[pyo3(signature = (
        dimensions, data_type = Named::default(), *, storage_mode = Named::default(), hazard_tracking_mode = Named::default(),
    ))]
    fn make_tensor<'py>(
        &self,
        py: Python<'py>,
        dimensions: Vec<usize>,
        data_type: Named<TensorDataType>,
        storage_mode: Named<StorageMode>,
        hazard_tracking_mode: Named<HazardTrackingMode>,
    ) -> PyResult<Bound<'py, Tensor>> {
        let resource_options =
            ResourceOptions { storage_mode: storage_mode.0, hazard_tracking_mode: hazard_tracking_mode.0 };
        let descriptor = TensorDescriptor { resource_options, ..TensorDescriptor::new(data_type.0, &dimensions) };
        Tensor::object(py, self.0.sibling(self.0.call(py, |device| device.make_tensor(&descriptor))?))
    }
}

#[pymethods]
impl Buffer {
    #[pyo3(signature = (dimensions, data_type = Named::default(), *, strides = None, offset = 0))]
    fn make_tensor<'py>(
        &self,
        py: Python<'py>,
        dimensions: Vec<usize>,
        data_type: Named<TensorDataType>,
        strides: Option<Vec<usize>>,
        offset: usize,
    ) -> PyResult<Bound<'py, Tensor>> {
        let descriptor = TensorDescriptor { strides, ..TensorDescriptor::new(data_type.0, &dimensions) };
        Tensor::object(py, self.0.sibling(self.0.call(py, |buffer| buffer.make_tensor(&descriptor, offset))?))
    }
}
