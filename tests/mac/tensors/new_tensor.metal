// A new cooperative tensor
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

template <typename T> using Matrix = tensor<device T, dextents<int, 2>, tensor_inline>;

kernel void probe(device half* ones, device float* out, device half* other, uint i [[thread_position_in_grid]]) {
    matmul2d<matmul2d_descriptor(16, 16, 16), execution_simdgroup> product;
    auto sums = product.get_destination_cooperative_tensor<Matrix<half>, Matrix<half>, float>();
    out[i] = sums[0];
}
