#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/attn/kernels/steel_attention.h"

instantiate_kernel("attention", attention, half, 32, 32, 64, 64, 4, 1, bool)
instantiate_kernel("attention_split", attention_split, float, 32, 16, 64, 4, 1)
