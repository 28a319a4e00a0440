//! Tensors. Kernels see one as the GPU address of a descriptor, which `tensor.h` of the standard library reads.

mod descriptor;

use std::ops::Range;
use std::sync::Arc;

use assay_engine::AccessKind;
use assay_profile::Feature;
use bytemuck::{NoUninit, Pod};

use self::descriptor::{MAX_RANK, dense_strides, span, stride_fault};
pub use self::descriptor::{TensorDataType, TensorDescriptor, TensorUsage};
use crate::call_site::misuse;
use crate::memory::Context;
use crate::memory::resource::{Allocation, Backed, Blueprint, Owner};
use crate::{Buffer, Resource, Result};

/// The counterpart of `MTLTensor`. It is released when its last handle is dropped.
#[derive(Clone)]
pub struct Tensor {
    /// The descriptor as kernels read it.
    header: Arc<Allocation>,
    _owner: Arc<Owner>,
}

/// Where a tensor's elements lie.
pub(crate) struct TensorView {
    pub descriptor: TensorDescriptor,
    pub elements: Arc<Allocation>,
    pub offset: usize,
    pub strides: Vec<usize>,
}

impl Buffer {
    /// A tensor whose elements are this buffer's bytes from `offset` on.
    #[track_caller]
    pub fn make_tensor(&self, descriptor: &TensorDescriptor, offset: usize) -> Result<Tensor> {
        let strides = descriptor.strides.clone().unwrap_or_else(|| dense_strides(&descriptor.dimensions));
        let end = descriptor.data_type.bytes(span(&descriptor.dimensions, &strides)).saturating_add(offset);
        let overrun = || format!("the tensor ends at byte {end} of a buffer of {}", self.length());
        let fault = descriptor.fault().or_else(|| descriptor.fault_in_buffer(&strides, offset));
        check_making(&self.0.device, fault.or_else(|| (end > self.length()).then(overrun)))?;
        let descriptor = TensorDescriptor { strides: Some(strides.clone()), ..descriptor.clone() };
        Tensor::new(TensorView { descriptor, elements: self.0.clone(), offset, strides }, self.1.clone())
    }
}

#[track_caller]
fn check_making(device: &Context, fault: Option<String>) -> Result<()> {
    device.require(Feature::Tensors, "`makeTensor`").map_err(|error| device.recorded(error))?;
    let Some(fault) = fault else { return Ok(()) };
    Err(device.recorded(misuse(fault)))
}

impl Tensor {
    #[track_caller]
    pub(crate) fn zeroed(device: &Context, descriptor: &TensorDescriptor) -> Result<Self> {
        let with_strides = descriptor.strides.as_ref().map(|_| "only a tensor in a buffer is given strides".to_owned());
        check_making(device, descriptor.fault().or(with_strides))?;
        let blueprint =
            Blueprint { length: descriptor.byte_length(), is_buffer: true, options: descriptor.resource_options };
        let elements = Allocation::new(device, blueprint, None)?;
        let (owner, strides) = (Owner::new(&elements), descriptor.own_strides());
        Self::new(TensorView { descriptor: descriptor.clone(), elements, offset: 0, strides }, owner)
    }

    fn new(view: TensorView, owner: Arc<Owner>) -> Result<Self> {
        let TensorDescriptor { dimensions, data_type, .. } = &view.descriptor;
        let first = view.elements.gpu_address() + view.offset as u64;
        let padded = |numbers: &[usize]| (0..MAX_RANK).map(|it| numbers.get(it).map_or(0, |&it| it as u64)).collect();
        let words = vec![0, first, dimensions.len() as u64, *data_type as u64];
        let mut words: Vec<u64> = [words, padded(dimensions), padded(&view.strides)].concat();
        let header = view.elements.make_descriptor(size_of_val(&*words), |own, bytes| {
            words[0] = own;
            bytes.copy_from_slice(bytemuck::cast_slice(&words));
        })?;
        header.tensor.get_or_init(|| view);
        Ok(Self { header, _owner: owner })
    }

    fn view(&self) -> &TensorView {
        self.header.tensor.get().expect("it was set when the tensor was made")
    }

    pub(crate) fn header(&self) -> &Arc<Allocation> {
        &self.header
    }

    /// What it was made from. That has strides just if it lies in a buffer.
    pub fn descriptor(&self) -> &TensorDescriptor {
        &self.view().descriptor
    }

    /// Where it starts in its buffer, or else 0.
    pub fn buffer_offset(&self) -> usize {
        self.view().offset
    }

    /// What stands for it in an argument table or an argument buffer. A kernel may use it while it is resident.
    pub fn gpu_resource_id(&self) -> u64 {
        self.header.gpu_address()
    }

    /// What reports call it.
    pub fn label(&self) -> Option<String> {
        self.header.label()
    }

    /// Sets what reports call it.
    pub fn set_label(&self, label: &str) {
        self.header.set_descriptor_label(self.contents(), label);
    }

    /// Copies all its elements in, which have no gaps in `data`.
    #[track_caller]
    pub fn write<T: NoUninit>(&self, data: &[T]) -> Result<()> {
        let dimensions = &self.descriptor().dimensions;
        if size_of_val(data) != self.dense_length() {
            let fault = format!("a tensor of {} bytes is given {}", self.dense_length(), size_of_val(data));
            return Err(self.header.device.recorded(misuse(fault)));
        }
        self.replace(&vec![0; dimensions.len()], dimensions, bytemuck::cast_slice(data), &dense_strides(dimensions))
    }

    /// A copy of all its elements, without gaps.
    #[track_caller]
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let (dimensions, mut bytes) = (&self.descriptor().dimensions, vec![0; self.dense_length()]);
        self.get_bytes(&mut bytes, &dense_strides(dimensions), &vec![0; dimensions.len()], dimensions)?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }

    /// Copies a slice in, whose elements lie in `bytes` with these strides.
    #[track_caller]
    pub fn replace(&self, origin: &[usize], dimensions: &[usize], bytes: &[u8], strides: &[usize]) -> Result<()> {
        let (runs, elements) = (self.host_runs(origin, dimensions, bytes.len(), strides)?, self.contents());
        let access = &mut elements.device.lock_memory();
        elements.host_access(AccessKind::Write, runs.iter().map(|(own, _)| own.clone()), access);
        for (own, given) in runs {
            elements.write(own.clone(), access, |to| to.copy_from_slice(&bytes[given]));
            elements.did_modify(own, access);
        }
        Ok(())
    }

    /// Copies a slice out, in the same way.
    #[track_caller]
    pub fn get_bytes(&self, bytes: &mut [u8], strides: &[usize], origin: &[usize], dimensions: &[usize]) -> Result<()> {
        let (runs, elements) = (self.host_runs(origin, dimensions, bytes.len(), strides)?, self.contents());
        let access = &elements.device.lock_memory();
        elements.host_access(AccessKind::Read, runs.iter().map(|(own, _)| own.clone()), access);
        runs.into_iter().for_each(|(own, given)| bytes[given].copy_from_slice(elements.bytes(own, access)));
        Ok(())
    }

    /// The bytes that [`replace`](Self::replace) and [`get_bytes`](Self::get_bytes) need, or 0 where they would fail.
    #[doc(hidden)]
    pub fn slice_length(&self, origin: &[usize], dimensions: &[usize], strides: &[usize]) -> usize {
        let is_valid = self.slice_fault(origin, dimensions).or_else(|| stride_fault(dimensions, strides)).is_none();
        if is_valid { self.descriptor().data_type.bytes(span(dimensions, strides)) } else { 0 }
    }

    fn dense_length(&self) -> usize {
        self.descriptor().data_type.bytes(self.descriptor().dimensions.iter().product())
    }

    /// The runs of a slice in the tensor, each with its place in the host's `length` bytes.
    #[track_caller]
    fn host_runs(
        &self,
        origin: &[usize],
        dimensions: &[usize],
        length: usize,
        strides: &[usize],
    ) -> Result<Vec<(Range<usize>, Range<usize>)>> {
        let (data_type, needed) = (self.descriptor().data_type, self.slice_length(origin, dimensions, strides));
        let is_contiguous = strides.first().is_none_or(|&first| first == 1);
        let splits_bytes = data_type.is_packed() && (!is_contiguous || strides.iter().skip(1).any(|it| it % 2 == 1));
        let fault = (self.slice_fault(origin, dimensions).or_else(|| stride_fault(dimensions, strides)))
            .or_else(|| splits_bytes.then(|| format!("the strides {strides:?} split the bytes of packed elements")))
            .or_else(|| (length < needed).then(|| format!("the slice takes {needed} bytes, not {length}")));
        if let Some(fault) = fault {
            return Err(self.header.device.recorded(misuse(fault)));
        }
        let run = dimensions.first().filter(|_| is_contiguous).map_or(1, |&row| row);
        Ok(self.runs(origin, dimensions, run).zip(runs(data_type, 0, dimensions, strides, run)).collect())
    }

    /// Why this is no slice of it.
    pub(crate) fn slice_fault(&self, origin: &[usize], dimensions: &[usize]) -> Option<String> {
        let TensorDescriptor { dimensions: whole, data_type, .. } = self.descriptor();
        let is_inside = |it: usize| origin[it].saturating_add(dimensions[it]) <= whole[it];
        let slice = format!("the slice of {dimensions:?} at {origin:?}");
        if [origin.len(), dimensions.len()] != [whole.len(); 2] || !(0..whole.len()).all(is_inside) {
            Some(format!("{slice} leaves a tensor of {whole:?}: the innermost dimension comes first"))
        } else {
            (data_type.is_packed() && (origin[0] | dimensions[0]) % 2 == 1)
                .then(|| format!("{slice} splits the bytes of packed elements"))
        }
    }

    /// The bytes of a valid slice in its memory, in order. `run` elements lie together, and divide a row.
    pub(crate) fn runs(
        &self,
        origin: &[usize],
        dimensions: &[usize],
        run: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let TensorView { descriptor: TensorDescriptor { data_type, .. }, offset, strides, .. } = self.view();
        let first = origin.iter().zip(strides).map(|(place, stride)| place * stride).sum();
        runs(*data_type, offset + data_type.bytes(first), dimensions, strides, run)
    }
}

fn runs(
    data_type: TensorDataType,
    first_byte: usize,
    dimensions: &[usize],
    strides: &[usize],
    run: usize,
) -> impl Iterator<Item = Range<usize>> {
    (0..dimensions.iter().product()).step_by(run.max(1)).map(move |mut index| {
        let mut element = 0;
        for (extent, stride) in dimensions.iter().zip(strides) {
            (element, index) = (element + index % extent * stride, index / extent);
        }
        first_byte + data_type.bytes(element)..first_byte + data_type.bytes(element + run)
    })
}

impl Resource for Tensor {}

impl Backed for Tensor {
    fn contents(&self) -> &Arc<Allocation> {
        &self.view().elements
    }
}
