//! Python's spellings of Metal's small values: strings for enumerations, numbers and tuples for sizes.

use std::ops::Range;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyRange, PyRangeMethods, PyString, PyTuple};

use crate::call::UsageError;

// To Rust these are any objects. The generator of the stub knows the type that each name stands for.
pub type Array<'py> = Bound<'py, PyAny>;
pub type DType<'py> = Bound<'py, PyAny>;
pub type Shape<'py> = Bound<'py, PyAny>;
pub type Constants<'py> = Bound<'py, PyAny>;
pub type Arguments<'py> = Vec<Bound<'py, PyAny>>;
pub type FunctionConstants<'py> = Vec<Bound<'py, PyAny>>;
pub type Dispatches<'py> = Vec<Bound<'py, PyAny>>;
pub type Findings = Vec<Py<PyAny>>;
pub type CommandBufferHandler = Py<PyAny>;
pub type FeedbackHandler = Py<PyAny>;
pub type EventHandler = Py<PyAny>;

/// An enumeration whose cases Python names with strings.
pub trait Enumeration: Copy + PartialEq + 'static {
    /// Each case, with its name in snake case.
    const CASES: &[(Self, &str)];
}

/// A case of an enumeration. Swift's spelling is accepted too, as case and underscores are ignored.
#[derive(Clone, Copy, Default)]
pub struct Named<T>(pub T);

impl<T: Enumeration> FromPyObject<'_, '_> for Named<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let given: String = object.extract()?;
        let case = T::CASES.iter().find(|(_, name)| plain(name) == plain(&given));
        case.map(|&(case, _)| Self(case)).ok_or_else(|| {
            let names: Vec<_> = T::CASES.iter().map(|&(_, name)| name).collect();
            UsageError::new_err(format!("`{given}` is not one of {}", names.join(", ")))
        })
    }
}

impl<'py, T: Enumeration> IntoPyObject<'py> for Named<T> {
    type Target = PyString;
    type Output = Bound<'py, PyString>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        let (_, name) = T::CASES.iter().find(|(case, _)| *case == self.0).expect("the description has every case");
        name.into_pyobject(py)
    }
}

/// An `MTLSize`: a number, or up to three.
#[derive(Clone, Copy)]
pub struct Size(pub metal_assay::Size);

impl FromPyObject<'_, '_> for Size {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let axes: Vec<usize> = match object.cast::<PyTuple>() {
            Ok(tuple) => tuple.iter_borrowed().map(|axis| axis.extract()).collect::<PyResult<_>>()?,
            Err(_) if object.is_instance_of::<PyInt>() || object.len().is_err() => vec![object.extract()?],
            Err(_) => object.extract()?,
        };
        match axes[..] {
            [width] => Ok(Self(width.into())),
            [width, height] => Ok(Self([width, height].into())),
            [width, height, depth] => Ok(Self([width, height, depth].into())),
            _ => Err(UsageError::new_err(format!("a size has one to three numbers, not {}", axes.len()))),
        }
    }
}

/// A Python `range` without a step.
pub struct Span(pub Range<usize>);

impl FromPyObject<'_, '_> for Span {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let range = object.cast::<PyRange>().map_err(|_| PyTypeError::new_err("expected a range, as `range(0, 4)`"))?;
        match (range.start()?.try_into(), range.stop()?.try_into(), range.step()?) {
            (Ok(start), Ok(end), 1) => Ok(Self(start..end)),
            _ => Err(UsageError::new_err("a range can have no step, and no negative bound")),
        }
    }
}
