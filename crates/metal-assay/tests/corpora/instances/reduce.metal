#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/reduce_utils.h"
#include "mlx/backend/metal/kernels/reduce.h"

instantiate_kernel("init_reduce", init_reduce, float, Max<float>)
instantiate_kernel("all_reduce", all_reduce, float, float, Sum<float>)
instantiate_kernel("row_reduce_simple", row_reduce_simple, half, half, Max<half>)
instantiate_kernel("row_reduce_small", row_reduce_small, int64_t, int64_t, Prod<int64_t>, int, 2)
instantiate_kernel("row_reduce_looped", row_reduce_looped, int64_t, int64_t, Prod<int64_t>, int, 2)
instantiate_kernel("col_reduce_small", col_reduce_small, bfloat16_t, bfloat16_t, Min<bfloat16_t>, int, 1)
instantiate_kernel("col_reduce_longcolumn", col_reduce_longcolumn, bfloat16_t, bfloat16_t, Min<bfloat16_t>, int, 1)
instantiate_kernel("col_reduce_looped", col_reduce_looped, complex64_t, complex64_t, Sum<complex64_t>, int64_t, 2, 32, 32)
instantiate_kernel("col_reduce_2pass", col_reduce_2pass, complex64_t, complex64_t, Sum<complex64_t>, int64_t, 2, 32, 32)
