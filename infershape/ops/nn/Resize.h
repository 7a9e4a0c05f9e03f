// What Resize does to each axis, shared by its rules.

#ifndef OPFORGE_INFERSHAPE_OPS_NN_RESIZE_H
#define OPFORGE_INFERSHAPE_OPS_NN_RESIZE_H

#include "opforge/registry/OpContext.h"

namespace opforge {

struct ResizedAxis {
  Dim size;
  /// Absent where it is the quotient of the two sizes.
  std::optional<float> scale;
  /// The region of interest, as fractions of the axis.
  double start = 0;
  double end = 1;
};

/// For each axis of `x`, as far as the operands tell. Requires its rank.
Result<std::vector<ResizedAxis>> readResizedAxes(const OpContext &op,
                                                 const Shape &x);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_NN_RESIZE_H
