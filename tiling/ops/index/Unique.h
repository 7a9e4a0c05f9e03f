// The loop nest that finds distinct slices.

#ifndef OPFORGE_TILING_OPS_INDEX_UNIQUE_H
#define OPFORGE_TILING_OPS_INDEX_UNIQUE_H

#include "opforge/tiling/common/Lines.h"

namespace opforge {

/// One item. A slice has an element of each line.
struct UniqueLoops {
  static constexpr std::string_view kEngine = "unique";

  DType dtype;
  Lines lines;
  /// Otherwise they are listed as they first occur.
  bool isSorted;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("sort {} slices of {}", lines.size,
                        lines.outer * lines.inner)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_UNIQUE_H
