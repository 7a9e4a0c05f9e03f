// The Highway targets that the kernels are compiled for. Include this before
// any Highway header.

#ifndef OPFORGE_KERNELS_SIMD_SIMDTARGETS_H
#define OPFORGE_KERNELS_SIMD_SIMDTARGETS_H

// The loops are written for vectors of one or two 16-byte windows, and keep
// them in arrays, which needs a fixed vector size. So AVX-512 machines run the
// AVX2 code, and SVE machines the NEON code. SSE4 adds little to SSSE3, and is
// not worth its time to compile.
#define HWY_DISABLED_TARGETS                                                   \
  (HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 |  \
   HWY_RVV | HWY_SSE4)
// The byte shuffles need the fallback target to have 128-bit vectors too.
#define HWY_BROKEN_EMU128 0

#endif // OPFORGE_KERNELS_SIMD_SIMDTARGETS_H
