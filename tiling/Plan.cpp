#include "opforge/tiling/Plan.h"

#include <cmath>

namespace opforge {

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

std::vector<std::string> Plan::describeAxes(size_t grid) const {
  return loops.describer ? loops.describer(loops, grid)
                         : std::vector<std::string>();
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
