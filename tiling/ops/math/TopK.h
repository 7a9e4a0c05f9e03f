// The loop nest that finds a line's best elements.

#ifndef OPFORGE_TILING_OPS_MATH_TOPK_H
#define OPFORGE_TILING_OPS_MATH_TOPK_H

#include "opforge/tiling/common/Lines.h"

namespace opforge {

/// Writes the indices of each line's first `count` elements by rank.
struct TopKLoops {
  static constexpr std::string_view kEngine = "rank";
  /// The workspace has a key and an index for each of `count`, for each core.
  static constexpr int64_t kCandidateBytes = 16;

  DType dtype;
  DType indexType;
  Lines lines;
  bool prefersGreatest;
  int64_t count = 1;
  /// Among equal elements.
  bool prefersLast = false;
  /// Otherwise a NaN counts as the greatest.
  bool prefersNaN = false;
  /// Whether the elements are an output too, before the indices.
  bool givesValues = false;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return lines.describeAxes(fmt::format("take the best {} of", count));
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MATH_TOPK_H
