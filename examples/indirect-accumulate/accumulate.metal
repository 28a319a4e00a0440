#include <metal_stdlib>
using namespace metal;

// Adds 2x + y to a running total, over a cube of side^3 cells.
kernel void accumulate(device const float* x [[buffer(0)]],
                       device const float* y [[buffer(1)]],
                       device float* total [[buffer(2)]],
                       constant uint& side [[buffer(3)]],
                       uint3 cell [[thread_position_in_grid]]) {
    if (cell.x >= side || cell.y >= side || cell.z >= side) {
        return;
    }
    uint i = (cell.z * side + cell.y) * side + cell.x;
    total[i] += 2 * x[i] + y[i];
}
