#include "opforge/tiling/ops/math/TopK.h"

#include "opforge/registry/Axes.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {
namespace {

int64_t scalarOperand(const TilingContext &ctx) {
  return ctx.constants(1).value().front();
}

Result<Lines> linesAlong(const TilingContext &ctx, int64_t given) {
  Ints sizes = ctx.inputSizes(0);
  OPFORGE_ASSIGN(int64_t axis, normalizeAxis(given, sizes.size()));
  return Lines::along(sizes, {axis, axis + 1});
}

Result<Plan> tileCumsum(const TilingContext &ctx) {
  if (ctx.output(0).numStored() == 0)
    return ctx.move({ctx.dtype(0)});
  OPFORGE_ASSIGN(Lines lines, linesAlong(ctx, scalarOperand(ctx)));
  return tileLines(ctx,
                   CumsumLoops{ctx.dtype(0), lines, ctx.getBool("exclusive"),
                               ctx.getBool("reverse")},
                   lines, {});
}

Result<Plan> tileRanking(const TilingContext &ctx, const RankLoops &loops) {
  if (ctx.output(0).numStored() == 0)
    return Plan{loops};
  OPFORGE_ASSIGN(Plan plan, tileLines(ctx, loops, loops.lines, {}));
  if (loops.count > 1) {
    int64_t lineBytes = loops.count * RankLoops::kCandidateBytes;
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

void registerScanTiling(Registry &registry) {
  registry.define("ArgMaxV2").tiling(tileArgExtremum);
  registry.define("ArgMin").tiling(tileArgExtremum);
  registry.define("TopKV2").tiling(tileTopK);
  registry.define("Cumsum").tiling(tileCumsum);
}

} // namespace opforge
