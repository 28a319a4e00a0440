//! Metal's API in the form in which C, Objective-C and Swift call it: with raw values, and with protocols.
//!
//! What those values mean is decided here, once for all bindings. The types of the values are generated from the
//! description in `crates/api`.

mod descriptors;
mod metal4;
mod protocols;
mod reflection;

pub use self::descriptors::{
    ResourceOptions, SwizzleChannels, TextureDescriptor, full_mipmap_level_count, make_buffer, make_buffer_with_bytes,
    make_heap, make_heap_buffer, make_heap_texture,
};
pub use self::generated::*;
pub use self::metal4::{Metal4CommandEncoder, Metal4Compiler, tensor_descriptor, tensor_size_and_align};
pub use self::protocols::{Allocation, CommandEncoder, memory_barrier, memory_barrier_with_resources};
pub use self::reflection::{ArgumentDescriptor, Binding, make_argument_encoder, texture_of};
pub use crate::program::argument_encoder::{id_count, numbered};
use crate::{BarrierScope, Device, Error, ResourceUsage};

#[expect(non_upper_case_globals, reason = "the constants stand for the cases of enumerations")]
#[expect(clippy::identity_op, reason = "a field in the lowest bits is shifted like any other")]
mod generated {
    use super::{Enumeration, Unmapped, model};

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

/// The enumerations that raw values convert to.
mod model {
    pub use crate::{
        CommandBufferStatus, CompareFunction, DispatchType, FunctionType, HazardTrackingMode, HeapType, LogLevel,
        MathFloatingPointFunctions, MathMode, PixelFormat, PurgeableState, SamplerAddressMode, SamplerBorderColor,
        SamplerMinMagFilter, SamplerMipFilter, SamplerReductionMode, StorageMode, TensorDataType, TextureSwizzle,
        TextureType,
    };
}

/// The type of the raw values of an enumeration or an option set.
pub trait Enumeration: Copy + PartialEq + 'static {
    /// Each value that Metal defines, with its name in Swift.
    const CASES: &[(Self, &str)];

    /// Returns the value's name in Swift, if Metal defines it.
    fn name(self) -> Option<&'static str> {
        Self::CASES.iter().find(|(value, _)| *value == self).map(|(_, name)| *name)
    }

    /// Returns the value that has this name in Swift.
    fn named(name: &str) -> Option<Self> {
        Self::CASES.iter().find(|(_, known)| *known == name).map(|(value, _)| *value)
    }
}

/// Why a raw value has no counterpart in the model.
#[derive(Debug)]
pub enum Unmapped {
    /// The description of the API lacks the value.
    Unknown { enumeration: &'static str, value: i128 },
    /// The value asks for the named feature, which assay lacks.
    Refused(&'static str),
}

impl Unmapped {
    /// Returns the error for a call on this device. A refusal is also told to `assay exec`.
    pub fn error(self, device: &Device) -> Error {
        match self {
            Self::Unknown { enumeration, value } => Error::Usage(format!("{value} is not a value of `{enumeration}`")),
            Self::Refused(feature) => device.refuse(feature),
        }
    }
}

/// The counterpart of `MTLSizeAndAlign`, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeAndAlign {
    pub size: usize,
    pub align: usize,
}

impl MTLResourceUsage {
    /// A usage with no bit set says nothing, and so allows everything.
    pub fn model(self) -> Result<ResourceUsage, Unmapped> {
        let has = |usage: Self| self.0 == 0 || self.0 & usage.0 != 0;
        Ok(usage(has(Self::Read), has(Self::Write)))
    }
}

impl MTLTextureUsage {
    /// An unknown usage allows everything, and atomics both read and write.
    pub fn model(self) -> ResourceUsage {
        let has = |usage: Self| self == Self::Unknown || self.0 & (usage.0 | Self::ShaderAtomic.0) != 0;
        usage(has(Self::ShaderRead), has(Self::ShaderWrite))
    }
}

impl From<ResourceUsage> for MTLTextureUsage {
    fn from(usage: ResourceUsage) -> Self {
        match usage {
            ResourceUsage::Read => Self::ShaderRead,
            ResourceUsage::Write => Self::ShaderWrite,
            ResourceUsage::ReadWrite => Self(Self::ShaderRead.0 | Self::ShaderWrite.0),
        }
    }
}

fn usage(reads: bool, writes: bool) -> ResourceUsage {
    match (reads, writes) {
        (_, false) => ResourceUsage::Read,
        (false, true) => ResourceUsage::Write,
        (true, true) => ResourceUsage::ReadWrite,
    }
}

impl MTLBarrierScope {
    /// Returns `None` for a scope with no memory that kernels use.
    pub fn model(self) -> Result<Option<BarrierScope>, Unmapped> {
        Ok(match (self.0 & Self::Buffers.0 != 0, self.0 & Self::Textures.0 != 0) {
            (false, false) => None,
            (true, false) => Some(BarrierScope::Buffers),
            (false, true) => Some(BarrierScope::Textures),
            (true, true) => Some(BarrierScope::BuffersAndTextures),
        })
    }
}
