#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/gated_delta_update.h"

instantiate_kernel("gated_delta_fused_chunk", gated_delta_fused_chunk, half, 128, 128, 2, 4, 8)
instantiate_kernel("gated_delta_seq", gated_delta_seq, half, 128, 128, 2, 4, 8)
