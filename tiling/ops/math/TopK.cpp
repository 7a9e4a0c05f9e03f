#include "opforge/tiling/ops/math/TopK.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

int64_t scalarOperand(const TilingContext &ctx) {
  return ctx.constants(1).value().front();
}

Result<Plan> tileRanking(const TilingContext &ctx, const TopKLoops &loops) {
  if (ctx.output(0).numStored() == 0)
    return Plan{loops};
  OPFORGE_ASSIGN(Plan plan, tileLines(ctx, loops, loops.lines));
  if (loops.count > 1) {
    int64_t lineBytes = loops.count * TopKLoops::kCandidateBytes;
    plan.workspaceBytes = plan.blockDim() * lineBytes;
    plan.grids.front().bytesMoved +=
        2 * loops.lines.outer * loops.lines.inner * lineBytes;
  }
  return plan;
}

Result<Plan> tileArgExtremum(const TilingContext &ctx) {
  OPFORGE_ASSIGN(Lines lines, linesAlong(ctx, scalarOperand(ctx)));
  return tileRanking(ctx,
                     {.dtype = ctx.dtype(0),
                      .indexType = ctx.output(0).dtype,
                      .lines = lines,
                      .prefersGreatest = ctx.getDef().getName() == "ArgMaxV2",
                      .prefersLast = ctx.getBool("select_last_index"),
                      .prefersNaN = true});
}

Result<Plan> tileTopK(const TilingContext &ctx) {
  OPFORGE_ASSIGN(Lines lines, linesAlong(ctx, ctx.getInt("dim")));
  return tileRanking(ctx, {.dtype = ctx.dtype(0),
                           .indexType = ctx.output(1).dtype,
                           .lines = lines,
                           .prefersGreatest = ctx.getBool("largest"),
                           .count = scalarOperand(ctx),
                           .givesValues = true});
}

} // namespace

void registerTopKTiling(Registry &registry) {
  registry.define("ArgMaxV2").tiling(tileArgExtremum);
  registry.define("ArgMin").tiling(tileArgExtremum);
  registry.define("TopKV2").tiling(tileTopK);
}

} // namespace opforge
