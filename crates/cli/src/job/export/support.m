#import <Metal/Metal.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { Bool, Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Bfloat, Float } Scalar;

static id<MTLDevice> device;
static id<MTLCommandQueue> queue;
static NSMutableArray *libraries;
static int status;

static void fail(const char *what, NSError *error) {
    printf("failure: %s\n%s\n", what, error ? error.localizedDescription.UTF8String : "");
    exit(1);
}

static void start(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    // A program without a window has no default device on some systems.
    device = MTLCreateSystemDefaultDevice() ?: MTLCopyAllDevices().firstObject;
    if (!device) fail("there is no Metal device", nil);
    queue = [device newCommandQueue];
    libraries = [NSMutableArray array];
    printf("device: %s\n", device.name.UTF8String);
    printf("threadgroup memory: %lu\n", (unsigned long)device.maxThreadgroupMemoryLength);
    printf("families:");
    const int families[][2] = {{1001, 1010}, {2001, 2002}, {3001, 3003}, {5001, 5002}};
    for (int run = 0; run < 4; run++) {
        for (int family = families[run][0]; family <= families[run][1]; family++) {
            if ([device supportsFamily:(MTLGPUFamily)family]) printf(" %d", family);
        }
    }
    printf("\n");
}

static void compile(const char *source, MTLCompileOptions *options) {
    NSError *error;
    id<MTLLibrary> library = [device newLibraryWithSource:@(source) options:options error:&error];
    if (!library) fail("the kernels cannot be made", error);
    [libraries addObject:library];
}

static void countFunctions(void) {
    unsigned long count = 0;
    for (id<MTLLibrary> library in libraries) count += library.functionNames.count;
    printf("functions: %lu\n", count);
}

static id<MTLComputePipelineState> pipeline(const char *name, MTLFunctionConstantValues *constants, MTLComputePipelineDescriptor *descriptor) {
    NSError *error;
    for (id<MTLLibrary> library in libraries) {
        if ([library.functionNames containsObject:@(name)]) {
            descriptor.computeFunction = [library newFunctionWithName:@(name) constantValues:constants error:&error];
        }
    }
    if (!descriptor.computeFunction) fail("the kernels cannot be made", error);
    id<MTLComputePipelineState> state = [device newComputePipelineStateWithDescriptor:descriptor options:0 reflection:nil error:&error];
    if (!state) fail("the kernels cannot be made", error);
    printf("threads of %s: %lu\n", name, (unsigned long)state.maxTotalThreadsPerThreadgroup);
    return state;
}

// The bytes that follow those given are zeros.
static id<MTLBuffer> buffer(const char *label, size_t length, const char *bytes, size_t given, MTLResourceOptions options) {
    id<MTLBuffer> made = [device newBufferWithLength:length options:options];
    if (!made) fail("a buffer cannot be made", nil);
    memcpy(made.contents, bytes, given);
    made.label = @(label);
    return made;
}

// Stores an address or the id of a resource.
#define STORE(bytes, at, handle) do { __auto_type value = (handle); memcpy((char *)(bytes) + (at), &value, 8); } while (0)

static void finish(id<MTLCommandBuffer> commands) {
    [commands commit];
    [commands waitUntilCompleted];
    if (commands.error) fail("a command buffer has failed", commands.error);
}

static size_t slices(id<MTLTexture> texture) {
    BOOL isCube = texture.textureType == MTLTextureTypeCube || texture.textureType == MTLTextureTypeCubeArray;
    return texture.arrayLength * (isCube ? 6 : 1);
}

// Copies level 0 from a buffer or to it, with its slices one after the other.
static void copyPixels(id<MTLTexture> texture, id<MTLBuffer> pixels, BOOL isUpload) {
    size_t slice = pixels.length / slices(texture), image = slice / texture.depth, row = image / texture.height;
    MTLSize size = MTLSizeMake(texture.width, texture.height, texture.depth);
    MTLOrigin origin = MTLOriginMake(0, 0, 0);
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
    for (size_t i = 0; i < slices(texture); i++) {
        if (isUpload) {
            [blit copyFromBuffer:pixels sourceOffset:i * slice sourceBytesPerRow:row sourceBytesPerImage:image sourceSize:size
                       toTexture:texture destinationSlice:i destinationLevel:0 destinationOrigin:origin];
        } else {
            [blit copyFromTexture:texture sourceSlice:i sourceLevel:0 sourceOrigin:origin sourceSize:size
                         toBuffer:pixels destinationOffset:i * slice destinationBytesPerRow:row destinationBytesPerImage:image];
        }
    }
    if (isUpload && texture.mipmapLevelCount > 1) [blit generateMipmapsForTexture:texture];
    [blit endEncoding];
    finish(commands);
}

static const size_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4};

static double number(Scalar scalar, const void *bytes, size_t index) {
    union { int8_t c; uint8_t uc; int16_t s; uint16_t us; int32_t i; uint32_t ui; int64_t l; uint64_t ul; float f; } as = {.ul = 0};
    memcpy(&as, (const char *)bytes + index * sizes[scalar], sizes[scalar]);
    int exponent = as.us >> 10 & 31, fraction = as.us & 1023;
    switch (scalar) {
        case Char: return as.c;
        case Short: return as.s;
        case Int: return as.i;
        case Long: return as.l;
        case Float: return as.f;
        case Bfloat: as.ui <<= 16; return as.f;
        case Half:
            return (as.s < 0 ? -1 : 1) * (exponent == 31 ? (fraction ? NAN : INFINITY) : ldexp(fraction + (exponent ? 1024 : 0), (exponent ?: 1) - 25));
        default: return as.ul;
    }
}

static void expect(id<MTLBuffer> actual, Scalar scalar, size_t first, const char *wanted, size_t count, double atol, double rtol) {
    const char *got = (const char *)actual.contents + first * sizes[scalar];
    size_t wrong = 0, example = 0, size = sizes[scalar];
    for (size_t i = 0; i < count; i++) {
        double x = number(scalar, got, i), y = number(scalar, wanted, i);
        // A double cannot tell large integers apart.
        BOOL isExact = scalar < Half && atol == 0 && rtol == 0;
        BOOL isRight = isExact ? !memcmp(got + i * size, wanted + i * size, size)
            : isfinite(x) && isfinite(y) ? fabs(x - y) <= atol + rtol * fabs(y) : x == y || (isnan(x) && isnan(y));
        if (!isRight && !wrong++) example = i;
    }
    printf("expectation of %s: %s\n", actual.label.UTF8String, wrong ? "differs" : "holds");
    if (wrong) {
        printf("  %zu of %zu differ, and element %zu is %.9g where %.9g is expected\n", wrong, count, first + example,
               number(scalar, got, example), number(scalar, wanted, example));
        status = 1;
    }
}

static void show(id<MTLBuffer> shown, Scalar scalar) {
    printf("values of %s:", shown.label.UTF8String);
    for (size_t i = 0; i < shown.length / sizes[scalar]; i++) printf(" %.17g", number(scalar, shown.contents, i));
    printf("\n");
}
