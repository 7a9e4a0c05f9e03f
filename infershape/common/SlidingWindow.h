// Where the windows of a convolution or a pool lie.

#ifndef OPFORGE_INFERSHAPE_COMMON_SLIDINGWINDOW_H
#define OPFORGE_INFERSHAPE_COMMON_SLIDINGWINDOW_H

#include "opforge/infershape/Infer.h"

namespace opforge {

/// The first two axes of an image are its batch and its channels.
constexpr size_t kFirstSpatialAxis = 2;

/// One spatial axis, at known sizes. Tap t of window w lies on the position
/// `w * stride + t * dilation - low`. In a transposed convolution, the windows
/// are those of the input, and the positions those of the output.
struct WindowAxis {
  int64_t positions = 1;
  int64_t windows = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// The padding. A window passes `high` only by `ceil_mode`.
  int64_t low = 0;
  int64_t high = 0;

  /// From the first tap of `count` windows in a row to their last.
  int64_t span(int64_t count = 1) const {
    return (count - 1) * stride + (taps - 1) * dilation + 1;
  }
};

/// An op's strides, dilations and padding. `axis` counts the spatial axes.
class SlidingWindow {
public:
  /// Declares the attributes that every such op has.
  static OpDef &declare(OpDef &def);
  static Result<SlidingWindow> read(const OpContext &op, size_t axes);

  /// The number of windows on `size` positions.
  Result<Dim> countWindows(const InferContext &ctx, size_t axis, Dim size,
                           Dim taps) const;
  /// The number of positions that a transposed convolution gives.
  Result<Dim> countPositions(const InferContext &ctx, size_t axis, Dim windows,
                             Dim taps) const;

  /// The padding before and after an axis, given both of its sizes.
  std::pair<Dim, Dim> padding(size_t axis, Dim positions, Dim windows,
                              Dim taps) const;
  int64_t stride(size_t axis) const { return strides[axis]; }
  int64_t dilation(size_t axis) const { return dilations[axis]; }
  /// As `WindowAxis::span`.
  Dim span(size_t axis, Dim taps, Dim windows = 1) const {
    return (windows - 1) * strides[axis] + (taps - 1) * dilations[axis] + 1;
  }
  /// What a transposed convolution gives before it is cropped.
  Dim wholeSpan(size_t axis, Dim taps, Dim windows) const {
    return span(axis, taps, windows) + outputPadding[axis];
  }

  /// Every spatial axis of the two images, whose sizes a shape rule has
  /// accepted.
  std::vector<WindowAxis> place(const Ints &positions, const Ints &windows,
                                std::span<const int64_t> taps) const;

private:
  Ints strides;
  Ints dilations;
  /// (before, after) pairs.
  Ints pads;
  Ints outputPadding;
  /// Empty unless given.
  Ints outputShape;
  bool isSame = false;
  bool padsMoreAfter = false;
  bool roundsUp = false;
};

/// A list of positive numbers, one for each spatial axis, or 1s if it is
/// absent.
Result<Ints> readSpatialList(const OpContext &op, std::string_view name,
                             size_t axes);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_SLIDINGWINDOW_H
