// The loop nest of determinants.

#ifndef OPFORGE_TILING_OPS_MATH_DETERMINANT_H
#define OPFORGE_TILING_OPS_MATH_DETERMINANT_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The grid is the matrices.
struct DeterminantLoops {
  static constexpr std::string_view kEngine = "determinant";

  DType dtype;
  int64_t order;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("eliminate {0} by {0}", order)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_DETERMINANT_H
