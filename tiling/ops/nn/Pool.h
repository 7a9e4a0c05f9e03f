// The loop nest of a pool.

#ifndef OPFORGE_TILING_OPS_NN_POOL_H
#define OPFORGE_TILING_OPS_NN_POOL_H

#include "opforge/infershape/common/SlidingWindow.h"

#include <array>

namespace opforge {

/// The grid is the output, as [planes, depth, height, width].
struct PoolLoops {
  static constexpr std::string_view kEngine = "pool";

  enum class Kind : uint8_t {
    Mean,
    MeanWithPadding,
    Max,
    Argmax,
    ColumnMajorArgmax
  };

  DType dtype;
  Kind kind;
  int64_t planes;
  /// An image has a depth of 1.
  std::array<WindowAxis, 3> axes;
  /// The channels at each position of a plane: C0, if the input is blocked.
  int64_t lanes = 1;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_POOL_H
