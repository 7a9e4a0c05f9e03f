#include "opforge/tiling/ops/index/ShapeOps.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

Result<Plan> tileRank(const TilingContext &ctx) {
  return ctx.move(StridedMap::fill(DType::I32, 1, ctx.shape(0).rank()));
}

Result<Plan> tileSize(const TilingContext &ctx) {
  return ctx.move(
      StridedMap::fill(ctx.output(0).dtype, 1, product(ctx.inputSizes(0))));
}

/// For a vector that is written without reading a tensor.
Result<Plan> tileOutput(const TilingContext &ctx, Loops loops) {
  const TensorDesc &y = ctx.output(0);
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer * alignedTileBytes(tile, y.dtype, ctx.getTarget());
  };
  return ctx.tile(std::move(loops),
                  {ctx.outputSizes(0), y.numBytes(), y.dtype, bufferBytes});
}

Result<Plan> tileShape(const TilingContext &ctx) {
  return tileOutput(ctx, ShapeLoops{ctx.output(0).dtype, ctx.inputSizes(0)});
}

Result<Plan> tileRange(const TilingContext &ctx) {
  return tileOutput(ctx, RangeLoops{ctx.output(0).dtype});
}

} // namespace

void registerShapeOpsTiling(Registry &registry) {
  registry.define("Rank").tiling(tileRank);
  registry.define("Shape").tiling(tileShape);
  registry.define("Size").tiling(tileSize);
  registry.define("Range").tiling(tileRange);
}

} // namespace opforge
