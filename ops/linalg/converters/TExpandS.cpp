// TExpandS as a fill of the valid region, and zeros around it.

#include "opforge/infershape/ops/move/TExpandS.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Moves.h"

namespace opforge::npu::upstream {

static Status convertTExpandS(LoweringContext &ctx) {
  DType dtype = ctx.dtype(0);
  const Shape &shape = ctx.output(0).shape;
  Shape valid = Shape::fromSizes(readValidShape(ctx));
  Tensor region = fill(ctx, dtype, valid, extractScalar(ctx, ctx.operand(0)));
  ctx.addResult(pad(ctx, region, {0, 0},
                    {shape[0] - valid[0], shape[1] - valid[1]},
                    constant(ctx, dtype)));
  return {};
}

void registerTExpandSConverters(Converters &converters) {
  converters["TExpandS"] = convertTExpandS;
}

} // namespace opforge::npu::upstream
