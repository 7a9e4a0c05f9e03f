// The distinct slices of a tensor.

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {

static Status inferUniqueIndices(InferContext &ctx) {
  Dim count = Dim::unknown();
  if (const Shape &x = ctx.shape(kX); x.hasRank()) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(ctx.getInt("axis"), x.rank()));
    count = x[axis];
  }
  TensorDesc first{DType::I64, Shape::ofRank(1)};
  first.dataDependent = {0, count};
  ctx.addOutput(std::move(first));
  ctx.addOutput(DType::I64, {count});
  return {};
}

void registerUniqueShapes(Registry &registry) {
  registry.define("UniqueIndices")
      .summary("Where each distinct slice first occurs, and which of them "
               "each slice is")
      .input("x", DTypeSet::arithmetic() - DTypeSet{DType::ComplexF32})
      .output("first")
      .output("inverse")
      .optionalAttr("axis", AttrKind::Int, Scalar(0))
      .optionalAttr("sorted", AttrKind::Bool, true)
      .inferShape(inferUniqueIndices);
}

} // namespace opforge
