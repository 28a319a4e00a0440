#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/binary_ops.h"
#include "mlx/backend/metal/kernels/binary_two.h"

instantiate_kernel("binary_ss", binary_ss, float, float, DivMod)
instantiate_kernel("binary_vv", binary_vv, float, float, DivMod)
instantiate_kernel("binary_vv2", binary_vv2, float, float, DivMod)
instantiate_kernel("binary_g_nd2", binary_g_nd2, int, int, DivMod)
instantiate_kernel("binary_g", binary_g, int, int, DivMod)
