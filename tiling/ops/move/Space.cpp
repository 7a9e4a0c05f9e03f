// Block shuffles as strided maps. A padded or cropped axis is cut into at most
// three parts, whatever its block, and the pieces are the product of those.

#include "opforge/infershape/ops/move/Space.h"

#include "opforge/tiling/maps/MoveRules.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

/// Enough for eight axes in three parts each.
constexpr size_t kMostPieces = 6561;

template <auto read>
Result<std::vector<MapPiece>> shufflePieces(const TilingContext &ctx) {
  Shuffle shuffle = read(ctx);
  return std::vector{transposedPiece(shuffle.split.toSizes(), shuffle.order)};
}

/// One blocked axis. Position p of the tensor with space is `block * quotient +
/// remainder - low`: the tensor with the batch has the quotient on the same
/// axis, and the remainder in its batch. Strides are in elements.
struct SpatialAxis {
  int64_t size;
  int64_t block;
  int64_t low;
  int64_t quotients;
  int64_t spaceStride;
  int64_t quotientStride;
  int64_t remainderStride;
};

/// Runs of remainders for which the same quotients are padding.
std::vector<MapPiece> toBatchParts(const SpatialAxis &axis) {
  int64_t end = axis.low + axis.size;
  std::array cuts{int64_t{0}, axis.low % axis.block, end % axis.block,
                  axis.block};
  std::ranges::sort(cuts);
  std::vector<MapPiece> parts;
  for (size_t index = 0; index + 1 < cuts.size(); ++index) {
    Range remainders{cuts[index], cuts[index + 1]};
    if (remainders.empty())
      continue;
    auto firstFrom = [&](int64_t position) {
      return (position + axis.block - 1 - remainders.begin) / axis.block;
    };
    Range copied{firstFrom(axis.low), firstFrom(end)};
    int64_t first = copied.begin * axis.block + remainders.begin - axis.low;
    MapAxis quotients{axis.quotientStride,
                      {Segment::fill(copied.begin),
                       {copied.size(), first * axis.spaceStride,
                        axis.block * axis.spaceStride},
                       Segment::fill(axis.quotients - copied.end)}};
    parts.push_back({.outputOffset = remainders.begin * axis.remainderStride,
                     .axes = {{axis.remainderStride,
                               {{remainders.size(), 0, axis.spaceStride}}},
                              std::move(quotients)}});
  }
  return parts;
}

/// The rest of the first block, the whole blocks, and the start of the last.
std::vector<MapPiece> toSpaceParts(const SpatialAxis &axis) {
  std::vector<MapPiece> parts;
  for (int64_t position = 0; position < axis.size;) {
    int64_t quotient = (position + axis.low) / axis.block;
    int64_t remainder = (position + axis.low) % axis.block;
    int64_t left = axis.size - position;
    int64_t remainders = std::min(axis.block - remainder, left);
    int64_t quotients = remainders == axis.block ? left / axis.block : 1;
    parts.push_back({.inputOffset = quotient * axis.quotientStride +
                                    remainder * axis.remainderStride,
                     .outputOffset = position * axis.spaceStride,
                     .axes = {{remainders * axis.spaceStride,
                               {{quotients, 0, axis.quotientStride}}},
                              {axis.spaceStride,
                               {{remainders, 0, axis.remainderStride}}}}});
    position += quotients * remainders;
  }
  return parts;
}

/// Each piece with the axes of each part.
std::vector<MapPiece> combine(std::span<const MapPiece> pieces,
                              std::span<const MapPiece> parts) {
  std::vector<MapPiece> combined;
  combined.reserve(pieces.size() * parts.size());
  for (const MapPiece &piece : pieces) {
    for (const MapPiece &part : parts) {
      MapPiece &both = combined.emplace_back(piece);
      both.inputOffset += part.inputOffset;
      both.outputOffset += part.outputOffset;
      both.axes.insert(both.axes.end(), part.axes.begin(), part.axes.end());
    }
  }
  return combined;
}

template <bool kToBatch>
Result<std::vector<MapPiece>> batchPieces(const TilingContext &ctx) {
  Ints space = kToBatch ? ctx.inputSizes(0) : ctx.outputSizes(0);
  Ints batch = kToBatch ? ctx.outputSizes(0) : ctx.inputSizes(0);
  Ints spaceStrides = denseStrides(space);
  Ints batchStrides = denseStrides(batch);
  std::vector<BlockedAxis> blocked =
      readBlockedAxes(ctx, ctx.input(1).numStored());

  MapAxis entries{
      (kToBatch ? batchStrides : spaceStrides).front(),
      {{space.front(), 0, (kToBatch ? spaceStrides : batchStrides).front()}}};
  MapAxis trailing{1, {{batchStrides[blocked.size()], 0, 1}}};
  std::vector<MapPiece> pieces{
      {.axes = {std::move(entries), std::move(trailing)}}};
  int64_t remainderStride = space.front() * batchStrides.front();
  for (size_t axis = blocked.size(); axis > 0; --axis) {
    auto [block, sides] = blocked[axis - 1];
    SpatialAxis spatial{space[axis],    block.value(),      sides.low.value(),
                        batch[axis],    spaceStrides[axis], batchStrides[axis],
                        remainderStride};
    pieces = combine(pieces,
                     kToBatch ? toBatchParts(spatial) : toSpaceParts(spatial));
    if (pieces.size() > kMostPieces)
      return makeError("its {} cut blocks into {} regions or more, expected at "
                       "most {} (enough for any 8 axes)",
                       ctx.inputName(2), pieces.size(), kMostPieces);
    remainderStride *= spatial.block;
  }
  for (MapPiece &piece : pieces)
    std::ranges::sort(piece.axes, std::greater(), &MapAxis::outputStride);
  return pieces;
}

} // namespace

void registerSpaceTiling(Registry &registry) {
  registry.define("DepthToSpace")
      .tiling(movePieces(shufflePieces<readDepthToSpace>));
  registry.define("SpaceToDepth")
      .tiling(movePieces(shufflePieces<readSpaceToDepth>));
  registry.define("SpaceToBatchND")
      .tiling(movePieces(batchPieces</*kToBatch=*/true>));
  registry.define("BatchToSpaceND")
      .tiling(movePieces(batchPieces</*kToBatch=*/false>));
}

} // namespace opforge
