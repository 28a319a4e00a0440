//! Metal's compute API. Each class wraps an object of the host model.
//!
//! The classes, their properties and the methods that only forward are generated. The files here add the others.

mod blit_encoder;
mod buffer;
mod capture;
mod clearing;
mod command_buffer;
mod compiler_service;
mod compute_encoder;
mod device;
mod events;
mod lending;
mod library;
mod metal4_compiler;
mod metal4_queue;
mod object;
mod pipeline;
mod reflection;
mod residency_set;
mod structures;
mod tensor;
mod texture;
mod types;

use metal_assay::Error;
use metal_assay::raw::MTLLibraryError;

pub use self::buffer::Contents;
pub use self::device::MTLCreateSystemDefaultDevice;
pub use self::generated::{MTLBuffer, MTLCommandBuffer, MTLDevice, MTLTexture};
pub use self::object::{label_of, labelled};
pub use self::structures::MTLOrigin;
use crate::foundation::{NSError, strings};

#[allow(dead_code, unused_variables, clippy::all, reason = "each method has the same form, whatever its types")]
mod generated {
    use model::raw;

    use super::buffer::BufferState;
    use super::command_buffer::CommandBufferState;
    use super::library::MTLFunctionConstantValues;
    use super::metal4_queue::Metal4CommandQueueState;
    use super::object::{MTLDeviceObject, labelled, maker_of, with_maker};
    use super::pipeline::MTLPipelineBufferDescriptorArray;
    use super::prelude::*;
    use super::residency_set::ResidencySetState;
    use super::tensor::MTLTensorExtents;
    use crate::dispatch::OS_dispatch_queue;
    use crate::foundation::{NSDictionary, NSString, NSURL, interned};

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

/// What every file here needs.
mod prelude {
    pub(super) use metal_assay as model;
    pub(super) use metal_assay::raw::*;

    pub(super) use super::generated::*;
    pub(super) use super::structures::*;
    pub(super) use crate::bridge::*;
    pub(super) use crate::foundation::{NSObject, NSRange};
    pub(super) use crate::session::device;
}

const LIBRARY_DOMAIN: &str = "MTLLibraryErrorDomain";
const COMMAND_BUFFER_DOMAIN: &str = "MTLCommandBufferErrorDomain";
const QUEUE_DOMAIN: &str = "MTL4CommandQueueErrorDomain";
const CAPTURE_DOMAIN: &str = "MTLCaptureErrorDomain";

strings! {
    MTLLibraryErrorDomain = LIBRARY_DOMAIN,
    MTLCommandBufferErrorDomain = COMMAND_BUFFER_DOMAIN,
    MTL4CommandQueueErrorDomain = QUEUE_DOMAIN,
    MTLCaptureErrorDomain = CAPTURE_DOMAIN,
    MTLCommandBufferEncoderInfoErrorKey = "MTLCommandBufferEncoderInfoErrorKey",
}

pub fn library_error(error: &Error) -> NSError {
    NSError::new(LIBRARY_DOMAIN, MTLLibraryError::from(error).0 as isize, error.to_string())
}
