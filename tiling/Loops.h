// The loop nests of reductions.

#ifndef OPFORGE_TILING_LOOPS_H
#define OPFORGE_TILING_LOOPS_H

#include "opforge/registry/DType.h"

#include <vector>

namespace opforge {

/// The type that sums of `dtype` are kept in.
inline DType accumulatorOf(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

/// The output is dense over the kept axes. Neither list is empty.
struct ReduceLoops {
  static constexpr std::string_view kEngine = "reduce";

  struct Axis {
    int64_t size;
    int64_t inputStride;
  };

  DType dtype;
  std::vector<Axis> kept;
  std::vector<Axis> reduced;
  /// Where outputs are too few to occupy the cores, the first reduced axis is
  /// cut into parts, whose sums meet in the workspace. The count depends on the
  /// shape alone, so results do not depend on the target. It is the first axis
  /// of the tile grid.
  int64_t parts = 1;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_LOOPS_H
