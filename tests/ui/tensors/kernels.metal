#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;

using Shape = dextents<int, 2>;
template <class T> using Matrix = tensor<T, Shape, tensor_inline>;
constant constexpr auto TILE = matmul2d_descriptor(16, 16);

// K is 40. One operand has the real tail, and the other claims a whole tile.
kernel void tail(device half* a, device float* c) {
    matmul2d<matmul2d_descriptor(16, 16, 32), execution_simdgroup> product;
    auto left = Matrix<device half>(a, Shape(40, 16)).slice(32, 0);
    auto right = Matrix<device half>(a, Shape(16, 32));
    auto result = Matrix<device float>(c, Shape(16, 16));
    product.run(left, right, result); //~ ERROR out-of-bounds: K of 32 ... left operand has 8
}

// The extents are given as rows and columns, which only a square forgives.
kernel void swapped(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 32)), right = Matrix<device half>(a, Shape(32, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<matmul2d_descriptor(16, 16, 32), execution_simdgroup> product;
    auto tile = left.slice<32, 16>(0, 0);
    product.run(tile, right, result); //~ ERROR out-of-bounds: along K
}

// The result has 12 rows, and a static slice is not masked.
kernel void edge(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 12)).slice<16, 16>(0, 0);
    matmul2d<TILE, execution_simdgroup>().run(left, left, result); //~ ERROR out-of-bounds: 16 rows ... 12 rows
}

// The extents promise more than the buffer has.
kernel void too_large(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16), array<int, 2>{1, 128});
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroup>().run(left, left, result); //~ ERROR out-of-bounds: `a`
}

// A kernel that stores its slots itself must bound them: the result has 16 columns and 12 rows.
kernel void own_tail(device float* c) {
    matmul2d<TILE, execution_simdgroup> product;
    auto result = product.get_destination_cooperative_tensor<Matrix<device half>, Matrix<device half>, float>();
    for (ushort i = 0; i < result.get_capacity(); ++i) {
        auto at = result.get_multidimensional_index(i);
        if (at[0] < 12) c[at[1] * 16 + at[0]] = result[i]; //~ ERROR out-of-bounds: `c`
    }
}

kernel void indexed(device float* c, uint i [[thread_position_in_grid]]) {
    auto wide = Matrix<device float>(c, Shape(8, 4));
    wide[0, i] = 1; //~ ERROR out-of-bounds: row 4 ... 4 rows
}

kernel void distant(device half* a, device float* c, constant int& row) {
    auto tall = Matrix<device half>(a, Shape(1 << 16, 1 << 15));
    auto part = tall.slice(0, row); //~ ERROR invalid-tensor: 2147483648 bytes
    c[0] = part.get_extent(1);
}

kernel void by_columns(device float* c) {
    auto matrix = Matrix<device float>(c, Shape(16, 16), array<int, 2>{16, 1}); //~ ERROR invalid-tensor: first stride is 16
    matrix[0, 0] = 1;
}

kernel void packed(device uchar* a, device float* c) {
    auto start = Matrix<device int4b_format>(a + 64, Shape(256, 2)); //~ ERROR misaligned: 64 bytes past
    auto rows = Matrix<device int4b_format>(a, Shape(128, 2)); //~ ERROR misaligned: 64 bytes apart
    auto part = start.slice(16, 0); //~ ERROR invalid-tensor: column 16
    c[0] = rows.get_extent(1) + part.get_extent(1);
}

// A tile of 16 x 16 leaves each of 32 lanes 8 elements.
kernel void slots(device float* c, uint lane [[thread_index_in_simdgroup]]) {
    matmul2d<TILE, execution_simdgroup> product;
    auto result = product.get_destination_cooperative_tensor<Matrix<device half>, Matrix<device half>, float>();
    for (ushort i = 0; i < 16; ++i) result[i] = i; //~ ERROR out-of-bounds: slot 8 ... has 8
    c[lane] = result[7] * result.get_multidimensional_index(7)[0];
}

kernel void narrow(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16)), right = Matrix<device half>(a, Shape(2, 16));
    auto result = Matrix<device float>(c, Shape(2, 16));
    matmul2d<matmul2d_descriptor(16, 2), execution_simdgroup>().run(left, right, result); //~ WARN invalid-tensor: 2 columns
}

kernel void some_lanes(device half* a, device float* c, uint lane [[thread_index_in_simdgroup]]) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    if (lane < 16) matmul2d<TILE, execution_simdgroup>().run(left, left, result); //~ ERROR inactive-lane: 16 of
}

kernel void some_groups(device half* a, device float* c, uint group [[simdgroup_index_in_threadgroup]]) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    if (group == 1) return;
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result); //~ ERROR barrier-divergence: tensor operation
}

// It is dispatched with two SIMD-groups.
kernel void miscounted(device half* a, device float* c) {
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<4>>().run(left, left, result); //~ ERROR invalid-dispatch: 4 SIMD-groups ... 64 threads
}

kernel void read_early(device half* a, device float* c, uint i [[thread_index_in_threadgroup]]) {
    threadgroup float tile[256];
    auto left = Matrix<device half>(a, Shape(16, 16));
    auto result = Matrix<threadgroup float>(tile, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result); //~ ERROR data-race
    c[i] = tile[4 * i]; //~ ALSO data-race
}

// The operation is no barrier for its operands either.
kernel void run_early(device half* a, device float* c, uint i [[thread_index_in_threadgroup]]) {
    threadgroup half tile[256];
    for (uint j = 0; j < 4; ++j) tile[4 * i + j] = a[4 * i + j]; //~ ERROR data-race
    auto left = Matrix<threadgroup half>(tile, Shape(16, 16));
    auto result = Matrix<device float>(c, Shape(16, 16));
    matmul2d<TILE, execution_simdgroups<2>>().run(left, left, result); //~ ALSO data-race
}
