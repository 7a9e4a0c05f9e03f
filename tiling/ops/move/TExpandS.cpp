// TExpandS as the one tile that its attributes describe, and zeros around it.

#include "opforge/infershape/ops/move/TExpandS.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileTExpandS(const TilingContext &ctx) {
  const Target &target = ctx.getTarget();
  DType dtype = ctx.dtype(0);
  const Ints &capacity = ctx.getInts("tile_shape");
  int64_t tileBytes = storageBytes(dtype, product(capacity));
  if (tileBytes > target.bufferBytes)
    return makeError("'tile_shape' {} of {} takes {} bytes, expected at most "
                     "{} (the buffer of {})",
                     capacity, dtype, tileBytes, target.bufferBytes,
                     target.name);

  Ints shape = ctx.outputSizes(0);
  const Ints &valid = readValidShape(ctx);
  auto rectangle = [&](int64_t start, Segment rows, Segment columns) {
    return MapPiece{.outputOffset = start,
                    .axes = {{shape[1], {rows}}, {1, {columns}}}};
  };
  MapPiece right = rectangle(valid[1], Segment::fill(valid[0]),
                             Segment::fill(shape[1] - valid[1]));
  MapPiece below =
      rectangle(valid[0] * shape[1], Segment::fill(shape[0] - valid[0]),
                Segment::fill(shape[1]));
  OPFORGE_ASSIGN(Plan plan, ctx.move({dtype, {right, below}}));

  if (product(valid) > 0) {
    StridedMap map = plan.loops.get<StridedMap>();
    map.pieces.insert(map.pieces.begin(),
                      rectangle(0, {valid[0], 0, 0}, {valid[1], 0, 0}));
    plan.loops = std::move(map);
    plan.grids.insert(plan.grids.begin(),
                      {.extents = valid,
                       .tile = valid,
                       .numTiles = 1,
                       .bufferBytes = tileBytes,
                       .bytesMoved = storageBytes(dtype, product(valid) + 1)});
    plan.shareAmong(target.coresFor(plan.bytesMoved()));
  }
  OPFORGE_ASSIGN(TileLayout layout, readTileLayout(ctx));
  plan.notes = {{"capacity", capacity},
                {"layout", layout == TileLayout::ColumnMajor ? "column_major"
                                                             : "row_major"},
                {"pad_value", ctx.getString("pad_value")}};
  return plan;
}

void registerTExpandSTiling(Registry &registry) {
  registry.define("TExpandS").tiling(tileTExpandS);
}

} // namespace opforge
