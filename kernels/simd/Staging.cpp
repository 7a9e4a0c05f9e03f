#include "opforge/kernels/simd/Staging.h"

#include "opforge/kernels/move/Tuning.h"

namespace opforge {

bool outgrowsCaches(const TileGrid &grid, int elementBytes) {
  return product(grid.extents) * elementBytes >=
         move_tuning::kLeastStreamedBytes;
}

std::optional<Staging> Staging::choose(const TileGrid &grid,
                                       const Ints &outputStrides,
                                       int elementBytes, int64_t scannedInput,
                                       int64_t pieceBytes) {
  if (!outgrowsCaches(grid, elementBytes) || outputStrides.back() != 1)
    return std::nullopt;

  Staging staging;
  staging.loops = selectMoveLoops(elementBytes);
  if (!staging.loops.stream)
    return std::nullopt;
  staging.inputPerOutput = static_cast<double>(scannedInput) /
                           static_cast<double>(product(grid.extents));
  staging.strides = outputStrides;
  for (int64_t &stride : staging.strides)
    stride *= elementBytes;
  size_t axis = grid.extents.size() - 1;
  while (axis > 0 && grid.tile[axis] >= grid.extents[axis] &&
         staging.strides[axis - 1] ==
             grid.extents[axis] * staging.strides[axis] &&
         staging.strides[axis - 1] <= pieceBytes)
    --axis;
  staging.cutAxis = axis;
  staging.piece = grid.tile;
  std::fill_n(staging.piece.begin(), axis, 1);
  staging.piece[axis] =
      std::min(grid.tile[axis], pieceBytes / staging.strides[axis]);
  // Short pieces with gaps between them would be mostly partial lines.
  if (staging.piece[axis] * staging.strides[axis] < kUsualPieceBytes / 4)
    return std::nullopt;
  return staging;
}

} // namespace opforge
