// The loop nest of NonZero.

#ifndef OPFORGE_TILING_OPS_INDEX_NONZERO_H
#define OPFORGE_TILING_OPS_INDEX_NONZERO_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The grid is the input, flat, and is read twice. Each core counts what its
/// tiles hold into the workspace, and then lists it after what the cores before
/// it found.
struct NonZeroLoops {
  static constexpr std::string_view kEngine = "search";

  DType dtype;
  Ints sizes;
  DType indexType;
  /// Whether the output is [rank, count], rather than [count, rank].
  bool listsByAxis;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_INDEX_NONZERO_H
