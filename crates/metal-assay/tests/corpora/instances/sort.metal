#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/sort.h"
#include "mlx/backend/metal/kernels/searchsorted.h"

instantiate_kernel("block_sort", block_sort, float, uint32_t, true, 128, 4)
instantiate_kernel("block_sort_nc", block_sort_nc, half, half, false, 64, 4)
instantiate_kernel("mb_block_sort", mb_block_sort, int64_t, uint32_t, true, 256, 4)
instantiate_kernel("mb_block_partition", mb_block_partition, int64_t, uint32_t, true, 256, 4)
instantiate_kernel("mb_block_merge", mb_block_merge, int64_t, uint32_t, true, 256, 4)
instantiate_kernel("searchsorted", searchsorted, float, true)
