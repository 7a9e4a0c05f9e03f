// Determinants.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {

static Result<Shape> determinantShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  if (!x.hasRank())
    return x;
  if (x.rank() < 2)
    return makeError("'x' has rank {}, expected at least 2", x.rank());
  OPFORGE_TRY(matchDims(ctx, {kX, x.rank() - 2}, {kX, x.rank() - 1}));
  return Shape(std::vector(x.dims().begin(), x.dims().end() - 2));
}

void registerDeterminantShapes(Registry &registry) {
  registry.define("MatrixDeterminant")
      .summary("The determinant of each matrix in the last two axes")
      .input("x", {DType::F32, DType::F64})
      .output("y")
      .inferShape(inferSameType<determinantShape>);
}

} // namespace opforge
