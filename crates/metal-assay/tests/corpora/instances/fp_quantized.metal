#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/quantized_utils.h"
#include "mlx/backend/metal/kernels/fp_quantized.h"

instantiate_kernel("fp_qmv_quad", fp_qmv_quad, half, 32, 4, 64, true)
instantiate_kernel("fp_qmv_fast", fp_qmv_fast, half, 32, 4, false, false)
instantiate_kernel("fp_qmv", fp_qmv, half, 32, 4, false, false)
instantiate_kernel("fp_qvm", fp_qvm, half, 32, 4, false, false)
instantiate_kernel("fp_qmv_wide", fp_qmv_wide, half, 32, 4, 2, 8, false)
instantiate_kernel("fp_qmv_mma", fp_qmv_mma, half, 32, 4, 8, 32, 1)
instantiate_kernel("fp_qvm_splitk", fp_qvm_splitk, half, 32, 4)
instantiate_kernel("fp_gather_qmv_fast", fp_gather_qmv_fast, half, 32, 4)
instantiate_kernel("fp_gather_qmv", fp_gather_qmv, half, 32, 4)
instantiate_kernel("fp_gather_qvm", fp_gather_qvm, half, 32, 4)
instantiate_kernel("fp_qmm_t", fp_qmm_t, half, 32, 4, false, false, false)
instantiate_kernel("fp_qmm_t_splitk", fp_qmm_t_splitk, half, 32, 4, false, false, false)
instantiate_kernel("fp_qmm_n", fp_qmm_n, half, 32, 4, false, false, false)
instantiate_kernel("fp_gather_qmm_t", fp_gather_qmm_t, half, 32, 4, false, false, false)
instantiate_kernel("fp_gather_qmm_n", fp_gather_qmm_n, half, 32, 4, false, false, false)
instantiate_kernel("fp_gather_qmm_rhs", fp_gather_qmm_rhs, half, 32, 4, false, true)
instantiate_kernel("fp_quantize", fp_quantize, half, 32, 4, false)
instantiate_kernel("fp_dequantize", fp_dequantize, half, 32, 4, false)
instantiate_kernel("fp_quantize_dequantize", fp_quantize_dequantize, bfloat16_t, 32, 8, false)
