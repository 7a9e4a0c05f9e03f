// Operators that report on a tensor's shape.

#include "opforge/infershape/Families.h"

namespace opforge {

static Status inferRank(InferContext &ctx) {
  ctx.addOutput(DType::I32, Shape());
  return {};
}

void registerShapeOpShapes(Registry &registry) {
  registry.define("Rank")
      .summary("The number of dimensions, as an i32 scalar")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .output("y")
      .inferShape(inferRank);
}

} // namespace opforge
