#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/steel/gemm/kernels/steel_gemm_splitk.h"

instantiate_kernel("gemm_splitk", gemm_splitk, half, float, 16, 32, 16, 2, 2, false, false, false, false)
instantiate_kernel("gemm_splitk_accum", gemm_splitk_accum, float, half)
instantiate_kernel("gemm_splitk_accum_axpby", gemm_splitk_accum_axpby, float, half)
