#include "opforge/tiling/ops/math/Cumsum.h"

#include "opforge/tiling/ops/Families.h"

namespace opforge {

template <typename Nest>
static Result<Plan> tileCumsum(const TilingContext &ctx) {
  if (ctx.output(0).numStored() == 0)
    return ctx.move({ctx.dtype(0)});
  OPFORGE_ASSIGN(Lines lines,
                 linesAlong(ctx, ctx.constants(1).value().front()));
  CumsumLoops loops{ctx.dtype(0), lines, ctx.getBool("exclusive"),
                    ctx.getBool("reverse")};
  return tileLines(ctx, Nest{loops}, lines);
}

void registerCumsumTiling(Registry &registry) {
  registry.define("Cumsum").tiling(tileCumsum<CumsumLoops>);
  registry.define("Cumprod").tiling(tileCumsum<CumprodLoops>);
  registry.define("CumulativeLogsumexp").tiling(tileCumsum<LogCumsumLoops>);
}

} // namespace opforge
