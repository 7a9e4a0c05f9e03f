// The loop nest of GatherV2.

#ifndef OPFORGE_TILING_GATHER_H
#define OPFORGE_TILING_GATHER_H

#include "opforge/infershape/Gather.h"

namespace opforge {

/// The grid is the output, as [batches * outer, count, inner].
struct IndexLoops {
  static constexpr std::string_view kEngine = "index";

  DType dtype;
  GatherSizes sizes;
  DType indexType;
  /// For saying where a bad index is.
  Ints indexShape;
  bool allowsNegative;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_GATHER_H
