// The Metal standard library, as the root of the precompiled header that every kernel starts from.
//
// The library is C++23 over assay_intrinsics.h. An engine inlines it and runs 32 lanes at once, so
// bodies use selects rather than branches and name x, y, z and w rather than loop over them.
// Every name here that Metal does not have starts with two underscores: programs define their own
// `erf` or `is_empty`, often inside namespace metal.
#pragma clang system_header

#define device __attribute__((address_space(__ASSAY_DEVICE_SPACE__)))
#define threadgroup __attribute__((address_space(__ASSAY_THREADGROUP_SPACE__)))
#define constant const __attribute__((address_space(__ASSAY_CONSTANT_SPACE__)))
#define thread
#define is_function_constant_defined(name) __assay_function_constant_defined(&(name))

#include "assay_intrinsics.h"

// In order of dependence.
#include "prelude/macros.h"
#include "prelude/scalar.h"
#include "prelude/type_traits.h"
#include "prelude/rewrite_support.h"
#include "prelude/vector.h"
#include "prelude/limits.h"
#include "prelude/array.h"
#include "prelude/relational.h"
#include "prelude/integer.h"
#include "prelude/arithmetic.h"
#include "prelude/exponential.h"
#include "prelude/trigonometric.h"
#include "prelude/math.h"
#include "prelude/matrix.h"
#include "prelude/geometric.h"
#include "prelude/pack.h"
#include "prelude/compute.h"
#include "prelude/atomic.h"
#include "prelude/simdgroup.h"
#include "prelude/simdgroup_matrix.h"
#include "prelude/texture_layout.h"
#include "prelude/texel.h"
#include "prelude/pixel.h"
#include "prelude/sampler.h"
#include "prelude/sampling.h"
#include "prelude/texture.h"
#include "prelude/function_table.h"
#include "prelude/logging.h"
#include "prelude/simd_names.h"
#include "prelude/indirect.h"
#include "prelude/graphics.h"
#include "prelude/undocumented.h"
#if __ASSAY_LANGUAGE__ >= 400
#include "prelude/tensor/formats.h"
#include "prelude/tensor/extents.h"
#include "prelude/tensor/tensor.h"
#include "prelude/tensor/layouts.h"
#include "prelude/tensor/cooperative.h"
#include "prelude/tensor/product.h"
#include "prelude/tensor/matmul.h"
#include "prelude/tensor/convolution.h"
#endif
#if __ASSAY_LANGUAGE__ >= 410
#include "prelude/generic.h"
#include "prelude/interleave.h"
#include "prelude/ordering.h"
#endif
#include "prelude/macros_end.h"
