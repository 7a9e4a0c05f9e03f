// The loop nests of elementwise ops and reductions.

#ifndef OPFORGE_TILING_LOOPS_H
#define OPFORGE_TILING_LOOPS_H

#include "opforge/registry/DType.h"

#include <array>
#include <vector>

namespace opforge {

/// The type that sums of `dtype` are kept in.
inline DType accumulatorOf(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

/// A dense output, from two inputs. Strides are in elements, and 0 broadcasts.
struct BinaryLoops {
  static constexpr std::string_view kEngine = "elementwise";

  struct Axis {
    int64_t size;
    std::array<int64_t, 2> inputStrides;
  };

  std::array<DType, 2> inputTypes;
  DType outputType;
  std::vector<Axis> axes;

  std::vector<std::string> describeAxes(size_t grid) const;
};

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
