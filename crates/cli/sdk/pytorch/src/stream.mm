// As on a Mac, the stream has no lock: its callers take turns by its dispatch queue, or by Python's lock.
#include <ATen/mps/MPSStream.h>
#include <objc/runtime.h>
#include <torch/mps.h>
#include <torch/version.h>

namespace assay {
namespace {

// These are not members of the stream, which change with PyTorch's version.
id<MTLCommandBuffer> commands, last_committed;
id<MTLComputeCommandEncoder> encoder;
// Some operators end the stream's encoder and others use it, so after one an extension may count on either.
bool may_have_ended;

bool is_committed(id<MTLCommandBuffer> buffer) { return buffer.status >= MTLCommandBufferStatusCommitted; }

// Takes over the reference.
void submit(id<MTLCommandBuffer> buffer) {
    find_unwritten();
    if (!is_committed(buffer)) [buffer commit];
    [std::exchange(last_committed, buffer) release];
}

void wait() {
    [last_committed waitUntilCompleted];
    [std::exchange(last_committed, nil) release];
}

void commit_and_continue() {
    if (commands) submit(is_committed(commands) ? std::exchange(commands, nil) : assay_create_encoded_part(commands));
}

void in_turn(dispatch_block_t work) {
    dispatch_queue_t queue = at::mps::getDefaultMPSStream()->queue();
    assay_holds_queue(queue) ? work() : dispatch_sync(queue, work);
}

// The stream's command buffer is an `MPSCommandBuffer` on a Mac, which has these too.
void add_methods(Class to) {
    void (*go_on)(id<MTLCommandBuffer>, SEL) = [](id<MTLCommandBuffer> self, SEL) { submit(assay_create_encoded_part(self)); };
    id (*itself)(id, SEL) = [](id self, SEL) { return self; };
    class_addMethod(to, @selector(commitAndContinue), (IMP)go_on, "v@:");
    class_addMethod(to, @selector(commandBuffer), (IMP)itself, "@@:");
    class_addMethod(to, @selector(rootCommandBuffer), (IMP)itself, "@@:");
}

}

void run_encoded() {
    if (!assay_holds_queue(at::mps::getDefaultMPSStream()->queue())) {
        PythonLock lock;
        return dispatch_sync(at::mps::getDefaultMPSStream()->queue(), ^{ run_encoded(); });
    }
    commit_and_continue();
    wait();
}

void note_operator(const std::string &name) {
    dispatch_queue_t queue = at::mps::getDefaultMPSStream()->queue();
    if (assay_holds_queue(queue)) {
        assay_report("api-misuse", ("`" + name + "` is called on MPS inside the stream's dispatch queue").c_str(),
                     "call it before `dispatch_sync`: on a real device it waits for the same queue, which stops the program", nil);
    }
    PythonLock lock;
    in_turn(^{
        if (commands && !encoder && assay_has_open_encoder(commands)) {
            assay_report("api-misuse", ("`" + name + "` is called on MPS while an encoder is still open").c_str(),
                         "call it before making the encoder: on a real device it makes its own, which stops the program", commands);
        }
        may_have_ended = true;
    });
}

}

namespace at::mps {

MPSStream::MPSStream(Stream stream) : _stream(stream) {
    _commandQueue = [MPSDevice::getInstance()->device() newCommandQueue];
    _serialQueue = dispatch_queue_create("MPS stream", DISPATCH_QUEUE_SERIAL);
}

MPSStream::~MPSStream() {
    [_commandQueue release];
    dispatch_release(_serialQueue);
}

#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 7
id<MTLDevice> MPSStream::device() const { return _commandQueue.device; }
#endif

MPSCommandBuffer *MPSStream::commandBuffer() {
    if (assay::may_have_ended) endKernelCoalescing();
    // The extension has committed it by itself.
    if (assay::is_committed(assay::commands)) assay::commit_and_continue();
    if (!assay::commands) {
        @autoreleasepool {
            assay::commands = [[_commandQueue commandBuffer] retain];
        }
        static dispatch_once_t once;
        dispatch_once(&once, ^{ assay::add_methods(object_getClass(assay::commands)); });
    }
    return (MPSCommandBuffer *)assay::commands;
}

id<MTLComputeCommandEncoder> MPSStream::commandEncoder() {
    assay::may_have_ended = false;
    if (!assay::encoder) {
        @autoreleasepool {
            assay::encoder = [[commandBuffer() computeCommandEncoder] retain];
        }
    }
    return assay::encoder;
}

void MPSStream::endKernelCoalescing() {
    [assay::encoder endEncoding];
    [std::exchange(assay::encoder, nil) release];
    assay::may_have_ended = false;
}

void MPSStream::synchronize(SyncType type) {
    endKernelCoalescing();
    if (type == SyncType::COMMIT_AND_WAIT) {
        if (assay::commands) assay::submit(std::exchange(assay::commands, nil));
        assay::wait();
    } else if (type != SyncType::NONE && type != SyncType::COMMIT_ADAPTIVE) {
        if (assay::commands && assay_has_open_encoder(assay::commands)) {
            assay_report("api-misuse", "the stream is committed while an encoder is still open",
                         "call `endEncoding` first: on a real device this stops the program", assay::commands);
        }
        assay::commit_and_continue();
    }
}

void MPSStream::addCompletedHandler(MTLCommandBufferHandler handler) {
    assay::in_turn(^{ [commandBuffer() addCompletedHandler:handler]; });
}

void MPSStream::copy(id<MTLBuffer> from, id<MTLBuffer> to, size_t length, size_t fromOffset, size_t toOffset, uint64_t, SyncType type) {
    assay::in_turn(^{
        @autoreleasepool {
            endKernelCoalescing();
            id<MTLBlitCommandEncoder> blit = [commandBuffer() blitCommandEncoder];
            [blit copyFromBuffer:from sourceOffset:fromOffset toBuffer:to destinationOffset:toOffset size:length];
            [blit endEncoding];
            synchronize(type);
        }
    });
}

void MPSStream::copy_and_sync(id<MTLBuffer> from, id<MTLBuffer> to, size_t length, size_t fromOffset, size_t toOffset,
                              bool goesOn, uint64_t profile) {
    copy(from, to, length, fromOffset, toOffset, profile, goesOn ? SyncType::COMMIT : SyncType::COMMIT_AND_WAIT);
}

MPSStream *MPSStreamImpl::getInstance() {
    static auto *stream = new MPSStream(Stream(Stream::DEFAULT, c10::Device(c10::kMPS, 0)));
    return stream;
}

MPSStream *getDefaultMPSStream() { return MPSStreamImpl::getInstance(); }

MPSStream *getCurrentMPSStream() { return getDefaultMPSStream(); }

void dispatch_sync_with_rethrow(dispatch_queue_t queue, void (^work)()) { dispatch_sync(queue, work); }

}

namespace torch::mps {

void synchronize() {
    assay::in_turn(^{ at::mps::getDefaultMPSStream()->synchronize(at::mps::SyncType::COMMIT_AND_WAIT); });
}

void commit() { at::mps::getDefaultMPSStream()->synchronize(at::mps::SyncType::COMMIT); }

// It ends the stream's encoder, as the caller is going to make one.
id<MTLCommandBuffer> get_command_buffer() {
    at::mps::getDefaultMPSStream()->endKernelCoalescing();
    return at::mps::getDefaultMPSStream()->commandBuffer();
}

dispatch_queue_t get_dispatch_queue() { return at::mps::getDefaultMPSStream()->queue(); }

}
