// Operators that report on a tensor's shape.

#include "opforge/infershape/Families.h"

namespace opforge {

static Status inferRank(InferContext &ctx) {
  TensorDesc rank{DType::I32};
  if (ctx.shape(0).hasRank() && !ctx.input(0).mayBeBlocked)
    rank.values = {static_cast<int64_t>(ctx.shape(0).rank())};
  ctx.addOutput(std::move(rank));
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
