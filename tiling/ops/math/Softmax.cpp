#include "opforge/tiling/ops/math/Softmax.h"

#include "opforge/infershape/ops/math/Softmax.h"
#include "opforge/tiling/ops/Families.h"

namespace opforge {

static Result<Plan> tileSoftmax(const TilingContext &ctx) {
  if (ctx.output(0).numStored() == 0)
    return ctx.move({ctx.dtype(0)});
  OPFORGE_ASSIGN(std::vector<size_t> axes, readSoftmaxAxes(ctx));
  auto first = static_cast<int64_t>(axes.front());
  Lines lines =
      Lines::along(ctx.inputSizes(0), {first, first + std::ssize(axes)});
  bool takesLog = ctx.getDef().getName() == "LogSoftmaxV2";
  // One pass each for the maximum, the sum and the result.
  return tileLines(ctx, SoftmaxLoops{ctx.dtype(0), lines, takesLog}, lines,
                   {.passes = 3});
}

void registerSoftmaxTiling(Registry &registry) {
  for (const char *name : {"SoftmaxV2", "LogSoftmaxV2"})
    registry.define(name).tiling(tileSoftmax);
}

} // namespace opforge
