// PyTorch's MPS back end, as far as extensions use it. It is one unit, as PyTorch's headers take long to compile.

#include "metal.h"
#include "storage.h"
#include "stream.h"

#include "device.mm"
#include "operators.mm"
#include "python.mm"
#include "shaders.mm"
#include "storage.mm"
#include "stream.mm"

// The last of the unit's initialisers.
static const bool is_announced = (assay::announce(), true);
