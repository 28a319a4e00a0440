#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/steel/gemm/nax.h"
#include "mlx/backend/metal/kernels/steel/gemm/loader.h"
#include "mlx/backend/metal/kernels/quantized_nax.h"

// `SWITCHES` asks for aligned columns and no batch, in the way of each version.
instantiate_kernel("product", affine_qmm_t_nax, half, 64, 8, SWITCHES, 64, 64, 64, 2, 2);
