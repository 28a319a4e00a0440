// BLAS and LAPACK, which OpenBLAS provides, the common calls of vDSP and vForce, and the matrix product of BNNS.
#pragma once
#ifdef ACCELERATE_LAPACK_ILP64
#error "assay does not support the 64-bit integers of ACCELERATE_LAPACK_ILP64 yet"
#endif
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bnns.h"
#include "cblas.h"
#include "clapack.h"
#include "vDSP.h"
