#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/mma.h"
#include "mlx/backend/metal/kernels/steel/conv/conv.h"
#include "mlx/backend/metal/kernels/steel/conv/params.h"
#include "mlx/backend/metal/kernels/steel/conv/kernels/steel_conv.h"
#include "mlx/backend/metal/kernels/steel/conv/kernels/steel_conv_3d.h"
#include "mlx/backend/metal/kernels/steel/conv/kernels/steel_conv_general.h"

instantiate_kernel("implicit_gemm_conv_2d", implicit_gemm_conv_2d, float, 32, 32, 16, 2, 2)
instantiate_kernel("implicit_gemm_conv_2d_three_channels", implicit_gemm_conv_2d, half, 32, 8, 16, 4, 1, 3)
instantiate_kernel("implicit_gemm_conv_3d", implicit_gemm_conv_3d, half, 32, 32, 16, 2, 2)
instantiate_kernel("implicit_gemm_conv_2d_general", implicit_gemm_conv_2d_general, half, 32, 32, 16, 2, 2)
