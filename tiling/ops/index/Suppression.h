// The loop nest of non-maximum suppression.

#ifndef OPFORGE_TILING_OPS_INDEX_SUPPRESSION_H
#define OPFORGE_TILING_OPS_INDEX_SUPPRESSION_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The grid is each class of each image. The workspace has a count for each.
struct SuppressionLoops {
  static constexpr std::string_view kEngine = "suppress";

  int64_t images;
  int64_t classes;
  int64_t boxes;
  /// The most that a class keeps.
  int64_t limit;
  /// Whether a box is a centre and its sizes, and not two corners.
  bool isCentred;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("keep up to {} of {} boxes", limit, boxes)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_SUPPRESSION_H
