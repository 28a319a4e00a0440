#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/gated_delta_update_vjp.h"

instantiate_kernel("gated_delta_vjp_seq", gated_delta_vjp_seq, float, 128, 128, 2, 4, 8)
