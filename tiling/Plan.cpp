#include "opforge/tiling/Plan.h"

#include <cmath>

namespace opforge {
namespace {

using Lines = std::vector<std::string>;

Lines describe(const StridedMap &map, size_t grid) {
  Lines lines;
  for (const MapAxis &axis : map.pieces[grid].axes)
    lines.push_back(toString(axis));
  return lines;
}

Lines describe(const GatherMap &map, size_t /*grid*/) {
  Lines lines;
  for (const GatherAxis &axis : map.axes)
    lines.push_back(toString(axis));
  return lines;
}

Lines describe(const BinaryLoops &loops, size_t /*grid*/) {
  Lines lines;
  for (const BinaryLoops::Axis &axis : loops.axes)
    lines.push_back(fmt::format("{} with steps {}", axis.size,
                                fmt::join(axis.inputStrides, " and ")));
  return lines;
}

Lines describe(const ReduceLoops &loops, size_t /*grid*/) {
  Lines reduced;
  for (const ReduceLoops::Axis &axis : loops.reduced)
    reduced.push_back(fmt::format("{} step {}", axis.size, axis.inputStride));
  Lines lines{fmt::format("reduce {}", fmt::join(reduced, " by "))};
  for (const ReduceLoops::Axis &axis : loops.kept)
    lines.push_back(
        fmt::format("keep {} step {}", axis.size, axis.inputStride));
  return lines;
}

} // namespace

int64_t Plan::bufferBytes() const {
  int64_t most = 0;
  for (const TileGrid &grid : grids)
    most = std::max(most, grid.bufferBytes);
  return most;
}

int64_t Plan::bytesMoved() const {
  int64_t total = 0;
  for (const TileGrid &grid : grids)
    total += grid.bytesMoved;
  return total;
}

std::string_view Plan::engine() const {
  constexpr std::array kNames{"move", "gather_sum", "elementwise", "reduce"};
  static_assert(kNames.size() == std::variant_size_v<decltype(loops)>);
  return kNames[loops.index()];
}

std::vector<std::string> Plan::describeAxes(size_t grid) const {
  return std::visit([&](const auto &nest) { return describe(nest, grid); },
                    loops);
}

void Plan::shareAmong(int64_t cores) {
  int64_t tiles = 0;
  for (const TileGrid &grid : grids)
    tiles += grid.numTiles;
  cores = std::min(cores, tiles);
  auto total = static_cast<double>(bytesMoved());

  coreStarts = {0};
  const TileGrid *grid = grids.data();
  int64_t tilesBefore = 0;
  double bytesBefore = 0;
  for (int64_t core = 1; core < cores; ++core) {
    double due = total * static_cast<double>(core) / static_cast<double>(cores);
    for (; bytesBefore + static_cast<double>(grid->bytesMoved) < due; ++grid) {
      tilesBefore += grid->numTiles;
      bytesBefore += static_cast<double>(grid->bytesMoved);
    }
    double share = (due - bytesBefore) / static_cast<double>(grid->bytesMoved);
    int64_t start =
        tilesBefore + std::llround(share * static_cast<double>(grid->numTiles));
    // Every core gets at least one tile.
    coreStarts.push_back(
        std::clamp(start, coreStarts.back() + 1, tiles - (cores - core)));
  }
  if (cores > 0)
    coreStarts.push_back(tiles);
}

} // namespace opforge
