// The transpose of a strided map, as a gather: each output element sums the
// inputs that the map copied it to. A tile owns its outputs, so no two cores
// add to the same place.

#ifndef OPFORGE_TILING_MAPS_GATHERMAP_H
#define OPFORGE_TILING_MAPS_GATHERMAP_H

#include "opforge/tiling/StridedMap.h"
#include "opforge/tiling/TileGrid.h"

namespace opforge {

/// Position i of a zone adds the input indices `first + i * step` onwards,
/// `count` of them.
struct Tap {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 1;
};

/// A run of output positions with the same taps, which are in input order. With
/// none, it is zero.
struct Zone {
  Range range;
  std::vector<Tap> taps;

  bool hasOneSource() const {
    return taps.size() == 1 && taps.front().count == 1;
  }
};

struct GatherAxis {
  int64_t outputSize = 0;
  int64_t inputSize = 0;
  std::vector<Zone> zones;

  /// Transposes `forward`, whose segments read an axis of `size` elements with
  /// strides of 1, -1 or 0.
  static GatherAxis transposing(const std::vector<Segment> &forward,
                                int64_t size);
  bool isIdentity() const;
};

/// Input and output are dense. An element's sources are the product of its
/// axes' taps. They are summed in the order of their addresses, so tiling
/// cannot change a result.
struct GatherMap {
  static constexpr std::string_view kEngine = "gather_sum";

  DType dtype = DType::F32;
  std::vector<GatherAxis> axes;

  std::vector<std::string> describeAxes(size_t grid) const;
};

/// Merges neighbouring axes that map each position to itself.
GatherMap simplify(GatherMap map);

/// "1 from 1, 1 from 0 + 2, 5 from 3".
std::string toString(const GatherAxis &axis);

} // namespace opforge

#endif // OPFORGE_TILING_MAPS_GATHERMAP_H
