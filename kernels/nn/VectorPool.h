// Maxima and means of f32 windows, a vector of results at a time.

#ifndef OPFORGE_KERNELS_NN_VECTORPOOL_H
#define OPFORGE_KERNELS_NN_VECTORPOOL_H

#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/kernels/nn/Band.h"
#include "opforge/tiling/ops/nn/Pool.h"

namespace opforge {

/// The positions of a window that are not padding.
struct RealTaps {
  RealTaps(const WindowAxis &axis, int64_t window);
  int64_t operator[](int64_t tap) const { return first + tap * step; }

  int64_t first;
  int64_t step;
  int64_t count;
};

/// One axis's factor of the divisor of a mean.
float countTerms(PoolLoops::Kind kind, WindowAxis axis, int64_t window);

class VectorPool {
public:
  /// Nothing for a pool that gives indices, or whose windows are huge.
  static std::optional<VectorPool> create(const PoolLoops &loops);

  /// `x` is f32, and `out` has the pool's own type.
  void runTile(const std::byte *x, std::byte *out, const Box &tile) const;

private:
  class Block;

  VectorPool(const PoolLoops &loops, const Band &band);

  const PoolLoops &loops;
  Band band;
  /// Layer by layer.
  Ints taps;
  F32Conversion narrow = F32Conversion::fromF32(loops.dtype);
};

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_VECTORPOOL_H
