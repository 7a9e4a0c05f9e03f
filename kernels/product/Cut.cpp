#include "opforge/kernels/product/Cut.h"

#include <limits>

namespace opforge {

Range CutAxis::part(int64_t index, int64_t count) const {
  int64_t steps = divideCeil(size, step);
  auto startOf = [&](int64_t part) {
    return std::min(divideCeil(steps * part, count) * step, size);
  };
  return {startOf(index), startOf(index + 1)};
}

Cut::Cut(const CutAxes &axes, int threads,
         const std::function<double(const CutSizes &)> &cost)
    : axes(axes) {
  auto mostParts = [&](size_t axis, int64_t available) {
    return std::min(available, divideCeil(axes[axis].size, axes[axis].step));
  };
  double least = std::numeric_limits<double>::infinity();
  for (int64_t outer = mostParts(0, threads); outer > 0; --outer) {
    for (int64_t middle = mostParts(1, threads / outer); middle > 0; --middle) {
      for (int64_t inner :
           {int64_t{1}, mostParts(2, threads / outer / middle)}) {
        double own =
            cost({axes[0].part(0, outer).size(), axes[1].part(0, middle).size(),
                  axes[2].part(0, inner).size()});
        if (own < least) {
          least = own;
          counts = {outer, middle, inner};
        }
      }
    }
  }
}

CutBox Cut::operator[](int64_t index) const {
  CutBox box;
  for (size_t axis = box.size(); axis-- > 0; index /= counts[axis])
    box[axis] = axes[axis].part(index % counts[axis], counts[axis]);
  return box;
}

} // namespace opforge
