#include "opforge/ops/linalg/Arithmetic.h"

#include "opforge/infershape/ops/math/Reduce.h"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>

using namespace mlir;

namespace opforge::npu::upstream {

static Value widen(ImplicitLocOpBuilder &builder, Value scalar) {
  return isa<Float16Type, BFloat16Type>(scalar.getType())
             ? arith::ExtFOp::create(builder, builder.getF32Type(), scalar)
             : scalar;
}

Value add(ImplicitLocOpBuilder &builder, DType dtype, ValueRange operands) {
  return byKind<arith::OrIOp, arith::AddIOp, arith::AddIOp, arith::AddFOp,
                complex::AddOp>(builder, dtype, operands);
}

ScalarBuilder combinerOf(Reduction reduction) {
  using namespace arith;
  switch (reduction) {
  case Reduction::Product:
    return byKind<AndIOp, MulIOp, MulIOp, MulFOp, complex::MulOp>;
  case Reduction::Max:
    return byKind<OrIOp, MaxSIOp, MaxUIOp, MaximumFOp>;
  case Reduction::Min:
    return byKind<AndIOp, MinSIOp, MinUIOp, MinimumFOp>;
  case Reduction::Sum:
  case Reduction::Mean:
    break;
  }
  return add;
}

Status checkArithmeticTypes(const LoweringContext &ctx) {
  for (std::span<const TensorDesc> tensors :
       {ctx.getInputs(), ctx.getOutputs()})
    for (const TensorDesc &tensor : tensors)
      if (DTypeSet::fp8().contains(tensor.dtype))
        return makeError("computes with {}, expected a wider type: upstream "
                         "can only move fp8",
                         tensor.dtype);
  return {};
}

Tensor narrow(LoweringContext &ctx, const Tensor &x, DType dtype) {
  auto same = [](ImplicitLocOpBuilder &, DType, ValueRange operands) {
    return operands.front();
  };
  return x.dtype == dtype ? x : compute(ctx, x, dtype, x.shape, same);
}

Tensor compute(LoweringContext &ctx, ArrayRef<Tensor> inputs, DType dtype,
               const Shape &shape,
               function_ref<std::remove_pointer_t<ScalarBuilder>> element) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  return map(ctx, inputs, dtype, shape, [&](ValueRange scalars) -> Value {
    Value result = element(builder, accumulatorOf(inputs.front().dtype),
                           llvm::map_to_vector(scalars, [&](Value scalar) {
                             return widen(builder, scalar);
                           }));
    if (accumulatorOf(dtype) == dtype)
      return result;
    return arith::TruncFOp::create(builder, ctx.getType(dtype), result);
  });
}

Shape withoutAxes(const Shape &shape, ArrayRef<int64_t> axes) {
  Shape kept;
  for (auto [axis, size] : llvm::enumerate(shape.dims()))
    if (!llvm::is_contained(axes, axis))
      kept.append(size);
  return kept;
}

Value countTerms(LoweringContext &ctx, const Shape &shape,
                 ArrayRef<int64_t> axes) {
  Dim terms = 1;
  for (int64_t axis : axes)
    terms = ctx.compute(terms * shape[axis]);
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  return builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(),
                                                  ctx.emit(terms));
}

static Tensor mean(LoweringContext &ctx, const Tensor &x,
                   ArrayRef<int64_t> axes) {
  ImplicitLocOpBuilder &builder = ctx.getBuilder();
  Tensor sums = reduce(ctx, x, axes, Reduction::Sum);
  bool isComplex = x.dtype == DType::ComplexF32;
  Value divisor = arith::SIToFPOp::create(
      builder, ctx.getType(isComplex ? DType::F32 : sums.dtype),
      countTerms(ctx, x.shape, axes));
  auto divide = [&](Value total) -> Value {
    return arith::DivFOp::create(builder, total, divisor);
  };
  return map(ctx, sums, sums.dtype, sums.shape, [&](ValueRange total) -> Value {
    if (!isComplex)
      return divide(total[0]);
    Value real = divide(complex::ReOp::create(builder, total[0]));
    Value imaginary = divide(complex::ImOp::create(builder, total[0]));
    return complex::CreateOp::create(builder, total[0].getType(), real,
                                     imaginary);
  });
}

Tensor reduce(LoweringContext &ctx, const Tensor &x, ArrayRef<int64_t> axes,
              Reduction reduction) {
  if (reduction == Reduction::Mean)
    return mean(ctx, x, axes);
  Shape shape = withoutAxes(x.shape, axes);
  DType dtype = accumulatorOf(x.dtype);
  Tensor init = fill(ctx, dtype, shape,
                     constant(ctx, dtype, identityOf(reduction, dtype)));
  if (x.shape.numElements().is(0))
    return init;
  auto body = [&](OpBuilder &inside, Location location, ValueRange arguments) {
    ImplicitLocOpBuilder builder(location, inside);
    linalg::YieldOp::create(
        builder,
        combinerOf(reduction)(builder, dtype,
                              {arguments[1], widen(builder, arguments[0])}));
  };
  return {linalg::ReduceOp::create(ctx.getBuilder(), x.value, init.value, axes,
                                   body)
              .getResult(0),
          dtype, shape};
}

} // namespace opforge::npu::upstream
