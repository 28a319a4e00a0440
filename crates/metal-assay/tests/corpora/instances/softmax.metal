#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/softmax.h"
#include "mlx/backend/metal/kernels/logsumexp.h"
#include "mlx/backend/metal/kernels/cross_entropy.h"
#include "mlx/backend/metal/kernels/dot.h"

instantiate_kernel("softmax_single_row", softmax_single_row, float)
instantiate_kernel("softmax_looped", softmax_looped, float)
instantiate_kernel("logsumexp", logsumexp, float)
instantiate_kernel("logsumexp_looped", logsumexp_looped, float)
instantiate_kernel("softmax_single_row_bfloat", softmax_single_row, bfloat16_t, float)
instantiate_kernel("cross_entropy", cross_entropy, half)
instantiate_kernel("cross_entropy_vjp", cross_entropy_vjp, half)
instantiate_kernel("dot_product", dot_product, float, 32, 512, 16)
