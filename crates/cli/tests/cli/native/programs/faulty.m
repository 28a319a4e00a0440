// The mistake that the argument names. A comment marks the line that its finding must point at.
#import "support.h"

@protocol Rendering
- (id)newDepthStencilStateWithDescriptor:(id)descriptor;
@end

int main(int count, char **arguments) {
    start();
    NSString *mistake = @(arguments[1]);
    id<MTLBuffer> data = integers(64);
    int *numbers = data.contents;
    if ([mistake isEqual:@"early-read"]) {
        [adding(data, 64, 5) commit];
        printf("%d\n", numbers[3]); // early-read
    } else if ([mistake isEqual:@"early-copy"]) {
        static int zeros[1 << 16];
        id<MTLBuffer> large = integers(1 << 16);
        [adding(large, 1 << 16, 5) commit];
        memcpy(large.contents, zeros, large.length); // early-copy
    } else if ([mistake isEqual:@"overrun"]) {
        numbers[0] = 30;
        id<MTLCommandBuffer> commands = finish(adding(data, 65, 5));
        printf("%lu %ld\n", commands.status, commands.error.code);
    } else if ([mistake isEqual:@"sampling-overrun"]) {
        blend(integers(2), 3);
    } else if ([mistake isEqual:@"not-resident"]) {
        struct { uint64_t data; int amount; } bytes = {data.gpuAddress + 8, 1};
        finish(encoded(^(id<MTLComputeCommandEncoder> encoder) {
            [encoder setComputePipelineState:pipeline(@"add_indirectly")];
            [encoder setBytes:&bytes length:sizeof bytes atIndex:0];
            [encoder dispatchThreads:row(1) threadsPerThreadgroup:row(1)];
        }));
    } else if ([mistake isEqual:@"nil"]) {
        [device newComputePipelineStateWithFunction:nil error:NULL]; // nil
    } else if ([mistake isEqual:@"bad-source"]) {
        NSError *error;
        assert(![device newLibraryWithSource:@"kernel void k() { oops; }" options:nil error:&error]);
        printf("%ld %s\n", error.code, error.localizedDescription.UTF8String);
    } else if ([mistake isEqual:@"rendering"]) {
        [(id<Rendering>)device newDepthStencilStateWithDescriptor:nil];
    } else if ([mistake hasPrefix:@"apple-"]) {
        NSURL *url = [NSURL fileURLWithPath:@"apple.metallib"];
        id<MTLLibrary> library = [mistake hasSuffix:@"default"] ? [device newDefaultLibrary] : [device newLibraryWithURL:url error:NULL];
        if (!library) return 2;
        id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
        id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
        [encoder setComputePipelineState:[device newComputePipelineStateWithFunction:[library newFunctionWithName:@"reverse"] error:NULL]];
        [encoder setBuffer:[device newBufferWithLength:60 * sizeof(float) options:0] offset:0 atIndex:0];
        [encoder setBytes:&(float){2} length:sizeof(float) atIndex:1];
        [encoder dispatchThreads:MTLSizeMake(64, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
        [encoder endEncoding];
        [commands commit];
        [commands waitUntilCompleted];
    } else if ([mistake isEqual:@"crash"]) {
        [adding(data, 64, 5) commit];
        *(volatile int *)8 = 1;
    } else if ([mistake isEqual:@"child"]) {
        system("./faulty overrun");
    }
}
