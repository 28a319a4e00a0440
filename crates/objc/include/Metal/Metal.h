// Metal's compute API, as far as assay runs it.
#pragma once
#include <Foundation/Foundation.h>
#include <IOKit/IOKitLib.h>
#include <simd/simd.h>

typedef struct {
    NSUInteger width, height, depth;
} MTLSize;
typedef struct {
    NSUInteger x, y, z;
} MTLOrigin;
typedef struct {
    MTLOrigin origin;
    MTLSize size;
} MTLRegion;
typedef struct {
    NSUInteger size, align;
} MTLSizeAndAlign;
typedef struct {
    double red, green, blue, alpha;
} MTLClearColor;
typedef struct MTLResourceID {
    uint64_t _impl;
} MTLResourceID;
typedef struct {
    uint32_t threadgroupsPerGrid[3];
} MTLDispatchThreadgroupsIndirectArguments;
typedef struct {
    uint32_t threadsPerGrid[3], threadsPerThreadgroup[3];
} MTLDispatchThreadsIndirectArguments;
#define MTL_TENSOR_MAX_RANK 16
typedef struct {
    uint32_t location, length;
} MTLIndirectCommandBufferExecutionRange;
static inline MTLIndirectCommandBufferExecutionRange MTLIndirectCommandBufferExecutionRangeMake(uint32_t location, uint32_t length) {
    MTLIndirectCommandBufferExecutionRange range = {location, length};
    return range;
}
typedef uint64_t MTLGPUAddress;
typedef unsigned long long MTLTimestamp;

NS_INLINE MTLClearColor MTLClearColorMake(double red, double green, double blue, double alpha) {
    return (MTLClearColor){red, green, blue, alpha};
}
NS_INLINE MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth) {
    return (MTLSize){width, height, depth};
}
NS_INLINE MTLOrigin MTLOriginMake(NSUInteger x, NSUInteger y, NSUInteger z) { return (MTLOrigin){x, y, z}; }
NS_INLINE MTLRegion MTLRegionMake3D(NSUInteger x, NSUInteger y, NSUInteger z, NSUInteger width, NSUInteger height,
                                    NSUInteger depth) {
    return (MTLRegion){{x, y, z}, {width, height, depth}};
}
NS_INLINE MTLRegion MTLRegionMake2D(NSUInteger x, NSUInteger y, NSUInteger width, NSUInteger height) {
    return MTLRegionMake3D(x, y, 0, width, height, 1);
}
NS_INLINE MTLRegion MTLRegionMake1D(NSUInteger x, NSUInteger width) { return MTLRegionMake2D(x, 0, width, 1); }

#include <Metal/Types.h>

typedef struct {
    MTLTextureSwizzle red, green, blue, alpha;
} MTLTextureSwizzleChannels;
NS_INLINE MTLTextureSwizzleChannels MTLTextureSwizzleChannelsMake(MTLTextureSwizzle red, MTLTextureSwizzle green,
                                                                  MTLTextureSwizzle blue, MTLTextureSwizzle alpha) {
    return (MTLTextureSwizzleChannels){red, green, blue, alpha};
}
#define MTLTextureSwizzleChannelsDefault                                                                 \
    MTLTextureSwizzleChannelsMake(MTLTextureSwizzleRed, MTLTextureSwizzleGreen, MTLTextureSwizzleBlue, \
                                  MTLTextureSwizzleAlpha)

#include <Metal/Declarations.h>

typedef MTLBindingAccess MTLArgumentAccess;
typedef __autoreleasing MTLComputePipelineReflection *MTLAutoreleasedComputePipelineReflection;
typedef __autoreleasing MTLArgument *MTLAutoreleasedArgument;
typedef void (^MTLCommandBufferHandler)(id<MTLCommandBuffer>);
typedef void (^MTL4CommitFeedbackHandler)(id<MTL4CommitFeedback>);
typedef void (^MTLSharedEventNotificationBlock)(id<MTLSharedEvent>, unsigned long long);
typedef void (^MTLNewLibraryCompletionHandler)(id<MTLLibrary>, NSError *);
typedef void (^MTLNewComputePipelineStateCompletionHandler)(id<MTLComputePipelineState>, NSError *);

// These let a header mention rendering.
@class MTLDepthStencilDescriptor, MTLRenderPipelineDescriptor, MTLVertexDescriptor;
@protocol MTLDepthStencilState, MTLDrawable, MTLRenderCommandEncoder, MTLRenderPipelineState;
