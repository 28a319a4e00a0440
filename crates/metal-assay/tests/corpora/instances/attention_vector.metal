#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/sdpa_vector.h"
#include "mlx/backend/metal/kernels/sdpa_blocked.h"

instantiate_kernel("sdpa_vector", sdpa_vector, half, 64)
instantiate_kernel("sdpa_vector_2pass_1", sdpa_vector_2pass_1, half, 64)
instantiate_kernel("sdpa_vector_2pass_2", sdpa_vector_2pass_2, half, 64)
instantiate_kernel("sdpa_split_reduce", sdpa_split_reduce, half, 64)
instantiate_kernel("sdpa_vector_2pass_1_gqa", sdpa_vector_2pass_1_gqa, bfloat16_t, 64, 64, 8, 8)
instantiate_kernel("sdpa_blocked_scale_copy", sdpa_blocked_scale_copy, float)
instantiate_kernel("sdpa_blocked_causal_mask", sdpa_blocked_causal_mask, float)
