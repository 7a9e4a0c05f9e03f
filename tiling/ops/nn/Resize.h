// The loop nest of Resize.

#ifndef OPFORGE_TILING_OPS_NN_RESIZE_H
#define OPFORGE_TILING_OPS_NN_RESIZE_H

#include "opforge/infershape/ops/nn/Resize.h"

namespace opforge {

/// The grid is the output, with neighbouring kept axes merged. A tile is one
/// run of it, and is resampled an axis at a time, the innermost first.
struct ResizeLoops {
  static constexpr std::string_view kEngine = "resize";
  /// The resampled inputs that an axis keeps, for the next outputs to use.
  static constexpr int64_t kHeldSlabs = 4;

  struct Axis {
    int64_t from;
    int64_t to;
    bool isKept;
    /// As in `ResizedAxis`.
    std::optional<float> scale;
    double start = 0;
    double end = 1;
    /// The elements at each position, such as a pixel's few channels.
    int64_t lanes = 1;

    double getScale() const {
      return scale ? *scale
                   : static_cast<double>(to) / static_cast<double>(from);
    }
  };

  DType dtype;
  std::vector<Axis> axes;
  std::string mode;
  std::string transformation;
  std::string rounding;
  double cubicA;
  bool excludesOutside;
  bool antialiases;
  uint64_t extrapolationBits;

  bool interpolates() const { return mode != "nearest"; }
  /// Whether a tile is computed in f32, and then rounded.
  bool narrows() const { return interpolates() && storageBits(dtype) < 32; }
  /// How much narrower than an input element the filter's unit is.
  double filterScale(const Axis &axis) const {
    return antialiases ? std::min(axis.getScale(), 1.0) : 1;
  }
  /// The inputs that one output reads along `axis`.
  int64_t taps(const Axis &axis) const;
  /// Each core has this much of the workspace.
  int64_t scratchBytes(const Ints &tile) const;
  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_RESIZE_H
