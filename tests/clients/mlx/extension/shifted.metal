#include "mlx/backend/metal/kernels/utils.h"

kernel void difference(device const float* x, device float* y, constant uint& distance, uint i [[thread_position_in_grid]]) {
    y[i] = x[i + distance] - x[i];
}
