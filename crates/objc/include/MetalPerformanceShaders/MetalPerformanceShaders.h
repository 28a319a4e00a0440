#pragma once
#include <Metal/Metal.h>
#include <MetalPerformanceShaders/Types.h>

#include <MetalPerformanceShaders/Declarations.h>

// The usual calls of the classes that are refused. A program that has them builds, and ends with status 3 at the first.
@interface NSObject (AssayRefusedShaders)
- (instancetype)initWithDevice:(id<MTLDevice>)device kernelWidth:(NSUInteger)width kernelHeight:(NSUInteger)height;
- (instancetype)initWithDevice:(id<MTLDevice>)device rows:(NSUInteger)rows columns:(NSUInteger)columns;
- (instancetype)initWithDevice:(id<MTLDevice>)device transpose:(BOOL)transpose rows:(NSUInteger)rows
                       columns:(NSUInteger)columns alpha:(double)alpha beta:(double)beta;
@end

#define _MPS_IMAGE_KERNEL(name)                                                                            \
    @interface name (Refused)                                                                              \
    - (instancetype)initWithDevice:(id<MTLDevice>)device;                                                  \
    - (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands sourceTexture:(id<MTLTexture>)source      \
               destinationTexture:(id<MTLTexture>)destination;                                             \
    @property MPSImageEdgeMode edgeMode;                                                                   \
    @end
_MPS_IMAGE_KERNEL(MPSImageBilinearScale)
_MPS_IMAGE_KERNEL(MPSImageBox)
_MPS_IMAGE_KERNEL(MPSImageLanczosScale)
_MPS_IMAGE_KERNEL(MPSImageSobel)

@interface MPSVectorDescriptor (Refused)
+ (instancetype)vectorDescriptorWithLength:(NSUInteger)length dataType:(MPSDataType)type;
@end

@interface MPSVector (Refused)
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSVectorDescriptor *)descriptor;
@end

@interface MPSMatrixVectorMultiplication (Refused)
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands inputMatrix:(MPSMatrix *)matrix
                  inputVector:(MPSVector *)vector resultVector:(MPSVector *)result;
@end

@interface MPSMatrixSoftMax (Refused)
- (instancetype)initWithDevice:(id<MTLDevice>)device;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands inputMatrix:(MPSMatrix *)input resultMatrix:(MPSMatrix *)result;
@end

@interface MPSCommandBuffer (Refused) <MTLCommandBuffer>
+ (instancetype)commandBufferFromCommandQueue:(id<MTLCommandQueue>)queue;
+ (instancetype)commandBufferWithCommandBuffer:(id<MTLCommandBuffer>)commands;
- (void)commitAndContinue;
@property(readonly) id<MTLCommandBuffer> commandBuffer;
@property(readonly) id<MTLCommandBuffer> rootCommandBuffer;
@end
