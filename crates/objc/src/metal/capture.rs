//! GPU traces. None can be recorded, as on a Mac where capturing is not enabled.

use super::CAPTURE_DOMAIN;
use super::object::MTLDeviceObject;
use super::prelude::*;
use crate::foundation::NSError;

pub struct MTLCaptureScope(Option<Id<MTLCommandQueue>>);

#[class(MTLCaptureScope: MTLDeviceObject, protocol)]
impl MTLCaptureScope {
    fn beginScope(&self) {}
    fn endScope(&self) {}
    fn commandQueue(&self) -> Option<Id<MTLCommandQueue>> {
        self.0.clone()
    }
}

#[properties]
pub struct MTLCaptureManager {
    defaultCaptureScope: Option<Id<MTLCaptureScope>>,
}

#[class(MTLCaptureManager: NSObject, properties)]
impl MTLCaptureManager {
    fn sharedCaptureManager() -> Id<MTLCaptureManager> {
        shared!(MTLCaptureManager::default())
    }
    fn newCaptureScopeWithDevice(&self, _device: Id<MTLDevice>) -> MTLCaptureScope {
        MTLCaptureScope(None)
    }
    fn newCaptureScopeWithCommandQueue(&self, queue: Id<MTLCommandQueue>) -> MTLCaptureScope {
        MTLCaptureScope(Some(queue))
    }
    fn supportsDestination(&self, _destination: MTLCaptureDestination) -> bool {
        false
    }
    fn isCapturing(&self) -> bool {
        false
    }
    fn startCaptureWithDescriptor(&self, _descriptor: Id<MTLCaptureDescriptor>, _error: ErrorOut) -> Result<bool> {
        let message = "assay records no GPU trace; `assay exec --capture DIR` saves a faulty command buffer as a job";
        Err(Failure::Reported(NSError::new(CAPTURE_DOMAIN, 1, message)))
    }
    fn startCaptureWithDevice(&self, _device: Id<MTLDevice>) {}
    fn startCaptureWithCommandQueue(&self, _queue: Id<MTLCommandQueue>) {}
    fn startCaptureWithScope(&self, _scope: Id<MTLCaptureScope>) {}
    fn stopCapture(&self) {}
}
