// The loop nest of pools over regions of interest.

#ifndef OPFORGE_TILING_OPS_NN_REGIONS_H
#define OPFORGE_TILING_OPS_NN_REGIONS_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The grid is the regions.
struct RegionLoops {
  static constexpr std::string_view kEngine = "regions";
  enum class Pooling : uint8_t { SampledMean, SampledMax, PixelMax };

  DType dtype;
  /// [batch, channels, height, width]
  Ints features;
  int64_t rows;
  int64_t columns;
  double scale;
  Pooling pooling = Pooling::PixelMax;

  // For the poolings that sample.
  DType imageIndexType = DType::I64;
  /// Along each axis of a cell. 0 means one for each pixel.
  int64_t samples = 0;
  /// Whether whole coordinates are the corners of pixels, and not the centres.
  bool isAligned = false;

  std::vector<std::string> describeAxes(size_t /*grid*/) const {
    return {fmt::format("pool {} channels to {} by {}", features[1], rows,
                        columns)};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_NN_REGIONS_H
