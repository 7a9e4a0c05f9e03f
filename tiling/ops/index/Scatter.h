// The loop nest of the scatters.

#ifndef OPFORGE_TILING_OPS_INDEX_SCATTER_H
#define OPFORGE_TILING_OPS_INDEX_SCATTER_H

#include "opforge/tiling/ops/index/Gather.h"

namespace opforge {

/// The grid is the output, flat. A core copies its share of the input, reads
/// all the indices, and applies in order the updates that fall into its share.
/// So nothing is atomic, and tiling cannot change a bit.
struct ScatterLoops {
  static constexpr std::string_view kEngine = "scatter";

  PickLoops places;
  std::string reduction;

  /// If so, the workspace holds the output and then the updates as f32.
  bool reducesInF32() const {
    return reduction != "none" &&
           DTypeSet{DType::F16, DType::BF16}.contains(places.dtype);
  }
  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_SCATTER_H
