// Tiling for operators that need a whole line of their input for each result.

#ifndef OPFORGE_TILING_COMMON_LINES_H
#define OPFORGE_TILING_COMMON_LINES_H

#include "opforge/tiling/Tiling.h"

namespace opforge {

/// A dense tensor as [outer, size, inner], with a line along the middle axis
/// for each position on the other two, which are the axes of the tile grid.
struct Lines {
  int64_t outer;
  int64_t size;
  int64_t inner;

  /// `verb` says what is done to each line.
  std::vector<std::string> describeAxes(std::string_view verb) const;
};

/// The lines of input 0 along an axis, which may count from the back.
Result<Lines> linesAlong(const TilingContext &ctx, int64_t axis);

/// Cuts the lines of input 0 into tiles, and never a line apart, so that tiling
/// cannot change a result. Lines that do not fit stream through in slices.
Result<Plan> tileLines(const TilingContext &ctx, Loops loops,
                       const Lines &lines);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_LINES_H
