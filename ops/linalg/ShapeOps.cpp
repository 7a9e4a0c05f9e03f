// Operators that report on a tensor's shape.

#include "opforge/ops/linalg/Families.h"
#include "opforge/ops/linalg/Moves.h"

namespace opforge::npu::upstream {

static Status convertRank(LoweringContext &ctx) {
  if (ctx.input(0).mayBeBlocked)
    return makeError(
        "'x' may be blocked, which its type does not say; expected "
        "a type with a layout, or the calls inlined");
  ctx.addResult(fill(ctx, DType::I32, Shape(),
                     constant(ctx, DType::I32, ctx.shape(0).rank())));
  return {};
}

void registerShapeOpConverters(Converters &converters) {
  converters["Rank"] = convertRank;
}

} // namespace opforge::npu::upstream
