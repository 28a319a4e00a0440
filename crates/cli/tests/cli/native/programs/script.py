"""A script in the style of PyObjC. It has one source that does not compile, and one hazard."""

import array
import os
import tempfile
import threading

import Foundation
import Metal
import objc

device = Metal.MTLCreateSystemDefaultDevice()
assert device.name() == "Apple M1" and device.supportsFamily_(Metal.MTLGPUFamilyApple7) is True
assert device.maxThreadsPerThreadgroup().width == 1024 and Metal.MTLCopyAllDevices() == [device]
assert not hasattr(device, "newNothing")

library, error = device.newLibraryWithSource_options_error_("kernel void k() { oops; }", None, None)
assert library is None and "oops" in error.localizedDescription()

options = Metal.MTLCompileOptions()
options.setPreprocessorMacros_({"UNUSED": 1})
source, _ = Foundation.NSString.stringWithContentsOfFile_encoding_error_(
    os.path.abspath("kernels.metal"), Foundation.NSUTF8StringEncoding, None
)
library, error = device.newLibraryWithSource_options_error_(source, options, None)
assert error is None and "add" in library.functionNames()
function, error = library.newFunctionWithName_constantValues_error_("add", Metal.MTLFunctionConstantValues(), None)
pipeline, error = device.newComputePipelineStateWithFunction_error_(function, None)
data = device.newBufferWithBytes_length_options_(array.array("i", [1, 2, 3]), 12, Metal.MTLResourceStorageModeShared)
numbers = data.contents().as_buffer(data.length()).cast("i")
queue = device.newCommandQueue()

scratch = device.newBufferWithLength_options_(4, 0).contents()
scratch[0], scratch[1:4] = b"a", [b"b", b"c", b"d"]
assert bytes(scratch.as_buffer(4)) == b"abcd" and Foundation.NSString(UTF8String="text") == "text"


def adding(amount: int) -> objc.objc_object:
    commands = queue.commandBuffer()
    encoder = commands.computeCommandEncoder()
    encoder.setComputePipelineState_(pipeline)
    encoder.setBuffer_offset_atIndex_(data, 0, 0)
    encoder.setBytes_length_atIndex_(amount.to_bytes(4, "little"), 4, 1)
    encoder.dispatchThreads_threadsPerThreadgroup_(Metal.MTLSizeMake(3, 1, 1), (32, 1, 1))
    encoder.endEncoding()
    return commands


with objc.autorelease_pool():
    commands, done = adding(10), threading.Event()
    commands.addCompletedHandler_(lambda completed: completed == commands and done.set())
    commands.commit()
    assert done.wait(60) and numbers.tolist() == [11, 12, 13]

commands = adding(100)
commands.addCompletedHandler_(lambda completed: None)
commands.commit()
with tempfile.TemporaryFile(buffering=0) as file:
    assert file.write(numbers) == 12  # early
assert numbers[2] == 113
print("all is as expected")
