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

  /// The lines that run along `axes`.
  static Lines along(const Ints &sizes, Range axes);
  /// `verb` says what is done to each line.
  std::vector<std::string> describeAxes(std::string_view verb) const;
};

struct LineCost {
  /// How often a line is read, if it is too long to stay in the buffer.
  int64_t passes = 1;
  /// The operands that are held beside the lines, each as long as one.
  int64_t sharedLines = 0;
};

/// Cuts the lines of input 0 into tiles, and never a line apart, so that tiling
/// cannot change a result. Lines that do not fit stream through in slices.
Result<Plan> tileLines(const TilingContext &ctx, Loops loops,
                       const Lines &lines, const LineCost &cost);

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_LINES_H
