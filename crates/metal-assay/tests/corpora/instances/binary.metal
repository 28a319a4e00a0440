#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/binary_ops.h"
#include "mlx/backend/metal/kernels/binary.h"
#include "mlx/backend/metal/kernels/ternary_ops.h"
#include "mlx/backend/metal/kernels/ternary.h"

instantiate_kernel("binary_ss", binary_ss, float, float, LogAddExp)
instantiate_kernel("binary_sv", binary_sv, float, float, LogAddExp)
instantiate_kernel("binary_vs", binary_vs, float, float, LogAddExp)
instantiate_kernel("binary_vv", binary_vv, float, float, LogAddExp)
instantiate_kernel("binary_sv2", binary_sv2, bfloat16_t, bfloat16_t, Power)
instantiate_kernel("binary_vs2", binary_vs2, bfloat16_t, bfloat16_t, Power)
instantiate_kernel("binary_vv2", binary_vv2, bfloat16_t, bfloat16_t, Power)
instantiate_kernel("binary_g_nd1", binary_g_nd1, int64_t, int64_t, Remainder)
instantiate_kernel("binary_g_nd2", binary_g_nd2, int64_t, int64_t, Remainder)
instantiate_kernel("binary_g_nd3", binary_g_nd3, complex64_t, complex64_t, Divide)
instantiate_kernel("binary_g", binary_g, half, bool, NaNEqual)
instantiate_kernel("ternary_v", ternary_v, float, Select, false, true)
instantiate_kernel("ternary_v2", ternary_v2, half, Select, true, false)
instantiate_kernel("ternary_g_nd1", ternary_g_nd1, half, Select)
instantiate_kernel("ternary_g_nd2", ternary_g_nd2, half, Select)
instantiate_kernel("ternary_g_nd3", ternary_g_nd3, half, Select)
instantiate_kernel("ternary_g", ternary_g, half, Select)
