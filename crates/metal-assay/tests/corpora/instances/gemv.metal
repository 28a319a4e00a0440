#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/gemv.h"

instantiate_kernel("gemv", gemv, float, 1, 2, 8, 4, 4, 4, true, true)
instantiate_kernel("gemv_t", gemv_t, float, 1, 2, 8, 4, 4, 4, true, true)
instantiate_kernel("gemv_gather", gemv_gather, half, 1, 2, 8, 4, 4, 4)
instantiate_kernel("gemv_t_gather", gemv_t_gather, half, 1, 2, 8, 4, 4, 4)
instantiate_kernel("gemv_wide", gemv_wide, bfloat16_t, 2, 32)
instantiate_kernel("gemv_wide_gather", gemv_wide_gather, bfloat16_t, 2, 32)
