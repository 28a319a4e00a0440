#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/quantized_utils.h"
#include "mlx/backend/metal/kernels/quantized.h"

instantiate_kernel("affine_qmv_quad", affine_qmv_quad, float, 64, 4, 64, true)
instantiate_kernel("affine_qmv_fast", affine_qmv_fast, float, 64, 4, false, false)
instantiate_kernel("affine_qmv", affine_qmv, float, 64, 4, false, false)
instantiate_kernel("affine_qvm", affine_qvm, float, 64, 4, false, false)
instantiate_kernel("affine_qmv_wide", affine_qmv_wide, float, 64, 4, 2, 8, false)
instantiate_kernel("affine_qmv_mma", affine_qmv_mma, float, 64, 4, 8, 32, 1)
instantiate_kernel("affine_qvm_splitk", affine_qvm_splitk, float, 64, 4)
instantiate_kernel("affine_gather_qmv_fast", affine_gather_qmv_fast, float, 64, 4)
instantiate_kernel("affine_gather_qmv", affine_gather_qmv, float, 64, 4)
instantiate_kernel("affine_gather_qvm", affine_gather_qvm, float, 64, 4)
instantiate_kernel("affine_qmm_t", affine_qmm_t, float, 64, 4, false, false, false)
instantiate_kernel("affine_qmm_t_splitk", affine_qmm_t_splitk, float, 64, 4, false, false, false)
instantiate_kernel("affine_qmm_n", affine_qmm_n, float, 64, 4, false, false, false)
instantiate_kernel("affine_gather_qmm_t", affine_gather_qmm_t, float, 64, 4, false, false, false)
instantiate_kernel("affine_gather_qmm_n", affine_gather_qmm_n, float, 64, 4, false, false, false)
instantiate_kernel("affine_gather_qmm_rhs", affine_gather_qmm_rhs, float, 64, 4, false, true)
instantiate_kernel("affine_quantize", affine_quantize, float, 64, 4, false)
instantiate_kernel("affine_dequantize", affine_dequantize, float, 64, 4, false)
instantiate_kernel("affine_qmv_fast_3_bits", affine_qmv_fast, float, 64, 3, false, false)
instantiate_kernel("affine_qmv_fast_6_bits", affine_qmv_fast, float, 64, 6, false, false)
instantiate_kernel("affine_qmv_fast_8_bits", affine_qmv_fast, float, 64, 8, false, false)
