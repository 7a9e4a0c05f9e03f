#include "opforge/tiling/Gather.h"

#include "opforge/tiling/Families.h"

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

void registerGatherTiling(Registry &registry) {
  registry.define("GatherV2").tiling(tileGather);
}

} // namespace opforge
