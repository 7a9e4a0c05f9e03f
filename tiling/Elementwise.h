// The loop nest of an elementwise operator.

#ifndef OPFORGE_TILING_ELEMENTWISE_H
#define OPFORGE_TILING_ELEMENTWISE_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// A dense output, from inputs that are dense but for their broadcast axes.
struct ElementwiseLoops {
  static constexpr std::string_view kEngine = "elementwise";

  struct Axis {
    int64_t size;
    /// In elements, for each input. 0 broadcasts.
    Ints inputStrides;
  };

  /// The operator's name, which says what becomes of each element.
  std::string op;
  std::vector<DType> inputTypes;
  DType outputType;
  /// At least one.
  std::vector<Axis> axes;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_ELEMENTWISE_H
