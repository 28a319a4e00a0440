#include <metal_stdlib>
using namespace metal;

kernel void replace_nan(device float* data, uint i [[thread_position_in_grid]]) {
    float share = data[i] / data[i];
    data[i] = share != share ? 0 : share;
}
