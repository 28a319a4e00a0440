// The pieces of the system beside Metal. The first argument is a PNG of two pixels, one below the other.
#include <Accelerate/Accelerate.h>
#include <Metal/metal.h>
#include <MetalKit/MetalKit.h>
#include <mach-o/dyld.h>
#include <mach-o/getsect.h>
#include <mach/vm_page_size.h>
#include <sys/sysctl.h>

extern char _dispatch_main_q[];

static void add_one(void *sum) { __atomic_add_fetch((int *)sum, 1, __ATOMIC_SEQ_CST); }
static void add_index(void *sum, size_t index) { __atomic_add_fetch((int *)sum, (int)index, __ATOMIC_SEQ_CST); }

static void dispatch(void) {
    assert((__bridge void *)dispatch_get_main_queue() == _dispatch_main_q);
    int sum = 0;
    static dispatch_once_t once;
    dispatch_group_t group = dispatch_group_create();
    dispatch_async_f(dispatch_get_main_queue(), &sum, add_one);
    dispatch_sync_f(dispatch_get_main_queue(), &sum, add_one);
    dispatch_group_async_f(group, dispatch_get_global_queue(0, 0), &sum, add_one);
    dispatch_group_wait(group, DISPATCH_TIME_FOREVER);
    dispatch_once_f(&once, &sum, add_one);
    dispatch_once_f(&once, &sum, add_one);
    dispatch_apply_f(5, DISPATCH_APPLY_AUTO, &sum, add_index);
    assert(sum == 4 + 10);
}

static void machine(void) {
    io_iterator_t all;
    assert(IOServiceGetMatchingServices(kIOMainPortDefault, IOServiceMatching("AGXAccelerator"), &all) == KERN_SUCCESS);
    CFTypeRef number = IORegistryEntryCreateCFProperty(IOIteratorNext(all), CFSTR("gpu-core-count"), kCFAllocatorDefault, 0);
    uint32 cores = 0;
    assert(CFGetTypeID(number) == CFNumberGetTypeID() && CFNumberGetValue(number, kCFNumberSInt32Type, &cores));
    assert(cores == 10 && !IOIteratorNext(all) && !IOServiceGetMatchingService(0, IOServiceMatching("IOUSBDevice")));

    char text[4096];
    size_t length = sizeof text;
    assert(sysctlbyname("machdep.cpu.brand_string", text, &length, NULL, 0) == 0 && strcmp(text, "Apple M2") == 0);
    uint32_t size = sizeof text;
    assert(_NSGetExecutablePath(text, &size) == 0 && strstr(text, "/system") && vm_page_size == getpagesize());
    unsigned long bytes;
    uint8_t *section = getsectiondata(&_mh_execute_header, "__TEXT", "__words", &bytes);
    assert(bytes == 4 && memcmp(section, "four", 4) == 0 && !getsectdata("__TEXT", "__absent", &bytes));
}

static void accelerate(void) {
    float a[] = {1, 2, 3, 4, 5, 6}, b[6], c[4], one;
    vDSP_mtrans(a, 1, b, 1, 3, 2);
    assert(memcmp(b, (float[]){1, 4, 2, 5, 3, 6}, sizeof b) == 0);
    vDSP_mmul(a, 1, b, 1, c, 1, 2, 2, 3);
    assert(memcmp(c, (float[]){14, 32, 32, 77}, sizeof c) == 0);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 3, 2, a, 3, a, 3, -1, c, 2);
    assert(memcmp(c, (float[]){14, 32, 32, 77}, sizeof c) == 0);
    vDSP_vsub(a, 2, a + 5, -1, b, 1, 3);
    assert(memcmp(b, (float[]){5, 2, -1}, 3 * sizeof *b) == 0);
    vDSP_Length index;
    vDSP_minvi(b, 2, &one, &index, 2);
    assert(one == -1 && index == 2);
    vDSP_meanv(a, 1, &one, 6);
    assert(one == 3.5f);
    __CLPK_integer two = 2, count = 1, pivots[2], status;
    double system[] = {2, 0, 1, 4}, sides[] = {4, 8};
    dgesv_(&two, &count, system, &two, pivots, sides, &two, &status);
    assert(status == 0 && sides[0] == 1 && sides[1] == 2);
    __CLPK_complex factor = {0, 2}, side = {4, 0};
    cgesv_(&count, &count, &factor, &count, pivots, &side, &count, &status);
    assert(status == 0 && side.r == 0 && side.i == -2);

    // Twice the transpose of [[1, 2], [3, 4], [5, 6]] times [[1], [10], [100]], plus the old output.
    _Float16 left[] = {1, 2, 3, 4, 5, 6}, right[] = {1, 10, 100};
    float sums[] = {0.5f, 0.25f};
    BNNSLayerParametersBroadcastMatMul layer = {
        .alpha = 2, .beta = 1, .transA = true,
        .iA_desc = {.layout = BNNSDataLayoutRowMajorMatrix, .size = {2, 3}, .data_type = BNNSDataTypeFloat16},
        .iB_desc = {.layout = BNNSDataLayoutRowMajorMatrix, .size = {1, 3}, .data_type = BNNSDataTypeFloat16},
        .o_desc = {.layout = BNNSDataLayoutRowMajorMatrix, .size = {1, 2}, .data_type = BNNSDataTypeFloat32},
    };
    BNNSFilter filter = BNNSFilterCreateLayerBroadcastMatMul(&layer, NULL);
    assert(BNNSFilterApplyTwoInput(filter, left, right, sums) == 0 && sums[0] == 1062.5f && sums[1] == 1284.25f);
    BNNSFilterDestroy(filter);
    layer.transA = false;
    assert(!BNNSFilterCreateLayerBroadcastMatMul(&layer, NULL));
}

static void textures(NSURL *url) {
    MTKTextureLoader *loader = [[MTKTextureLoader alloc] initWithDevice:MTLCreateSystemDefaultDevice()];
    NSDictionary *options = @{MTKTextureLoaderOptionSRGB: @YES, MTKTextureLoaderOptionOrigin: MTKTextureLoaderOriginBottomLeft};
    NSError *error;
    id<MTLTexture> texture = [loader newTextureWithContentsOfURL:url options:options error:&error];
    uint8_t pixels[8];
    [texture getBytes:pixels bytesPerRow:4 fromRegion:MTLRegionMake2D(0, 0, 1, 2) mipmapLevel:0];
    assert(texture.pixelFormat == MTLPixelFormatBGRA8Unorm_sRGB && memcmp(pixels, (uint8_t[]){6, 5, 4, 255, 3, 2, 1, 255}, 8) == 0);
    options = @{MTKTextureLoaderOptionTextureStorageMode: @(MTLStorageModePrivate), MTKTextureLoaderOptionGenerateMipmaps: @YES};
    texture = [loader newTextureWithContentsOfURL:url options:options error:&error];
    assert(texture.storageMode == MTLStorageModePrivate && texture.mipmapLevelCount == 2);
    assert(![loader newTextureWithData:[NSData dataWithBytes:"text" length:4] options:nil error:&error] && error);
}

int main(int count, char **arguments) {
    dispatch();
    machine();
    accelerate();
    textures([NSURL fileURLWithPath:@(arguments[1])]);
}
