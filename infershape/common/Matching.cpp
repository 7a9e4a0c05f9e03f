#include "opforge/infershape/common/Matching.h"

namespace opforge {

Result<Shape> shapeOfRank(const InferContext &ctx, size_t input, size_t rank) {
  const Shape &shape = ctx.shape(input);
  if (shape.hasRank() && shape.rank() != rank)
    return makeError("'{}' has rank {}, expected {}", ctx.inputName(input),
                     shape.rank(), rank);
  return shape.hasRank() ? shape : Shape::ofRank(rank);
}

Result<Dim> matchDims(const InferContext &ctx, InputAxis a, InputAxis b) {
  auto sizeOf = [&](InputAxis dim) {
    const Shape &shape = ctx.shape(dim.input);
    return shape.hasRank() ? shape[dim.axis] : Dim::unknown();
  };
  Dim first = sizeOf(a);
  Dim second = sizeOf(b);
  OPFORGE_TRY(ctx.require(
      {a, b}, first == second,
      "axis {} of '{}' has size {}, expected {} (axis {} of '{}')", b.axis,
      ctx.inputName(b.input), second, first, a.axis, ctx.inputName(a.input)));
  return first.isUnknown() || second.isConstant() ? second : first;
}

Status requireSameType(const InferContext &ctx, size_t input) {
  if (ctx.dtype(input) == ctx.dtype(0))
    return {};
  return makeError("'{}' has element type {}, expected {} (that of '{}')",
                   ctx.inputName(input), ctx.dtype(input), ctx.dtype(0),
                   ctx.inputName(0));
}

Result<DType> readIndexType(const InferContext &ctx, std::string_view name,
                            DType absent) {
  DType dtype = ctx.hasAttr(name) ? ctx.getDType(name) : absent;
  if (!DTypeSet::indices().contains(dtype))
    return makeError("'{}' is {}, expected {}", name, dtype,
                     DTypeSet::indices());
  return dtype;
}

} // namespace opforge
