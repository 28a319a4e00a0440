// What frameworks do with Metal. The argument names a habit.
#include <assert.h>
#include <string.h>

#include "support.h"

static void clear(void) {
    MTLTextureDescriptor *size =
        [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:MTLPixelFormatRGBA8Unorm width:2 height:2 mipmapped:NO];
    MTLRenderPassDescriptor *pass = [MTLRenderPassDescriptor renderPassDescriptor];
    pass.colorAttachments[0].texture = [device newTextureWithDescriptor:size];
    pass.colorAttachments[0].loadAction = MTLLoadActionClear;
    pass.colorAttachments[0].clearColor = MTLClearColorMake(1, 0.2, 0, 1);
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    [[commands renderCommandEncoderWithDescriptor:pass] endEncoding];
    finish(commands);
    uint8_t pixels[4][4];
    [pass.colorAttachments[0].texture getBytes:pixels bytesPerRow:8 fromRegion:MTLRegionMake2D(0, 0, 2, 2) mipmapLevel:0];
    for (int i = 0; i < 4; ++i) assert(!memcmp(pixels[i], (uint8_t[]){255, 51, 0, 255}, 4));
}

static void fill(id<MTLBuffer> buffer) {
    finish(encoded(^(id<MTLComputeCommandEncoder> encoder) {
        [encoder setComputePipelineState:pipeline(@"fill")];
        [encoder setBuffer:buffer offset:0 atIndex:0];
        [encoder dispatchThreads:row(32) threadsPerThreadgroup:row(32)];
    }));
}

int main(int count, char **arguments) {
    start();
    NSString *source = @"kernel void fill(device int* x, uint i [[thread_position_in_grid]]) { x[i] = 1; }";
    library = [device newLibraryWithSource:source options:nil error:NULL];
    id<MTLBuffer> buffer = [device newBufferWithLength:128 options:MTLResourceHazardTrackingModeUntracked];
    fill(buffer);
    if (!strcmp(arguments[1], "clear")) clear();
    if (!strcmp(arguments[1], "reuse")) fill(buffer);
    if (!strcmp(arguments[1], "nest")) {
        id<MTLCommandBuffer> commands = [queue commandBuffer];
        id<MTLComputeCommandEncoder> outer = [commands computeCommandEncoder];
        [[commands blitCommandEncoder] endEncoding];
        [outer endEncoding];
        finish(commands);
    }
}
