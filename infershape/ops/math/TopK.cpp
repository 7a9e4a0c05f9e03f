// The best elements along an axis: TopKV2, ArgMaxV2 and ArgMin.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"

namespace opforge {
namespace {

/// The axis, or TopKV2's `k`.
constexpr size_t kScalar = 1;

Status checkOperands(const InferContext &ctx) {
  if (ctx.shape(kX).hasRank() && ctx.shape(kX).rank() == 0)
    return makeError("'x' has rank 0, expected at least 1");
  return ctx.requireScalar(kScalar);
}

/// Only for a constant size, so that no graph gains a bound on a symbol. The
/// rule runs again with the real one.
Status checkIndicesFit(Dim size, size_t axis, DType indexType) {
  constexpr int64_t kMost = int64_t{1} << 31;
  if (indexType == DType::I32 && size.isConstant() && size.value() > kMost)
    return makeError(
        "axis {} of 'x' has size {}, expected at most {} for indices of i32",
        axis, size, kMost);
  return {};
}

Shape reduceAxis(const Shape &x, size_t axis, bool keepDims) {
  std::vector<Dim> dims = x.dims();
  dims[axis] = 1;
  if (!keepDims)
    dims.erase(dims.begin() + axis);
  return dims;
}

Result<Shape> argShape(const InferContext &ctx, DType indexType) {
  const Shape &x = ctx.shape(kX);
  if (!x.hasRank())
    return x;
  bool keepDims = ctx.getBool("keep_dims");
  std::optional<Ints> given = ctx.constants(kScalar);
  if (!given) {
    Shape result = reduceAxis(x, 0, keepDims);
    for (size_t axis = 1; axis < x.rank(); ++axis)
      result = join(result, reduceAxis(x, axis, keepDims));
    return result;
  }
  OPFORGE_ASSIGN(size_t axis, normalizeAxis(given->front(), x.rank()));
  OPFORGE_TRY(ctx.require({{kX, axis}}, x[axis] >= 1,
                          "axis {} of 'x' has size {}, expected at least 1",
                          axis, x[axis]));
  OPFORGE_TRY(checkIndicesFit(x[axis], axis, indexType));
  return reduceAxis(x, axis, keepDims);
}

Status inferArgExtremum(InferContext &ctx) {
  OPFORGE_TRY(checkOperands(ctx));
  OPFORGE_ASSIGN(DType indexType, readIndexType(ctx, "dtype"));
  OPFORGE_ASSIGN(Shape shape, argShape(ctx, indexType));
  ctx.addOutput(indexType, std::move(shape));
  return {};
}

Status inferTopK(InferContext &ctx) {
  OPFORGE_TRY(checkOperands(ctx));
  OPFORGE_ASSIGN(DType indexType,
                 readIndexType(ctx, "indices_dtype", DType::I32));
  std::optional<std::vector<Dim>> given = ctx.values(kScalar);
  Dim k = given ? given->front() : Dim::unknown();
  OPFORGE_TRY(ctx.require(k >= 0, "'k' is {}, expected at least 0", k));
  Shape shape = ctx.shape(kX);
  if (shape.hasRank()) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(ctx.getInt("dim"), shape.rank()));
    OPFORGE_TRY(ctx.require({{kX, axis}}, k <= shape[axis],
                            "'k' is {}, expected at most {} (axis {} of 'x')",
                            k, shape[axis], axis));
    OPFORGE_TRY(checkIndicesFit(shape[axis], axis, indexType));
    shape[axis] = k;
  }
  ctx.addOutput(ctx.dtype(kX), shape);
  ctx.addOutput(indexType, shape);
  return {};
}

} // namespace

void registerTopKShapes(Registry &registry) {
  constexpr DTypeSet kOrdered =
      DTypeSet::arithmetic() - DTypeSet{DType::ComplexF32};
  auto defineArg = [&](const char *name, const char *summary) {
    registry.define(name)
        .summary(summary)
        .input("x", kOrdered)
        .valueInput("dimension")
        .output("y")
        .optionalAttr("dtype", AttrKind::Type)
        .optionalAttr("keep_dims", AttrKind::Bool, false)
        .optionalAttr("select_last_index", AttrKind::Bool, false)
        .inferShape(inferArgExtremum);
  };
  defineArg("ArgMaxV2", "The index of the greatest element along an axis");
  defineArg("ArgMin", "The index of the least element along an axis");
  registry.define("TopKV2")
      .summary(
          "The k greatest or least elements along an axis, and their indices")
      .input("x", kOrdered)
      .valueInput("k")
      .output("values")
      .output("indices")
      .optionalAttr("sorted", AttrKind::Bool, true)
      .optionalAttr("dim", AttrKind::Int, Scalar(int64_t{-1}))
      .optionalAttr("largest", AttrKind::Bool, true)
      .optionalAttr("indices_dtype", AttrKind::Type)
      .inferShape(inferTopK);
}

} // namespace opforge
