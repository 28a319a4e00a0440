// The sums of a product
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

template <typename T> using Matrix = tensor<device T, dextents<int, 2>, tensor_inline>;

kernel void probe(device half* ones, device float* out, device half* other, uint i [[thread_position_in_grid]]) {
    for (uint at = i; at < 512; at += 32) other[at] = at % 32 == 0 ? 4096 : 1;
    threadgroup_barrier(mem_flags::mem_device);
    Matrix<half> left(other, dextents<int, 2>(32, 16)), right(ones, dextents<int, 2>(16, 32));
    Matrix<float> result(out, dextents<int, 2>(16, 16));
    matmul2d<matmul2d_descriptor(16, 16, 32, false, false, true), execution_simdgroup>().run(left, right, result);
}
