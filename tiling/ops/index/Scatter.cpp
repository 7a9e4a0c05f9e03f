#include "opforge/tiling/ops/index/Scatter.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileScatter(const TilingContext &ctx, Picks picks) {
  ScatterLoops loops{{ctx, std::move(picks)}, ctx.getString("reduction")};
  const TensorDesc &y = ctx.output(0);
  const TensorDesc &updates = ctx.input(2);
  DType computed = loops.reducesInF32() ? DType::F32 : y.dtype;
  int64_t workspace =
      loops.reducesInF32()
          ? storageBytes(computed, y.numStored() + updates.numStored())
          : 0;
  // An update is read and written, and a reduction reads the old value too.
  int64_t bytes = 2 * (y.numBytes() + workspace) +
                  updates.numBytes() * (loops.reduction == "none" ? 2 : 3);
  // As much again as the tile, for the indices and updates that stream past.
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer * 2 *
           alignedTileBytes(tile, computed, ctx.getTarget());
  };
  OPFORGE_ASSIGN(Plan plan,
                 ctx.tile(std::move(loops),
                          {{y.numStored()}, bytes, y.dtype, bufferBytes}));
  if (plan.grids.empty())
    return plan;
  // More cores would spend longer on the indices than on their own work.
  int64_t indexBytes = ctx.input(1).numBytes();
  plan.shareAmong(std::clamp<int64_t>(bytes / std::max<int64_t>(indexBytes, 1),
                                      1, plan.blockDim()));
  plan.grids.front().bytesMoved += plan.blockDim() * indexBytes;
  plan.workspaceBytes = workspace;
  return plan;
}

std::vector<std::string> ScatterLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("copy, then {} {} rows of {}",
                      reduction == "none" ? "set" : reduction,
                      places.picks.count, places.picks.rowLength)};
}

void registerScatterTiling(Registry &registry) {
  registry.define("ScatterElements").tiling([](const TilingContext &ctx) {
    return tileScatter(ctx, Picks::ofElements(ctx, ctx.getInt("axis")));
  });
  registry.define("TensorScatterUpdate").tiling([](const TilingContext &ctx) {
    return tileScatter(ctx, Picks::ofSlices(ctx, 0));
  });
}

} // namespace opforge
