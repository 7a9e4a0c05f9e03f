#include "opforge/tiling/maps/MoveRules.h"

#include "opforge/tiling/common/PlanCheck.h"

namespace opforge {

/// Whether a simplified map takes all of one input, in order.
static bool onlyCopies(const StridedMap &map, const OpContext &op) {
  if (map.pieces.size() != 1 || map.pieces.front().axes.size() != 1)
    return false;
  const MapPiece &piece = map.pieces.front();
  Segment whole{countElements(op.input(piece.input), map), -piece.inputOffset,
                1};
  return piece.axes.front().segments == std::vector{whole};
}

TilingRule movePieces(PieceRule rule) {
  return [rule](const TilingContext &ctx) -> Result<Plan> {
    StridedMap map{ctx.output(0).dtype};
    // The multiples and blocks of an empty result may be too large to compute
    // with.
    if (ctx.output(0).numStored() > 0) {
      OPFORGE_ASSIGN(map.pieces, rule(ctx));
    }
    OPFORGE_ASSIGN(Plan plan, ctx.move(std::move(map)));
    const auto &simplified = plan.loops.get<StridedMap>();
    if (onlyCopies(simplified, ctx))
      return Plan{
          View{simplified.pieces.front().input, /*isAtEverySize=*/false}};
    return plan;
  };
}

MapPiece transposedPiece(const Ints &sizes, const Ints &order) {
  Ints permuted;
  permuted.reserve(order.size());
  for (int64_t axis : order)
    permuted.push_back(sizes[axis]);
  return Window(sizes).permute(order).placeIn(permuted);
}

} // namespace opforge
