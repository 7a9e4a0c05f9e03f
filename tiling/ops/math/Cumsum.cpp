#include "opforge/tiling/ops/math/Cumsum.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileCumsum(const TilingContext &ctx) {
  if (ctx.output(0).numStored() == 0)
    return ctx.move({ctx.dtype(0)});
  OPFORGE_ASSIGN(Lines lines,
                 linesAlong(ctx, ctx.constants(1).value().front()));
  return tileLines(ctx,
                   CumsumLoops{ctx.dtype(0), lines, ctx.getBool("exclusive"),
                               ctx.getBool("reverse")},
                   lines);
}

void registerCumsumTiling(Registry &registry) {
  registry.define("Cumsum").tiling(tileCumsum);
}

} // namespace opforge
