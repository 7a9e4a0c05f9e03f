// Which inputs each output of Resize reads along one axis, and their weights.

#ifndef OPFORGE_TILING_COMMON_RESIZETABLE_H
#define OPFORGE_TILING_COMMON_RESIZETABLE_H

#include "opforge/tiling/TileGrid.h"
#include "opforge/tiling/ops/nn/Resize.h"

namespace opforge {

struct ResizeTable {
  /// For at least `outputs`, which count lanes too. Empty for a kept axis.
  static ResizeTable make(const ResizeLoops &loops,
                          const ResizeLoops::Axis &axis, Range outputs);

  int64_t taps = 1;
  /// The output that the lists start with.
  int64_t first = 0;
  /// `taps` for each output. An output's sources ascend by at most a position
  /// at a time.
  Ints sources;
  /// The same number, if the mode interpolates.
  std::vector<double> weights;
  /// By output, whether it gets the extrapolation value. Empty if none does.
  std::vector<bool> isOutside;
};

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_RESIZETABLE_H
