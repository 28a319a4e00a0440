#include <metal_stdlib>
using namespace metal;

kernel void negate(device const float* input [[buffer(0)]],
                   device float* output [[buffer(1)]],
                   constant uint& count [[buffer(2)]],
                   uint i [[thread_position_in_grid]]) {
    if (i < count) {
        output[i] = -input[i];
    }
}
