// A piece of a strided map, in bytes, with the choice of inner loop made.

#ifndef OPFORGE_KERNELS_MOVE_PLACEDPIECE_H
#define OPFORGE_KERNELS_MOVE_PLACEDPIECE_H

#include "opforge/kernels/move/RowCopies.h"
#include "opforge/kernels/move/Transposition.h"
#include "opforge/kernels/simd/Staging.h"
#include "opforge/tiling/StridedMap.h"

namespace opforge {

/// A segment at its place on the axis.
struct PlacedSegment {
  Range range;
  int64_t offset;
  int64_t stride;
  bool isFill;
};

struct PlacedAxis {
  /// Its number in the tile grid.
  size_t gridAxis;
  int64_t outStride;
  std::vector<PlacedSegment> segments;
  /// The bytes of this axis and those after it, where each tile holds them as
  /// one contiguous block; otherwise 0.
  int64_t blockBytes = 0;
};

/// The input is contiguous along `axis`, and the output along the next.
struct Crossing {
  size_t axis;
  TransposeLoop loop;
  /// The end of what the piece reads, from its start.
  int64_t inputBytes;
  Traffic traffic;
};

struct PlacedPiece {
  /// In the order of the loops.
  std::vector<PlacedAxis> axes;
  /// At most one of these two.
  std::optional<BlockTable> table;
  std::optional<Crossing> crossing;
  std::optional<Staging> staging;
};

PlacedPiece placePiece(const MapPiece &piece, const TileGrid &grid,
                       int elementBytes, const MoveLoops &loops);

} // namespace opforge

#endif // OPFORGE_KERNELS_MOVE_PLACEDPIECE_H
