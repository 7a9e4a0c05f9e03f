// Operators that combine elements pairwise, with NumPy broadcasting.

#include "opforge/infershape/Families.h"

#include <algorithm>

namespace opforge {
namespace {

/// The size at `axis` once `shape` has gained leading 1s up to `rank`.
Dim alignedDim(const Shape &shape, size_t rank, size_t axis) {
  size_t missing = rank - shape.rank();
  return axis < missing ? Dim(1) : shape[axis - missing];
}

Result<Shape> broadcastShapes(const InferContext &ctx, const Shape &a,
                              const Shape &b) {
  if (!a.hasRank() || !b.hasRank())
    return Shape::unranked();
  size_t rank = std::max(a.rank(), b.rank());
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim left = alignedDim(a, rank, axis);
    Dim right = alignedDim(b, rank, axis);
    OPFORGE_TRY(
        ctx.require({{0, axis + a.rank() - rank}, {1, axis + b.rank() - rank}},
                    left == right || left == 1 || right == 1,
                    "cannot broadcast {} with {}: axis {} has sizes {} "
                    "and {}, expected them equal or one of them 1",
                    a, b, axis, left, right));
    result.append(broadcast(left, right));
  }
  return result;
}

Result<DType> promote(DType a, DType b) {
  constexpr DTypeSet kHalves{DType::F16, DType::BF16};
  if (a == b)
    return a;
  if ((a == DType::F32 && kHalves.contains(b)) ||
      (b == DType::F32 && kHalves.contains(a)))
    return DType::F32;
  return makeError("has element types {} and {}, expected the same type, or "
                   "f32 with f16 or bf16",
                   a, b);
}

Status inferAdd(InferContext &ctx) {
  OPFORGE_ASSIGN(DType dtype, promote(ctx.dtype(0), ctx.dtype(1)));
  OPFORGE_ASSIGN(Shape shape, broadcastShapes(ctx, ctx.shape(0), ctx.shape(1)));
  ctx.addOutput(dtype, std::move(shape));
  return {};
}

} // namespace

void registerElementwiseShapes(Registry &registry) {
  registry.define("Add")
      .summary("Adds two tensors, with NumPy broadcasting")
      .input("x1", DTypeSet::arithmetic())
      .input("x2", DTypeSet::arithmetic())
      .output("y")
      .inferShape(inferAdd);
}

} // namespace opforge
