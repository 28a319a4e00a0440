// Each case breaks one rule of Metal if its second argument is `bad`, and otherwise keeps it.
#import <assert.h>

#import "support.h"

static id<MTLBuffer> out;
static MTLCompileOptions *options;

static id<MTLLibrary> compiled(NSString *source) {
    source = [@"#include <metal_stdlib>\nusing namespace metal;\n" stringByAppendingString:source];
    return [device newLibraryWithSource:source options:options error:NULL];
}

static MTLComputePipelineDescriptor *plan(NSString *source) {
    MTLComputePipelineDescriptor *descriptor = [MTLComputePipelineDescriptor new];
    descriptor.computeFunction = [compiled(source) newFunctionWithName:@"k"];
    return descriptor;
}

static id<MTLComputePipelineState> made(MTLComputePipelineDescriptor *descriptor) {
    if (!descriptor.computeFunction) return nil;
    return [device newComputePipelineStateWithDescriptor:descriptor options:0 reflection:nil error:NULL];
}

static void run(MTLComputePipelineDescriptor *descriptor, NSUInteger threads, void (^bind)(id<MTLComputeCommandEncoder>)) {
    id<MTLComputePipelineState> state = made(descriptor);
    if (!state) return;
    finish(encoded(^(id<MTLComputeCommandEncoder> encoder) {
        [encoder setComputePipelineState:state];
        [encoder setBuffer:out offset:0 atIndex:0];
        if (bind) bind(encoder);
        [encoder dispatchThreadgroups:row(1) threadsPerThreadgroup:row(threads)];
    }));
    printf("%g\n", *(float *)out.contents);
}

static MTLTextureDescriptor *flat(MTLPixelFormat format, MTLTextureUsage usage) {
    MTLTextureDescriptor *descriptor = [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:format width:2 height:1 mipmapped:NO];
    descriptor.usage = usage;
    return descriptor;
}

static id<MTLTexture> texture(MTLPixelFormat format, MTLTextureUsage usage) {
    return [device newTextureWithDescriptor:flat(format, usage)];
}

// The pixels 2 and 10.
static id<MTLTexture> ramp(void) {
    id<MTLTexture> image = texture(MTLPixelFormatR32Float, MTLTextureUsageShaderRead);
    [image replaceRegion:MTLRegionMake1D(0, 2) mipmapLevel:0 withBytes:(float[]){2, 10} bytesPerRow:8];
    return image;
}

static void use(id<MTLTexture> image, NSString *type, NSString *body) {
    NSString *source = [NSString stringWithFormat:@"kernel void k(device float* o, texture2d<%@> t) { %@; }", type, body];
    run(plan(source), 1, ^(id<MTLComputeCommandEncoder> encoder) { [encoder setTexture:image atIndex:0]; });
}

static void blit(void (^encode)(id<MTLBlitCommandEncoder>)) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    id<MTLBlitCommandEncoder> encoder = [commands blitCommandEncoder];
    encode(encoder);
    [encoder endEncoding];
    finish(commands);
}

// One command, which adds 1 to a float of `buffer`.
static id<MTLIndirectCommandBuffer> indirect(id<MTLBuffer> buffer, NSUInteger offset) {
    MTLComputePipelineDescriptor *descriptor = plan(@"kernel void k(device float* o) { *o += 1; }");
    descriptor.supportIndirectCommandBuffers = YES;
    id<MTLIndirectCommandBuffer> list =
        [device newIndirectCommandBufferWithDescriptor:[MTLIndirectCommandBufferDescriptor new] maxCommandCount:3 options:0];
    id<MTLIndirectComputeCommand> command = [list indirectComputeCommandAtIndex:0];
    [command setComputePipelineState:made(descriptor)];
    [command setKernelBuffer:buffer offset:offset atIndex:0];
    [command concurrentDispatchThreads:row(1) threadsPerThreadgroup:row(1)];
    [command setBarrier];
    return list;
}

static void execute(id<MTLIndirectCommandBuffer> list, id<MTLBuffer> buffer) {
    finish(encoded(^(id<MTLComputeCommandEncoder> encoder) {
        [encoder useResource:buffer usage:MTLResourceUsageRead | MTLResourceUsageWrite];
        [encoder executeCommandsInBuffer:list withRange:NSMakeRange(0, 3)];
    }));
}

#define CASE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments) {
    @autoreleasepool {
        device = MTLCreateSystemDefaultDevice();
        queue = [device newCommandQueue];
        out = [device newBufferWithLength:1024 options:0];
        options = [MTLCompileOptions new];
        BOOL bad = count > 2 && !strcmp(arguments[2], "bad");
        MTLTextureUsage reads = MTLTextureUsageShaderRead, writes = MTLTextureUsageShaderWrite, both = reads | writes;
        NSString *empty = @"kernel void k(device float* o) {}", *stores = @"kernel void k(device float* o) { *o = 1; }";
        NSString *optional = @"constant float c [[function_constant(0)]]; constant bool has = is_function_constant_defined(c);"
                              "kernel void k(device float* o) { *o = has; }";

        CASE("constant-type") {
            MTLFunctionConstantValues *values = [MTLFunctionConstantValues new];
            [values setConstantValue:&(int){2} type:bad ? MTLDataTypeInt : MTLDataTypeFloat atIndex:0];
            NSError *error = nil;
            [compiled(optional) newFunctionWithName:@"k" constantValues:values error:&error];
            assert(error.code == (bad ? MTLLibraryErrorCompileFailure : 0));
        }
        CASE("unspecialised") {
            MTLComputePipelineDescriptor *descriptor = plan(optional);
            MTLFunctionConstantValues *none = [MTLFunctionConstantValues new];
            if (!bad) descriptor.computeFunction = [compiled(optional) newFunctionWithName:@"k" constantValues:none error:NULL];
            made(descriptor);
        }
        CASE("version") {
            options.languageVersion = bad ? MTLLanguageVersion3_0 : MTLLanguageVersion3_1;
            compiled(@"kernel void k(device bfloat* o) {}");
        }
        CASE("read-usage") use(texture(MTLPixelFormatR32Float, bad ? writes : reads), @"float, access::read", @"*o = t.read(0).x");
        CASE("write-usage") use(texture(MTLPixelFormatR32Float, bad ? MTLTextureUsageRenderTarget : writes), @"float, access::write", @"t.write(1, 0)");
        CASE("write-565") use(texture(bad ? MTLPixelFormatB5G6R5Unorm : MTLPixelFormatRG8Unorm, writes), @"float, access::write", @"t.write(1, 0)");
        CASE("write-srgb") use(texture(bad ? MTLPixelFormatRGBA8Unorm_sRGB : MTLPixelFormatRGBA8Unorm, writes), @"float, access::write", @"t.write(1, 0)");
        CASE("read-write") use(texture(bad ? MTLPixelFormatRG32Float : MTLPixelFormatRGBA32Float, both), @"float, access::read_write", @"t.write(t.read(0), 0)");
        CASE("atomic") use(texture(bad ? MTLPixelFormatR8Uint : MTLPixelFormatR32Uint, both), @"uint, access::read_write", @"t.atomic_fetch_add(0, 1)");
        CASE("filter") use(bad ? ramp() : texture(MTLPixelFormatR16Float, reads), @"float", @"*o = t.sample(sampler(filter::linear), 0.5).x");
        CASE("texture-fence") use(texture(MTLPixelFormatR32Float, both), @"float, access::read_write", bad ? @"t.write(1, 0); *o = t.read(0).x" : @"t.write(1, 0); t.fence(); *o = t.read(0).x");
        CASE("border") {
            MTLSamplerDescriptor *descriptor = [MTLSamplerDescriptor new];
            descriptor.tAddressMode = bad ? MTLSamplerAddressModeClampToBorderColor : MTLSamplerAddressModeClampToZero;
            [device newSamplerStateWithDescriptor:descriptor];
        }
        CASE("heap") {
            MTLHeapDescriptor *descriptor = [MTLHeapDescriptor new];
            descriptor.size = 4096;
            id<MTLHeap> heap = [device newHeapWithDescriptor:descriptor];
            MTLTextureDescriptor *image = flat(MTLPixelFormatR8Unorm, reads);
            image.storageMode = bad ? MTLStorageModeShared : MTLStorageModePrivate;
            assert(([heap newBufferWithLength:16 options:image.resourceOptions] == nil) == bad);
            assert(([heap newTextureWithDescriptor:image] == nil) == bad);
        }
        CASE("linear") {
            NSUInteger step = [device minimumLinearTextureAlignmentForPixelFormat:MTLPixelFormatR32Float];
            MTLTextureDescriptor *image = flat(MTLPixelFormatR32Float, reads);
            image.storageMode = MTLStorageModeShared;
            [out newTextureWithDescriptor:image offset:0 bytesPerRow:bad ? step / 4 * 3 : step];
        }
        CASE("wide") {
            MTLTextureDescriptor *image = flat(MTLPixelFormatR8Unorm, reads);
            image.width = 32768 + bad;
            [device newTextureWithDescriptor:image];
        }
        CASE("cubes") {
            MTLTextureDescriptor *image = [MTLTextureDescriptor new];
            image.textureType = MTLTextureTypeCubeArray;
            image.arrayLength = 341 + bad;
            [device newTextureWithDescriptor:image];
        }
        CASE("most-threads") made(plan([NSString stringWithFormat:@"[[max_total_threads_per_threadgroup(%d)]] %@", 1024 << bad, empty]));
        CASE("library-threads") {
            options.maxTotalThreadsPerThreadgroup = 32;
            run(plan(empty), 32 + bad, nil);
        }
        CASE("required") run(plan([@"[[required_threads_per_threadgroup(64, 1, 1)]] " stringByAppendingString:empty]), 64 >> bad, nil);
        CASE("multiple") {
            MTLComputePipelineDescriptor *descriptor = plan(empty);
            descriptor.threadGroupSizeIsMultipleOfThreadExecutionWidth = YES;
            run(descriptor, 64 - bad, nil);
        }
        CASE("immutable") {
            MTLComputePipelineDescriptor *descriptor = plan(stores);
            descriptor.buffers[!bad].mutability = MTLMutabilityImmutable;
            run(descriptor, 1, nil);
        }
        CASE("reset") {
            MTLComputePipelineDescriptor *descriptor = plan(@"kernel void k() {}");
            descriptor.maxCallStackDepth = 5;
            [descriptor reset];
            assert(!descriptor.computeFunction && descriptor.maxCallStackDepth == 1);
        }
        CASE("sampler-argument") {
            MTLSamplerDescriptor *descriptor = [MTLSamplerDescriptor new];
            descriptor.supportArgumentBuffers = !bad;
            id<MTLFunction> function = plan(@"struct A { sampler s; }; kernel void k(constant A& a) {}").computeFunction;
            id<MTLArgumentEncoder> encoder = [function newArgumentEncoderWithBufferIndex:0];
            [encoder setArgumentBuffer:out offset:0];
            [encoder setSamplerState:[device newSamplerStateWithDescriptor:descriptor] atIndex:0];
        }
        CASE("blit-format") blit(^(id<MTLBlitCommandEncoder> encoder) {
            [encoder copyFromTexture:ramp() toTexture:texture(bad ? MTLPixelFormatRGBA8Unorm : MTLPixelFormatR32Float, reads)];
        });
        CASE("blit-bytes") blit(^(id<MTLBlitCommandEncoder> encoder) { [encoder fillBuffer:out range:NSMakeRange(4, 4 - bad) value:1]; });
        CASE("blit-rows") blit(^(id<MTLBlitCommandEncoder> encoder) {
            [encoder copyFromTexture:ramp() sourceSlice:0 sourceLevel:0 sourceOrigin:MTLOriginMake(0, 0, 0) sourceSize:row(2) toBuffer:out
                   destinationOffset:16 destinationBytesPerRow:8 + bad destinationBytesPerImage:0 options:MTLBlitOptionNone];
        });
        CASE("queue") {
            id<MTLCommandQueue> small = [device newCommandQueueWithMaxCommandBufferCount:2];
            NSArray *open = @[ [small commandBuffer], [small commandBuffer] ];
            if (!bad) finish(open[0]);
            [small commandBuffer];
        }
        CASE("far-offset") {
            id<MTLBuffer> large = [device newBufferWithLength:(1ul << 32) + 16 options:0];
            execute(indirect(large, (1ul << 32) - 4 * !bad), large);
        }

        CASE("values") {
            options.mathMode = MTLMathModeSafe;
            run(plan(@"kernel void k(device float* o) { *o = isnan(tanh(o[1] + 50)); }"), 1, nil);
            options.mathFloatingPointFunctions = MTLMathFloatingPointFunctionsPrecise;
            run(plan(@"kernel void k(device float* o) { *o = 2 * tanh(o[1] + 50); }"), 1, nil);

            MTLSamplerDescriptor *linear = [MTLSamplerDescriptor new];
            linear.magFilter = MTLSamplerMinMagFilterLinear;
            NSString *bound = @"constant sampler s [[sampler(1)]]; constant texture2d<float> t [[texture(2)]];"
                               "device void* constant o [[buffer(0)]]; kernel void k() { *(device float*)o = t.sample(s, 0.5).x; }";
            for (MTLSamplerReductionMode mode = 0; mode < 3; ++mode) {
                linear.reductionMode = mode;
                run(plan(bound), 1, ^(id<MTLComputeCommandEncoder> encoder) {
                    [encoder setTexture:ramp() atIndex:2];
                    id<MTLSamplerState> state = [device newSamplerStateWithDescriptor:linear];
                    [encoder setSamplerStates:&state lodMinClamps:&(float){0} lodMaxClamps:&(float){0} withRange:NSMakeRange(1, 1)];
                });
            }
            use(ramp(), @"float", @"*o = t.sample(sampler(filter::linear, reduction::maximum), 0.5).x");

            id<MTLTexture> colors = texture(MTLPixelFormatRGBA32Float, reads);
            [colors replaceRegion:MTLRegionMake1D(0, 1) mipmapLevel:0 withBytes:(float[]){2, 3, 4, 5} bytesPerRow:32];
            MTLTextureSwizzleChannels order = {MTLTextureSwizzleAlpha, MTLTextureSwizzleOne, MTLTextureSwizzleRed, MTLTextureSwizzleZero};
            id<MTLTexture> view = [colors newTextureViewWithPixelFormat:colors.pixelFormat textureType:MTLTextureType2D
                                                                 levels:NSMakeRange(0, 1) slices:NSMakeRange(0, 1) swizzle:order];
            assert(view.swizzle.blue == MTLTextureSwizzleRed && colors.swizzle.blue == MTLTextureSwizzleBlue && view.parentTexture == colors);
            use(view, @"float", @"*o = dot(t.read(0), float4(1000, 100, 10, 1))");

            id<MTLBuffer> counter = [device newBufferWithLength:4 options:MTLResourceCPUCacheModeWriteCombined];
            id<MTLIndirectCommandBuffer> list = indirect(counter, 0);
            blit(^(id<MTLBlitCommandEncoder> encoder) {
                [encoder copyIndirectCommandBuffer:list sourceRange:NSMakeRange(0, 1) destination:list destinationIndex:1];
                [encoder copyIndirectCommandBuffer:list sourceRange:NSMakeRange(0, 1) destination:list destinationIndex:2];
                [encoder resetCommandsInBuffer:list withRange:NSMakeRange(0, 1)];
            });
            execute(list, counter);
            printf("%g %d\n", *(float *)counter.contents, (int)counter.cpuCacheMode);

            BOOL is_current = NO, is_later = NO;
            if (@available(macOS 15.0, iOS 26.0, *)) is_current = YES;
            if (@available(iOS 18.0, macOS 26.0, *)) is_later = YES;
            printf("%d %d %d\n", is_current, is_later, __builtin_available(macOS 15.4, *));
        }
        CASE("facts") {
            printf("%d %d %d %d\n", device.supports32BitFloatFiltering, (int)device.maxArgumentBufferSamplerCount,
                   (int)device.readWriteTextureSupport, (int)[device minimumLinearTextureAlignmentForPixelFormat:MTLPixelFormatR8Unorm]);
        }
        CASE("logs") {
            NSString *source = @"constant os_log named(\"app\", \"math\");"
                                "kernel void k(device float* o) { named.log_debug(\"low\"); named.log_error(\"value %d\", 7); }";
            run(plan(source), 1, nil);
            options.enableLogging = YES;
            MTLLogStateDescriptor *level = [MTLLogStateDescriptor new];
            level.level = MTLLogLevelInfo;
            MTLCommandQueueDescriptor *descriptor = [MTLCommandQueueDescriptor new];
            descriptor.logState = [device newLogStateWithDescriptor:level error:NULL];
            [descriptor.logState addLogHandler:^(NSString *subsystem, NSString *category, MTLLogLevel level, NSString *message) {
                printf("%s %s %d %s\n", subsystem.UTF8String, category.UTF8String, (int)level, message.UTF8String);
            }];
            queue = [device newCommandQueueWithDescriptor:descriptor];
            run(plan(source), 1, nil);
        }
        CASE("reflection") {
            NSString *source = @"constant int a [[function_constant(0)]]; constant int b [[function_constant(1)]];"
                                "struct Inner { half h; }; struct P { float4 v; Inner all[3]; texture2d<half> t [[id(9)]]; };"
                                "kernel void k(constant P& p, array<depth2d_array<float>, 2> d, threadgroup uint2* s) {}"
                                "kernel void other(device int* o) { *o = is_function_constant_defined(b) ? b : a; }";
            MTLComputePipelineReflection *reflection;
            [device newComputePipelineStateWithDescriptor:plan(source) options:MTLPipelineOptionBufferTypeInfo reflection:&reflection error:NULL];
            id<MTLBufferBinding> buffer = (id)reflection.bindings[0];
            MTLStructMember *all = [buffer.bufferStructType memberByName:@"all"], *image = buffer.bufferStructType.members[2];
            assert(all.offset == 16 && all.argumentIndex == 1 && all.arrayType.arrayLength == 3 && all.arrayType.stride == 2);
            assert(all.arrayType.elementStructType.members[0].dataType == MTLDataTypeHalf && !all.structType);
            assert(image.argumentIndex == 9 && image.textureReferenceType.textureDataType == MTLDataTypeHalf);
            assert(buffer.bufferPointerType.elementIsArgumentBuffer && [device newArgumentEncoderWithBufferBinding:buffer].encodedLength == 32);
            id<MTLTextureBinding> depths = (id)reflection.bindings[1];
            assert(depths.textureType == MTLTextureType2DArray && depths.arrayLength == 2 && depths.isDepthTexture);
            assert(((id<MTLThreadgroupBinding>)reflection.bindings[2]).threadgroupMemoryDataSize == 8);
            NSDictionary<NSString *, MTLFunctionConstant *> *constants = [compiled(source) newFunctionWithName:@"other"].functionConstantsDictionary;
            assert(constants[@"a"].required && !constants[@"b"].required);

            source = @"struct Inner { int2 v; }; struct Outer { constant Inner* in; device half* out; }; kernel void k(constant Outer& o) {}";
            [device newComputePipelineStateWithDescriptor:plan(source) options:MTLPipelineOptionBufferTypeInfo reflection:&reflection error:NULL];
            buffer = (id)reflection.bindings[0];
            MTLPointerType *in = buffer.bufferStructType.members[0].pointerType, *out = buffer.bufferStructType.members[1].pointerType;
            assert(in.access == MTLBindingAccessReadOnly && in.elementStructType.members[0].dataType == MTLDataTypeInt2);
            assert(out.access == MTLBindingAccessReadWrite && out.elementType == MTLDataTypeHalf && out.dataSize == 2);
            assert([[device newArgumentEncoderWithBufferBinding:buffer] newArgumentEncoderForBufferAtIndex:0].encodedLength == 8);

            id<MTLSharedEvent> event = [device newSharedEvent];
            [device newSharedEventWithHandle:[event newSharedEventHandle]].signaledValue = 3;
            assert(event.signaledValue == 3 && [MTLSharedEventListener sharedListener] == [MTLSharedEventListener sharedListener]);
            MTLCommandBufferDescriptor *how = [MTLCommandBufferDescriptor new];
            how.errorOptions = MTLCommandBufferErrorOptionEncoderExecutionStatus;
            id<MTLCommandQueue> own = [device newCommandQueue];
            assert([own commandBufferWithDescriptor:how].errorOptions == how.errorOptions && ![own commandBuffer].errorOptions);
            assert([[MTLCaptureManager sharedCaptureManager] newCaptureScopeWithCommandQueue:own].commandQueue == own);
        }
        // A run without a dispatch is no pass.
        options = nil;
        if (!bad) run(plan(empty), 1, nil);
    }
}
