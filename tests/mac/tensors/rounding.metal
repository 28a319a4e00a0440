// A cooperative result of 16 bits
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

template <typename T> using Matrix = tensor<device T, dextents<int, 2>, tensor_inline>;

kernel void probe(device half* ones, device float* out, device half* other, uint i [[thread_position_in_grid]]) {
    Matrix<half> left(ones, dextents<int, 2>(16, 16)), right(ones, dextents<int, 2>(16, 16));
    constexpr auto adding = matmul2d_descriptor(16, 16, 16, false, false, false, matmul2d_descriptor::mode::multiply_accumulate);
    matmul2d<adding, execution_simdgroup> product;
    auto sums = product.get_destination_cooperative_tensor<Matrix<half>, Matrix<half>, half>();
    for (ushort slot = 0; slot < sums.get_capacity(); slot++) sums[slot] = 32768;
    for (int pass = 0; pass < 4; pass++) product.run(left, right, sums);
    out[i] = sums[0];
}
