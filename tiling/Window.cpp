#include "opforge/tiling/Window.h"

#include "opforge/tiling/common/PlanCheck.h"

#include <stdexcept>

namespace opforge {
namespace {

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

Ints stridesOf(const Ints &sizes) {
  if (!checkMagnitudes(sizes).ok())
    refuse("a window has the sizes {}, expected those of a tensor", sizes);
  return denseStrides(sizes);
}

/// The longest run of `position`, `position + step` and so on, up to `most`,
/// that stays in one segment or on one side of the axis.
Segment runFrom(const MapAxis &axis, int64_t position, int64_t step,
                int64_t most) {
  auto stepsWithin = [&](Dim distance) {
    Dim steps = floorDiv(distance, step) + 1;
    return steps.isConstant() ? std::min(most, steps.value()) : most;
  };
  if (position < 0)
    return Segment::fill(step > 0 ? stepsWithin(-1 - position) : most);
  for (const Segment &segment : axis.segments) {
    if (position < segment.length) {
      int64_t length =
          stepsWithin(step > 0 ? segment.length - 1 - position : -position);
      return segment.isFill
                 ? Segment::fill(length)
                 : Segment{length, segment.offset + position * segment.stride,
                           length > 1 ? step * segment.stride : segment.stride};
    }
    position -= segment.length;
  }
  return Segment::fill(step < 0 ? stepsWithin(-position) : most);
}

} // namespace

Window::Window(const Ints &inputSizes, size_t input) : piece{.input = input} {
  Ints strides = stridesOf(inputSizes);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    piece.axes.push_back({1, {{inputSizes[axis], 0, strides[axis]}}});
}

Window &Window::slice(size_t axis, int64_t start, int64_t count, int64_t step) {
  if (axis >= piece.axes.size())
    refuse("a window is sliced on axis {}, expected one of its {}", axis,
           piece.axes.size());
  if (count < 0 || (count > 0 && (start + Dim(count - 1) * step).isInvalid()))
    refuse("a slice takes {} positions from {} by {}, expected 0 or more that "
           "fit 64 bits",
           count, start, step);
  std::vector<Segment> segments;
  for (int64_t taken = 0; taken < count; taken += segments.back().length)
    segments.push_back(
        runFrom(piece.axes[axis], start + taken * step, step, count - taken));
  piece.axes[axis].segments = std::move(segments);
  return *this;
}

Window &Window::permute(const Ints &order) {
  Ints all(piece.axes.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all))
    refuse("a window's axes are ordered {}, expected a permutation of {}",
           order, all);
  std::vector<MapAxis> before = piece.axes;
  for (size_t axis = 0; axis < order.size(); ++axis)
    piece.axes[axis] = std::move(before[order[axis]]);
  return *this;
}

Window &Window::insertAxis(size_t axis, int64_t size) {
  if (axis > piece.axes.size() || size < 0)
    refuse("a window gains axis {} of size {}, expected an axis up to {} and a "
           "size of at least 0",
           axis, size, piece.axes.size());
  piece.axes.insert(piece.axes.begin() + axis, {1, {{size, 0, 0}}});
  return *this;
}

MapPiece Window::placeIn(const Ints &outputSizes, const Ints &corner,
                         size_t output) const {
  MapPiece placed = piece;
  placed.output = output;
  Ints strides = stridesOf(outputSizes);
  Ints start = corner.empty() ? Ints(strides.size(), 0) : corner;
  bool fits =
      strides.size() == piece.axes.size() && start.size() == strides.size();
  for (size_t axis = 0; fits && axis < strides.size(); ++axis) {
    fits = start[axis] >= 0 &&
           start[axis] <= outputSizes[axis] - piece.axes[axis].size();
    placed.axes[axis].outputStride = strides[axis];
    placed.outputOffset += fits ? start[axis] * strides[axis] : 0;
  }
  if (!fits)
    refuse("a window of {} is placed at {}, expected it inside {}",
           piece.extents(), start, outputSizes);
  return placed;
}

} // namespace opforge
