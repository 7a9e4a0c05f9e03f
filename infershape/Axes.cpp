#include "opforge/infershape/Axes.h"

#include <algorithm>
#include <numeric>

namespace opforge {

Result<size_t> normalizeAxis(int64_t axis, size_t rank) {
  auto count = static_cast<int64_t>(rank);
  if (count == 0)
    return makeError("axis {} is out of range, expected none: the rank is 0",
                     axis);
  if (axis < -count || axis >= count)
    return makeError("axis {} is out of range, expected {} to {}", axis, -count,
                     count - 1);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Result<std::vector<size_t>> normalizeReduceAxes(std::span<const int64_t> axes,
                                                size_t rank,
                                                bool noopWithEmptyAxes) {
  std::vector<size_t> reduced;
  if (axes.empty() && !noopWithEmptyAxes) {
    reduced.resize(rank);
    std::iota(reduced.begin(), reduced.end(), 0);
  }
  for (int64_t axis : axes) {
    OPFORGE_ASSIGN(size_t normalized,
                   normalizeAxis(axis, std::max<size_t>(rank, 1)));
    if (std::ranges::count(reduced, normalized) != 0)
      return makeError("axis {} is repeated in {}, expected each axis once",
                       normalized, axes);
    reduced.push_back(normalized);
  }
  if (rank == 0)
    reduced.clear();
  std::ranges::sort(reduced);
  return reduced;
}

} // namespace opforge
