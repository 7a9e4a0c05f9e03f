// The loop nest of an elementwise operator.

#ifndef OPFORGE_TILING_OPS_MATH_ELEMENTWISE_H
#define OPFORGE_TILING_OPS_MATH_ELEMENTWISE_H

#include "opforge/tiling/TileGrid.h"

namespace opforge {

/// A dense output, from inputs that are dense but for their broadcast axes.
struct ElementwiseLoops {
  static constexpr std::string_view kEngine = "elementwise";

  struct Axis {
    int64_t size;
    /// In elements, for each input. 0 broadcasts.
    Ints inputStrides;
  };

  /// What becomes of each element, as `readElementFunction` names it.
  std::string op;
  /// Its further operands, which are the same for every element.
  Floats constants;
  std::vector<DType> inputTypes;
  DType outputType;
  /// At least one.
  std::vector<Axis> axes;

  std::vector<std::string> describeAxes(size_t grid) const;
};

/// The loops over `axes` of a result of `sizes`, to which each of `inputs`
/// broadcasts. There is at least one, and those that can merge have.
std::vector<ElementwiseLoops::Axis>
broadcastLoops(const Ints &sizes, const std::vector<Ints> &inputs, Range axes);

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_ELEMENTWISE_H
