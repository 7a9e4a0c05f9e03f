#include "opforge/tiling/ops/index/NonZero.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileNonZero(const TilingContext &ctx) {
  const TensorDesc &x = ctx.input(0);
  const TensorDesc &y = ctx.output(0);
  auto rank = static_cast<int64_t>(x.shape.rank());
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer *
           (alignedTileBytes(tile, x.dtype, ctx.getTarget()) +
            alignedTileBytes({std::max<int64_t>(rank, 1) * tile[0]}, y.dtype,
                             ctx.getTarget()));
  };
  OPFORGE_ASSIGN(Plan plan,
                 ctx.tile(NonZeroLoops{x.dtype, ctx.inputSizes(0), y.dtype,
                                       ctx.getBool("transpose")},
                          {{x.numStored()},
                           2 * x.numBytes() + y.numBytes(),
                           x.dtype,
                           bufferBytes}));
  plan.workspaceBytes = storageBytes(DType::I64, plan.blockDim());
  return plan;
}

std::vector<std::string> NonZeroLoops::describeAxes(size_t /*grid*/) const {
  return {fmt::format("count {}, then list", product(sizes))};
}

void registerNonZeroTiling(Registry &registry) {
  registry.define("NonZero").tiling(tileNonZero);
}

} // namespace opforge
