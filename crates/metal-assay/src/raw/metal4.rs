//! The raw values of Metal 4, and what only its bindings need.

use super::{
    MTL4CommandQueueError, MTL4VisibilityOptions, MTLCommandBufferError, MTLResourceOptions, MTLStages,
    MTLTensorDataType, MTLTensorUsage, SizeAndAlign, Unmapped,
};
use crate::{
    Device, Metal4CommitFeedback, Metal4ComputeCommandEncoder, Metal4VisibilityOptions, Result, Stages,
    TensorDescriptor, TensorUsage,
};

impl MTLStages {
    pub fn model(self) -> Result<Stages, Unmapped> {
        Ok(match (self.0 & Self::Dispatch.0 != 0, self.0 & Self::Blit.0 != 0) {
            (false, false) => Stages::None,
            (true, false) => Stages::Dispatch,
            (false, true) => Stages::Blit,
            (true, true) => Stages::All,
        })
    }
}

impl MTL4VisibilityOptions {
    pub fn model(self) -> Result<Metal4VisibilityOptions, Unmapped> {
        Ok(match (self.0 & Self::ResourceAlias.0 != 0, self.0 & Self::Device.0 != 0) {
            (true, _) => Metal4VisibilityOptions::ResourceAlias,
            (false, true) => Metal4VisibilityOptions::Device,
            (false, false) => Metal4VisibilityOptions::None,
        })
    }
}

impl From<TensorUsage> for MTLTensorUsage {
    fn from(usage: TensorUsage) -> Self {
        let bits = [(usage.compute, Self::Compute), (usage.render, Self::Render)];
        let bits = bits.into_iter().chain([(usage.machine_learning, Self::MachineLearning)]);
        Self(bits.filter_map(|(is_set, bit)| is_set.then_some(bit.0)).sum())
    }
}

pub fn tensor_descriptor(
    dimensions: Vec<usize>,
    strides: Option<Vec<usize>>,
    data_type: MTLTensorDataType,
    usage: MTLTensorUsage,
    options: MTLResourceOptions,
) -> Result<TensorDescriptor, Unmapped> {
    let [compute, render, machine_learning] =
        [MTLTensorUsage::Compute, MTLTensorUsage::Render, MTLTensorUsage::MachineLearning]
            .map(|bit| usage.0 & bit.0 != 0);
    let usage = TensorUsage { compute, render, machine_learning };
    Ok(TensorDescriptor {
        dimensions,
        strides,
        data_type: data_type.model()?,
        usage,
        resource_options: options.model()?.model,
    })
}

pub fn tensor_size_and_align(device: &Device, descriptor: &TensorDescriptor) -> SizeAndAlign {
    device.heap_buffer_size_and_align(descriptor.byte_length())
}

/// The counterpart of `MTL4CommandEncoder`, of which compute work has one sort.
pub trait Metal4CommandEncoder {
    fn compute(&self) -> &Metal4ComputeCommandEncoder;
}

impl Metal4CommandEncoder for Metal4ComputeCommandEncoder {
    fn compute(&self) -> &Self {
        self
    }
}

/// The counterpart of `MTL4Compiler`. It makes what its device does.
pub struct Metal4Compiler(pub Device);

impl Metal4Compiler {
    pub fn new(device: &Device) -> Result<Self> {
        device.require_metal4("`makeCompiler`").map(|()| Self(device.clone()))
    }
}

#[doc(hidden)]
impl Metal4CommitFeedback {
    /// Returns the code and the text of its `error`. If `halts`, a kernel's fault is one.
    pub fn error(&self, halts: bool) -> Option<(MTL4CommandQueueError, String)> {
        let (code, message) = self.0.iter().find_map(|commands| commands.error(halts))?;
        let is_timeout = code == MTLCommandBufferError::Timeout;
        Some((if is_timeout { MTL4CommandQueueError::Timeout } else { MTL4CommandQueueError::Internal }, message))
    }
}
