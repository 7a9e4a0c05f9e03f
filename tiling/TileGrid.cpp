#include "opforge/tiling/TileGrid.h"

namespace opforge {
namespace {

constexpr int64_t kCacheLineBits = 512;
/// Long enough for prefetchers and DMA bursts to pay.
constexpr int64_t kLongRunBytes = 2048;
constexpr int64_t kMostTilesPerCoreTried = 16;
constexpr double kAcceptedImbalance = 1.05;

int64_t countTiles(const Ints &extents, const Ints &tile) {
  int64_t count = 1;
  for (size_t axis = 0; axis < extents.size(); ++axis)
    count *= divideCeil(extents[axis], tile[axis]);
  return count;
}

class TileSearch {
public:
  TileSearch(const GridRequest &request, const Target &target)
      : request(request), target(target) {}

  /// The largest tile of at most `mostElements` that fits the buffer.
  Ints largestTile(int64_t mostElements) const {
    const Ints &extents = request.extents;
    auto fits = [&](const Ints &tile) {
      return product(tile) <= mostElements &&
             request.bufferBytes(tile) <= target.bufferBytes;
    };
    Ints tile = seedTile(kLongRunBytes);
    for (int64_t runBytes = kLongRunBytes / 2; !fits(tile); runBytes /= 2)
      tile = seedTile(runBytes);
    for (size_t axis = extents.size(); axis-- > 0;) {
      auto fitsWith = [&](int64_t size) {
        tile[axis] = size;
        return fits(tile);
      };
      if (fitsWith(extents[axis]))
        continue;
      int64_t step = axis + 1 == extents.size()
                         ? kCacheLineBits / storageBits(request.dtype)
                         : 1;
      while (step > 1 && (step >= extents[axis] || !fitsWith(step)))
        step /= 2;
      // Bisect on the number of steps, then even out the cuts so that the last
      // tile is no sliver.
      int64_t steps = divideCeil(extents[axis], step);
      int64_t fitting = 1;
      for (int64_t tooMany = steps; tooMany - fitting > 1;) {
        int64_t middle = (fitting + tooMany) / 2;
        (fitsWith(middle * step) ? fitting : tooMany) = middle;
      }
      tile[axis] = divideCeil(steps, divideCeil(steps, fitting)) * step;
      break;
    }
    return tile;
  }

  /// Tries ever smaller tiles until the busiest core has about its fair share.
  Ints balancedTile(int64_t cores) const {
    int64_t elements = product(request.extents);
    Ints best;
    int64_t bestLoad = 0;
    for (int64_t perCore = 1; perCore <= kMostTilesPerCoreTried; ++perCore) {
      Ints tile = largestTile(divideCeil(elements, cores * perCore));
      int64_t tilesPerCore =
          divideCeil(countTiles(request.extents, tile), cores);
      int64_t load = tilesPerCore * product(tile);
      if (best.empty() || load < bestLoad) {
        best = std::move(tile);
        bestLoad = load;
      }
      if (static_cast<double>(load * cores) <=
          kAcceptedImbalance * static_cast<double>(elements))
        break;
      perCore = std::max(perCore, tilesPerCore);
    }
    return best;
  }

private:
  /// The smallest tile whose input and output both have contiguous runs of
  /// `runBytes`.
  Ints seedTile(int64_t runBytes) const {
    const Ints &extents = request.extents;
    Ints tile(extents.size(), 1);
    int64_t wanted = runBytes * 8 / storageBits(request.dtype);
    for (const Ints &strides : {request.inputStrides, denseStrides(extents)}) {
      for (int64_t run = 1; run < wanted;) {
        size_t axis = 0;
        while (axis < strides.size() &&
               (strides[axis] != run || extents[axis] == 1))
          ++axis;
        if (axis == strides.size())
          break;
        // Even cuts, in the multiples of 16 that a transpose works in.
        int64_t size = divideCeil(
            extents[axis],
            std::max<int64_t>(1, extents[axis] / divideCeil(wanted, run)));
        tile[axis] =
            std::max(tile[axis], std::min(size > 16 ? alignUp(size, 16) : size,
                                          extents[axis]));
        run *= extents[axis];
      }
    }
    return tile;
  }

  const GridRequest &request;
  const Target &target;
};

} // namespace

Result<TileGrid> chooseGrid(const GridRequest &request, const Target &target) {
  if (request.extents.size() > kMaxAxes)
    return makeError("iterates over {} axes, expected at most {}",
                     request.extents.size(), kMaxAxes);
  int64_t least = request.bufferBytes(Ints(request.extents.size(), 1));
  if (least > target.bufferBytes)
    return makeError("needs {} bytes of buffer for its smallest tile, expected "
                     "at most {} (the buffer of {})",
                     least, target.bufferBytes, target.name);
  Ints tile = TileSearch(request, target)
                  .balancedTile(target.coresFor(request.bytesMoved));
  return TileGrid{.extents = request.extents,
                  .tile = tile,
                  .numTiles = countTiles(request.extents, tile),
                  .bufferBytes = request.bufferBytes(tile),
                  .bytesMoved = request.bytesMoved};
}

int64_t alignedTileBytes(const Ints &tile, DType dtype, const Target &target) {
  int64_t rows = product(tile) / tile.back();
  int64_t rowBytes =
      alignUp(storageBytes(dtype, tile.back()), target.alignmentBytes);
  // Saturates, far above any buffer, so that callers can add and multiply.
  constexpr int64_t kCeiling = int64_t{1} << 56;
  return rows > kCeiling / rowBytes ? kCeiling : rows * rowBytes;
}

Ints denseStrides(const Ints &sizes) {
  Ints strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

} // namespace opforge
