#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/fft.h"

instantiate_kernel("fft", fft, 256, float2, float2)
instantiate_kernel("rader_fft", rader_fft, 256, float, float2)
instantiate_kernel("bluestein_fft", bluestein_fft, 256, float2, float)
instantiate_kernel("four_step_fft", four_step_fft, 256, float2, float2, 0)
