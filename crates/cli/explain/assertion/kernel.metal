#include <metal_stdlib>
using namespace metal;

kernel void normalise(device float* data, constant float& largest, uint i [[thread_position_in_grid]]) {
    float share = data[i] * largest;
    assert(share <= 1);
    data[i] = share;
}
