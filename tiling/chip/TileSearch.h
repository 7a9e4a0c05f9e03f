// What every kind of kernel asks when it picks a tile: which shapes are worth
// trying, how one lies in the buffer, and roughly what it costs.

#ifndef OPFORGE_TILING_CHIP_TILESEARCH_H
#define OPFORGE_TILING_CHIP_TILESEARCH_H

#include "opforge/tiling/chip/Block.h"
#include "opforge/tiling/cost/Instructions.h"

#include <functional>
#include <set>

namespace opforge::chip {

/// A kernel is either made for one call, or takes any sizes that fit it.
enum class Sizes : uint8_t { Fixed, Open };

/// A tile's pitch is part of its type, so a kernel has a branch for each pitch
/// that a call may give it. 0 stands for a single row.
using Pitches = std::set<int64_t>;
Pitches listOpenPitches(int64_t elementBytes, int64_t mostBytes);
/// The least that holds `columns`.
int64_t pitchFor(int64_t columns, int64_t elementBytes, Sizes sizes);

/// What a tile covers of a tensor along one axis: `count` positions that are
/// `unit` elements apart.
struct Reach {
  int64_t unit;
  int64_t count;

  int64_t span() const { return (count - 1) * unit; }
};

/// How one transfer moves a tile. Any gaps inside a row come along.
struct Placement {
  /// Absent if it is a single row.
  std::optional<size_t> rowAxis;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t pitch = 0;
  int64_t bufferPitch = 0;
  /// By axis: how far apart neighbouring positions lie in the buffer.
  Ints strides;

  /// The room that it takes.
  int64_t elements() const { return rowAxis ? rows * bufferPitch : columns; }
};

/// The only axis that can be the rows of a transfer.
std::optional<size_t> findRowAxis(std::span<const Reach> reaches);
/// Nothing if no transfer has such rows. Their pitch in the buffer is the least
/// possible, unless one is given.
std::optional<Placement> place(std::span<const Reach> reaches,
                               std::optional<size_t> rowAxis,
                               int64_t elementBytes, Sizes sizes,
                               int64_t bufferPitch = 0);
/// A store must cover nothing but its tile.
bool hasGaps(const Placement &placement, std::span<const Reach> reaches);

/// How an axis is cut into tiles of `extent` positions. The last lacks
/// `deficit` of them.
struct Cut {
  int64_t extent = 1;
  int64_t trips = 1;
  int64_t deficit = 0;
  /// Which loop takes the trips, if there are several.
  size_t loop = 0;

  static Cut of(int64_t size, int64_t extent) {
    return {extent, divideCeil(size, extent), alignUp(size, extent) - size};
  }
};

Patch toPatch(const Placement &placement, int64_t tensor, int64_t offset);
/// Makes `patch` follow a cut of `axis`, whose positions are `step` elements
/// apart in the tensor, and whose tiles `stride`.
void follow(Patch &patch, const Placement &placement, size_t axis,
            const Cut &cut, int64_t step, int64_t stride);

/// The cycles that each pipe spends on a tile. They rank shapes, so that only
/// the best few are built and estimated as programs.
struct TileCycles {
  double load = 0;
  double vector = 0;
  double store = 0;

  double slowest() const { return std::max({load, vector, store}); }
  /// The pipes overlap on all of a core's tiles but the first.
  double total(int64_t tiles, int64_t cores) const {
    return static_cast<double>(divideCeil(tiles, cores) - 1) * slowest() +
           load + vector + store;
  }
};

double cyclesOf(const Speeds::Path &path, const Placement &placement,
                int64_t elementBytes, const Speeds &speeds);

int64_t countTiles(const Ints &sizes, const Ints &tile);

struct TileSpace {
  Ints sizes;
  /// Innermost first. A tile has the first few whole, and part of the next.
  std::vector<size_t> columnAxes;
  /// It may also have part of one of these.
  std::vector<size_t> rowAxes;
  int64_t mostElements;
};

/// Gives the cycles of a whole call, or nothing if the tile does not fit.
using TileJudge = std::function<std::optional<double>(
    const Ints &tile, std::optional<size_t> rowAxis)>;

/// Shows `judge` the tiles that are worth trying, large ones first.
void searchTiles(const TileSpace &space, const TileJudge &judge);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_TILESEARCH_H
