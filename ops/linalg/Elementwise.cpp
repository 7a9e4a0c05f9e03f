// Operators that combine elements one by one, with NumPy broadcasting.

#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Families.h"

namespace opforge::npu::upstream {

static Converter elementwise(ScalarBuilder element) {
  return [element](LoweringContext &ctx) -> Status {
    OPFORGE_TRY(checkArithmeticTypes(ctx));
    const TensorDesc &y = ctx.output(0);
    ctx.addResult(compute(ctx, ctx.getOperands(), y.dtype, y.shape, element));
    return {};
  };
}

void registerElementwiseConverters(Converters &converters) {
  converters["Add"] = elementwise(add);
}

} // namespace opforge::npu::upstream
