// The plans of operators whose results follow from shapes and scalars alone.

#ifndef OPFORGE_TILING_OPS_INDEX_SHAPEOPS_H
#define OPFORGE_TILING_OPS_INDEX_SHAPEOPS_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The output is these numbers.
struct ShapeLoops {
  static constexpr std::string_view kEngine = "shape";

  DType dtype;
  Ints sizes;
};

/// Element i is `start + i * delta`, of the op's inputs.
struct RangeLoops {
  static constexpr std::string_view kEngine = "range";

  DType dtype;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_SHAPEOPS_H
