// A struct derived from one that holds a vector
#include <metal_stdlib>
using namespace metal;

struct Base { float4 wide; float last; };
struct Derived : Base { float own; };

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = sizeof(Derived);
}
