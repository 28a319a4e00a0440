#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/reduce_utils.h"
#include "mlx/backend/metal/kernels/indexing/gather_axis.h"
#include "mlx/backend/metal/kernels/indexing/gather_front.h"
#include "mlx/backend/metal/kernels/indexing/masked_scatter.h"
#include "mlx/backend/metal/kernels/indexing/scatter.h"
#include "mlx/backend/metal/kernels/indexing/scatter_axis.h"

instantiate_kernel("gather_axis", gather_axis, float, int, int, false, true)
instantiate_kernel("gather_front", gather_front, half, uint, int64_t, 2)
instantiate_kernel("masked_assign_impl", masked_assign_impl, float, false)
instantiate_kernel("slice_update_op_impl", slice_update_op_impl, float, int, Sum<float>, false, false, false, 4, 3)
instantiate_kernel("scatter_axis", scatter_axis, half, int, int, Sum<half>, true, false)
