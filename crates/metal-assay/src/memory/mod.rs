//! A device's memory: the resources that hold it, when they live, and the order in which work and the host touch it.

mod buffer;
pub(crate) mod context;
mod fence;
pub mod filler;
mod heap;
pub(crate) mod host_type;
mod intervals;
pub(crate) mod ordering;
mod residency_set;
pub(crate) mod resource;
mod sampler;
pub(crate) mod tensor;
pub(crate) mod texture;

pub use self::buffer::Buffer;
pub(crate) use self::context::{Context, MemoryAccess};
pub use self::fence::Fence;
pub use self::heap::{Heap, HeapDescriptor, HeapType};
pub use self::host_type::{HostLayout, HostMember, HostType};
pub use self::ordering::{BarrierScope, Metal4VisibilityOptions, Stages, intercept_system_calls};
pub use self::residency_set::ResidencySet;
pub use self::resource::{
    HazardTrackingMode, Output, PurgeableState, Resource, ResourceOptions, ResourceUsage, StorageMode,
};
pub use self::sampler::{
    CompareFunction, SamplerAddressMode, SamplerBorderColor, SamplerDescriptor, SamplerMinMagFilter, SamplerMipFilter,
    SamplerReductionMode, SamplerState,
};
pub use self::tensor::{Tensor, TensorDataType, TensorDescriptor, TensorUsage};
pub use self::texture::{ImageLayout, PixelFormat, Region, Texture, TextureDescriptor, TextureSwizzle, TextureType};
