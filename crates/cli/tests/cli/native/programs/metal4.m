// Multiplies two matrices through Metal 4's command API. The argument names a fault to commit.
#import <Metal/Metal.h>
#include <assert.h>
#include <string.h>

static NSString *const SOURCE = @"#include <metal_tensor>\n"
    "#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>\n"
    "using namespace metal; using namespace mpp::tensor_ops;\n"
    "using Matrix = tensor<device float, dextents<int, 2>>;\n"
    "constant float gain [[function_constant(0)]];\n"
    "kernel void square(Matrix a, Matrix c) { matmul2d<matmul2d_descriptor(16, 16), execution_simdgroup>().run(a, a, c); }\n"
    "kernel void scale(device float* x [[buffer(2)]], uint i [[thread_position_in_grid]]) { x[i] *= gain; }\n";

static MTLTensorExtents *extents(NSInteger first, NSInteger second) {
    return [[MTLTensorExtents alloc] initWithRank:2 values:(NSInteger[]){first, second}];
}

static id<MTLComputePipelineState> pipeline(id<MTL4Compiler> compiler, id<MTLLibrary> library, NSString *name) {
    MTL4LibraryFunctionDescriptor *named = [MTL4LibraryFunctionDescriptor new];
    named.name = name, named.library = library;
    MTL4SpecializedFunctionDescriptor *specialized = [MTL4SpecializedFunctionDescriptor new];
    specialized.functionDescriptor = named, specialized.constantValues = [MTLFunctionConstantValues new];
    [specialized.constantValues setConstantValue:&(float){2} type:MTLDataTypeFloat atIndex:0];
    MTL4ComputePipelineDescriptor *descriptor = [MTL4ComputePipelineDescriptor new];
    descriptor.computeFunctionDescriptor = specialized;
    return [compiler newComputePipelineStateWithDescriptor:descriptor compilerTaskOptions:nil error:NULL];
}

int main(int count, char **arguments) {
    const char *fault = arguments[1];
    id<MTLDevice> device = MTLCreateSystemDefaultDevice();
    id<MTL4Compiler> compiler = [device newCompilerWithDescriptor:[MTL4CompilerDescriptor new] error:NULL];
    MTL4LibraryDescriptor *text = [MTL4LibraryDescriptor new];
    text.source = SOURCE;
    dispatch_semaphore_t done = dispatch_semaphore_create(0);
    __block id<MTLLibrary> library;
    id<MTL4CompilerTask> task = [compiler newLibraryWithDescriptor:text completionHandler:^(id<MTLLibrary> made, NSError *error) {
        library = made;
        dispatch_semaphore_signal(done);
    }];
    dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
    assert(task.status == MTL4CompilerTaskStatusFinished && task.compiler == compiler);

    float numbers[16][16];
    for (int i = 0; i < 256; ++i) numbers[i / 16][i % 16] = i % 7;
    MTLTensorDescriptor *shape = [MTLTensorDescriptor new];
    shape.dimensions = extents(16, 16);
    id<MTLTensor> a = [device newTensorWithDescriptor:shape error:NULL], copy = [device newTensorWithDescriptor:shape error:NULL];
    [a replaceSliceOrigin:extents(0, 0) sliceDimensions:extents(16, 16) withBytes:numbers strides:extents(1, 16)];
    id<MTLBuffer> product = [device newBufferWithLength:sizeof numbers options:MTLResourceStorageModeShared];
    product.label = @"product", shape.strides = extents(1, 16);
    id<MTLTensor> c = [product newTensorWithDescriptor:shape offset:0 error:NULL];
    assert(c.buffer == product && [c.strides extentAtDimensionIndex:1] == 16 && !a.strides && a.dimensions.rank == 2);
    assert(a.dataType == MTLTensorDataTypeFloat32 && a.usage == (MTLTensorUsageCompute | MTLTensorUsageRender));

    id<MTLResidencySet> set = [device newResidencySetWithDescriptor:[MTLResidencySetDescriptor new] error:NULL];
    [set addAllocations:(id<MTLAllocation>[]){product, copy, a} count:strcmp(fault, "residency") ? 3 : 2];
    [set commit];
    MTL4ArgumentTableDescriptor *slots = [MTL4ArgumentTableDescriptor new];
    slots.maxBufferBindCount = 3;
    id<MTL4ArgumentTable> table = [device newArgumentTableWithDescriptor:slots error:NULL];
    [table setResource:a.gpuResourceID atBufferIndex:0];  // residency
    [table setResource:c.gpuResourceID atBufferIndex:1];
    [table setAddress:product.gpuAddress atIndex:2];

    id<MTL4CommandAllocator> allocator = [device newCommandAllocator];
    id<MTL4CommandBuffer> commands = [device newCommandBuffer];
    [commands beginCommandBufferWithAllocator:allocator];
    [commands useResidencySet:set];
    id<MTL4ComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    assert(encoder.commandBuffer == commands);
    [encoder setArgumentTable:table];
    [encoder setComputePipelineState:pipeline(compiler, library, @"square")];
    [encoder dispatchThreadgroups:MTLSizeMake(1, 1, 1) threadsPerThreadgroup:MTLSizeMake(32, 1, 1)];
    MTLStages stages = strcmp(fault, "barrier") ? MTLStageDispatch : MTLStageBlit;
    [encoder barrierAfterEncoderStages:stages beforeEncoderStages:MTLStageDispatch visibilityOptions:MTL4VisibilityOptionDevice];
    [encoder setComputePipelineState:pipeline(compiler, library, @"scale")];
    [encoder dispatchThreads:MTLSizeMake(256, 1, 1) threadsPerThreadgroup:MTLSizeMake(32, 1, 1)];  // barrier
    [encoder barrierAfterEncoderStages:MTLStageDispatch beforeEncoderStages:MTLStageBlit visibilityOptions:MTL4VisibilityOptionDevice];
    [encoder copyFromTensor:c sourceOrigin:extents(0, 0) sourceDimensions:c.dimensions
                   toTensor:copy destinationOrigin:extents(0, 0) destinationDimensions:copy.dimensions];
    [encoder endEncoding];
    [commands endCommandBuffer];

    MTL4CommandQueueDescriptor *kind = [MTL4CommandQueueDescriptor new];
    kind.feedbackQueue = dispatch_queue_create("feedback", DISPATCH_QUEUE_SERIAL);
    id<MTL4CommandQueue> queue = [device newMTL4CommandQueueWithDescriptor:kind error:NULL];
    MTL4CommitOptions *options = [MTL4CommitOptions new];
    [options addFeedbackHandler:^(id<MTL4CommitFeedback> feedback) {
        assert(!feedback.error && feedback.GPUEndTime > feedback.GPUStartTime);
        dispatch_semaphore_signal(done);
    }];
    [queue commit:&commands count:1 options:options];
    if (!strcmp(fault, "reset")) [allocator reset];  // reset
    dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
    [allocator reset];

    float result[16][16];
    [copy getBytes:result strides:extents(1, 16) fromSliceOrigin:extents(0, 0) sliceDimensions:extents(16, 16)];
    for (int i = 0; i < 256 && !strcmp(fault, "none"); ++i) {
        float sum = 0;
        for (int k = 0; k < 16; ++k) sum += numbers[i / 16][k] * numbers[k][i % 16];
        assert(result[i / 16][i % 16] == 2 * sum);
    }
}
