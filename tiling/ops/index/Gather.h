// The loop nests of the gathers.

#ifndef OPFORGE_TILING_OPS_INDEX_GATHER_H
#define OPFORGE_TILING_OPS_INDEX_GATHER_H

#include "opforge/infershape/common/Picks.h"
#include "opforge/infershape/ops/index/Gather.h"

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

/// For GatherElements and GatherNd. The grid is the output, as [picks, row].
struct PickLoops {
  static constexpr std::string_view kEngine = "pick";

  PickLoops(const OpContext &op, Picks picks);

  Picks picks;
  DType dtype;
  DType indexType;
  /// For saying where a bad index is.
  Ints indexShape;
  std::string inputName;
  std::string indexName;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_GATHER_H
