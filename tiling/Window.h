// The pieces of a strided map, written as NumPy's indexing is.

#ifndef OPFORGE_TILING_WINDOW_H
#define OPFORGE_TILING_WINDOW_H

#include "opforge/tiling/StridedMap.h"

namespace opforge {

/// A view of a row-major input. `y[1:, :] = x[::-1, 2:5].T`, for a 4x6 `x`, is
///
///   Window({4, 6}).slice(0, 3, 4, -1).slice(1, 2, 3).permute({1, 0})
///                 .placeIn({4, 4}, {1, 0})
///
/// A bad argument throws, which in a rule becomes the op's error.
class Window {
public:
  explicit Window(const Ints &inputSizes, size_t input = 0);

  /// Takes the positions `start + i * step` of an axis, `count` of them. Those
  /// outside it are fill.
  Window &slice(size_t axis, int64_t start, int64_t count, int64_t step = 1);
  /// Makes `order[i]` the new axis i.
  Window &permute(const Ints &order);
  /// Adds an axis before `axis`, along which the elements repeat.
  Window &insertAxis(size_t axis, int64_t size = 1);

  /// The piece that copies the window into a row-major output of the same rank,
  /// starting at `corner`, or else at the origin. An output may be given with
  /// an axis split into several.
  MapPiece placeIn(const Ints &outputSizes, const Ints &corner = {},
                   size_t output = 0) const;

private:
  MapPiece piece;
};

} // namespace opforge

#endif // OPFORGE_TILING_WINDOW_H
