// Repeats as strided maps with a stride of zero.

#include "opforge/infershape/ops/move/Broadcast.h"

#include "opforge/tiling/maps/MoveRules.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

/// For shapes of one rank.
MapPiece broadcastPiece(const Shape &from, const Shape &to) {
  Window window(from.toSizes());
  Ints sizes = to.toSizes();
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    if (from[axis].is(1))
      window.slice(axis, 0, sizes[axis], 0);
  return window.placeIn(sizes);
}

Result<Plan> tileFill(const TilingContext &ctx) {
  const TensorDesc &y = ctx.output(0);
  StridedMap map = StridedMap::fill(y.dtype, y.numStored(), 0);
  map.fillInput = 1;
  return ctx.move(std::move(map));
}

Result<std::vector<MapPiece>> broadcastPieces(const TilingContext &ctx) {
  const Shape &y = ctx.output(0).shape;
  return std::vector{
      broadcastPiece(withLeadingOnes(ctx.shape(0).dims(), y.rank()), y)};
}

Result<std::vector<MapPiece>> tilePieces(const TilingContext &ctx) {
  auto [from, to] = readRepetition(ctx);
  return std::vector{broadcastPiece(from, to)};
}

} // namespace

void registerBroadcastTiling(Registry &registry) {
  registry.define("Fill").tiling(tileFill);
  for (const char *name : {"BroadcastTo", "Expand"})
    registry.define(name).tiling(movePieces(broadcastPieces));
  registry.define("Tile").tiling(movePieces(tilePieces));
}

} // namespace opforge
