// Reductions as linalg.reduce, even where only run time knows the axes.

#include "opforge/infershape/ops/math/Reduce.h"

#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Lists.h"
#include "opforge/registry/support/Integral.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

constexpr size_t kAxes = 1;

/// Sums in a type too wide to wrap, which may be one that `DType` lacks.
Tensor integerMean(LoweringContext &ctx, const Tensor &x,
                   ArrayRef<int64_t> axes) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  Value count = countTerms(ctx, x.shape, axes);
  Type wide = builder.getIntegerType(storageBits(x.dtype) < 64 ? 64 : 128);
  auto convert = [&](OpBuilder &at, Value value, Type type) {
    return convertScalarToDtype(at, builder.getLoc(), value, type,
                                kindOf(x.dtype) != DTypeKind::Signed);
  };
  Shape shape = withoutAxes(x.shape, axes);
  Value zero = arith::ConstantIntOp::create(builder, wide, 0);
  Value init =
      tensor::EmptyOp::create(builder, ctx.emitMixed(shape.dims()), wide);
  init = linalg::FillOp::create(builder, zero, init).getResult(0);
  auto addTerm = [&](OpBuilder &inside, Location location, ValueRange pair) {
    Value total = arith::AddIOp::create(inside, location, pair[1],
                                        convert(inside, pair[0], wide));
    linalg::YieldOp::create(inside, location, total);
  };
  Value sums = linalg::ReduceOp::create(builder, x.value, init, axes, addTerm)
                   .getResult(0);
  ctx.getChecks().require(ctx.bind(count) > 0 || shape.numElements() == 0,
                          "takes the mean of no {} elements, expected at least "
                          "1: only floats have a NaN",
                          x.dtype);
  Value divisor = convert(builder, count, wide);
  return map(ctx, Tensor{sums, DType::I64, shape}, x.dtype, shape,
             [&](ValueRange total) {
               return convert(
                   builder, arith::DivSIOp::create(builder, total[0], divisor),
                   ctx.getType(x.dtype));
             });
}

/// Drops the `axes` of `x`, which ascend, and keeps its element type.
Tensor fold(LoweringContext &ctx, const Tensor &x, ArrayRef<int64_t> axes,
            Reduction reduction) {
  if (reduction == Reduction::Mean && isIntegral(x.dtype))
    return integerMean(ctx, x, axes);
  return narrow(ctx, reduce(ctx, x, axes, reduction), x.dtype);
}

Result<Tensor> reduceConstantAxes(LoweringContext &ctx, Reduction reduction) {
  OPFORGE_ASSIGN(std::vector<size_t> axes, readReduceAxes(ctx));
  Tensor y = ctx.operand(kX);
  // An element that meets no other keeps its bits.
  if (!llvm::all_of(axes, [&](size_t axis) { return y.shape[axis].is(1); }))
    y = fold(ctx, y, llvm::to_vector_of<int64_t>(axes), reduction);
  return reshape(ctx, y, ctx.output(0).shape);
}

/// Splits each axis into a kept and a reduced one, of which one has size 1.
Tensor reduceRunTimeAxes(LoweringContext &ctx, ArrayRef<Dim> axes,
                         Reduction reduction) {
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
  Tensor y = fold(ctx, reshape(ctx, x, split), reducedHalves, reduction);
  return ctx.getBool("keep_dims") ? y : reshape(ctx, y, keptSizes);
}

Converter reduceBy(Reduction reduction) {
  return [reduction](LoweringContext &ctx) -> Status {
    OPFORGE_TRY(checkArithmeticTypes(ctx));
    std::optional<std::vector<Dim>> axes = ctx.values(kAxes);
    if (!axes)
      return makeError("'axes' has a dynamic length, expected a static one");
    // A scalar counts as having one axis.
    requireDistinctAxes(ctx, "axes", *axes,
                        std::max<int64_t>(ctx.shape(kX).rank(), 1));
    if (ctx.shape(kX).rank() == 0) {
      ctx.addResult(ctx.operand(kX));
    } else if (llvm::all_of(*axes, std::mem_fn(&Dim::isConstant))) {
      OPFORGE_ASSIGN(Tensor y, reduceConstantAxes(ctx, reduction));
      ctx.addResult(y);
    } else {
      ctx.addResult(reduceRunTimeAxes(ctx, *axes, reduction));
    }
    return {};
  };
}

} // namespace

void registerReduceConverters(Converters &converters) {
  converters["ReduceSum"] = reduceBy(Reduction::Sum);
  converters["ReduceMean"] = reduceBy(Reduction::Mean);
  converters["ReduceProd"] = reduceBy(Reduction::Product);
  converters["ReduceMax"] = reduceBy(Reduction::Max);
  converters["ReduceMin"] = reduceBy(Reduction::Min);
}

} // namespace opforge::npu::upstream
