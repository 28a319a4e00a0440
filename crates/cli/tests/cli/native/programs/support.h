#import <Metal/Metal.h>

static id<MTLDevice> device;
static id<MTLCommandQueue> queue;
static id<MTLLibrary> library;

static void start(void) {
    device = MTLCreateSystemDefaultDevice();
    queue = [device newCommandQueue];
    library = [device newDefaultLibrary];
}

static id<MTLComputePipelineState> pipeline(NSString *name) {
    MTLComputePipelineDescriptor *descriptor = [MTLComputePipelineDescriptor new];
    descriptor.computeFunction = [library newFunctionWithName:name constantValues:[MTLFunctionConstantValues new] error:NULL];
    descriptor.supportIndirectCommandBuffers = YES;
    return [device newComputePipelineStateWithDescriptor:descriptor options:0 reflection:nil error:NULL];
}

static id<MTLBuffer> integers(NSUInteger count) {
    id<MTLBuffer> buffer = [device newBufferWithLength:count * sizeof(int) options:MTLResourceStorageModeShared];
    buffer.label = @"numbers";
    return buffer;
}

static MTLSize row(NSUInteger width) { return MTLSizeMake(width, 1, 1); }

static id<MTLCommandBuffer> encoded(void (^encode)(id<MTLComputeCommandEncoder>)) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    encode(encoder);
    [encoder endEncoding];
    return commands;
}

static id<MTLCommandBuffer> adding(id<MTLBuffer> buffer, NSUInteger count, int amount) {
    return encoded(^(id<MTLComputeCommandEncoder> encoder) {
        [encoder setComputePipelineState:pipeline(@"add")];
        [encoder setBuffer:buffer offset:0 atIndex:0];
        [encoder setBytes:&amount length:sizeof amount atIndex:1];
        [encoder dispatchThreads:row(count) threadsPerThreadgroup:row(32)];
    });
}

static id<MTLCommandBuffer> finish(id<MTLCommandBuffer> commands) {
    [commands commit];
    [commands waitUntilCompleted];
    return commands;
}

// Blends the green of a texture of 2 by 2 pixels, row by row.
static void blend(id<MTLBuffer> out, NSUInteger count) {
    uint8_t pixels[2][3][4] = {{{0, 0}, {0, 255}}, {{0, 255}, {0, 255}}};
    MTLTextureDescriptor *size =
        [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:MTLPixelFormatRGBA8Unorm width:2 height:2 mipmapped:NO];
    id<MTLTexture> image = [device newTextureWithDescriptor:size];
    [image replaceRegion:MTLRegionMake2D(0, 0, 2, 2) mipmapLevel:0 withBytes:pixels bytesPerRow:sizeof pixels[0]];
    MTLSamplerDescriptor *filter = [MTLSamplerDescriptor new];
    filter.minFilter = filter.magFilter = MTLSamplerMinMagFilterLinear;
    finish(encoded(^(id<MTLComputeCommandEncoder> encoder) {
        [encoder setComputePipelineState:pipeline(@"blend")];
        [encoder setTexture:image atIndex:0];
        [encoder setSamplerState:[device newSamplerStateWithDescriptor:filter] atIndex:0];
        [encoder setBuffer:out offset:0 atIndex:0];
        [encoder dispatchThreads:row(count) threadsPerThreadgroup:row(1)];
    }));
}
