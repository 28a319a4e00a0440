#import <Metal/Metal.h>

#import "count.h"

int main(void) {
    id<MTLDevice> device = MTLCreateSystemDefaultDevice();
    id<MTLFunction> function = [[device newDefaultLibrary] newFunctionWithName:@"scale"];
    id<MTLBuffer> values = [device newBufferWithBytes:(uint32_t[]){1, 2, 3, 4} length:16 options:0];
    id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    [encoder setComputePipelineState:[device newComputePipelineStateWithFunction:function error:nil]];
    [encoder setBuffer:values offset:0 atIndex:VALUES_INDEX];
    [encoder dispatchThreads:MTLSizeMake(count(), 1, 1) threadsPerThreadgroup:MTLSizeMake(4, 1, 1)];
    [encoder endEncoding];
    [commands commit];
    [commands waitUntilCompleted];
    printf("%u\n", ((uint32_t *)values.contents)[3]);
}
