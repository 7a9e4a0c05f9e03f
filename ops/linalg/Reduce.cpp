// Reductions as linalg.reduce, even where only run time knows the axes.

#include "opforge/infershape/Reduce.h"

#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Families.h"

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

constexpr size_t kX = 0;
constexpr size_t kAxes = 1;

Result<Tensor> reduceConstantAxes(LoweringContext &ctx,
                                  const Reducer &reducer) {
  OPFORGE_ASSIGN(std::vector<size_t> axes, readReduceAxes(ctx));
  Tensor y = ctx.operand(kX);
  // An element that meets no other keeps its bits.
  if (!llvm::all_of(axes, [&](size_t axis) { return y.shape[axis].is(1); }))
    y = narrow(ctx, reduce(ctx, y, llvm::to_vector_of<int64_t>(axes), reducer),
               y.dtype);
  return reshape(ctx, y, ctx.output(0).shape);
}

/// Splits each axis into a kept and a reduced one, of which one has size 1.
Tensor reduceRunTimeAxes(LoweringContext &ctx, ArrayRef<Dim> axes,
                         const Reducer &reducer) {
  const Tensor &x = ctx.operand(kX);
  auto rank = static_cast<int64_t>(x.shape.rank());
  Shape split;
  SmallVector<int64_t> reducedHalves;
  Position keptSizes(rank - axes.size(), 0);
  Dim numKept = 0;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Condition isReduced = false;
    for (Dim given : axes)
      isReduced = isReduced || given == axis || given == axis - rank;
    Dim keeps = ctx.select(isReduced, 0, 1);
    split.append(ctx.select(keeps == 1, x.shape[axis], 1));
    split.append(ctx.select(keeps == 1, 1, x.shape[axis]));
    reducedHalves.push_back(2 * axis + 1);
    // A reduced axis only holds the place until the next kept one.
    for (auto [place, size] : llvm::enumerate(keptSizes))
      size = ctx.select(numKept == place, x.shape[axis], size);
    numKept = numKept + keeps;
  }
  Tensor y =
      narrow(ctx, reduce(ctx, reshape(ctx, x, split), reducedHalves, reducer),
             x.dtype);
  return ctx.getBool("keep_dims") ? y : reshape(ctx, y, keptSizes);
}

Converter reduction(Reducer reducer) {
  return [reducer](LoweringContext &ctx) -> Status {
    OPFORGE_TRY(checkArithmeticTypes(ctx));
    std::optional<std::vector<Dim>> axes = ctx.values(kAxes);
    if (!axes)
      return makeError("'axes' has a dynamic length, expected a static one");
    if (ctx.shape(kX).rank() == 0) {
      ctx.addResult(ctx.operand(kX));
    } else if (llvm::all_of(*axes, std::mem_fn(&Dim::isConstant))) {
      OPFORGE_ASSIGN(Tensor y, reduceConstantAxes(ctx, reducer));
      ctx.addResult(y);
    } else {
      ctx.addResult(reduceRunTimeAxes(ctx, *axes, reducer));
    }
    return {};
  };
}

} // namespace

void registerReduceConverters(Converters &converters) {
  converters["ReduceSum"] = reduction(kSum);
}

} // namespace opforge::npu::upstream
