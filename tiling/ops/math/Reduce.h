// The loop nest of a reduction that is not one of whole, contiguous rows.

#ifndef OPFORGE_TILING_OPS_MATH_REDUCE_H
#define OPFORGE_TILING_OPS_MATH_REDUCE_H

#include "opforge/registry/Axes.h"
#include "opforge/registry/DType.h"

namespace opforge {

/// The output is dense over the kept axes. Neither list is empty.
struct ReduceLoops {
  static constexpr std::string_view kEngine = "reduce";

  struct Axis {
    int64_t size;
    int64_t inputStride;
  };

  Reduction reduction;
  DType dtype;
  std::vector<Axis> kept;
  std::vector<Axis> reduced;
  /// Where outputs are too few to occupy the cores, the first reduced axis is
  /// cut into parts, whose results meet in the workspace. The count depends on
  /// the shape alone, so results do not depend on the target. It is the first
  /// axis of the tile grid.
  int64_t parts = 1;

  std::vector<std::string> describeAxes(size_t grid) const;
};

/// The size of one partial result.
int64_t accumulatorBytes(Reduction reduction, DType dtype);

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_REDUCE_H
