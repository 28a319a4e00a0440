#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/gemv_masked.h"

instantiate_kernel("gemv_masked", gemv_masked, float, bool, bool, 1, 1, 4, 8, 4, 4, false)
instantiate_kernel("gemv_t_masked", gemv_t_masked, float, bool, bool, 1, 1, 4, 8, 4, 4, false)
