// Cuts a convolution or a matrix product into a part for each thread.

#ifndef OPFORGE_KERNELS_PRODUCT_CUT_H
#define OPFORGE_KERNELS_PRODUCT_CUT_H

#include "opforge/tiling/TileGrid.h"

namespace opforge {

/// An axis of a result, which may be cut at multiples of `step`.
struct CutAxis {
  int64_t size;
  int64_t step = 1;

  /// The part numbered `index` of `count` that are about equal.
  Range part(int64_t index, int64_t count) const;
};
using CutAxes = std::array<CutAxis, 3>;
using CutSizes = std::array<int64_t, 3>;
using CutBox = std::array<Range, 3>;

/// Boxes that cover the axes.
class Cut {
public:
  /// At most `threads`, such that the largest has the least `cost`. Of equal
  /// cuts, it takes the one on the earlier axis.
  Cut(const CutAxes &axes, int threads,
      const std::function<double(const CutSizes &)> &cost);

  int64_t size() const { return counts[0] * counts[1] * counts[2]; }
  CutBox operator[](int64_t index) const;

private:
  CutAxes axes;
  CutSizes counts{1, 1, 1};
};

/// Calls `visit(Range)` for the fewest blocks of at most `most` that cover
/// `whole`. They are about equal, and start at multiples of `step` from its
/// start. `most` is such a multiple.
void forEachBlock(Range whole, int64_t most, int64_t step, const auto &visit) {
  int64_t count = divideCeil(whole.size(), most);
  for (int64_t index = 0; index < count; ++index) {
    Range part = CutAxis{whole.size(), step}.part(index, count);
    visit(Range{whole.begin + part.begin, whole.begin + part.end});
  }
}

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_CUT_H
