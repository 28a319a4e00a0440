//! The device, and the handlers of its asynchronous calls.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::buffer::BufferState;
use super::events::MTLSharedEventHandle;
use super::object::labelled;
use super::prelude::*;
use super::reflection::MTLBufferBinding;
use crate::dispatch::dispatch_get_global_queue;
use crate::foundation::{Deallocator, NSError};
use crate::{session, system};

pub type Completion<T> = Block<(Option<T>, Option<NSError>)>;

/// Hands the outcome of work that is already done to a handler, on another thread.
pub fn complete<T: Send + 'static>(
    result: Result<T>,
    handler: impl FnOnce(Option<T>, Option<NSError>) -> Result<()> + Send + 'static,
) -> Result<()> {
    let (made, error) = match result {
        Ok(made) => (Some(made), None),
        Err(Failure::Model(error)) => {
            (None, Some(super::library_error(&session::failed(error, "an asynchronous call"))))
        }
        Err(other) => return Err(other),
    };
    dispatch_get_global_queue(0, 0).submit(move || drop(handler(made, error)));
    Ok(())
}

#[category]
impl MTLDevice {
    fn description(&self) -> String {
        format!("<MTLDevice: {}, modelled by assay>", device().name())
    }
    fn architecture(&self) -> MTLArchitecture {
        MTLArchitecture
    }
    fn shouldMaximizeConcurrentCompilation(&self) -> bool {
        false
    }
    fn supportsPrimitiveMotionBlur(&self) -> bool {
        false
    }
    fn supportsQueryTextureLOD(&self) -> bool {
        false
    }
    fn newMTL4CommandQueueWithDescriptor(
        &self,
        descriptor: Id<MTL4CommandQueueDescriptor>,
        _error: ErrorOut,
    ) -> Result<Id<MTL4CommandQueue>> {
        let queue = MTL4CommandQueue(self.0.make_metal4_command_queue()?, descriptor.feedbackQueue.get());
        Ok(labelled(Id::new(queue), descriptor.label.get()))
    }
    fn newSharedEventWithHandle(&self, handle: Id<MTLSharedEventHandle>) -> Id<MTLSharedEvent> {
        handle.0.clone()
    }
    fn counterSets(&self) -> Vec<AnyId> {
        Vec::new()
    }
    fn sampleTimestamps(&self, cpu: Out<u64>, gpuTimestamp: Out<u64>) -> Result<()> {
        let now = system::mach_absolute_time();
        cpu.put(now).and(gpuTimestamp.put(now))
    }
    fn newBufferWithBytes(&self, bytes: Bytes, length: usize, options: MTLResourceOptions) -> Result<Id<MTLBuffer>> {
        Ok(MTLBuffer::object(make_buffer_with_bytes(&self.0, bytes.take(length)?, options.model()?)?))
    }
    fn newBufferWithBytesNoCopy(
        &self,
        mut bytes: BytesOut,
        length: usize,
        options: MTLResourceOptions,
        deallocator: Option<Block<(*mut c_void, usize)>>,
    ) -> Result<MTLBuffer> {
        let (options, deallocator) = (options.model()?, Deallocator::calling(deallocator, bytes, length));
        let memory = NonNull::from(bytes.take(length)?);
        // SAFETY: Metal asks the program for such memory, until it calls the deallocator.
        let buffer = unsafe { self.0.make_buffer_with_bytes_no_copy(memory, options.model, deallocator) }?;
        Ok(MTLBuffer(options.mark(buffer), BufferState::lent(bytes.address())))
    }
    fn newArgumentEncoderWithBufferBinding(&self, binding: Id<MTLBufferBinding>) -> Id<MTLArgumentEncoder> {
        MTLArgumentEncoder::object(self.0.make_argument_encoder(binding.declared.data_type.clone()))
    }
    fn newArgumentEncoderWithArguments(
        &self,
        arguments: Vec<Id<MTLArgumentDescriptor>>,
    ) -> Result<Id<MTLArgumentEncoder>> {
        let members = arguments.iter().map(|argument| ArgumentDescriptor {
            data_type: argument.dataType.get(),
            index: argument.index.get(),
            array_length: argument.arrayLength.get(),
            constant_block_alignment: argument.constantBlockAlignment.get(),
        });
        Ok(MTLArgumentEncoder::object(make_argument_encoder(&self.0, members)?))
    }
}

pub struct MTLArchitecture;

#[class(MTLArchitecture: NSObject)]
impl MTLArchitecture {
    fn name(&self) -> String {
        device().architecture_name()
    }
}

#[function]
pub fn MTLCreateSystemDefaultDevice() -> Id<MTLDevice> {
    let device = device();
    shared!(MTLDevice(device.clone()))
}

#[function]
fn MTLCopyAllDevices() -> Vec<Id<MTLDevice>> {
    vec![MTLCreateSystemDefaultDevice()]
}

/// No device ever comes or goes, so the handler is never called.
#[function]
fn MTLCopyAllDevicesWithObserver(
    observer: Out<AnyId>,
    _handler: Option<Block<(Id<MTLDevice>, String)>>,
) -> Result<Vec<Id<MTLDevice>>> {
    observer.put(shared!(NSObject)).map(|()| MTLCopyAllDevices())
}

#[function]
fn MTLRemoveDeviceObserver(_observer: Option<AnyId>) {}
