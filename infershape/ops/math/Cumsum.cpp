// Running sums and products.

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {

static Status inferCumsum(InferContext &ctx) {
  constexpr size_t kAxis = 1;
  const Shape &x = ctx.shape(kX);
  if (x.hasRank() && x.rank() == 0)
    return makeError("'x' has rank 0, expected at least 1");
  OPFORGE_TRY(ctx.requireScalar(kAxis));
  if (std::optional<Ints> axis = ctx.constants(kAxis); axis && x.hasRank())
    OPFORGE_TRY(normalizeAxis(axis->front(), x.rank()));
  ctx.addOutput(ctx.dtype(kX), x);
  return {};
}

void registerCumsumShapes(Registry &registry) {
  registry.define("Cumsum")
      .summary("Running sums along an axis")
      .input("x", DTypeSet::arithmetic() - DTypeSet{DType::I1});
  registry.define("Cumprod")
      .summary("Running products along an axis")
      .input("x", DTypeSet::indices() | DTypeSet{DType::UI32, DType::UI64,
                                                 DType::F32, DType::F64});
  registry.define("CumulativeLogsumexp")
      .summary("The logarithms of running sums of exponentials")
      .input("x", {DType::F32, DType::F64});
  for (const char *name : {"Cumsum", "Cumprod", "CumulativeLogsumexp"})
    registry.define(name)
        .valueInput("axis")
        .output("y")
        .optionalAttr("exclusive", AttrKind::Bool, false)
        .optionalAttr("reverse", AttrKind::Bool, false)
        .inferShape(inferCumsum);
}

} // namespace opforge
