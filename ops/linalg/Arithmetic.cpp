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

Reducer reducerOf(Reduction reduction) {
  using namespace arith;
  switch (reduction) {
  case Reduction::Product:
    return {reduction, byKind<AndIOp, MulIOp, MulIOp, MulFOp, complex::MulOp>};
  case Reduction::Max:
    return {reduction, byKind<OrIOp, MaxSIOp, MaxUIOp, MaximumFOp>};
  case Reduction::Min:
    return {reduction, byKind<AndIOp, MinSIOp, MinUIOp, MinimumFOp>};
  case Reduction::Sum:
  case Reduction::Mean:
    break;
  }
  return kSum;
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

Tensor reduce(LoweringContext &ctx, const Tensor &x, ArrayRef<int64_t> axes,
              const Reducer &reducer) {
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(x.shape.dims()))
    if (!llvm::is_contained(axes, axis))
      shape.append(size);
  DType dtype = accumulatorOf(x.dtype);
  Tensor init =
      fill(ctx, dtype, shape,
           constant(ctx, dtype, identityOf(reducer.reduction, dtype)));
  if (x.shape.numElements().is(0))
    return init;
  auto body = [&](OpBuilder &inside, Location location, ValueRange arguments) {
    ImplicitLocOpBuilder builder(location, inside);
    linalg::YieldOp::create(
        builder, reducer.combine(builder, dtype,
                                 {arguments[1], widen(builder, arguments[0])}));
  };
  return {linalg::ReduceOp::create(ctx.getBuilder(), x.value, init.value, axes,
                                   body)
              .getResult(0),
          dtype, shape};
}

} // namespace opforge::npu::upstream
