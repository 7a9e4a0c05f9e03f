// In place of SimdTargets.h, for loops that wait for memory and not for
// arithmetic. They are written for vectors of one or two 16-byte windows, so
// AVX-512 machines run their AVX2 code.

#ifndef OPFORGE_KERNELS_SIMD_NARROWTARGETS_H
#define OPFORGE_KERNELS_SIMD_NARROWTARGETS_H

#include "opforge/kernels/simd/SimdTargets.h"

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (OPFORGE_UNUSED_TARGETS | HWY_AVX3)

#endif // OPFORGE_KERNELS_SIMD_NARROWTARGETS_H
