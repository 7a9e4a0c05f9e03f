// The Highway targets that the kernels are compiled for. Include this before
// any Highway header.

#ifndef OPFORGE_KERNELS_SIMD_SIMDTARGETS_H
#define OPFORGE_KERNELS_SIMD_SIMDTARGETS_H

// The loops keep vectors in arrays, which needs a fixed vector size, so SVE
// machines run the NEON code. SSE4 adds little to SSSE3, nor AVX3_DL to AVX3,
// and they are not worth their time to compile.
#define OPFORGE_UNUSED_TARGETS                                                 \
  (HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV |   \
   HWY_SSE4)
#define HWY_DISABLED_TARGETS OPFORGE_UNUSED_TARGETS

// The byte shuffles need the fallback target to have 128-bit vectors too.
#define HWY_BROKEN_EMU128 0

#endif // OPFORGE_KERNELS_SIMD_SIMDTARGETS_H
