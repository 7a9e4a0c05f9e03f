// The elementwise steps that follow a convolution or a matrix product.

#ifndef OPFORGE_KERNELS_PRODUCT_EPILOGUE_H
#define OPFORGE_KERNELS_PRODUCT_EPILOGUE_H

#include "opforge/kernels/Kernel.h"
#include "opforge/kernels/elementwise/BlockProgram.h"
#include "opforge/kernels/product/ProductLoops.h"

namespace opforge {

/// A residual and a clamp are applied to the sums in their registers. Any other
/// program runs on each block of results while that is still in the cache.
class Epilogue {
public:
  Epilogue() = default;
  /// For a map-reduce plan that reads its output. Blocks start and end at
  /// multiples of `granule` elements.
  Epilogue(const Plan &plan, int64_t granule);

  Finish finishFor(const KernelArgs &args) const;

  std::optional<map_reduce::BlockProgram> program;

private:
  /// An f32 that is known, or is the one element of an input.
  using Bound = std::variant<float, MapReduceLoops::Read>;

  bool matchFinish(const MapReduceLoops &nest);

  std::optional<MapReduceLoops::Read> residual;
  Bound least = -INFINITY;
  Bound most = INFINITY;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_EPILOGUE_H
