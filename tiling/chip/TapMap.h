// Moves, their gradients, pools and Resize in one form: along each axis, an
// output position has some sources in the input. An element's sources are the
// product of its axes'.

#ifndef OPFORGE_TILING_CHIP_TAPMAP_H
#define OPFORGE_TILING_CHIP_TAPMAP_H

#include "opforge/tiling/maps/GatherMap.h"
#include "opforge/tiling/ops/nn/Pool.h"
#include "opforge/tiling/ops/nn/Resize.h"

namespace opforge::chip {

/// Position i of a band reads the input at `offset + i * step`, and at
/// `count - 1` more places that follow it, `spacing` apart.
struct Source {
  int64_t offset = 0;
  int64_t step = 0;
  double weight = 1;
  int64_t count = 1;
  int64_t spacing = 0;

  bool operator==(const Source &) const = default;
};

/// Neighbouring output positions. With no source, they are fill.
struct Band {
  int64_t length = 0;
  std::vector<Source> sources;
  /// This axis's factor of the divisor of a mean.
  double divisor = 1;

  int64_t numSources() const;
  /// `length` of its positions, from `first`.
  Band slice(int64_t first, int64_t count) const;
  bool operator==(const Band &) const = default;
};

/// The offsets that the bands read, from the least to one past the greatest.
Range rangeRead(std::span<const Band> bands);

struct TapAxis {
  int64_t outputStride = 1;
  std::vector<Band> bands;

  int64_t size() const;
};

/// A box of the output. Axes come in the order of their output strides, the
/// largest first.
struct TapPiece {
  int64_t inputOffset = 0;
  int64_t outputOffset = 0;
  std::vector<TapAxis> axes;

  Ints sizes() const;
  bool hasFill() const;
  bool readsNothing() const;
};

/// Each element becomes `lanes` neighbouring ones.
TapPiece toTaps(const MapPiece &piece, int64_t lanes);
TapPiece toTaps(const GatherMap &map);
Result<TapPiece> toTaps(const PoolLoops &pool);
Result<TapPiece> toTaps(const ResizeLoops &resize, int64_t lanes);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_TAPMAP_H
