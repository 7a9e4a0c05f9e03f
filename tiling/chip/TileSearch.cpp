#include "opforge/tiling/chip/TileSearch.h"

#include <limits>
#include <utility>

namespace opforge::chip {
namespace {

/// TTRANS needs whole groups of 16 elements.
int64_t leastPitch(int64_t elementBytes) { return transposeRows(elementBytes); }

/// At most `most`, such that the last tile is nearly as large as the others.
int64_t cutEvenly(int64_t size, int64_t most) {
  if (size <= most)
    return size;
  // Round extents keep rows in whole blocks.
  int64_t multiple = std::clamp<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most))) / 4, 1,
      kBlockBytes);
  most -= most % multiple;
  return alignUp(divideCeil(size, divideCeil(size, most)), multiple);
}

int64_t shrink(int64_t extent) { return extent * 3 / 4; }

class TileSearch {
public:
  TileSearch(const TileSpace &space, const TileJudge &judge)
      : space(space), judge(judge) {}

  void run() {
    for (int64_t most = space.mostElements; most > 0;) {
      Ints tile = fillColumns(most);
      int64_t columns = product(tile);
      tryTile(tile, std::nullopt);
      for (size_t axis : space.rowAxes)
        if (tile[axis] == 1 && space.sizes[axis] > 1)
          tryRows(tile, axis, space.mostElements / columns);
      most = std::min(shrink(most), columns - 1);
    }
  }

private:
  Ints fillColumns(int64_t most) const {
    Ints tile(space.sizes.size(), 1);
    for (size_t axis : space.columnAxes) {
      tile[axis] = cutEvenly(space.sizes[axis], most);
      if (tile[axis] < space.sizes[axis])
        break;
      most /= tile[axis];
    }
    return tile;
  }

  void tryRows(Ints tile, size_t axis, int64_t most) {
    // Once fewer rows cost this much more, still fewer will not do better.
    constexpr double kHopeless = 1.5;
    while (most > 1) {
      tile[axis] = cutEvenly(space.sizes[axis], most);
      if (tryTile(tile, axis).value_or(0) > kHopeless * least)
        return;
      most = std::min(shrink(most), tile[axis] - 1);
    }
  }

  std::optional<double> tryTile(const Ints &tile,
                                std::optional<size_t> rowAxis) {
    std::optional<double> cycles = judge(tile, rowAxis);
    least = std::min(least, cycles.value_or(least));
    return cycles;
  }

  const TileSpace &space;
  const TileJudge &judge;
  double least = std::numeric_limits<double>::infinity();
};

} // namespace

Pitches listOpenPitches(int64_t elementBytes, int64_t mostBytes) {
  Pitches pitches{0};
  for (int64_t pitch = leastPitch(elementBytes);
       2 * pitch * elementBytes <= mostBytes; pitch *= 2)
    pitches.insert(pitch);
  return pitches;
}

int64_t pitchFor(int64_t columns, int64_t elementBytes, Sizes sizes) {
  auto pitch =
      static_cast<uint64_t>(alignUp(columns, leastPitch(elementBytes)));
  return static_cast<int64_t>(sizes == Sizes::Open ? std::bit_ceil(pitch)
                                                   : pitch);
}

std::optional<size_t> findRowAxis(std::span<const Reach> reaches) {
  std::optional<size_t> found;
  for (size_t axis = 0; axis < reaches.size(); ++axis)
    if (reaches[axis].span() > 0 &&
        (!found || reaches[axis].unit > reaches[*found].unit))
      found = axis;
  return found;
}

std::optional<Placement> place(std::span<const Reach> reaches,
                               std::optional<size_t> rowAxis,
                               int64_t elementBytes, Sizes sizes,
                               int64_t bufferPitch) {
  if (rowAxis && reaches[*rowAxis].span() == 0)
    rowAxis.reset();
  Placement placement{rowAxis};
  placement.strides.reserve(reaches.size());
  for (size_t axis = 0; axis < reaches.size(); ++axis) {
    placement.strides.push_back(reaches[axis].unit);
    placement.columns += axis == rowAxis ? 0 : reaches[axis].span();
  }
  placement.pitch = placement.columns;
  if (!rowAxis)
    return placement;
  placement.rows = reaches[*rowAxis].count;
  placement.pitch = reaches[*rowAxis].unit;
  placement.bufferPitch = placement.strides[*rowAxis] =
      bufferPitch > 0 ? bufferPitch
                      : pitchFor(placement.columns, elementBytes, sizes);
  bool isLegal = placement.rows < kRowLimit &&
                 placement.pitch >= placement.columns &&
                 placement.bufferPitch >= placement.columns &&
                 std::in_range<int32_t>(placement.pitch) &&
                 std::in_range<uint32_t>(placement.pitch * elementBytes);
  return isLegal ? std::optional(std::move(placement)) : std::nullopt;
}

bool hasGaps(const Placement &placement, std::span<const Reach> reaches) {
  int64_t elements = 1;
  for (const Reach &reach : reaches)
    elements *= reach.count;
  return elements != placement.rows * placement.columns;
}

Patch toPatch(const Placement &placement, int64_t tensor, int64_t offset) {
  return {tensor,          offset,
          placement.rows,  placement.columns,
          placement.pitch, placement.bufferPitch};
}

void follow(Patch &patch, const Placement &placement, size_t axis,
            const Cut &cut, int64_t step, int64_t stride) {
  if (cut.trips == 1)
    return;
  int64_t lacking = cut.deficit * step;
  patch.steps[cut.loop] =
      axis == placement.rowAxis
          ? Patch::Step{stride, lacking / placement.pitch, 0}
          : Patch::Step{stride, 0, lacking};
}

double cyclesOf(const Speeds::Path &path, const Placement &placement,
                int64_t elementBytes, const Speeds &speeds) {
  return cyclesOf(path, placement.rows, placement.columns * elementBytes,
                  speeds);
}

int64_t countTiles(const Ints &sizes, const Ints &tile) {
  int64_t tiles = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    tiles *= divideCeil(sizes[axis], tile[axis]);
  return tiles;
}

void searchTiles(const TileSpace &space, const TileJudge &judge) {
  TileSearch(space, judge).run();
}

} // namespace opforge::chip
