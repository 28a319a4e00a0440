#include <metal_stdlib>
#include <metal_tensor>
using namespace metal;

// `matrix` has 2 rows of 3 elements.
kernel void last_column(device float* matrix, device float* out, uint row [[thread_position_in_grid]]) {
    auto view = tensor(matrix, dextents<int, 2>(3, 2), array<int, 2>{1, 3});
    out[row] = view[2, row];
}
