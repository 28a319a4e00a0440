// Recursion that is deeper than `maxCallStackDepth`
#include <metal_stdlib>
using namespace metal;

uint tree(uint depth) { return depth < 2 ? 1 : tree(depth - 1) * 2 + tree(depth - 2); }

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = tree(uint(in[i]) % 8);
}
