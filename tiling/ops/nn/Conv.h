// The loop nest of a convolution.

#ifndef OPFORGE_TILING_OPS_NN_CONV_H
#define OPFORGE_TILING_OPS_NN_CONV_H

#include "opforge/tiling/common/SlidingWindow.h"

namespace opforge {

/// The grid is the output, as [images * groups, outputChannels, spatial axes].
struct ConvLoops {
  static constexpr std::string_view kEngine = "conv";

  DType dtype;
  int64_t images;
  int64_t groups;
  /// In each group. Without groups, the input's count their lanes.
  int64_t inputChannels;
  int64_t outputChannels;
  std::vector<WindowAxis> axes;
  bool isTransposed;
  bool hasBias;
  ProductOperands operands;

  std::vector<std::string> describeAxes(size_t grid) const;
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_CONV_H
