#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/steel/gemm/kernels/steel_gemm_gather.h"

instantiate_kernel("gather_mm_rhs", gather_mm_rhs, half, 16, 64, 16, 1, 2, false, true)
instantiate_kernel("gather_mm", gather_mm, float, 32, 32, 16, 2, 2, true, false)
