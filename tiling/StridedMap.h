// Data movement as a piecewise strided map. An op that supplies one gets tiling
// and a kernel.

#ifndef OPFORGE_TILING_STRIDEDMAP_H
#define OPFORGE_TILING_STRIDEDMAP_H

#include "opforge/registry/Attributes.h"

#include <optional>

namespace opforge {

/// A run of positions on one output axis. Position i of the run adds `offset +
/// i * stride` elements to the input address, unless it is fill.
struct Segment {
  int64_t length = 0;
  int64_t offset = 0;
  int64_t stride = 0;
  bool isFill = false;

  static Segment fill(int64_t length) {
    return {.length = length, .isFill = true};
  }
  bool operator==(const Segment &) const = default;
};

struct MapAxis {
  /// In output elements.
  int64_t outputStride = 1;
  std::vector<Segment> segments;

  int64_t size() const;
  /// The longest segment that is not fill, if there is one.
  const Segment &mainSegment() const;
};

/// A box of the output, as the product of its axes' segments. An element is
/// fill if it is on any axis. The product is never listed: a rank-8 reflection
/// has 6,561 regions.
struct MapPiece {
  size_t input = 0;
  int64_t inputOffset = 0;
  int64_t outputOffset = 0;
  /// Outermost first.
  std::vector<MapAxis> axes;
  size_t output = 0;
  /// Whether its fill is zero, whatever the map's is.
  bool fillsZero = false;

  /// A piece that is a whole row-major output.
  static MapPiece dense(std::vector<std::vector<Segment>> axes);
  Ints extents() const;
  /// The input elements read, counting a repeated one once.
  int64_t elementsRead() const;
};

/// Its pieces cover each output exactly once.
struct StridedMap {
  static constexpr std::string_view kEngine = "move";

  DType dtype = DType::F32;
  std::vector<MapPiece> pieces;
  /// The fill is this scalar input, if there is one, and otherwise `fillBits`.
  std::optional<size_t> fillInput;
  uint64_t fillBits = 0;

  static StridedMap copy(DType dtype, int64_t elements);
  static StridedMap fill(DType dtype, int64_t elements, uint64_t bits);
  std::vector<std::string> describeAxes(size_t piece) const;
};

/// The same map with as few axes and segments as possible. Empty pieces go, and
/// each other piece keeps at least one axis.
StridedMap simplify(StridedMap map);

/// A simplified map of 4-bit elements as a map of bytes, if it keeps each pair
/// together.
std::optional<StridedMap> packPairs(const StridedMap &map);

/// "fill 1, copy 7 from 0 step 9, fill 1".
std::string toString(const MapAxis &axis);

} // namespace opforge

#endif // OPFORGE_TILING_STRIDEDMAP_H
