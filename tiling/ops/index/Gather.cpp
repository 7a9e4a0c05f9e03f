#include "opforge/tiling/ops/index/Gather.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileGather(const TilingContext &ctx) {
  OPFORGE_ASSIGN(GatherSizes sizes, readGatherSizes(ctx));
  IndexLoops loops{ctx.dtype(0), sizes, ctx.dtype(1), ctx.inputSizes(1),
                   ctx.getBool("negative_index_support")};
  if (storageBits(loops.dtype) < 8 && sizes.inner % 2 == 0) {
    loops.dtype = DType::UI8;
    loops.sizes.inner /= 2;
  }
  const Target &target = ctx.getTarget();
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer *
           (alignedTileBytes({tile[0], tile[1] * tile[2]}, loops.dtype,
                             target) +
            alignedTileBytes({tile[1]}, loops.indexType, target));
  };
  OPFORGE_ASSIGN(
      Plan plan,
      ctx.tile(loops,
               {{sizes.batches * sizes.outer, sizes.count, loops.sizes.inner},
                2 * ctx.output(0).numBytes() + ctx.input(1).numBytes(),
                loops.dtype,
                bufferBytes}));
  // Two cores must never write the same byte.
  if (storageBits(loops.dtype) < 8 && !plan.grids.empty())
    plan.shareAmong(1);
  return plan;
}

std::vector<std::string> IndexLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("keep {} step {}", sizes.batches * sizes.outer,
                      sizes.size * sizes.inner),
          fmt::format("select {} of {} step {}", sizes.count, sizes.size,
                      sizes.inner),
          fmt::format("keep {} step 1", sizes.inner)};
}

PickLoops::PickLoops(const OpContext &op, Picks picks)
    : picks(std::move(picks)), dtype(op.dtype(0)), indexType(op.dtype(1)),
      indexShape(op.shape(1).toSizes()), inputName(op.inputName(0)),
      indexName(op.inputName(1)) {}

std::vector<std::string> PickLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("pick {} rows", picks.count),
          fmt::format("keep {} step 1", picks.rowLength)};
}

static Result<Plan> tilePicks(const TilingContext &ctx, const Picks &picks) {
  const Target &target = ctx.getTarget();
  int64_t depth = std::max<int64_t>(std::ssize(picks.indexed), 1);
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer *
           (alignedTileBytes({product(tile)}, ctx.dtype(0), target) +
            alignedTileBytes({tile[0] * depth}, ctx.dtype(1), target));
  };
  return ctx.tile(PickLoops(ctx, picks),
                  {{picks.count, picks.rowLength},
                   2 * ctx.output(0).numBytes() + ctx.input(1).numBytes(),
                   ctx.dtype(0),
                   bufferBytes});
}

void registerGatherTiling(Registry &registry) {
  registry.define("GatherV2").tiling(tileGather);
  registry.define("GatherElements").tiling([](const TilingContext &ctx) {
    return tilePicks(ctx, Picks::ofElements(ctx, ctx.getInt("dim")));
  });
  registry.define("GatherNd").tiling([](const TilingContext &ctx) {
    return tilePicks(ctx, Picks::ofSlices(ctx, ctx.getInt("batch_dims")));
  });
}

} // namespace opforge
