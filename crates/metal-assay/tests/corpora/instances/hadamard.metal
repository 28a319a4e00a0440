#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/hadamard.h"

instantiate_kernel("hadamard_n", hadamard_n, float, 512, 16, 4)
