// Cutting an iteration space into tiles that fit a core's buffer and keep all
// cores busy.

#ifndef OPFORGE_TILING_TILEGRID_H
#define OPFORGE_TILING_TILEGRID_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/Shape.h"
#include "opforge/tiling/Target.h"

#include <algorithm>
#include <array>
#include <functional>

namespace opforge {

/// An op may split some of a tensor's axes in two.
constexpr size_t kMaxAxes = kMaxRank + 8;

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  Range intersect(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

/// One tile: a range on each axis of its grid.
using Box = std::array<Range, kMaxAxes>;

/// Tiles are numbered row-major. The last on each axis may be short.
struct TileGrid {
  Ints extents;
  Ints tile;
  int64_t numTiles = 0;
  /// What one tile takes of a core's buffer, scratch and double buffers
  /// included.
  int64_t bufferBytes = 0;
  /// Read and written by all tiles together.
  int64_t bytesMoved = 0;

  /// Calls `visit(const Box &)` for the tiles numbered in `tiles`.
  template <typename Visitor>
  void forEachTile(Range tiles, const Visitor &visit) const {
    Box box;
    for (int64_t index = tiles.begin; index < tiles.end; ++index) {
      int64_t rest = index;
      for (size_t axis = extents.size(); axis-- > 0;) {
        int64_t begin = 0;
        if (rest != 0 && tile[axis] < extents[axis]) {
          int64_t count = divideCeil(extents[axis], tile[axis]);
          begin = rest % count * tile[axis];
          rest /= count;
        }
        box[axis] = {begin, std::min(begin + tile[axis], extents[axis])};
      }
      visit(box);
    }
  }
};

struct GridRequest {
  /// At least one axis, and no empty one.
  Ints extents;
  int64_t bytesMoved = 0;
  /// The type along the last axis, which is cut at whole cache lines if
  /// possible.
  DType dtype = DType::F32;
  /// The buffer that a tile needs. It must not shrink as the tile grows.
  std::function<int64_t(const Ints &tile)> bufferBytes;
  /// The input's stride on each axis, if its order may differ from the
  /// output's. Tiles then have long runs in both.
  Ints inputStrides;
};

/// Prefers long rows: inner axes stay whole as far as the buffer and the
/// balance over cores allow.
Result<TileGrid> chooseGrid(const GridRequest &request, const Target &target);

/// What one copy of a tile takes in the buffer, with its rows aligned.
int64_t alignedTileBytes(const Ints &tile, DType dtype, const Target &target);

/// Tiles are loaded while the one before is stored, so each is held twice.
constexpr int64_t kDoubleBuffer = 2;

/// The strides of a dense row-major tensor, in elements.
Ints denseStrides(const Ints &sizes);

} // namespace opforge

#endif // OPFORGE_TILING_TILEGRID_H
