// Metal Performance Shaders. The first argument names a mistake.
#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

enum { ROWS = 11, COLUMNS = 37, INNER = 5, BATCH = 2, ROOM = 40 };

static id<MTLDevice> device;
static const char *mistake;

static bool makes(const char *name) { return strcmp(mistake, name) == 0; }
static float element(int matrix, int row, int column) { return (matrix * 5 + row * 7 + column * 3) % 11 - 5; }

static MPSMatrix *matrix(int rows, int columns, bool is_short) {
    id<MTLBuffer> buffer = [device newBufferWithLength:(BATCH * rows - is_short) * ROOM * 4 options:0];
    for (int i = 0; i < buffer.length / 4; i++) ((float *)buffer.contents)[i] = element(i / ROOM / rows, i / ROOM % rows, i % ROOM);
    MPSMatrixDescriptor *shape = [MPSMatrixDescriptor matrixDescriptorWithRows:rows columns:columns matrices:BATCH rowBytes:ROOM * 4
                                                                   matrixBytes:rows * ROOM * 4 dataType:MPSDataTypeFloat32];
    return [[MPSMatrix alloc] initWithBuffer:buffer descriptor:shape];
}

static void multiply(bool transposes) {
    MPSMatrix *left = transposes ? matrix(INNER + 1, ROWS, false) : matrix(ROWS + 1, INNER - makes("shape"), false);
    MPSMatrix *right = transposes ? matrix(COLUMNS, INNER, false) : matrix(INNER, COLUMNS, makes("short"));
    MPSMatrix *result = matrix(ROWS, COLUMNS, false);
    MPSMatrixMultiplication *product = [[MPSMatrixMultiplication alloc] initWithDevice:device transposeLeft:transposes
        transposeRight:transposes resultRows:ROWS resultColumns:COLUMNS interiorColumns:INNER alpha:2 beta:3];
    product.leftMatrixOrigin = MTLOriginMake(1, 0, 0);
    id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
    [product encodeToCommandBuffer:commands leftMatrix:left rightMatrix:right resultMatrix:result];
    [commands commit];
    if (!makes("early")) [commands waitUntilCompleted];
    for (int i = 0; i < BATCH * ROWS * ROOM; i++) {
        int batch = i / ROOM / ROWS, row = i / ROOM % ROWS, column = i % ROOM;
        float sum = 0, before = element(batch, row, column), got = ((float *)result.data.contents)[i];
        for (int k = 0; k < INNER; k++) {
            sum += transposes ? element(batch, k + 1, row) * element(batch, column, k) : element(batch, row + 1, k) * element(batch, k, column);
        }
        assert(got == (column < COLUMNS ? 2 * sum + 3 * before : before) || !makes("none"));
    }
}

static void blur(MPSImageEdgeMode edge) {
    MTLTextureDescriptor *shape = [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:MTLPixelFormatR32Float width:9 height:7 mipmapped:NO];
    shape.usage = MTLTextureUsageShaderRead | MTLTextureUsageShaderWrite;
    shape.storageMode = MTLStorageModeShared;
    id<MTLTexture> source = [device newTextureWithDescriptor:shape], blurred = [device newTextureWithDescriptor:shape];
    float pixels[63];
    for (int i = 0; i < 63; i++) pixels[i] = element(0, i / 9, i % 9);
    [source replaceRegion:MTLRegionMake2D(0, 0, 9, 7) mipmapLevel:0 withBytes:pixels bytesPerRow:36];
    MPSImageGaussianBlur *kernel = [[MPSImageGaussianBlur alloc] initWithDevice:device sigma:1.5];
    kernel.edgeMode = edge;
    id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
    [kernel encodeToCommandBuffer:commands sourceTexture:source destinationTexture:blurred];
    [commands commit];
    [commands waitUntilCompleted];
    [blurred getBytes:pixels bytesPerRow:36 fromRegion:MTLRegionMake2D(0, 0, 9, 7) mipmapLevel:0];
    for (int i = 0; i < 63; i++) {
        double sum = 0;
        for (int j = 0; j < 41 * 41; j++) {
            int down = j / 41 - 20, across = j % 41 - 20, y = i / 9 + down, x = i % 9 + across;
            int near_y = MAX(0, MIN(y, 6)), near_x = MAX(0, MIN(x, 8));
            double weight = exp(-(down * down + across * across) / 4.5) / (4.5 * M_PI);
            if (edge == MPSImageEdgeModeClamp || (near_y == y && near_x == x)) sum += weight * element(0, near_y, near_x);
        }
        assert(fabs(pixels[i] - sum) < 1e-4);
    }
}

int main(int count, char **arguments) {
    device = MTLCreateSystemDefaultDevice();
    mistake = arguments[1];
    if (makes("graph")) [[MPSGraph new] placeholderWithShape:@[@2] dataType:MPSDataTypeFloat32 name:nil];
    multiply(false);
    if (!makes("none")) return 0;
    multiply(true);
    blur(MPSImageEdgeModeZero);
    blur(MPSImageEdgeModeClamp);
}
