#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/scan.h"

instantiate_kernel("contiguous_scan", contiguous_scan, float, float, CumSum<float>, 4, true, false)
instantiate_kernel("contiguous_scan_reverse", contiguous_scan, int64_t, int64_t, CumSum<int64_t>, 2, false, true)
instantiate_kernel("strided_scan", strided_scan, float, float, CumMax<float>, 4, true, false)
instantiate_kernel("strided_scan_logaddexp", strided_scan, bfloat16_t, bfloat16_t, CumLogaddexp<bfloat16_t>, 4, false, true)
